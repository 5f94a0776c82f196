package measure_test

import (
	"bytes"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/internal/sim/simtest"
	"github.com/assay/assay/report"
)

func TestImagesAreProvedColdAndWarm(t *testing.T) {
	t.Parallel()
	const yes, no, open = report.Confirmed, report.Refuted, report.Unverified
	for name, c := range map[string]struct {
		api        string
		cache      sim.MediaCacheMode
		cold, warm report.Verdict
	}{
		"a sound cache":     {"messages", sim.MediaCacheOn, yes, yes},
		"no cache":          {"responses", sim.MediaCacheOff, yes, no},
		"no counters":       {"chat", sim.MediaCacheUncounted, open, open},
		"hits on new items": {"chat", sim.MediaCacheBySize, no, yes},
	} {
		simtest.Subtest(t, name, func(t *simtest.T) {
			o, _ := simulate(t, sim.Config{MediaCache: c.cache, FirstToken: time.Millisecond})
			r := measured(t, planOf(t, "images", "requests=2", "workload.image_size=96", "workload.output_tokens=16", "api="+c.api), o)
			r.wantVerdict("warm", c.warm)
			if tokens := r.wantVerdict("cold", c.cold).Tokens; tokens.InputOff > 0 || math.Abs(float64(*tokens.Input)/2-(192+10)) > 2 {
				t.Errorf("%d tokens in two prompts, with %d off their length", *tokens.Input, tokens.InputOff)
			}
			records, err := os.ReadFile(filepath.Join(r.dir, "requests.jsonl"))
			if err != nil || bytes.Contains(records, []byte("/9j/")) {
				t.Error("the records hold a JPEG, or", err)
			}
		})
	}
}

func TestAServerThatTakesNoImagesIsFoundBeforeTheLoad(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		o, _ := simulate(t, sim.Config{}, func(w http.ResponseWriter, _ *http.Request, body []byte) bool {
			refused := bytes.Contains(body, []byte("image_url"))
			if refused {
				http.Error(w, `{"error":"not a multimodal model"}`, http.StatusBadRequest)
			}
			return refused
		})
		refusal(t, planOf(t, "", "workload.image_size=16"), o, "images or audio", "not a multimodal model")
	})
}

func TestAudioSecondsASecond(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		events bool
		stream string
	}{"vLLM's chunks": {false, "true"}, "OpenAI's events": {true, "true"}, "not streamed": {false, "false"}} {
		simtest.Subtest(t, name, func(t *simtest.T) {
			// Each clip has 4 tokens, and takes 100 ms.
			o, _ := simulate(t, sim.Config{TranscriptEvents: c.events, FirstToken: 70 * time.Millisecond, DecodePerToken: 10 * time.Millisecond})
			r := measured(t, planOf(t, "", "api=transcriptions", "stream="+c.stream, "workload.audio=1s", "requests=4", "arrival.concurrency=2"), o)
			p := r.wantVerdict("cold", report.Confirmed)
			if math.Abs(value(p.Throughput.AudioSeconds)-20) > 0.01 || p.Media.AudioSeconds != 4 || (p.TTFT.P50 != nil) != (c.stream == "true") {
				t.Errorf("%v s/s of %+v, with a TTFT of %v", value(p.Throughput.AudioSeconds), p.Media, p.TTFT.P50)
			}
		})
	}
}
