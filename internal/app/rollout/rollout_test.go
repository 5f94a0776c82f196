package rollout

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/app/interleave"
	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/measure/progress"
	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/internal/sim/simtest"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/internal/store/keys/keystest"
	"github.com/assay/assay/scenarios"
)

var signer *keys.Signer

func TestMain(m *testing.M) {
	debug.SetGCPercent(1000) // many small duels: this saves a third of their time
	keystest.Main(m, &signer)
}

const (
	fast = 100 * time.Millisecond
	slow = 400 * time.Millisecond
)

// A rig is a listener with its two servers. A duel takes some seconds, and a slow canary fails it.
type rig struct {
	*simtest.T
	duel           interleave.Duel
	options        Options
	stable, canary *simtest.Server
	stop           func()
}

func withRig(t *testing.T, test func(*rig)) {
	t.Parallel()
	simtest.Run(t, func(t *simtest.T) {
		scenario := filepath.Join(t.TempDir(), "scenario.yaml")
		t.Must(os.WriteFile(scenario, []byte("phases: [{name: few, requests: 20, workload: {input_tokens: 16, output_tokens: 1}}]"), 0o600))
		plan, err := scenarios.Load(t.Context(), scenario)
		t.Must(err)
		r := &rig{T: t, options: Options{Listen: "9878", Dir: t.TempDir(), Keep: 20, Verdicts: io.Discard}}
		r.duel = interleave.Duel{Plan: plan, Signer: signer, MaxRounds: 10}
		common := measure.Options{Progress: progress.New(io.Discard)}
		common.Telemetry.Off = true
		t.Must(r.duel.SetTargets(common, []string{"http://stable:8000"}, []string{"http://canary:8000"}, ""))
		r.judgeBy("statistic: p50, max: 200ms")
		r.stable = t.SimAt("stable:8000", sim.Config{FirstToken: fast})
		test(r)
	})
}

func (r *rig) judgeBy(objective string) {
	var err error
	r.duel.Gate.Policy, err = policy.Parse("policy.yaml", []byte("{default_rules: false, objectives: {metric: e2e, "+objective+"}}"))
	r.Must(err)
}

func (r *rig) deploy(firstToken time.Duration) {
	if r.canary != nil {
		r.Must(r.canary.Close())
	}
	r.canary = r.SimAt("canary:8000", sim.Config{FirstToken: firstToken})
}

// start stops the listener first, if it is running.
func (r *rig) start() {
	if r.stop != nil {
		r.stop()
	}
	ctx, cancel := context.WithCancel(r.Context())
	ended := make(chan error)
	go func() { ended <- Serve(ctx, r.duel, r.options) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		r.Must(<-ended)
	})
	r.Cleanup(r.stop)
	time.Sleep(time.Millisecond)
}

// ask returns the answer, or what was said in its place.
func (r *rig) ask(revision string, timeout time.Duration) (a Answer, refusal string) {
	client := r.Client()
	client.Timeout = timeout
	defer client.CloseIdleConnections()
	reply, err := client.Post("http://127.0.0.1:9878/verdict", "application/json", strings.NewReader(`{"revision": "`+revision+`"}`))
	if err != nil {
		return a, err.Error()
	}
	defer reply.Body.Close()
	body, _ := io.ReadAll(reply.Body)
	if reply.StatusCode != http.StatusOK || json.Unmarshal(body, &a) != nil {
		return a, reply.Status + ": " + string(body)
	}
	return a, ""
}

// want wants the verdict to come from the duel of some number.
func (r *rig) want(revision string, verdict gate.Outcome, duel string) Answer {
	r.Helper()
	a, refusal := r.ask(revision, 0)
	if a.Verdict != verdict || a.Revision != revision || !strings.Contains(a.Folder, "duel-00000"+duel) {
		r.Errorf("got %+v %s, want %s on %s from duel %s", a, refusal, verdict, revision, duel)
	}
	return a
}

func (r *rig) wantRefusal(revision string, timeout time.Duration, words ...string) {
	r.Helper()
	a, refusal := r.ask(revision, timeout)
	for _, w := range words {
		if !strings.Contains(refusal, w) {
			r.Errorf("got %+v %q, want a refusal with %q", a, refusal, w)
		}
	}
}

