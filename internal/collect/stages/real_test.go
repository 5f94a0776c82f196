package stages_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/assay/assay/internal/collect/stages"
	"github.com/assay/assay/internal/enginetest"
	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/report"
)

const crowded = "arrival.concurrency=4 requests=12 rounds=2 workload.input_tokens=48 workload.output_tokens=6"

// wantWaiting holds for four streams on one slot, however fast the machine is: each request waits for
// others' prefill and decoding, and has one prefill of its own.
func wantWaiting(t *testing.T, rep *report.Report, source string) *report.Stages {
	t.Helper()
	s := rep.Phases[0].Stages
	if s == nil || s.Source != source || s.Coverage < 0.99 {
		t.Fatalf("the stages are %+v, want at least 99%% from %s; findings: %v", s, source, rep.Findings)
	}
	text := fmt.Sprintf("coverage %v of %d; mean TTFT %.1f ms", s.Coverage, s.Join.Requests, *s.Join.JoinedTTFT.Mean)
	for stage := range report.StageCount {
		if mean := s.Of(stage).Mean; mean != nil {
			text += fmt.Sprintf(", %s %.1f", stage, *mean)
		}
	}
	t.Log(text)
	if s.Queue.Count == 0 || *s.Queue.Mean < 1.5**s.Prefill.Mean || *s.Unattributed.Mean > *s.Queue.Mean/4 {
		t.Error("want the wait for the slot in the queue")
	}
	return s
}

func TestRealLlamaShowsWaiting(t *testing.T) {
	server := enginetest.Llama(t, enginetest.LlamaOptions{Slots: 1})
	_, rep := measured(t, server.URL, crowded, measure.Timing{Ask: true})
	wantWaiting(t, rep, "llama.cpp-timings")

	_, rep = measured(t, server.URL, crowded+" api=completions", measure.Timing{})
	s := rep.Phases[0].Stages
	if s == nil || s.Coverage < 0.99 {
		t.Fatalf("unasked, the stages are %+v", s)
	}
	t.Logf("unasked: prefill %.1f ms, unattributed %.1f", *s.Prefill.Mean, *s.Unattributed.Mean)
	if s.Queue.Count != 0 || *s.Unattributed.Mean < 1.5**s.Prefill.Mean || !hasFinding(rep, "queue-unmeasured") {
		t.Errorf("unasked, want an unknown queue, the wait left out of prefill, and a finding: %v", rep.Findings)
	}
}

func TestRealVLLMShowsWaitingThroughOTLP(t *testing.T) {
	collector, address := collect(t, stages.Options{Wait: time.Minute})
	server := enginetest.VLLM(t, enginetest.Options{Args: []string{"--max-num-seqs", "1", "--otlp-traces-endpoint", "grpc://" + address}})
	_, rep := measured(t, server.URL, crowded, measure.Timing{Collector: collector})
	if s := wantWaiting(t, rep, "vllm-spans"); s.Admission.Count != s.Join.Joined {
		t.Error("want the time before admission as a stage of its own")
	}
	a := rep.Phases[0].Aggregate
	if a == nil || a.ServerTTFT == nil || a.Queue == nil {
		t.Fatalf("the aggregate is %+v, want the server's own means", a)
	}
	t.Logf("sources %+v; aggregate: %d requests, TTFT %.1f ms by the server; %d, %.1f by the client",
		rep.StageSources, a.ServerRequests, *a.ServerTTFT, a.ClientRequests, *a.ClientTTFT)
}
