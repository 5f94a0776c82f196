package compare

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

func holds(e *Estimate, truth float64) bool {
	return e != nil && e.Interval != nil && e.Interval.Low <= truth && truth <= e.Interval.High
}

func TestRatiosAreToTheFirstRun(t *testing.T) {
	slower := newServer("slower", 2)
	slower.slow = 1.5
	runs := []analysis.Run{newServer("first", 1).make(t, closed("cold", 4)), slower.make(t, closed("cold", 4)), newServer("same", 3).make(t, closed("cold", 4))}
	m := build(t, runs...).Matches[0]
	ttft := figure(t, m, "ttft_ms", "p50")
	for i, run := range runs {
		if want := *run.Report.Phases[0].TTFT.P50; ttft[i].Value != want || !holds(&ttft[i].Estimate, want) {
			t.Errorf("%s has %+v, and its report %v", run.Name, ttft[i], want)
		}
	}
	if ttft[0].Ratio != nil || !holds(ttft[1].Ratio, 1.5) || holds(ttft[1].Ratio, 1.3) || !holds(ttft[2].Ratio, 1) {
		t.Errorf("the ratios are %+v, %+v and %+v", ttft[0].Ratio, ttft[1].Ratio, ttft[2].Ratio)
	}
	if r := figure(t, m, "output_chars_per_s", "")[1].Ratio; r.Value < 0.63 || r.Value > 0.70 {
		t.Errorf("characters a second changed by %v, want about 1/1.5", r.Value)
	}
	if ttft[0].TooFew || !figure(t, m, "ttft_ms", "p99")[0].TooFew {
		t.Error("100 samples carry a median and no p99")
	}
}

func TestInterleavedRunsArePaired(t *testing.T) {
	ratio := func(idA, idB, planB string) (*Value, Side) {
		a, b := newServer("a", 1), newServer("b", 2)
		a.drift, b.drift, b.slow = []float64{1, 2, 0.5, 1.5, 0.7}, []float64{1, 2, 0.5, 1.5, 0.7}, 1.2
		a.run.Interleaving, b.run.Interleaving = &report.Interleaving{ID: idA}, &report.Interleaving{ID: idB, Position: 1}
		a.run.Digest, b.run.Digest = "plan", planB
		c := build(t, a.make(t, closed("cold", 1)), b.make(t, closed("cold", 1)))
		return figure(t, c.Matches[0], "ttft_ms", "mean")[1], c.Runs[1]
	}
	if v, side := ratio("x", "x", "plan"); !v.Paired || !side.Interleaved || holds(v.Ratio, 1) {
		t.Errorf("shared drift should cancel: %+v", v.Ratio.Interval)
	}
	if v, side := ratio("x", "y", "plan"); !v.Paired || side.Interleaved || holds(v.Ratio, 1) {
		t.Errorf("what one plan does to the same rounds of separate runs should cancel: %+v", v.Ratio.Interval)
	}
	if v, side := ratio("x", "y", "another"); v.Paired || side.Interleaved || !holds(v.Ratio, 1) {
		t.Errorf("separate runs of two plans have nothing in common: %+v", v.Ratio.Interval)
	}
}

func TestDrawnArrivalsAreNoErrorOfThroughput(t *testing.T) {
	p := closed("cold", 0)
	p.Load.Arrival, p.Load.Rate = record.Poisson, 10
	a, b := newServer("a", 1), newServer("b", 2)
	a.drift, b.drift = []float64{1, 2, 0.5, 1.5, 0.7}, []float64{1, 2, 0.5, 1.5, 0.7}
	m := build(t, a.make(t, p), b.make(t, p)).Matches[0]
	if v := figure(t, m, "requests_per_s", "")[1]; v.Interval != nil || !holds(v.Ratio, 1) || holds(v.Ratio, 1.15) {
		t.Errorf("its own interval is %+v, and the ratio's %+v", v.Interval, v.Ratio.Interval)
	}
	if figure(t, m, "ttft_from_plan_ms", "mean")[1].Interval == nil {
		t.Error("a latency has lost its interval")
	}
}

