package selftest

import (
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/app/truthserver"
	"github.com/assay/assay/loadgen/record"
)

func TestAStepIsJudgedByTheServersRecord(t *testing.T) {
	for want, spoil := range map[Limit]func(*record.Record, *truthserver.Record){
		"":        func(*record.Record, *truthserver.Record) {},
		ClientCPU: func(r *record.Record, _ *truthserver.Record) { r.ChunksUS[0] += 300 },
		Resources: func(r *record.Record, _ *truthserver.Record) { r.Status = record.ClientLimit },
		OwnServer: func(_ *record.Record, s *truthserver.Record) { s.Writes[1] += 50e6 },
	} {
		r := &record.Record{ID: "a", Status: record.OK, ChunksUS: []int64{100_020, 120_020}, EndUS: 120_020}
		truth := truthserver.Record{ID: "a", Arrived: 1e9, Writes: []int64{1.1e9, 1.12e9}}
		spoil(r, &truth)
		s := Step{Rate: 100, clock: record.KernelClock}
		s.compare([]*record.Record{r}, []truthserver.Record{truth})
		if s.judge() != want {
			t.Errorf("the limit is %q, want %q: %+v", s.judge(), want, s)
		}
	}
}

func TestTheClimbEndsAtTheFirstLimitOrTheBound(t *testing.T) {
	r, err := search(Options{MaxStreams: 16384, MaxRate: 1500}, Machine{Cores: 2}, func(s Step) (Step, error) {
		s.ErrorP99MS, s.clock = new(float64(s.Streams)/1e4), record.KernelClock
		if s.Streams > 1024 {
			s.Limit = ClientCPU
		}
		return s, nil
	})
	if err != nil || r.Streams != 1024 || r.Rate != 1500 || *r.ErrorMS != 0.1024 || len(r.Steps) != 8 {
		t.Fatalf("got %+v, %v", r, err)
	}
	if !slices.ContainsFunc(r.Advice, func(a string) bool { return strings.Contains(a, "--shard") }) {
		t.Errorf("the advice is %q", r.Advice)
	}
}

func TestALowFileLimitBoundsTheClimb(t *testing.T) {
	r, err := search(Options{MaxStreams: 16384, MaxRate: 16000}, Machine{Cores: 2, OpenFiles: new(1024)}, func(s Step) (Step, error) {
		s.ErrorP99MS, s.clock = new(0.1), record.KernelClock
		return s, nil
	})
	if err != nil || r.Streams != 960 || r.Rate != 4000 {
		t.Fatalf("got %+v, %v", r, err)
	}
	if len(r.Advice) != 1 || !strings.Contains(r.Advice[0], "about 960") || !strings.Contains(r.Advice[0], "hard limit") {
		t.Errorf("the advice is %q", r.Advice)
	}
}

func TestAStepGetsASecondTry(t *testing.T) {
	for misses, held := range []bool{true, true, false} {
		tries := map[int]int{}
		r, err := search(Options{MaxStreams: 16, MaxRate: 100}, Machine{Cores: 1}, func(s Step) (Step, error) {
			s.Requests, s.ErrorP99MS, s.clock = 1, new(0.1), record.KernelClock
			tries[s.Rate]++
			if tries[s.Rate] <= misses {
				s.Limit = ClientCPU
			}
			return s, nil
		})
		if err != nil || r.Held() != held || !r.Served() || len(r.Steps) != 2 {
			t.Fatalf("after %d misses got %+v, %v", misses, r, err)
		}
		if !held && (len(r.Advice) != 1 || !strings.Contains(r.Advice[0], "shared one core")) {
			t.Errorf("the advice is %q", r.Advice)
		}
	}
}
