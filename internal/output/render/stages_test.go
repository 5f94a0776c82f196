package render

import (
	"testing"

	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/view/runview"
	"github.com/assay/assay/report"
)

func sampleStages(source string, medians map[report.Stage]float64) *report.Stages {
	s := &report.Stages{Coverage: 0.8, Source: source}
	worst, ttft := new(report.StageTimes), 0.0
	for stage := range report.StageCount {
		if median, ok := medians[stage]; ok {
			*s.Of(stage), *s.Slowest.Of(stage), ttft = sampleSummary(160, median), sampleSummary(9, 2*median), ttft+median
			worst.Set(stage, int64(2400*median))
		}
	}
	s.Slowest.TTFT = sampleSummary(9, 2*ttft)
	s.Join = report.Join{Requests: 200, Joined: 160, Missing: 37, Inconsistent: 2, Conflicting: 1, Duplicate: 4, Failed: 3,
		JoinedTTFT: sampleSummary(160, ttft), UnjoinedTTFT: sampleSummary(40, 3*ttft)}
	s.Worst = []report.SlowRequest{
		{ID: "0b1c2f5e-6d1a-4c0e-9a57-3f2b8e7d9c41", TTFTUS: 1_340_000, Others: report.Others{Decode: 5, Unknown: 2}},
		{ID: "7d0e44aa-1f6b-4b52-8c3d-5a9e0c2b6f18", TTFTUS: int64(2400 * ttft), Stages: worst, Others: report.Others{Waiting: 3, Prefill: 1, Decode: 3}},
	}
	return s
}

func TestStages(t *testing.T) {
	r := sampleReport("stages", samplePhase("spans", 8, 50, 9), samplePhase("prefill-only", 8, 50, 9), samplePhase("sums", 8, 50, 9))
	r.StageSources = []report.StageSource{{Name: "vllm-spans", Unmatched: 12, Clocks: map[string]string{
		"admission": "remainder", "queue": "server monotonic", "prefill": "server monotonic", "unattributed": "remainder",
	}}}
	r.Phases[0].Stages = sampleStages("vllm-spans", map[report.Stage]float64{report.Admission: 2.69, report.Queue: 5.65, report.Prefill: 34.94, report.Unattributed: 7.28})
	r.Phases[1].Stages = sampleStages("llama.cpp-timings", map[report.Stage]float64{report.Prefill: 35, report.Unattributed: 15})
	r.Phases[2].Aggregate = &report.Aggregate{ClientRequests: 216, ServerRequests: 216, ClientTTFT: new(53.0), ServerTTFT: new(45.5), Queue: new(5.6), Difference: new(7.5)}
	series := seriesReport()
	for i := range series.Phases {
		series.Phases[i].Stages = sampleStages("dynamo-nvext", map[report.Stage]float64{report.Undivided: float64(40 * (i + 1)), report.Unattributed: 5})
	}
	r.Phases = append(r.Phases, series.Phases[:2]...)
	stages := viewed(func(r *report.Report) *doc.Document {
		return doc.New("Stages", runview.Stages(r, new(figure.Marks), 3))
	})
	golden(t, "stages.txt", rendered(t, stages, Text, r))
	golden(t, "stages.md", rendered(t, stages, Markdown, r))
}

func TestTheNoteSaysWhatTheStagesHold(t *testing.T) {
	s := sampleStages("llama.cpp-timings", map[report.Stage]float64{report.Queue: 20, report.Prefill: 35, report.Unattributed: 1})
	s.Slowest = report.Slowest{}
	r := coldWarmReport()
	r.Phases[0].Stages, r.StageSources = s, []report.StageSource{{Name: s.Source, Clocks: map[string]string{"queue": "client"}}}
	says(t, rendered(t, Report, Text, r), "Slowest: unknown", "Queue: timed by the client")
}
