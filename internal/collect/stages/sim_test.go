package stages_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/app/interleave"
	"github.com/assay/assay/internal/collect/stages"
	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/measure/progress"
	"github.com/assay/assay/internal/sim"
	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/report"
)

const quick = "arrival.concurrency=1 requests=10 rounds=1 warmup=0 workload.input_tokens=40 workload.output_tokens=2"

func delayed(shapes ...string) sim.Command {
	const us = time.Microsecond
	c := sim.Command{Config: sim.Defaults()}
	c.Config.FirstToken, c.Config.PrefillPerToken, c.Config.DecodePerToken, c.Config.Timings = 3494*us, 0, 0, shapes
	c.Config.Delays = sim.Delays{Outside: 524 * us, Tokenize: 100 * us, Admission: 269 * us, Queued: 565 * us, Delivery: 204 * us}
	return c
}

// A mapping lists, for each stage, the simulator's stages that it should hold: t, a, q, p and d.
type mapping map[report.Stage]string

var everyStage = mapping{report.Tokenize: "t", report.Admission: "a", report.Queue: "q", report.Prefill: "p", report.Delivery: "d"}

// wantLogged holds each joined request against the simulator's own account, to the microsecond.
func wantLogged(t *testing.T, dir string, rep *report.Report, log *sim.Log, source string, coverage float64, m mapping) {
	t.Helper()
	if s := rep.Phases[0].Stages; s == nil || s.Source != source || s.Coverage != coverage {
		t.Fatalf("the stages are %+v, want %v from %s; findings: %v", s, coverage, source, rep.Findings)
	}
	entries := log.Entries()
	for split, err := range report.Splits(dir, rep) {
		must(t, err)
		if split.Stages == nil {
			continue
		}
		e := entries[slices.IndexFunc(entries, func(e sim.Entry) bool { return e.ID == split.Record.ID })].Stages
		logged := map[rune]int64{'t': e.TokenizeUS, 'a': e.AdmissionUS, 'q': e.QueueUS, 'p': e.PrefillUS, 'd': e.DeliveryUS}
		rest := split.Record.ChunksUS[0]
		for stage := range report.Unattributed {
			var want int64
			for _, part := range m[stage] {
				want += logged[part]
			}
			if got := split.Stages.Of(stage); (got == nil) != (m[stage] == "") || got != nil && *got != want {
				t.Fatalf("%s differs from %d µs, the logged %q of %+v", stage, want, m[stage], e)
			}
			rest -= want
		}
		if got := *split.Stages.UnattributedUS; got != rest || got < e.OutsideUS-1 {
			t.Fatalf("unattributed is %d µs, want %d, and no minus than the %d outside", got, rest, e.OutsideUS)
		}
	}
}

func TestEachShapeOfReplyGivesWhatWasLogged(t *testing.T) {
	engine := mapping{report.Queue: "q", report.Prefill: "p"}
	for _, c := range []struct {
		shape, api, source string
		ask                bool
		stages             mapping
	}{
		{sim.ShapeLlama, "chat", "llama.cpp-timings", false, mapping{report.Prefill: "p"}},
		{sim.ShapeVLLM, "responses", "vllm-metrics", false, engine},
		{sim.ShapeServerTiming, "completions", "server-timing", false, everyStage},
		{sim.ShapeDynamo, "chat", "dynamo-nvext", true, mapping{report.Admission: "ta", report.Undivided: "qp", report.Delivery: "d"}},
		{sim.ShapeTRT, "chat", "trtllm-server-timing", true, engine},
		{sim.ShapeTRTPerf, "chat", "trtllm-perf-metrics", true, mapping{report.Admission: "ta", report.Queue: "q", report.Prefill: "p", report.Delivery: "d"}},
	} {
		t.Run(c.shape, func(t *testing.T) {
			url, log := simulate(t, delayed(c.shape))
			dir, rep := measured(t, url, quick+" api="+c.api, measure.Timing{Ask: c.ask})
			wantLogged(t, dir, rep, log, c.source, 1, c.stages)
		})
	}
}

func TestSpansAreJoinedDespiteLossAndSkew(t *testing.T) {
	collector, address := collect(t, stages.Options{Wait: time.Minute})
	c := delayed()
	c.Spans = sim.Spans{URL: "http://" + address, Skew: 3 * time.Second, Every: 20 * time.Millisecond}
	url, log := simulate(t, c)
	dir, rep := measured(t, url, quick, measure.Timing{Collector: collector})
	spans := mapping{report.Admission: "ta", report.Queue: "q", report.Prefill: "p"}
	wantLogged(t, dir, rep, log, "vllm-spans", 1, spans)
	if !slices.Contains(rep.Run.Target.Headers, "Traceparent") {
		t.Errorf("the headers recorded are %v", rep.Run.Target.Headers)
	}

	// Lost spans are waited for to the end, so this wait is as short as a busy machine allows.
	collector, address = collect(t, stages.Options{Wait: 1500 * time.Millisecond})
	c.Spans = sim.Spans{URL: "http://" + address, Skew: -3 * time.Second, Drop: 0.2, Every: time.Millisecond}
	url, log = simulate(t, c)
	dir, rep = measured(t, url, quick, measure.Timing{Collector: collector})
	wantLogged(t, dir, rep, log, "vllm-spans", 0.8, spans)
}

