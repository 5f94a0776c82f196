package app_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/measure/progress"
	"github.com/assay/assay/internal/sim/simtest"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/internal/store/keys/keystest"
	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios"
)

var signer *keys.Signer

func TestMain(m *testing.M) { keystest.Main(m, &signer) }

// A reply is what a scripted server is about to send. It starts out healthy.
type reply struct {
	// n counts the server's requests.
	n                    int
	status               int
	chunks               []chunk
	promptTokens, tokens int
	finish               string
	closes, onlyReasons  bool
}

type chunk struct {
	at   time.Duration
	text string
}

// scripted serves replies that spoil, if set, has changed.
func scripted(t *simtest.T, seed uint64, spoil func(*reply)) string {
	var count atomic.Int64
	return t.Serve(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		var body struct {
			Messages            []record.Message
			MaxTokens           int `json:"max_tokens"`
			MaxCompletionTokens int `json:"max_completion_tokens"`
		}
		if !strings.HasSuffix(req.URL.Path, "/chat/completions") || json.NewDecoder(req.Body).Decode(&body) != nil {
			http.NotFound(w, req)
			return
		}
		began := time.Now()
		r := reply{n: int(count.Add(1)), status: http.StatusOK, finish: "length", tokens: cmp.Or(body.MaxTokens, body.MaxCompletionTokens)}
		r.promptTokens = len(strings.Fields(record.Flatten(body.Messages)))
		first := 100*time.Millisecond + time.Duration(rand.New(rand.NewPCG(seed, uint64(r.n))).IntN(4000))*time.Microsecond
		for i := range r.tokens {
			r.chunks = append(r.chunks, chunk{first + time.Duration(i)*20*time.Millisecond, " word"})
		}
		if spoil != nil {
			spoil(&r)
		}
		if r.closes {
			w.Header().Set("Connection", "close")
		}
		w.Header().Set("Content-Type", "text/event-stream")
		w.WriteHeader(r.status)
		if r.status != http.StatusOK {
			return
		}
		field := "content"
		if r.onlyReasons {
			field = "reasoning_content"
		}
		for _, c := range r.chunks {
			time.Sleep(c.at - time.Since(began))
			fmt.Fprintf(w, `data: {"choices":[{"delta":{%q:%q}}]}`+"\n\n", field, c.text)
			_ = http.NewResponseController(w).Flush()
		}
		fmt.Fprintf(w, `data: {"choices":[{"delta":{},"finish_reason":%q}],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`+"\n\ndata: [DONE]\n\n",
			r.finish, r.promptTokens, r.tokens)
	}))
}

func measured(t *simtest.T, dir, phase, url string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "scenario.yaml")
	t.Must(os.WriteFile(path, []byte("defaults: {requests: 400, arrival: {concurrency: 4}, workload: {input_tokens: 40, output_tokens: 8}}\nphases: [{"+phase+"}]"), 0o600))
	plan, err := scenarios.Load(t.Context(), path)
	t.Must(err)
	options := measure.Options{Endpoint: endpoint.Settings{URL: url, Model: "m"}, Dir: dir, Progress: progress.New(io.Discard)}
	options.Telemetry.Off = true
	_, err = app.Measure(t.Context(), plan, options, signer)
	t.Must(err)
	return dir
}

// said lists what a verdict holds against the candidate.
func said(v *gate.Verdict) (all []string) {
	for _, r := range slices.Concat(v.With(gate.Fail), v.With(gate.Inconclusive)) {
		all = append(all, strings.TrimSpace(r.Name()+" "+r.Group))
	}
	for _, r := range v.Reasons {
		all = append(all, r.Code)
	}
	for _, n := range v.Notes {
		if n.Worse {
			all = append(all, n.Code)
		}
	}
	return all
}

// bunch sends the tokens after the first in chunks of n, each when its last token is ready.
func bunch(r *reply, n int, speed float64) {
	chunks := r.chunks[:1:1]
	for some := range slices.Chunk(r.chunks[1:], n) {
		since := some[len(some)-1].at - chunks[0].at
		chunks = append(chunks, chunk{chunks[0].at + time.Duration(float64(since)/speed), strings.Repeat(" word", len(some))})
	}
	r.chunks = chunks
}

// stopByChance ends answers after 2 to 30 tokens.
func stopByChance(seed uint64) func(*reply) {
	return func(r *reply) {
		r.tokens = min(r.tokens, 2+int(8*rand.New(rand.NewPCG(seed, uint64(r.n))).ExpFloat64()))
		r.chunks, r.finish = r.chunks[:r.tokens], "stop"
	}
}

