package diagnose

import (
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/analysis"

	tm "github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

func standing(d *Diagnosis, code Code) string {
	is := func(x Dismissal) bool { return x.Code == code }
	switch {
	case slices.ContainsFunc(d.RuledOut, is):
		return "ruled out"
	case slices.ContainsFunc(d.NotMeasured, is):
		return "not measured"
	case d.Causes[0].Code == code:
		return "first"
	}
	return "named"
}

func TestACauseStandsWhereItsEvidencePutsIt(t *testing.T) {
	later := func(ms float64, series ...*tm.Series) world { return with(func(s *shot) { s.ttft += ms }, series...) }
	trip := func(url string, us int64) func(*report.Report) {
		return func(r *report.Report) { r.Run.Target.URL, r.Run.Target.RoundTripUS = url, &us }
	}
	// The first of six that are sent together is served last, and only one request is sent alone.
	race := with(func(s *shot) {
		if s.control = s.n == 0; s.control {
			return
		}
		s.at, s.ttft, s.itl = 1000+float64(max(s.n-6, 0))*200+float64(min(s.n, 6)), 1040, 10
		if s.n <= 6 {
			s.ttft = 40 + float64((s.n+4)%6)*200
		}
	}).and(func(r *report.Report) { r.Phases[0].Plan.Load = record.Load{Concurrency: 6} })
	tier := func(share float64) []*tm.Series {
		return []*tm.Series{steady(tm.CacheHits, tm.TierExternal, share), steady(tm.EngineReadBytes, "", 0), steady(tm.DiskReadLatency, "sda", 0.2)}
	}
	type want = map[Code]string
	for name, c := range map[string]struct {
		run      world
		baseline *world
		want     want
	}{
		"an idle engine on a busy host": {with(oneSlot, steady(tm.CPUEngine, "", 0.02), steady(tm.CPUEngineWait, "", 1.3), steady(tm.CPUOther, "", 1.9)),
			nil, want{Queueing: "first", HostCPU: "not measured"}},
		"the client's own cap":      {with(func(s *shot) { s.lag.CapUS = int64(s.n) * 100_000 }), nil, want{Client: "first", Overload: "not measured"}},
		"an event, and no storage":  {with(lateInBursts).during("backup"), nil, want{StorageBackground: "not measured"}},
		"a race for one slot":       {race, nil, want{Queueing: "first"}},
		"the engine's queue time":   {later(150, steady(tm.EngineQueueTime, "", 151), steady(tm.EngineWaiting, "", 0)), new(with(nil, steady(tm.EngineQueueTime, "", 1))), want{Queueing: "first"}},
		"that, without a baseline":  {later(150, steady(tm.EngineQueueTime, "", 151), steady(tm.EngineWaiting, "", 0)), nil, want{Queueing: "not measured"}},
		"a fifth from a lower tier": {with(lateAtRandom(), tier(0.19)...), new(with(nil, tier(0)...)), want{PrefixCacheMiss: "first"}},
		"that tier, in one run": {with(lateAtRandom(), tier(0.19)...), nil,
			want{PrefixCacheMiss: "not measured", StorageLatency: "not measured", StorageQueue: "not measured", StorageDevice: "not measured", StorageBackground: "not measured", Fabric: "not measured"}},
		"a round trip over loopback": {later(30).and(trip("http://127.0.0.1:8000", 30_200)), &world{}, want{Network: "ruled out"}},
		"a round trip within noise":  {later(6).and(trip("http://engine.invalid", 4700)), &world{}, want{Network: "not measured"}},
	} {
		d := explained(t, c.run, c.baseline, Options{})
		for code, want := range c.want {
			if got := standing(d, code); got != want {
				t.Errorf("%s: %s is %s, want %s; the causes are %v", name, code, got, want, codes(d))
			}
		}
	}
}

// coldAndWarm makes every other request a cold one of a second phase. The server gives no times.
func coldAndWarm(coldMS, warmMS float64) analysis.Run {
	in := *with(func(s *shot) {
		if s.n%2 == 0 {
			s.cached, s.ttft = 0, s.ttft+coldMS
		} else {
			s.ttft += warmMS
		}
	}).run()
	cold := in.Report.Phases[0]
	cold.Name, cold.Plan.Cache = "cold", record.Cold
	in.Report.Phases = append(in.Report.Phases, cold)
	in.Report.Run.Engine.Slots = 8
	for split := range in.Splits {
		if *split.Record.CachedTokens == 0 {
			split.Record.Phase = cold.Name
		}
	}
	return in
}

func TestWithoutTheServersTimesPrefillIsNamedOnlyIfWarmPromptsAreSpared(t *testing.T) {
	before := coldAndWarm(30, 0)
	d, err := Explain(coldAndWarm(90, 0), &before, Options{})
	if err != nil || !slices.Equal(codes(d), []Code{SlowPrefill}) || d.Causes[0].Basis != Inferred {
		t.Errorf("only cold prompts are slower: %+v, %v", d, err)
	}
	d, err = Explain(coldAndWarm(90, 60), &before, Options{})
	if err != nil || len(d.Causes) > 0 || !strings.Contains(d.Summary, "in prefill or on the way to it") {
		t.Errorf("all prompts are slower alike: %+v, %v", d, err)
	}
}

func TestACauseOfATailDoesNotLeadWhereAllRequestsAreSlower(t *testing.T) {
	d := explained(t, with(func(s *shot) {
		s.ttft += 200
		if s.n%20 == 0 {
			s.lag.ClientUS = 400_000
		}
	}), &world{}, Options{})
	if lead := d.Lead(); !slices.Equal(codes(d), []Code{Client}) || lead.Cause != nil || !strings.HasSuffix(lead.Summary, "are explained, by client.") {
		t.Errorf("%v, %+v", codes(d), lead)
	}
}

func TestTheSummaryLeadsWithWhatLimitsIt(t *testing.T) {
	failing := world{}.and(func(r *report.Report) { r.Phases[0].Requests = report.Counts{Sent: 480, Failed: 240} })
	if d := explained(t, failing, nil, Options{}); !strings.HasPrefix(d.Summary, "240 of 480 requests failed") {
		t.Error(d.Summary)
	}
	other := world{}.and(func(r *report.Report) { r.Phases = []report.Phase{{Name: "a"}, {Name: "b"}} })
	if d := explained(t, world{}, &other, Options{}); !strings.HasPrefix(d.Summary, "Nothing was compared") {
		t.Error(d.Summary)
	}
}

func TestChunksReadAtOnceShareTheirGap(t *testing.T) {
	chunks := []int64{5000, 5000, 15_000, 55_000, 55_000, 55_000, 55_000, 85_000, 85_000, 85_000}
	if r := newRequest(&record.Record{ChunksUS: chunks}, nil); r.pace != 10 {
		t.Errorf("the pace is %v ms, want 10", r.pace)
	}
}

func TestASummaryOfReasoningShowsNoPace(t *testing.T) {
	chunks := []int64{5000, 900_000, 2_000_000, 2_010_000, 2_020_000}
	r := newRequest(&record.Record{ChunksUS: chunks, UnpacedChunks: 2, ChunkTokens: []int{0, 0, 1, 1, 1}}, nil)
	if r.pace != 10 || r.tpot != 10 || r.gapTo-r.gapFrom != 10_000 {
		t.Errorf("the pace is %v ms, TPOT %v and the longest gap %d µs", r.pace, r.tpot, r.gapTo-r.gapFrom)
	}
}

func TestQuantilesHaveTheReportsRank(t *testing.T) {
	var g group
	for i := range 10 {
		g = append(g, &request{ttft: float64(i + 1)})
	}
	for q, want := range map[float64]float64{0: 1, 0.25: 3, 0.5: 5, 0.7: 7, 0.9: 9, 1: 10} {
		if got := g.quantile(ttftOf, q); got != want {
			t.Errorf("quantile %v is %v, want %v", q, got, want)
		}
	}
}