func TestFailuresStandBesideTheFigures(t *testing.T) {
	shedding, dead := newServer("shedding", 2), newServer("dead", 3)
	shedding.failEvery, shedding.gauges = 5, &report.ServerLoad{Running: 2, Waiting: 1.5}
	down := dead.make(t, closed("cold", 4))
	p := &down.Report.Phases[0]
	*p = report.Phase{Name: p.Name, Plan: p.Plan, Requests: report.Counts{Planned: 100, Sent: 100, Failed: 100}}
	m := build(t, newServer("first", 1).make(t, closed("cold", 4)), shedding.make(t, closed("cold", 4)), down).Matches[0]
	pop := m.Phases[1]
	if pop.Requests.OK != 80 || !slices.Equal(pop.Failures, []Failure{{record.Unavailable, 20}}) || pop.ErrorGap.Value != 0.2 || holds(pop.ErrorGap, 0) {
		t.Errorf("got %+v", pop)
	}
	if *pop.Waiting != 1.5 || m.Phases[0].Waiting != nil {
		t.Errorf("waiting is %v and %v", m.Phases[0].Waiting, pop.Waiting)
	}
	if v := figure(t, m, "ttft_ms", "p50")[2]; v != nil || m.Phases[2].ErrorRate.Value != 1 {
		t.Errorf("a run without successes has a TTFT of %+v", v)
	}
}

func TestZeroHasNoRatio(t *testing.T) {
	a, b := newServer("a", 1).make(t, closed("cold", 1)), newServer("b", 2).make(t, closed("cold", 1))
	a.Report.Phases[0].ITL.P50 = new(0.0) // as behind a proxy that sends chunks together
	if v := figure(t, build(t, a, b).Matches[0], "itl_ms", "p50"); v[0].Interval != nil || v[1].Ratio != nil {
		t.Errorf("got %+v and %+v", v[0], v[1])
	}
}

func TestScheduledLoadCountsFromThePlan(t *testing.T) {
	p := closed("open", 0)
	p.Load.Arrival, p.Load.Rate = record.Poisson, 10
	m := build(t, newServer("a", 1).make(t, p), newServer("b", 2).make(t, p)).Matches[0]
	figure(t, m, "ttft_from_plan_ms", "p95")
	figure(t, m, "e2e_from_plan_ms", "p95")
}

// pairing writes each match as its phases' names, and then what is left over.
func pairing(c *Comparison) string {
	var out []string
	for _, m := range c.Matches {
		out = append(out, strings.Join(mapped(m.Phases, func(p *Population) string {
			if p == nil {
				return "-"
			}
			return p.Phase
		}), "="))
	}
	for _, u := range c.Unmatched {
		out = append(out, u.Run+":"+u.Phase+map[bool]string{true: "?"}[u.Ambiguous])
	}
	return strings.Join(out, " ")
}

