package measure

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assay/assay/internal/measure/progress"
	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/internal/sim/simtest"
	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

// openAgainst takes a run as far as its folder: the trial and the sizing.
func openAgainst(t *simtest.T, server http.Handler, o Options) (*Runner, error) {
	t.Helper()
	plan, err := scenarios.Load(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	o.Endpoint.URL, o.Dir, o.Progress = t.Serve(server), filepath.Join(t.TempDir(), "run"), progress.New(io.Discard)
	r, err := New(plan, o)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if err = r.Open(t.Context()); err == nil {
		_, err = r.Finish(t.Context(), nil)
	} else if _, statErr := os.Stat(o.Dir); statErr == nil {
		t.Error("a run that could not start left a folder")
	}
	return r, err
}

// refusingField answers with a status to any body that has the field, and quotes all of that body.
func refusingField(field string, status int) http.HandlerFunc {
	next := sim.New(sim.Config{})
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if bytes.Contains(body, []byte(`"`+field+`"`)) {
			http.Error(w, "cannot take "+string(body), status)
			return
		}
		next.ServeHTTP(w, r)
	}
}

func TestTrialLeavesOutOnlyTheRefusedFields(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		const usage, continuous = "stream_options.include_usage", "stream_options.continuous_usage_stats"
		offered := []string{"temperature", usage, "ignore_eos", continuous}
		for name, c := range map[string]struct {
			server  http.Handler
			cap     string
			refused []string
		}{
			"none":             {sim.New(sim.Config{}), "max_tokens", nil},
			"a passing fault":  {sim.New(sim.Config{Strict: true, Faults: []sim.Fault{{Kind: sim.FaultErrorFrame, Every: 2}}}), "max_tokens", []string{"ignore_eos", continuous}},
			"the cap and more": {sim.New(sim.Config{Refuse: []string{"max_tokens", "temperature"}}), "max_completion_tokens", []string{"max_tokens", "temperature"}},
			"stream options":   {refusingField("stream_options", http.StatusUnprocessableEntity), "max_tokens", []string{usage, continuous}},
			"with status 500":  {refusingField("ignore_eos", http.StatusInternalServerError), "max_tokens", []string{"ignore_eos"}},
		} {
			r, err := openAgainst(t, c.server, Options{})
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			sent := slices.DeleteFunc(append([]string{c.cap}, offered...), func(f string) bool { return slices.Contains(c.refused, f) })
			rep, err := report.Read(r.options.Dir)
			if err != nil {
				t.Fatal(err)
			}
			got := rep.Run.Target
			if !slices.Equal(got.Refused, c.refused) || !slices.Equal(got.Fields, sent) || (got.Temperature != nil) != slices.Contains(sent, "temperature") {
				t.Errorf("%s: sent %v and was refused %v", name, got.Fields, got.Refused)
			}
		}
	})
}

func TestTrialBlamesTheUsersFieldAndNotOneOfOurs(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		_, err := openAgainst(t, sim.New(sim.Config{Strict: true}), Options{Endpoint: endpoint.Settings{ExtraBody: []byte(`{"top_k":1}`)}})
		if err == nil || !strings.Contains(err.Error(), "'top_k'") {
			t.Errorf("got %v", err)
		}
	})
}

func TestTrialWaitsOnlyForWhatMayPass(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		var calls atomic.Int32
		loaded := sim.New(sim.Config{})
		loading := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if calls.Add(1) <= 2 {
				http.Error(w, "Loading model", http.StatusServiceUnavailable)
				return
			}
			loaded.ServeHTTP(w, r)
		})
		if _, err := openAgainst(t, loading, Options{}); err == nil || !strings.Contains(err.Error(), "--wait-ready") {
			t.Errorf("without waiting: %v", err)
		}
		if _, err := openAgainst(t, loading, Options{WaitReady: time.Hour}); err != nil {
			t.Errorf("with waiting: %v", err)
		}
		if _, err := openAgainst(t, sim.New(sim.Config{APIKey: "other"}), Options{WaitReady: time.Hour}); err == nil || !strings.Contains(err.Error(), "401") {
			t.Errorf("without the key: %v", err)
		}
	})
}

func TestTrialChoosesACountThatCanBeBelieved(t *testing.T) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		engine := sim.New(sim.Config{})
		withRoute := func(route, kind, reply string) http.HandlerFunc {
			mux := http.NewServeMux()
			mux.Handle("/", engine)
			mux.HandleFunc(route, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", kind)
				fmt.Fprint(w, reply)
			})
			return mux.ServeHTTP
		}
		const constantUsage = `data: {"choices":[{"delta":{"content":"a"},"finish_reason":"length"}],"usage":{"prompt_tokens":10,"completion_tokens":1}}` +
			"\n\ndata: [DONE]\n\n"
		for name, c := range map[string]struct {
			server http.Handler
			method string
		}{
			"a tokenize route":   {engine, "tokenize"},
			"no tokenize route":  {sim.New(sim.Config{NoTokenize: true}), "usage"},
			"one that disagrees": {withRoute("/tokenize", "application/json", `{"count":3}`), "usage"},
			"a constant count":   {withRoute("/v1/chat/completions", "text/event-stream", constantUsage), "none"},
		} {
			r, err := openAgainst(t, c.server, Options{})
			flagged := slices.ContainsFunc(r.journal.findings, func(f report.Finding) bool { return f.Code == "sizing-failed" })
			if err != nil || r.sizer.method != c.method || flagged != (c.method == "none") {
				t.Errorf("%s: sized by %q, flagged %v: %v", name, r.sizer.method, flagged, err)
			}
		}
	})
}
