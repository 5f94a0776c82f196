package report

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/loadgen/record"
)

// published is a TensorRT-LLM measurement, of a TTFT of 50.56 ms.
func published() StageTimes {
	return StageTimes{AdmissionUS: new(int64(2690)), QueueUS: new(int64(5650)), PrefillUS: new(int64(34_940)), DeliveryUS: new(int64(2040))}
}

func from(source string, times ...StageTimes) (all []StageEvidence) {
	for _, t := range times {
		all = append(all, StageEvidence{Source: source, StageTimes: t})
	}
	return all
}

func staged(t *testing.T, plan PhaseLog, records []*record.Record, evidence func(i int) []StageEvidence) (*Report, string) {
	t.Helper()
	w, dir := start(t, testRun(), []PhaseLog{plan}, records)
	must(t, w.WriteStages(func(add func(StageEvidence) error) ([]StageSource, error) {
		for i, r := range records {
			for _, e := range evidence(i) {
				e.ID = r.ID
				must(t, add(e))
			}
		}
		return []StageSource{{Name: "a", Clocks: map[string]string{"queue": "server"}, Unmatched: 2}, {Name: "b", Clocks: map[string]string{}}}, nil
	}))
	_, err := w.Finish("")
	must(t, err)
	rep, err := Check(dir)
	must(t, err)
	return rep, dir
}

func hundred(edit func(i int, r *record.Record)) []*record.Record {
	return steady(100, func(i int, r *record.Record) {
		r.ChunksUS[0] = 50_560
		if edit != nil {
			edit(i, r)
		}
	})
}

func means(s *StageSummaries) (all []*float64) {
	for stage := range StageCount {
		all = append(all, s.Of(stage).Mean)
	}
	return all
}

func TestStagesDoNotMoveWhenAFifthIsLost(t *testing.T) {
	rep, dir := staged(t, closedLoop("p", 1), hundred(nil), func(i int) []StageEvidence { return from("a", published())[:min(i%5, 1)] })
	s := rep.Phases[0].Stages
	same(t, "coverage", s.Coverage, "0.8")
	same(t, "means", means(&s.StageSummaries), "[null,null,2.69,5.65,34.94,null,2.04,5.24]")
	same(t, "counts", []int64{s.Join.Requests, s.Join.Joined, s.Join.Missing, s.Queue.Count, s.Tokenize.Count}, "[100,80,20,80,0]")
	validate(t, filepath.Join("..", "schemas", "report.schema.json"), filepath.Join(dir, reportFile))
	validate(t, filepath.Join("..", "schemas", "stage.schema.json"), filepath.Join(dir, stagesFile))
	validate(t, filepath.Join("..", "schemas", "stage-sources.schema.json"), filepath.Join(dir, sourcesFile))
	var split int
	for got, err := range Splits(dir, rep) {
		must(t, err)
		if got.Stages != nil {
			split++
			same(t, "unattributed", got.Stages.UnattributedUS, "5240")
		}
	}
	same(t, "splits", split, "80")
}