func TestCallsForOneRevisionShareADuel(t *testing.T) {
	withRig(t, func(r *rig) {
		r.deploy(slow)
		r.start()
		r.wantRefusal("a", time.Second, "exceeded")
		var callers sync.WaitGroup
		for range 3 {
			callers.Go(func() { r.want("a", gate.Fail, "1") })
		}
		callers.Wait()

		sent := len(r.stable.Entries())
		r.deploy(fast)
		r.start()
		a := r.want("a", gate.Fail, "1")
		if more := len(r.stable.Entries()) - sent; more != 0 {
			r.Errorf("%d more requests were sent", more)
		}
		if !strings.HasPrefix(a.Summary, "Assay gate: FAIL.") || !strings.Contains(a.Summary, "400 ms") || strings.Contains(a.Summary, "\n") {
			r.Errorf("the summary is %q", a.Summary)
		}
		verified, err := folder.Verify(r.Context(), a.Folder, signer.Policy())
		if err != nil || !strings.Contains(verified.String(), "follows from its policy") {
			r.Errorf("%v, %v", verified, err)
		}
	})
}

func TestNoVerdictOutlivesAPossiblePromotion(t *testing.T) {
	withRig(t, func(r *rig) {
		r.start()
		r.deploy(slow)
		r.want("a", gate.Fail, "1")
		r.want("b", gate.Fail, "2")
		r.deploy(fast)
		r.want("a", gate.Fail, "1")
		r.want("c", gate.Pass, "3")
		r.want("c", gate.Pass, "3")
		r.want("a", gate.Pass, "4")
		r.deploy(slow)
		r.want("d", gate.Fail, "5")
		r.want("a", gate.Fail, "6")
	})
}

func TestOtherTermsOrADeletedFolderGetANewDuel(t *testing.T) {
	withRig(t, func(r *rig) {
		r.deploy(slow)
		r.judgeBy("statistic: p99, max: 1d")
		r.start()
		r.want("a", gate.Inconclusive, "1")
		r.want("a", gate.Inconclusive, "1")
		r.judgeBy("statistic: p50, max: 200ms")
		r.start()
		a := r.want("a", gate.Fail, "2")
		r.Must(os.RemoveAll(filepath.Dir(a.Folder)))
		r.deploy(fast)
		r.want("a", gate.Pass, "2")
	})
}

func TestANewRevisionStopsTheDuelOfTheLast(t *testing.T) {
	withRig(t, func(r *rig) {
		r.deploy(fast)
		r.start()
		var old sync.WaitGroup
		old.Go(func() { r.wantRefusal("a", 0, "503", "revision b took its place") })
		time.Sleep(2 * time.Second)
		r.want("b", gate.Pass, "2")
		old.Wait()
		if duels, _ := filepath.Glob(r.options.Dir + "/duel-*"); len(duels) != 1 {
			r.Errorf("kept %v", duels)
		}
	})
}

func TestAStopLeavesNoVerdict(t *testing.T) {
	withRig(t, func(r *rig) {
		r.deploy(fast)
		r.start()
		var waiting sync.WaitGroup
		waiting.Go(func() { r.wantRefusal("a", 0, "503", "the duel was stopped") })
		time.Sleep(2 * time.Second)
		r.start()
		waiting.Wait()
		r.want("a", gate.Pass, "2")
	})
}

func TestErrorsAreRetriedAndPushNoVerdictOut(t *testing.T) {
	withRig(t, func(r *rig) {
		r.options.Keep = 2
		r.Must(os.Mkdir(filepath.Join(r.options.Dir, "duel-of-mine"), 0o700))
		r.deploy(slow)
		r.start()
		r.want("a", gate.Fail, "1")
		r.Must(r.canary.Close())
		for range 3 {
			r.wantRefusal("b", 0, "503", "no verdict on revision b: candidate:")
		}
		r.want("a", gate.Fail, "1")
		r.deploy(slow)
		r.want("b", gate.Fail, "5")
		r.want("c", gate.Fail, "6")
		names, _ := filepath.Glob(r.options.Dir + "/duel-*")
		for i, name := range names {
			names[i] = filepath.Base(name)[:11]
		}
		if !slices.Equal(names, []string{"duel-000005", "duel-000006", "duel-of-min"}) {
			r.Errorf("kept %v", names)
		}
	})
}

