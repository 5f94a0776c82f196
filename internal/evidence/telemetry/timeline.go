package telemetry

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sort"
)

// A Timeline is a run's telemetry, read back. The methods take a nil one for one that is empty.
type Timeline struct {
	IntervalUS int64    `json:"interval_us"`
	Sources    []Source `json:"sources"`
	// Series are in the catalogue's order. Each has at least one sample.
	Series    []*Series `json:"series"`
	Stretches []Stretch `json:"stretches,omitempty"`
	Events    []Event   `json:"events,omitempty"`
	Flaws     []Flaw    `json:"flaws,omitempty"`
}

// A Series is one signal of one device, from one source. Two sources may describe the same device,
// so series are never to be added across sources.
type Series struct {
	Signal Signal `json:"signal"`
	Unit   Unit   `json:"unit,omitempty"`
	Device string `json:"device,omitempty"`
	Source string `json:"source"`
	Host   Host   `json:"host"`
	// Points are in order of time. Where one ends before the next begins, nothing is known between.
	Points []Point `json:"points,omitempty"`
	// Phases summarises every sample of each phase, however few points were kept.
	Phases map[string]Summary `json:"phases"`
}

// A Point is one sample, or several that were merged.
type Point struct {
	FromUS int64 `json:"from_us"`
	ToUS   int64 `json:"to_us"`
	// Value is the mean, and Max the highest sample.
	Value float64 `json:"value"`
	Max   float64 `json:"max"`
	// Weight is the seconds covered, or for a ratio or distribution the events: reads, tokens, requests.
	Weight float64 `json:"weight"`
}

// A Summary describes some samples of a series.
type Summary struct {
	Samples int     `json:"samples"`
	Mean    float64 `json:"mean"`
	Min     float64 `json:"min"`
	Max     float64 `json:"max"`
	// Weight is as in a Point, so that Mean × Weight is the total of a rate.
	Weight float64 `json:"weight"`
	// P50 and P99 are of single events, in a phase's summary of a distribution. They are as exact as its buckets.
	P50 *float64 `json:"p50,omitempty"`
	P99 *float64 `json:"p99,omitempty"`
}

// Find returns the series of a signal, from any host.
func (t *Timeline) Find(signal Signal) []*Series {
	if t == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(t.Series), func(s *Series) bool { return s.Signal != signal })
}

// OfServer returns the series of a signal that are evidence about the server or its storage.
func (t *Timeline) OfServer(signal Signal) []*Series {
	return slices.DeleteFunc(t.Find(signal), func(s *Series) bool { return !s.Host.Serves() })
}

// Over summarises the points that overlap a time, each weighted by the part of it that does. For an
// instant it takes the point around it. It reports false where nothing is known.
func (s *Series) Over(fromUS, toUS int64) (Summary, bool) {
	toUS = max(toUS, fromUS+1)
	var sum Summary
	first := sort.Search(len(s.Points), func(i int) bool { return s.Points[i].ToUS > fromUS })
	for _, p := range s.Points[first:] {
		if p.FromUS >= toUS {
			break
		}
		p.Weight *= float64(min(p.ToUS, toUS)-max(p.FromUS, fromUS)) / float64(p.ToUS-p.FromUS)
		sum.add(p)
	}
	return sum, sum.Samples > 0
}

func (s *Summary) add(p Point) {
	s.Samples++
	if s.Samples == 1 {
		s.Min, s.Max = p.Value, p.Max
	}
	s.Min, s.Max = min(s.Min, p.Value), max(s.Max, p.Max)
	s.Weight += p.Weight
	if s.Weight > 0 {
		s.Mean += (p.Value - s.Mean) * (p.Weight / s.Weight)
	}
}

func (p *Point) absorb(next Point) {
	p.Weight += next.Weight
	p.Value += (next.Value - p.Value) * (next.Weight / p.Weight)
	p.ToUS, p.Max = next.ToUS, max(p.Max, next.Max)
}

// buckets counts events by their bounds.
type buckets map[[2]float64]float64

// quantile interpolates within the bucket that holds the rank, as Prometheus does.
func (b buckets) quantile(q float64) *float64 {
	bounds := slices.SortedFunc(maps.Keys(b), func(x, y [2]float64) int { return cmp.Or(cmp.Compare(x[1], y[1]), cmp.Compare(x[0], y[0])) })
	var total, below float64
	for _, bound := range bounds {
		total += b[bound]
	}
	rank := math.Ceil(q * total)
	for i, bound := range bounds {
		if n := b[bound]; below+n >= rank || i == len(bounds)-1 {
			return new(bound[0] + (bound[1]-bound[0])*min(1, (rank-below)/n))
		}
		below += b[bound]
	}
	return nil
}