func TestABurstRequestIsNamedWithItsOwnSplit(t *testing.T) {
	burst := StageTimes{TokenizeUS: new(int64(3000)), AdmissionUS: new(int64(616_000)), QueueUS: new(int64(401_000)),
		PrefillUS: new(int64(312_720)), DeliveryUS: new(int64(2040))}
	const at = 50*second + 500_000
	records := hundred(func(i int, r *record.Record) {
		r.ChunksUS[0] -= int64(i % 50)
		if i == 99 {
			*r = *request(99, at, 1_340_000, 1_400_000)
			r.Round = 9
		}
	})
	// Request 50 is then in decode. These are in the queue, in prefill, without evidence, over, and still to come.
	for i, age := range []int64{5000, 30_000, 30_000, 60_000, -1} {
		records = append(records, unmeasured(request(int64(200+i), at-age, 50_560), record.Tail))
	}
	rep, _ := staged(t, closedLoop("p", 1), records, func(i int) []StageEvidence {
		switch i {
		case 99:
			return from("a", burst)
		case 102:
			return nil
		}
		return from("a", published())
	})
	s := rep.Phases[0].Stages
	same(t, "the worst", s.Worst[0], `{"id":"r99","seq":99,"sent_us":50500000,"ttft_us":1340000,"stages":{"tokenize_us":3000,"admission_us":616000,`+
		`"queue_us":401000,"prefill_us":312720,"delivery_us":2040,"unattributed_us":5240},"others":{"waiting":1,"prefill":1,"decode":1,"unknown":1}}`)
	same(t, "the next", []any{len(s.Worst), s.Worst[1].ID, s.Worst[2].ID, s.Worst[3].ID}, `[10,"r0","r50","r1"]`)
	// One request's tokenizing is no stage of the phase, yet the means must still add up.
	same(t, "tokenize", s.Tokenize.Count, "0")
	for whole, stages := range map[*Summary]*StageSummaries{&s.Join.JoinedTTFT: &s.StageSummaries, &s.Slowest.TTFT: &s.Slowest.StageSummaries} {
		rest := *whole.Mean
		for _, mean := range slices.DeleteFunc(means(stages), func(m *float64) bool { return m == nil }) {
			rest -= *mean
		}
		if math.Abs(rest) > 1e-9 {
			t.Errorf("the means leave %v ms of %v", rest, *whole.Mean)
		}
	}
}

func TestTheSlowestAreBrokenDownApart(t *testing.T) {
	rep, _ := staged(t, closedLoop("p", 1), hundred(func(i int, r *record.Record) { r.ChunksUS[0] = int64(i+1) * 1000 }), func(i int) []StageEvidence {
		return from("a", StageTimes{QueueUS: new(int64(i) * 1000), PrefillUS: new(int64(900))})
	})
	s := rep.Phases[0].Stages.Slowest
	same(t, "the slowest", []any{s.TTFT.Count, s.TTFT.Mean, s.Queue.Mean, s.Prefill.Mean, s.Unattributed.Mean}, "[6,97.5,96.5,0.9,0.1]")
}

func TestEvidenceThatDoesNotFitIsCountedAndLeftOut(t *testing.T) {
	changed := func(s Stage, us int64) StageTimes { t := published(); t.Set(s, us); return t }
	odd := map[int][]StageEvidence{
		0: nil, 1: from("a", published(), published()), 2: from("a", published(), changed(Queue, 1)), 3: from("a", changed(Prefill, 40_181)),
		4: from("a", changed(Admission, -1)), 5: from("a", StageTimes{QueueUS: new(int64(1))}), 6: from("a", changed(Prefill, 40_180)),
	}
	records := hundred(func(i int, r *record.Record) {
		switch i {
		case 0:
			r.ChunksUS[0] = 300_000
		case 7:
			fail(r, record.Timeout)
		}
	})
	rep, _ := staged(t, closedLoop("p", 1), records, func(i int) []StageEvidence {
		if evidence, ok := odd[i]; ok {
			return evidence
		}
		return from("a", published())
	})
	s := rep.Phases[0].Stages
	j := s.Join
	same(t, "the join", []int64{j.Requests, j.Joined, j.Missing, j.Duplicate, j.Conflicting, j.Inconsistent, j.Incomplete, j.Failed}, "[99,94,1,2,1,2,1,1]")
	same(t, "the worst", []any{s.Worst[0].ID, s.Worst[0].Stages, j.UnjoinedTTFT.Mean}, `["r0",null,100.448]`)
	for _, want := range []string{"stage-coverage", "Those left out were slower", "stages-inconsistent", "stages-conflicting"} {
		if !strings.Contains(fmt.Sprint(rep.Findings), want) {
			t.Errorf("no %q in %v", want, rep.Findings)
		}
	}
}

