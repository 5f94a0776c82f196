package stages

import (
	"encoding/json"
	"errors"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// TensorRT-LLM's later releases put durations in the reply. Its earlier ones keep times for /perf_metrics.
var (
	trtllmHeader = &source{name: "trtllm-server-timing", clocks: timedBy(serverMonotonic, report.Queue, report.Prefill), fromReply: fromTRTHeader}
	trtllmPerf   = &source{name: "trtllm-perf-metrics", clocks: timedBy(serverMonotonic, report.Admission, report.Queue, report.Prefill, report.Delivery)}
)

// fromTRTHeader goes by the context server where serving is split. Both durations count from the engine's arrival.
func fromTRTHeader(r *record.Record) report.StageTimes {
	durations := headerDurations(r)
	for _, prefix := range []string{"ctx_", "server_"} {
		if queue := durations[prefix+"queue"]; queue != nil {
			return report.StageTimes{QueueUS: queue, PrefillUS: minus(durations[prefix+"ttft"], queue)}
		}
	}
	return report.StageTimes{}
}

// A perfRecord has times in seconds on the server's monotonic clock.
type perfRecord struct {
	ID      json.Number `json:"request_id"`
	Metrics *struct {
		Times struct {
			ServerArrival    *float64 `json:"server_arrival_time"`
			Arrival          *float64 `json:"arrival_time"`
			Scheduled        *float64 `json:"first_scheduled_time"`
			FirstToken       *float64 `json:"first_token_time"`
			ServerFirstToken *float64 `json:"server_first_token_time"`
		} `json:"timing_metrics"`
	} `json:"perf_metrics"`
}

// piece knows the request only by the engine's own number, which a streamed reply has in its id.
func (p *perfRecord) piece() piece {
	between := func(from, to *float64) *int64 {
		if from == nil || to == nil || *from == 0 || *to == 0 {
			return nil
		}
		return micros(new(*to-*from), seconds)
	}
	t := p.Metrics.Times
	return whole(trtllmPerf, report.StageTimes{
		AdmissionUS: between(t.ServerArrival, t.Arrival), QueueUS: between(t.Arrival, t.Scheduled),
		PrefillUS: between(t.Scheduled, t.FirstToken), DeliveryUS: between(t.FirstToken, t.ServerFirstToken),
	}, p.ID.String(), "")
}

// AddPerfMetrics adds what TensorRT-LLM's /perf_metrics answered.
func (s *Store) AddPerfMetrics(reply []byte) error {
	var records []perfRecord
	if json.Unmarshal(reply, &records) != nil {
		return errors.New("/perf_metrics did not answer with a list of requests' times")
	}
	for _, r := range records {
		if r.Metrics != nil {
			s.add(r.piece())
		}
	}
	return nil
}