func TestMatching(t *testing.T) {
	with := func(p record.Phase, change func(*record.Phase)) record.Phase { change(&p); return p }
	length := func(name string, tokens float64) record.Phase {
		return with(closed(name, 1), func(p *record.Phase) { p.Series = &record.Series{Name: "s", Setting: "input_tokens", Value: tokens} })
	}
	x, y, z := closed("x", 1), closed("y", 1), closed("z", 1)
	type phases = []record.Phase
	for _, c := range []struct {
		name string
		runs []phases
		want string
	}{
		{"load beats name", []phases{{x, closed("y", 8)}, {closed("x", 8), y}}, "x=y y=x"},
		{"other concurrency", []phases{{x}, {closed("x", 2)}}, "a:x b:x"},
		{"other cache state", []phases{{x}, {with(x, func(p *record.Phase) { p.Cache = record.Warm })}}, "a:x b:x"},
		{"other arrivals", []phases{{x}, {with(x, func(p *record.Phase) { p.Load.Arrival, p.Load.Rate = record.Poisson, 1 })}}, "a:x b:x"},
		{"other length of run", []phases{{x}, {with(x, func(p *record.Phase) { p.Load.Rounds, p.Load.DurationUS = 20, 1e6 })}}, "x=x"},
		{"name breaks a tie", []phases{{x, y}, {y, x}}, "x=x y=y"},
		{"no guess in a tie", []phases{{x, y}, {z}}, "a:x? a:y? b:z?"},
		{"no guess for what is left", []phases{{x, y}, {x, z}}, "x=x a:y? b:z?"},
		{"the first run need not have it", []phases{{closed("x", 2)}, {y}, {z}}, "-=y=z a:x"},
		{"a namesake comes first", []phases{{x}, {y}, {y, z}}, "-=y=y a:x? c:z?"},
		{"three names", []phases{{x}, {y}, {y}}, "x=y=y"},
		{"a step and a plain phase", []phases{{step(1), step(8)}, {closed("x", 8)}}, "load/concurrency=8=x a:load/concurrency=1"},
		{"swept lengths", []phases{{length("x", 128), length("y", 512)}, {length("x", 512), length("y", 1024)}}, "y=x a:x b:y"},
	} {
		var runs []analysis.Run
		for i, p := range c.runs {
			runs = append(runs, planned(string(rune('a'+i)), p...))
		}
		if got := pairing(build(t, runs...)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestEveryPhaseIsListedOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		var runs []analysis.Run
		want := 0
		for r := range 2 + random.IntN(3) {
			var phases []record.Phase
			for _, name := range random.Perm(4)[:random.IntN(4)] {
				phases = append(phases, closed(fmt.Sprint(name), 1+random.IntN(2)))
			}
			runs, want = append(runs, planned(fmt.Sprint(r), phases...)), want+len(phases)
		}
		c := build(t, runs...)
		var listed []string
		for _, m := range c.Matches {
			for r, p := range m.Phases {
				if p != nil {
					listed = append(listed, fmt.Sprint(r, "/", p.Phase))
				}
			}
		}
		for _, u := range c.Unmatched {
			listed = append(listed, u.Run+"/"+u.Phase)
		}
		slices.Sort(listed)
		if len(listed) != want || len(slices.Compact(listed)) != want {
			t.Fatalf("%d phases are listed as %s", want, pairing(c))
		}
	}
}

func TestDifferencesAreLabelled(t *testing.T) {
	a, b := newServer("a", 1).make(t, closed("cold", 1)), newServer("b", 2).make(t, closed("cold", 1))
	p, run := &b.Report.Phases[0], &b.Report.Run
	*p.Tokens.Input += 100 // under 1%
	run.Settings = json.RawMessage(`{ "phases": [{"workload": {"input_tokens": 128}, "name": "cold"}], "seed": 1 }`)
	if d := build(t, a, b).Differences; len(d) != 0 {
		t.Errorf("like runs differ in %+v", d)
	}
	b.Report.Status, p.Cache.Verdict, p.Tokens.Input, p.Tokens.Output = report.Partial, report.Refuted, nil, new(int64(300))
	run.Target.Model, run.Target.Temperature, run.Digest, run.Labels = "other", nil, "00", map[string]string{"gpu": "h100"}
	run.Settings = json.RawMessage(`{"seed":18446744073709551615,"phases":[{"name":"cold","workload":{"input_tokens":256}},{"name":"more"}]}`)
	var got []string
	for _, d := range build(t, a, b).Differences {
		values, _ := json.Marshal(d.Values)
		got = append(got, fmt.Sprint(d.Kind, " ", d.Phase, " ", d.Setting, " ", string(values)))
	}
	want := []string{
		`subject  model ["smol","other"]`,
		`conditions  status ["complete","partial"]`,
		`unknown  temperature ["0",null]`,
		`conditions  plan_digest ["5f2b8c1d9e7a4b60c3d1","00"]`,
		`conditions  settings.phases[0].workload.input_tokens ["128","256"]`,
		`conditions  settings.phases[1] [null,"{\"name\":\"more\"}"]`,
		`conditions  settings.seed ["1","18446744073709551615"]`,
		`subject  labels.gpu [null,"h100"]`,
		`unknown cold input_tokens ["128.00",null]`,
		`conditions cold output_tokens ["4.00","3.00"]`,
		`conditions cold cache_verdict ["confirmed","refuted"]`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestBuildRefuses(t *testing.T) {
	broken := newServer("b", 1).make(t, closed("cold", 1))
	broken.Report.Phases[0].Rounds[0].TTFT.HDR = "damaged"
	for want, runs := range map[string][]analysis.Run{
		"at least two":           {planned("a")},
		`two runs are named "a"`: {planned("a"), planned("a")},
		"run 2 has no name":      {planned("a"), planned("")},
		`"b" has no report`:      {planned("a"), {Name: "b"}},
		`run "b": phase "cold"`:  {newServer("a", 2).make(t, closed("cold", 1)), broken},
	} {
		if _, err := Build(runs); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