func TestAPhaseGoesByOneSource(t *testing.T) {
	for richer, want := range map[int]string{50: `["b",0.5]`, 49: `["a",1]`} {
		rep, _ := staged(t, closedLoop("p", 1), hundred(nil), func(i int) []StageEvidence {
			return append(from("a", StageTimes{PrefillUS: new(int64(30_000))}), from("b", published())[:one(i < richer)]...)
		})
		s := rep.Phases[0].Stages
		same(t, "the source", []any{s.Source, s.Coverage}, want)
		same(t, "a finding on the queue", slices.Contains(codes(rep), "queue-unmeasured"), fmt.Sprint(s.Source == "a"))
	}
	rep, _ := staged(t, closedLoop("p", 1), hundred(nil), func(int) []StageEvidence { return nil })
	same(t, "stages without evidence", rep.Phases[0].Stages, "null")
	rep, _ = staged(t, closedLoop("p", 1), hundred(nil), func(int) []StageEvidence { return from("a", StageTimes{QueueUS: new(int64(second))}) })
	same(t, "stages where nothing fits", []any{rep.Phases[0].Stages.Coverage, rep.Phases[0].Stages.Unattributed.Mean}, "[0,null]")
}

func TestCheckRecomputesStages(t *testing.T) {
	_, dir := staged(t, closedLoop("p", 1), hundred(nil), func(int) []StageEvidence { return from("a", published()) })
	for _, c := range []struct{ file, old, new, want string }{
		{stagesFile, `"queue_us":5650`, `"queue_us":5651`, "stages.queue_ms.mean"},
		{stagesFile, `"id":"r3"`, `"id":"r30"`, "not in the same order"},
		{stagesFile, `"source":"a"`, `"source":"c"`, `source "c"`},
		{stagesFile, `"queue_us"`, `"unattributed_us"`, "cannot be given"},
		{stagesFile, `5650`, `9000000000000000000`, "out of range"},
		{sourcesFile, `"unmatched": 2`, `"unmatched": 0`, "stage_sources[0].unmatched"},
		{reportFile, `"coverage": 1`, `"coverage": 0.5`, "stages.coverage"},
	} {
		path := filepath.Join(dir, c.file)
		data, err := os.ReadFile(path)
		must(t, err)
		must(t, os.WriteFile(path, []byte(strings.Replace(string(data), c.old, c.new, 1)), 0o666))
		if _, err := Check(dir); !errors.Is(err, ErrMismatch) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %s in %s: %v, want %s", c.new, c.file, err, c.want)
		}
		must(t, os.WriteFile(path, data, 0o666))
	}
}

func TestAnAggregateNeedsTheSameRequests(t *testing.T) {
	for count, want := range map[int64]string{100: "[50.56,45,5,null,5.56]", 98: "[50.56,45,5,null,5.56]", 103: "[50.56,45,5,null,null]"} {
		plan := closedLoop("p", 1)
		plan.Sums = &ServerSums{TTFT: Sum{count, count * 45_000}, Queue: Sum{90, 450_000}}
		p := onePhase(t, plan, hundred(func(i int, r *record.Record) {
			if i > 90 {
				unmeasured(r, record.Tail)
			}
		})...)
		a := p.Aggregate
		same(t, "the aggregate", []*float64{a.ClientTTFT, a.ServerTTFT, a.Queue, a.Prefill, a.Difference}, want)
		same(t, "stages", p.Stages, "null")
	}
}

func TestUndividedTimeIsNotCountedBesideItsParts(t *testing.T) {
	rep, _ := staged(t, closedLoop("p", 1), hundred(nil), func(i int) []StageEvidence {
		times := StageTimes{UndividedUS: new(int64(20_000))}
		times.Set([]Stage{Queue, Prefill, Admission, Admission}[i%4], 5000)
		return from("a", times)
	})
	j := rep.Phases[0].Stages.Join
	same(t, "joined and inconsistent", []int64{j.Joined, j.Inconsistent}, "[50,50]")
}