func TestSGLangsSpansAreAssembled(t *testing.T) {
	collector, address := collect(t, stages.Options{Wait: time.Minute})
	c := delayed()
	c.Spans = sim.Spans{URL: "http://" + address, Shape: "sglang", Every: 20 * time.Millisecond}
	url, log := simulate(t, c)
	dir, rep := measured(t, url, quick, measure.Timing{Collector: collector})
	wantLogged(t, dir, rep, log, "sglang-spans", 1, mapping{report.Tokenize: "t", report.Admission: "a", report.Queue: "q", report.Prefill: "p"})
}

func TestAFileIsReadAtTheEnd(t *testing.T) {
	c := delayed()
	c.StagesLog = filepath.Join(t.TempDir(), "stages.jsonl")
	collector, err := stages.Open(t.Context(), stages.Options{Files: stages.Files{Stages: []string{c.StagesLog}}})
	must(t, err)
	defer collector.Close()
	url, log := simulate(t, c)
	dir, rep := measured(t, url, quick, measure.Timing{Collector: collector})
	wantLogged(t, dir, rep, log, "stages-file", 1, everyStage)

	must(t, os.WriteFile(c.StagesLog, []byte("queue,prefill\n"), 0o666))
	_, rep = measured(t, url, quick, measure.Timing{Collector: collector})
	if rep.Phases[0].Stages != nil || rep.Phases[0].Requests.OK != 10 || !strings.Contains(fmt.Sprint(rep.Findings), "stages.jsonl:1: expected a JSON object") {
		t.Errorf("a bad file should cost the stages alone, and be named: %v", rep.Findings)
	}
}

func TestNothingIsAskedUnlessWanted(t *testing.T) {
	collector, address := collect(t, stages.Options{Wait: time.Minute})
	for name, timing := range map[string]measure.Timing{"by default": {}, "when off": {Ask: true, Collector: collector, Off: true}} {
		c := delayed(sim.ShapeDynamo, sim.ShapeTRT)
		if timing.Off {
			c.Spans.URL = "http://" + address
		}
		url, log := simulate(t, c)
		_, rep := measured(t, url, quick, timing)
		p := rep.Phases[0]
		if p.Stages != nil || slices.ContainsFunc(log.Entries(), func(e sim.Entry) bool { return e.Instrumented }) {
			t.Errorf("%s, the server was asked for times", name)
		}
		if a := p.Aggregate; a == nil || a.ServerRequests != 10 || a.Difference == nil || *a.Difference < 0.524 {
			t.Errorf("%s, the aggregate is %+v, want the time outside in its difference", name, a)
		}
	}
}

func TestARefusedRequestForTimesIsDropped(t *testing.T) {
	c := delayed(sim.ShapeLlama)
	c.Config.Refuse = []string{"nvext"}
	url, _ := simulate(t, c)
	_, rep := measured(t, url, quick, measure.Timing{Ask: true})
	target, s := rep.Run.Target, rep.Phases[0].Stages
	if !slices.Equal(target.Refused, []string{"nvext.extra_fields"}) || !slices.Contains(target.Fields, "return_progress") || s.Queue.Count != 10 {
		t.Errorf("sent %v, refused %v, and %d requests have a queue time", target.Fields, target.Refused, s.Queue.Count)
	}
}

func TestPolledTimesAreKeptWhenSidesTakeTurns(t *testing.T) {
	url, _ := simulate(t, delayed(sim.ShapeTRTPerf))
	twin, _ := simulate(t, delayed())
	plan, signer := prepare(t, quick)
	o := measure.Options{
		Endpoint: endpoint.Settings{URL: url, Proxy: "none"}, Dir: filepath.Join(t.TempDir(), "cost"), Progress: progress.New(io.Discard),
		Timing: measure.Timing{Ask: true},
	}
	_, reports, err := interleave.Overhead(t.Context(), plan, o, twin, signer)
	must(t, err)
	if s := reports[1].Phases[0].Stages; s == nil || s.Source != "trtllm-perf-metrics" || s.Coverage != 1 {
		t.Errorf("the stages are %+v; findings: %v", s, reports[1].Findings)
	}
}