func TestAnAlteredOrMovedVerdictIsNoPass(t *testing.T) {
	withRig(t, func(r *rig) {
		r.deploy(fast)
		r.start()
		passed := r.want("a", gate.Pass, "1")
		r.deploy(slow)
		failed := r.want("b", gate.Fail, "2")
		path := filepath.Join(failed.Folder, folder.VerdictFile)
		text, err := os.ReadFile(path)
		r.Must(err)
		r.Must(os.WriteFile(path, []byte(strings.Replace(string(text), `"fail"`, `"pass"`, 1)), 0o600))
		failed = r.want("b", gate.Fail, "3")
		r.Must(os.RemoveAll(failed.Folder))
		r.Must(os.Rename(passed.Folder, failed.Folder))
		r.want("b", gate.Fail, "4")
	})
}

func TestWhatIsWrongShowsAtTheStart(t *testing.T) {
	withRig(t, func(r *rig) {
		r.start()
		for words, spoil := range map[string]func(*interleave.Duel, *Options){
			"--listen: write PORT": func(_ *interleave.Duel, o *Options) { o.Listen = "" },
			"--keep is 0":          func(_ *interleave.Duel, o *Options) { o.Keep = 0 },
			"another listener":     func(_ *interleave.Duel, o *Options) { o.Listen = "9879" },
			"already in use":       func(_ *interleave.Duel, o *Options) { o.Dir = r.TempDir() },
			"candidate: ":          func(d *interleave.Duel, _ *Options) { d.Candidate.Endpoint.URL = "ftp://canary" },
			"--allow-commands":     func(d *interleave.Duel, _ *Options) { d.Candidate.Start = "true" },
		} {
			duel, options := r.duel, r.options
			spoil(&duel, &options)
			if err := Serve(r.Context(), duel, options); err == nil || !strings.Contains(err.Error(), words) {
				r.Errorf("the error is %v, want %q", err, words)
			}
		}
	})
}

func TestARequestGivesNothingButARevision(t *testing.T) {
	const flagger = `{"name": "llm", "namespace": "prod", "metadata": {"url": "http://other"}, `
	for _, c := range []struct {
		method, path, body, origin string
		status                     int
		want                       string
	}{
		{"POST", "/verdict?url=http://other", `{"revision": "v1/../2", "url": "http://other", "requests": 9}`, "", 200, "v1/../2"},
		{"POST", "/flagger", flagger + `"phase": "Progressing", "checksum": "85d"}`, "", 200, "prod/llm/85d"},
		{"POST", "/flagger", flagger + `"phase": "Waiting", "checksum": "85d"}`, "", 400, "pre-rollout"},
		{"POST", "/flagger", flagger + `"phase": "Progressing"}`, "", 400, "no checksum"},
		{"POST", "/verdict", `{}`, "", 400, `the revision is ""`},
		{"POST", "/verdict", `{"revision": "{{args.canary}}"}`, "", 400, "ASCII letters"},
		{"POST", "/verdict", `{"revision": "a\n"}`, "", 400, "ASCII letters"},
		{"POST", "/verdict", `{"revision": "` + strings.Repeat("a", 401) + `"}`, "", 400, "up to 400"},
		{"POST", "/verdict", `revision=a`, "", 400, "JSON object"},
		{"POST", "/verdict", `{"revision": "a"}` + strings.Repeat(" ", mostBytes), "", 400, "too large"},
		{"POST", "/verdict", `{"revision": "a"}`, "http://page.example", 403, "cross-origin"},
		{"GET", "/verdict", `{"revision": "a"}`, "", 405, "Method Not Allowed"},
	} {
		asked := false
		request, reply := httptest.NewRequest(c.method, c.path, strings.NewReader(c.body)), httptest.NewRecorder()
		if c.origin != "" {
			request.Header.Set("Origin", c.origin)
		}
		routes(func(_ context.Context, revision string) (Answer, error) {
			asked = true
			return Answer{Verdict: gate.Pass, Revision: revision}, nil
		}).ServeHTTP(reply, request)
		if reply.Code != c.status || asked != (c.status == http.StatusOK) || !strings.Contains(reply.Body.String(), c.want) {
			t.Errorf("%s %.80s: %d %s, and asked is %t", c.path, c.body, reply.Code, reply.Body, asked)
		}
	}
}
