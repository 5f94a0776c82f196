package series

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assay/assay/internal/analysis/disturbance"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/evidence/telemetry"
)

var ttft = Key{"main", "ttft_ms", "typical"}

// runs returns a member for each TTFT, named and labelled by its place.
func runs(values ...float64) (all []Member) {
	for i, v := range values {
		name := fmt.Sprint(i)
		all = append(all, Member{Path: name, Summary: &Summary{
			ID: name, Started: time.Unix(int64(i), 0), Labels: map[string]string{"commit": name}, Figures: []Figure{{ttft, v}},
		}})
	}
	return all
}

// noisy returns so many values about a level.
func noisy(random *rand.Rand, count int, level, drift float64) (values []float64) {
	for range count {
		values = append(values, level*math.Exp(drift*random.NormFloat64()))
	}
	return values
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 1)) }

func historyOf(t testing.TB, members []Member) *History {
	t.Helper()
	h, err := New(members, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func places(changes []Change) (all []int) {
	for _, c := range changes {
		all = append(all, c.Index)
	}
	return all
}

func TestChangePoints(t *testing.T) {
	r := seeded()
	flat := func(count int, level float64) []float64 { return noisy(r, count, level, 0.01) }
	for name, c := range map[string]struct {
		values            []float64
		changes, outliers []int
	}{
		"one run":                  {flat(1, 100), nil, nil},
		"two runs":                 {[]float64{100, 150}, nil, nil},
		"equal runs":               {slices.Repeat([]float64{100}, 9), nil, nil},
		"a step in a short series": {slices.Concat(flat(3, 100), flat(3, 125)), []int{3}, nil},
		"a step after the first":   {slices.Concat(flat(1, 100), flat(9, 125)), []int{1}, nil},
		"stairs":                   {slices.Concat(flat(6, 100), flat(6, 107), flat(6, 114.5)), []int{6, 12}, nil},
		"a short bad spell":        {slices.Concat(flat(500, 100), flat(2, 130), flat(500, 100)), []int{500, 502}, nil},
		"one bad run":              {slices.Concat(flat(9, 100), flat(1, 200), flat(9, 100)), nil, []int{9}},
		"a bad last run":           {slices.Concat(flat(9, 100), flat(1, 130)), nil, []int{9}},
		"a bad run after a step":   {slices.Concat(flat(9, 100), flat(4, 80), flat(1, 300), flat(4, 80)), []int{9}, []int{13}},
		"too small to name":        {slices.Concat(noisy(r, 20, 100, 0.001), noisy(r, 20, 102, 0.001)), nil, nil},
		"too short to name":        {slices.Concat(flat(9, 0.1), flat(9, 0.2)), nil, nil},
	} {
		h := historyOf(t, runs(c.values...))
		if !slices.Equal(places(h.Changes), c.changes) || !slices.Equal(places(h.Outliers), c.outliers) {
			t.Errorf("%s: changes at %v and outliers at %v, want %v and %v", name, places(h.Changes), places(h.Outliers), c.changes, c.outliers)
		}
	}
}

func TestChangePointRates(t *testing.T) {
	const trials = 300
	r, alarms, placed := seeded(), 0, 0
	for range trials {
		alarms += min(len(historyOf(t, runs(noisy(r, 100, 100, 0.03)...)).Changes), 1)
		at := 5 + r.IntN(90)
		found := places(historyOf(t, runs(slices.Concat(noisy(r, at, 100, 0.03), noisy(r, 100-at, 115, 0.03))...)).Changes)
		if len(found) == 1 && found[0] >= at-1 && found[0] <= at+1 {
			placed++
		}
	}
	if alarms > trials/20 || placed < trials*95/100 {
		t.Errorf("of %d series, %d had a false change, and %d had a step placed", trials, alarms, placed)
	}
}

func TestOneChangeShowsAtOneRun(t *testing.T) {
	r, tail := seeded(), Key{"main", "ttft_ms", "p95"}
	for range 20 {
		members := runs(slices.Concat(noisy(r, 40, 100, 0.01), noisy(r, 40, 115, 0.01))...)
		for i, v := range slices.Concat(noisy(r, 40, 100, 0.08), noisy(r, 40, 115, 0.08)) {
			members[i].Figures = append(members[i].Figures, Figure{tail, v})
		}
		if h := historyOf(t, members); !slices.Equal(places(h.Changes), []int{40, 40}) || len(h.ChangesByRun()) != 1 {
			t.Fatalf("changes at %v", places(h.Changes))
		}
	}
}

func TestDriftLeavesChangesOut(t *testing.T) {
	r := seeded()
	creeping := noisy(r, 20, 100, 0.02)
	for i := range creeping {
		creeping[i] *= math.Pow(1.01, float64(i))
	}
	for name, c := range map[string]struct {
		values []float64
		level  float64
	}{
		"steady":       {noisy(r, 30, 100, 0.02), 100},
		"a step":       {slices.Concat(noisy(r, 20, 100, 0.02), noisy(r, 10, 70, 0.02)), 70},
		"a failed run": {slices.Concat(noisy(r, 20, 100, 0.02), []float64{150}), 100},
		"creep":        {creeping, 119},
		"long ago":     {slices.Concat(noisy(r, 50, 100, 0.2), noisy(r, 40, 100, 0.02)), 100},
	} {
		l := newSeries(runs(c.values...), nil).Level(ttft, 0)
		if math.Abs(l.Value/c.level-1) > 0.03 || l.Drift < 0.013 || l.Drift > 0.03 {
			t.Errorf("%s: the level is %.1f and the drift %.3f, want %g and 0.02", name, l.Value, l.Drift, c.level)
		}
	}
}

func TestMarginsHoldTheirChanceTogether(t *testing.T) {
	const trials, alpha = 1500, 0.05
	r := seeded()
	for _, common := range []bool{true, false} {
		strayed := 0
		for range trials {
			var levels []*Level
			var next []float64
			values := noisy(r, 21, 100, 0.05)
			for range 3 {
				levels, next = append(levels, newSeries(runs(values[:20]...), nil).Level(ttft, 0)), append(next, values[20])
				if !common {
					values = noisy(r, 21, 100, 0.05)
				}
			}
			for i, margin := range Together(levels, []int{20, 20, 20}, alpha) {
				if math.Log(next[i]/levels[i].Value) > margin {
					strayed++
					break
				}
			}
		}
		if got := float64(strayed) / trials; got < alpha/1.5 || got > alpha*1.5 {
			t.Errorf("with common drift %t, %.3f of further runs strayed, want about %g", common, got, alpha)
		}
	}
}

func pastOf(members []Member, c Choice) (*Past, error) {
	return PastOf(members, &Summary{ID: "new"}, c)
}

func TestThePastOfACandidate(t *testing.T) {
	steady := func() []Member { return runs(noisy(seeded(), 10, 100, 0.01)...) }
	accept := func(m []Member, i int, at int64) { m[i].Accepted = &Acceptance{At: time.Unix(at, 0)} }
	host := func(m []Member, starved ...int) {
		for i := range m {
			load := disturbance.Load{telemetry.CPUCount: 2, telemetry.CPUEngine: 1, telemetry.CPUEngineWait: 0, telemetry.CPUOther: 0}
			if slices.Contains(starved, i) {
				load[telemetry.CPUOther] = 1
			}
			m[i].Host = map[string]disturbance.Load{"main": load}
		}
	}
	for name, c := range map[string]struct {
		change func([]Member)
		until  []string
		// want has the anchor, the oldest whole run from there on, and the baseline.
		want string
	}{
		"plain":               {func([]Member) {}, nil, "0 0 9"},
		"out of order":        {slices.Reverse[[]Member], nil, "0 0 9"},
		"accepted":            {func(m []Member) { accept(m, 4, 1) }, nil, "4 4 9"},
		"pinned back":         {func(m []Member) { accept(m, 4, 1); accept(m, 2, 2) }, nil, "2 2 9"},
		"accepted later":      {func(m []Member) { accept(m, 7, 1) }, []string{"commit=5"}, "0 0 5"},
		"the first that has":  {func([]Member) {}, []string{"commit=x", "commit=3", "commit=6"}, "0 0 3"},
		"unfit":               {func(m []Member) { m[0].Unfit, m[9].Unfit = "partial", "invalid" }, nil, "1 1 8"},
		"disturbed":           {func(m []Member) { host(m, 0, 9) }, nil, "1 1 8"},
		"stood apart":         {func(m []Member) { m[9].Figures[0].Value = 150 }, nil, "0 0 8"},
		"thinned":             {func(m []Member) { m[0].Thinned, m[9].Thinned = true, true }, nil, "0 1 8"},
		"another model":       {func(m []Member) { m[9].Subject.Model = "other" }, nil, "0 0 8"},
		"renamed scenario":    {func(m []Member) { m[9].Subject.Scenario = "other" }, nil, "0 0 9"},
		"holds the candidate": {func(m []Member) { m[6].ID = "new" }, nil, "0 0 5"},
	} {
		members := steady()
		c.change(members)
		p, err := pastOf(members, Choice{Until: c.until})
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got := strings.Join([]string{p.Anchor, p.Oldest, p.Baseline}, " "); got != c.want || p.Check() != nil {
			t.Errorf("%s: got %s, want %s; %v", name, got, c.want, p.Check())
		}
	}
}

func TestALongPastKeepsItsAnchorAndItsLevel(t *testing.T) {
	members := runs(slices.Concat([]float64{50}, noisy(seeded(), 200, 100, 0.02))...)
	p, err := pastOf(members, Choice{})
	if err != nil {
		t.Fatal(err)
	}
	whole := newSeries(members, nil).Level(ttft, 0)
	if got := p.Level(ttft, 0); len(p.Runs) != 41 || *p.Track(ttft).Values[p.AnchorIndex()] != 50 || got.Value != whole.Value || got.Drift != whole.Drift {
		t.Errorf("%d runs, with the level %+v, want %+v", len(p.Runs), got, whole)
	}
}

func TestNoBaselineSaysWhy(t *testing.T) {
	other, unfit := runs(100), runs(100)
	other[0].Subject.Hardware, unfit[0].Unfit = "8 × H100", "it is partial"
	for want, err := range map[string]error{
		"holds no run":                     second(pastOf(nil, Choice{})),
		"hardware (none against 8 × H100)": second(pastOf(other, Choice{})),
		"commit= against commit=0":         second(pastOf(runs(100), Choice{By: []string{"commit"}})),
		"the label commit=7":               second(pastOf(runs(100), Choice{Until: []string{"commit=7"}})),
		"it is partial":                    second(pastOf(unfit, Choice{})),
	} {
		if !errors.Is(err, ErrNoBaseline) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := pastOf(runs(100), Choice{By: []string{"comit"}}); errors.Is(err, ErrNoBaseline) || !strings.Contains(fmt.Sprint(err), "did you mean commit") {
		t.Errorf("a mistyped label gives %v", err)
	}
}

func second[T any](_ T, err error) error { return err }

func TestThinningSparesWhatAVerdictOrACauseNeeds(t *testing.T) {
	members := runs(slices.Concat(noisy(seeded(), 6, 100, 0.01), noisy(seeded(), 8, 130, 0.01))...)
	members[9].Accepted, members[13].Unfit, members[2].Thinned = &Acceptance{}, "partial", true
	var spare []string
	for _, m := range historyOf(t, members).Spare(2) {
		spare = append(spare, m.Path)
	}
	if got := strings.Join(spare, " "); got != "10 8 7 4 3 1" {
		t.Errorf("thinning takes %s", got)
	}
}

func TestThinningKeepsTheEndsOfSeriesThatALabelWouldMake(t *testing.T) {
	members := runs(noisy(seeded(), 8, 100, 0.01)...)
	for i, m := range members {
		m.Labels["env"] = map[bool]string{true: "eu", false: "us"}[i > 1 && i < 5]
	}
	if got := words.Each(historyOf(t, members).Spare(1), func(m Member) string { return m.Path }); strings.Join(got, " ") != "6 5 3 1" {
		t.Errorf("thinning takes %s", got)
	}
}

func TestCreepIsNamedWhereNoChangePointIs(t *testing.T) {
	values := noisy(seeded(), 11, 100, 0.005)
	for i := range values {
		values[i] *= math.Pow(1.03, float64(i))
	}
	if h := historyOf(t, runs(values...)); len(h.Creep) != 1 || math.Abs(h.Creep[0].Change-0.3) > 0.02 {
		t.Errorf("the creep is %+v", h.Creep)
	}
	if h := historyOf(t, runs(slices.Concat(noisy(seeded(), 9, 100, 0.02), noisy(seeded(), 9, 130, 0.02))...)); len(h.Creep) > 0 {
		t.Errorf("a step shows as the creep %+v", h.Creep)
	}
}
