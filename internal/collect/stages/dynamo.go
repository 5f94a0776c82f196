package stages

import (
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

var dynamoTiming = &source{name: "dynamo-nvext", clocks: timedBy(serverClock, report.Admission, report.Undivided, report.Delivery), fromReply: fromDynamo}

// fromDynamo has the frontend's view, in which the worker's own queue is part of "prefill".
func fromDynamo(r *record.Record) report.StageTimes {
	var timing struct {
		Wait   *float64 `json:"prefill_wait_time_ms"`
		Worker *float64 `json:"prefill_time_ms"`
		TTFT   *float64 `json:"ttft_ms"`
	}
	if !decodeField(r, record.NVExtField, &timing) {
		return report.StageTimes{}
	}
	t := report.StageTimes{AdmissionUS: micros(timing.Wait, millis), UndividedUS: micros(timing.Worker, millis)}
	ttft := micros(timing.TTFT, millis)
	switch {
	case t.UndividedUS != nil:
		// The three were rounded apart, so a rest of -1 µs is none.
		t.DeliveryUS = minus(ttft, t.AdmissionUS, t.UndividedUS)
		if t.DeliveryUS != nil && *t.DeliveryUS == -1 {
			t.DeliveryUS = new(int64(0))
		}
	case t.AdmissionUS != nil:
		t.UndividedUS = minus(ttft, t.AdmissionUS)
	default:
		t.UndividedUS = ttft
	}
	return t
}
