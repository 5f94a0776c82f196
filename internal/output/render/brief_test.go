package render

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/output/view/runview"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

func brief(t *testing.T, r *report.Report, sampled *telemetry.Timeline) string {
	t.Helper()
	return rendered(t, viewed(runview.Screen{Dir: "my run", Telemetry: sampled}.Brief), Text, r)
}

func engineThatWaits(used, waited float64) *telemetry.Timeline {
	series := func(signal telemetry.Signal, mean float64) *telemetry.Series {
		return &telemetry.Series{Signal: signal, Host: telemetry.Server, Phases: map[string]telemetry.Summary{"cold": {Samples: 9, Mean: mean}}}
	}
	return &telemetry.Timeline{Stretches: []telemetry.Stretch{{Phase: "cold"}},
		Series: []*telemetry.Series{series(telemetry.CPUEngine, used), series(telemetry.CPUEngineWait, waited)}}
}

func TestOneScreenHasTheAnswerAndWhatMattersMost(t *testing.T) {
	r := coldWarmReport()
	for _, code := range []string{"few-samples", "user-clock", "resent", "of-a-new-kind", "late-end", "cap-wait", "prompt-cut"} {
		r.Findings = append(r.Findings, report.Finding{Code: code, Phase: "cold", Message: strings.Repeat("word ", 35) + "of " + code})
	}
	got := brief(t, r, engineThatWaits(0.41, 0.59))
	says(t, got, "== In warm the first token came 8.55 times sooner", "lacked a processor 59% of the time", "of prompt-cut", "!of few-samples",
		"Also: of a new kind", "assay show 'my run' --full")
	if lines := strings.Count(got, "\n"); lines > 24 {
		t.Errorf("%d lines:\n%s", lines, got)
	}
	says(t, brief(t, r, engineThatWaits(0.01, 0.02)), "!lacked a processor")
}

func TestALongSweepKeepsItsBestStepOnTheScreen(t *testing.T) {
	r := sampleReport("sweep")
	for users := 1; users <= 40; users++ {
		p := samplePhase(fmt.Sprint("load/", users), users, 40, float64(9+100*(users/24)))
		p.Plan.Series = &record.Series{Name: "load", Setting: "concurrency", Value: float64(users)}
		r.Phases = append(r.Phases, p)
	}
	got := brief(t, r, nil)
	says(t, got, "highest at 23 users", " 23 200 ", " 24 200 ", " 40 200 ", "32 more rows")
	if lines := strings.Count(got, "\n"); lines > 24 {
		t.Errorf("%d lines:\n%s", lines, got)
	}
}

func TestOneScreenShowsOnlyWhatIsKnown(t *testing.T) {
	p := samplePhase("main", 4, 10, 1)
	p.Latencies, p.Throughput.OutputTokens = report.Latencies{E2E: sampleSummary(20, 73)}, nil
	says(t, brief(t, sampleReport("embed", p), nil), "the median request ended after 73 ms", "requests/s", "E2E p50", "!TTFT", "!ITL", "!p95", "!tok/s")
}
