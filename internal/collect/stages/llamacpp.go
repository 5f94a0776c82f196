package stages

import (
	"encoding/json"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

var llamaTimings = &source{
	name: "llama.cpp-timings", clocks: map[report.Stage]string{report.Queue: clientClock, report.Prefill: serverMonotonic},
	fromReply: fromLlama,
}

// fromLlama takes prefill from prompt_ms, which starts when the request gets its slot. The server does
// not time the wait for that, but sends its first progress frame then.
func fromLlama(r *record.Record) (t report.StageTimes) {
	var timings struct {
		Prompt *float64 `json:"prompt_ms"`
	}
	if !decodeField(r, record.TimingsField, &timings) || timings.Prompt == nil || *timings.Prompt == 0 {
		return t
	}
	t.PrefillUS = micros(timings.Prompt, millis)
	var progress struct {
		Elapsed *float64 `json:"time_ms"`
	}
	if !decodeField(r, record.ProgressField, &progress) || progress.Elapsed == nil || len(r.ChunksUS) == 0 {
		return t
	}
	// The progress frame and the first token each show by when prefill had begun. Either may have been
	// held up on its way, so the earlier of the two is the nearer.
	byProgress := field(r, record.ProgressField).AtUS - *micros(progress.Elapsed, millis)
	t.QueueUS = new(min(byProgress, r.ChunksUS[0]-*t.PrefillUS))
	return t
}

// decodeField reports whether the record has the field, in the shape of into.
func decodeField(r *record.Record, name string, into any) bool {
	text := field(r, name).Text
	return text != "" && json.Unmarshal([]byte(text), into) == nil
}
