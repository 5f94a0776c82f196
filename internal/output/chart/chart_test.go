package chart

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func labels(a Axis) string {
	var all []string
	for _, t := range a.Ticks {
		all = append(all, t.Label)
	}
	return strings.Join(all, " ")
}

func TestTicks(t *testing.T) {
	for want, axis := range map[string]Axis{
		"0 500 1,000 1,500":   Fit(400, 1297, 4),
		"0 0.1 0.2 0.3":       Linear(0, 0.3, 3),
		"-0.2 0 0.2 0.4":      Linear(-0.15, 0.4, 4),
		"0 250k 500k 750k 1M": Linear(0, 1e6, 4),
		"0 0.5 1":             Fit(0, 0, 2),
		"3 10 30 100 300":     Fit(2, 500, 4),
	} {
		if got := labels(axis); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAxesHoldAnyValues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.OneOf(rapid.Float64(), rapid.Float64Range(0, 1e4), rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), 0}))
		a, b := value.Draw(t, "a"), value.Draw(t, "b")
		lo, hi := min(a, b), max(a, b)
		for _, axis := range []Axis{Linear(lo, hi, 4), Log(lo, hi), Fit(lo, hi, 4)} {
			if n := len(axis.Ticks); n < 1 || n > 8 || !(axis.Max > axis.Min) || !(axis.At(a) >= 0 && axis.At(a) <= 1) {
				t.Fatalf("%+v puts %v at %v", axis, a, axis.At(a))
			}
			if lo > 1e-6 && hi < 1e15 && (axis.Min > lo*(1+1e-6) || axis.Max < hi*(1-1e-6)) {
				t.Fatalf("%+v leaves out %v or %v", axis, lo, hi)
			}
		}
	})
}

func TestMarksAreWhereTheirValuesAre(t *testing.T) {
	p := Plot{X: Axis{Max: 8}, Y: Axis{Min: 1, Max: 100, Log: true}}
	p.Add(Line, "a", Point{0, 1}, Point{2, 100}, Gap, Point{4, 1e9}, Point{5, math.NaN()})
	p.Add(Boxes, `b"><script>`, Point{0, 1}, Point{8, 100})
	p.Add(Dots, "none", Gap)
	svg, err := p.SVG()
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, m := range regexp.MustCompile(`d="([^"]*)" class="(line|dots|boxes)`).FindAllStringSubmatch(string(svg), -1) {
		got = append(got, m[2]+" "+m[1])
	}
	want := []string{"line M 0 1000L 1000 0", "dots M 2000 0L 2000 0", "boxes M 0 1000L 4000 1000L 4000 0L 0 0Z"}
	if !slices.Equal(got, want) || strings.Contains(string(svg), "<script") || strings.Contains(string(svg), "style=") {
		t.Errorf("got %q in %s", got, svg)
	}
}
