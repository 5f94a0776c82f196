package stages

import (
	"strings"

	"github.com/assay/assay/internal/collect/otlp"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

var (
	vllmMetrics = &source{name: "vllm-metrics", clocks: timedBy(serverMonotonic, report.Queue, report.Prefill), fromReply: fromVLLMMetrics}
	vllmSpans   = &source{
		name:   "vllm-spans",
		clocks: map[report.Stage]string{report.Admission: remainder, report.Queue: serverMonotonic, report.Prefill: serverMonotonic},
	}
)

func fromVLLMMetrics(r *record.Record) report.StageTimes {
	var m struct {
		Queue *float64 `json:"queue_time_ms"`
		// Despite its name, this starts at scheduling.
		Prefill *float64 `json:"time_to_first_token_ms"`
	}
	if !decodeField(r, record.MetricsField, &m) {
		return report.StageTimes{}
	}
	return report.StageTimes{QueueUS: micros(m.Queue, millis), PrefillUS: micros(m.Prefill, millis)}
}

// fromVLLMSpan finds admission in what the span's TTFT has beyond the queue and prefill: tokenizing,
// and the wait for the engine step in progress, which the queue time leaves out.
func fromVLLMSpan(s *otlp.Span) (piece, bool) {
	latency := func(name string) *int64 {
		if v, ok := s.Numbers["gen_ai.latency."+name]; ok {
			return micros(&v, seconds)
		}
		return nil
	}
	if s.Name != "llm_request" {
		return piece{}, false
	}
	t := report.StageTimes{QueueUS: latency("time_in_queue"), PrefillUS: latency("time_in_model_prefill")}
	t.AdmissionUS = minus(latency("time_to_first_token"), t.QueueUS, t.PrefillUS)
	// Completions and Responses add the prompt's index to the reply's id.
	id := strings.TrimSuffix(strings.TrimSuffix(s.Texts["gen_ai.request.id"], "-0"), "_0")
	return whole(vllmSpans, t, s.TraceID, id), t != report.StageTimes{}
}
