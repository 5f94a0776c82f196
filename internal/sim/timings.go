package sim

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// The shapes in which a reply can give its times. Some come only if the request asks, as on the real engine.
const (
	ShapeLlama        = "llama"         // timings; and prompt_progress, asked by return_progress
	ShapeVLLM         = "vllm"          // metrics
	ShapeDynamo       = "dynamo"        // nvext.timing, asked by nvext.extra_fields
	ShapeServerTiming = "server-timing" // a trailer that names every stage
	ShapeTRT          = "trtllm"        // an event after [DONE], asked by X-TRTLLM-return-metrics
	ShapeTRTPerf      = "trtllm-perf"   // GET /perf_metrics, with the engine's own number as the reply's id
)

// TimingShapes lists the values of Config.Timings.
func TimingShapes() []string {
	return []string{ShapeLlama, ShapeVLLM, ShapeDynamo, ShapeServerTiming, ShapeTRT, ShapeTRTPerf}
}

// gives reports whether this request gets its times in a shape.
func (x *exchange) gives(shape string) bool {
	switch {
	case !slices.Contains(x.cfg.Timings, shape):
		return false
	case shape == ShapeDynamo:
		return slices.Contains(x.req.NVExt.ExtraFields, "timing")
	case shape == ShapeTRT:
		return x.r.Header.Get("X-TRTLLM-return-metrics") == "1"
	}
	return true
}

// instrumented reports whether the request's times are given or traced. llama.cpp's timings do not count, since it always gives them.
func (x *exchange) instrumented() bool {
	return x.cfg.Traced && sampled(x.r.Header) || slices.ContainsFunc(x.cfg.Timings, func(shape string) bool {
		return x.gives(shape) && (shape != ShapeLlama || x.req.ReturnProgress)
	})
}

// replyTimes are the fields that a reply's frames may have.
type replyTimes struct {
	Progress *llamaProgress `json:"prompt_progress,omitempty"`
	Timings  *llamaTimings  `json:"timings,omitempty"`
	Metrics  *vllmMetrics   `json:"metrics,omitempty"`
	NVExt    *nvext         `json:"nvext,omitempty"`
}

type llamaProgress struct {
	Total   int `json:"total"`
	Elapsed int `json:"time_ms"`
}

type llamaTimings struct {
	Prompt float64 `json:"prompt_ms"`
}

type vllmMetrics struct {
	Queue   float64 `json:"queue_time_ms"`
	Prefill float64 `json:"time_to_first_token_ms"`
}

type nvext struct {
	Timing struct {
		Wait   float64 `json:"prefill_wait_time_ms"`
		Worker float64 `json:"prefill_time_ms"`
		TTFT   float64 `json:"ttft_ms"`
	} `json:"timing"`
}

func inMS(us int64) float64      { return float64(us) / 1e3 }
func inSeconds(us int64) float64 { return float64(us) / 1e6 }

// announcePrefill sends llama.cpp's first progress frame.
func (x *exchange) announcePrefill() {
	if _, hasChoices := x.route.(choicesRoute); hasChoices && x.streaming && x.gives(ShapeLlama) && x.req.ReturnProgress {
		x.frame("", struct {
			Choices []choice `json:"choices"`
			replyTimes
		}{[]choice{}, replyTimes{Progress: &llamaProgress{Total: len(x.prompt)}}})
		x.flush()
	}
}

// lastTimes returns the fields of the last frame.
func (x *exchange) lastTimes() (r replyTimes) {
	t := x.entry.Stages
	if t == nil {
		return r
	}
	if x.gives(ShapeLlama) {
		r.Timings = &llamaTimings{inMS(t.PrefillUS)}
	}
	if x.gives(ShapeVLLM) {
		r.Metrics = &vllmMetrics{inMS(t.QueueUS), inMS(t.PrefillUS)}
	}
	if x.gives(ShapeDynamo) {
		r.NVExt = new(nvext)
		n := &r.NVExt.Timing
		n.Wait, n.Worker, n.TTFT = inMS(t.TokenizeUS+t.AdmissionUS), inMS(t.QueueUS+t.PrefillUS), inMS(t.untilToken()+t.DeliveryUS)
	}
	return r
}

// timesAfterEnd gives the shapes that follow a stream's last frame.
func (x *exchange) timesAfterEnd() {
	t := x.entry.Stages
	if t == nil {
		return
	}
	if x.gives(ShapeServerTiming) {
		x.w.Header().Set(http.TrailerPrefix+"Server-Timing", fmt.Sprintf("tokenize;dur=%.3f, admission;dur=%.3f, queue;dur=%.3f, prefill;dur=%.3f, delivery;dur=%.3f",
			inMS(t.TokenizeUS), inMS(t.AdmissionUS), inMS(t.QueueUS), inMS(t.PrefillUS), inMS(t.DeliveryUS)))
	}
	if x.gives(ShapeTRT) {
		x.frame("trtllm.perf_metrics", map[string]string{
			"Server-Timing": fmt.Sprintf("server_queue;dur=%.3f, server_ttft;dur=%.3f", inMS(t.QueueUS), inMS(t.QueueUS+t.PrefillUS)),
		})
	}
	if x.gives(ShapeTRTPerf) {
		x.engine.perf.add(x.entry, x.entry.Arrived.Sub(x.engine.started)+time.Hour)
	}
}

// A perfLog keeps the latest requests' times until they are read.
type perfLog struct {
	mu      sync.Mutex
	records []string
}

const perfLogSize = 100_000

// add takes the request's arrival on the server's monotonic clock.
func (l *perfLog) add(e Entry, arrived time.Duration) {
	t := e.Stages
	start := arrived.Microseconds() + t.OutsideUS
	token := start + t.untilToken()
	text := fmt.Sprintf(`{"request_id":%d,"perf_metrics":{"timing_metrics":{"server_arrival_time":%.6f,"arrival_time":%.6f,`+
		`"first_scheduled_time":%.6f,"first_token_time":%.6f,"server_first_token_time":%.6f}}}`,
		e.N, inSeconds(start), inSeconds(token-t.PrefillUS-t.QueueUS), inSeconds(token-t.PrefillUS), inSeconds(token), inSeconds(token+t.DeliveryUS))
	l.mu.Lock()
	defer l.mu.Unlock()
	l.records = append(l.records[max(0, len(l.records)+1-perfLogSize):], text)
}

func (l *perfLog) drain(w http.ResponseWriter, _ *http.Request) {
	l.mu.Lock()
	records := l.records
	l.records = nil
	l.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, "[%s]", strings.Join(records, ","))
}