func TestTheGateJudgesWhatUsersReceive(t *testing.T) {
	// The first requests try the server and size the prompts.
	later := func(spoil func(*reply)) func(*reply) {
		return func(r *reply) {
			if r.n > 20 {
				spoil(r)
			}
		}
	}
	oneIn := func(n int, spoil func(*reply)) func(*reply) {
		return later(func(r *reply) {
			if r.n%n == 0 {
				spoil(r)
			}
		})
	}
	for name, c := range map[string]struct {
		phase               string
		baseline, candidate func(*reply)
		verdict             gate.Outcome
		names               string
	}{
		"unchanged":                   {verdict: gate.Pass},
		"answers with no text":        {candidate: oneIn(5, func(r *reply) { r.chunks = nil }), verdict: gate.Fail, names: "no_text_rate"},
		"some never get to an answer": {candidate: oneIn(8, func(r *reply) { r.onlyReasons = true }), verdict: gate.Fail, names: "no_text_rate"},
		"some are held back":          {candidate: oneIn(8, func(r *reply) { bunch(r, 100, 1) }), verdict: gate.Fail, names: "delivery_ms outliers"},
		"some lose their text": {candidate: oneIn(8, func(r *reply) {
			for i := range r.chunks {
				r.chunks[i].text = "w"
			}
		}), verdict: gate.Fail, names: "chars_per_token outliers"},
		"a blank first token": {candidate: later(func(r *reply) {
			r.chunks[0] = chunk{time.Millisecond, "\n"}
		}), verdict: gate.Fail, names: "first_word_ms typical"},
		"a stream held back": {phase: "workload: {output_tokens: 40}", candidate: later(func(r *reply) {
			for i := 1; i < len(r.chunks); i++ {
				r.chunks[i].at = r.chunks[len(r.chunks)-1].at
			}
		}), verdict: gate.Fail, names: "delivery_ms typical"},
		"counts that the text does not bear out": {candidate: later(func(r *reply) { r.chunks = r.chunks[:len(r.chunks)/2] }), verdict: gate.Fail, names: "chars_per_token typical"},
		"one kind always fails": {phase: "workload: {mix: [{name: short, weight: 99, input_tokens: 40}, {name: long, weight: 1, input_tokens: 400}]}", candidate: later(func(r *reply) {
			if r.promptTokens > 300 {
				r.status = http.StatusBadRequest
			}
		}), verdict: gate.Fail, names: "error_rate long"},
		"no keep-alive":   {candidate: func(r *reply) { r.closes = true }, verdict: gate.Pass, names: "new-connections"},
		"shorter prompts": {candidate: func(r *reply) { r.promptTokens *= 2 }, verdict: gate.Inconclusive, names: "less-text"},
		"one long stall": {candidate: func(r *reply) {
			if r.n == 200 {
				r.chunks[len(r.chunks)-1].at += 5 * time.Second
			}
		}, verdict: gate.Pass, names: "slowest-request"},
		"18 failures in 60": {phase: "requests: 60, warmup: 0", candidate: func(r *reply) {
			if r.n > 30 && r.n <= 48 {
				r.status = http.StatusBadRequest
			}
		}, verdict: gate.Fail, names: "error_rate"},

		"speculative decoding": {phase: "workload: {output_tokens: 25}", candidate: later(func(r *reply) { bunch(r, 4, 1.6) }), verdict: gate.Pass, names: "larger-chunks"},
		"and with an event for each token": {phase: "workload: {output_tokens: 25}", candidate: later(func(r *reply) {
			for i := 1; i < len(r.chunks); i++ {
				r.chunks[i].at = r.chunks[0].at + time.Duration((i+3)/4)*60*time.Millisecond + time.Duration(i)*100*time.Microsecond
			}
		}), verdict: gate.Pass},
		"answers of any length": {phase: "workload: {output_tokens: 30, natural_stop: true}",
			baseline: stopByChance(1), candidate: stopByChance(2), verdict: gate.Pass},
	} {
		simtest.Subtest(t, name, func(t *simtest.T) {
			dir := t.TempDir()
			baseline := measured(t, filepath.Join(dir, "old"), c.phase, scripted(t, 1, c.baseline))
			candidate := measured(t, filepath.Join(dir, "new"), c.phase, scripted(t, 2, c.candidate))
			v, err := app.Gate{Policy: gate.DefaultPolicy()}.Judge(t.Context(), baseline, candidate)
			t.Must(err)
			if got := said(v); v.Verdict != c.verdict || c.names == "" && len(got) > 0 || c.names != "" && !slices.Contains(got, c.names) {
				t.Errorf("the verdict is %s with %q, want %s with %q\n%+v", v.Verdict, got, c.verdict, c.names, v.Reasons)
			}
		})
	}
}
