package diagnose

import (
	"cmp"
	"math"
	"slices"
)

// unknown fails every comparison, so a condition that needs a missing figure does not hold.
var unknown = math.NaN()

func known(v float64) bool { return !math.IsNaN(v) }

func orElse(v, otherwise float64) float64 {
	if known(v) {
		return v
	}
	return otherwise
}

func orZero(v float64) float64 { return orElse(v, 0) }

func orUnknown(v *float64) float64 { return *cmp.Or(v, &unknown) }

func millis(us int64) float64 { return float64(us) / 1000 }

// A measure gives a figure of a request, or unknown.
type measure func(*request) float64

func waitOf(r *request) float64      { return r.wait }
func ttftOf(r *request) float64      { return r.ttft }
func heldOf(r *request) float64      { return r.held }
func tpotOf(r *request) float64      { return r.tpot }
func paceOf(r *request) float64      { return r.pace }
func inputOf(r *request) float64     { return r.input }
func inFlightOf(r *request) float64  { return r.inFlight }
func streamingOf(r *request) float64 { return r.streaming }

// A group is some requests. Its statistics leave out those whose figure is unknown, and are
// unknown themselves if that leaves none.
type group []*request

func (g group) split(test func(*request) bool) (yes, no group) {
	for _, r := range g {
		if test(r) {
			yes = append(yes, r)
		} else {
			no = append(no, r)
		}
	}
	return yes, no
}

func (g group) where(test func(*request) bool) group {
	yes, _ := g.split(test)
	return yes
}

func (g group) share(test func(*request) bool) float64 {
	return float64(len(g.where(test))) / float64(len(g))
}

func (g group) sorted(of measure) []float64 {
	values := make([]float64, 0, len(g))
	for _, r := range g {
		if v := of(r); known(v) {
			values = append(values, v)
		}
	}
	slices.Sort(values)
	return values
}

// quantile takes the value of rank ⌈qn⌉, as the report does.
func (g group) quantile(of measure, q float64) float64 {
	values := g.sorted(of)
	if len(values) == 0 {
		return unknown
	}
	return values[max(int(math.Ceil(q*float64(len(values))-1e-9)), 1)-1]
}

func (g group) median(of measure) float64 { return g.quantile(of, 0.5) }
func (g group) max(of measure) float64    { return g.quantile(of, 1) }

// highMedian takes the higher of two middle values, which keeps a reference of two requests cautious.
func (g group) highMedian(of measure) float64 { return g.quantile(of, 0.5+1e-6) }

func (g group) mean(of measure) float64 {
	var sum, n float64
	for _, r := range g {
		if v := of(r); known(v) {
			sum += v
			n++
		}
	}
	return sum / n
}

// A contrast sets a figure of the slow requests against that of the others.
type contrast struct {
	// slow and calm are the means of the slow requests and of the others.
	slow, calm float64
	// order is the chance that a slow request has the higher figure: 0.5 where the two are alike.
	order float64
	// z is that order in standard errors from 0.5, as in the Mann-Whitney test.
	z float64
}

func compare(slow, calm group, of measure) contrast {
	a, b := slow.sorted(of), calm.sorted(of)
	var wins float64
	for _, v := range a {
		below, _ := slices.BinarySearch(b, v)
		upTo, _ := slices.BinarySearch(b, math.Nextafter(v, math.Inf(1)))
		wins += float64(below+upTo) / 2
	}
	n, m := float64(len(a)), float64(len(b))
	order := wins / (n * m)
	return contrast{slow.mean(of), calm.mean(of), order, (order - 0.5) / math.Sqrt((n+m+1)/(12*n*m))}
}

func (c contrast) known() bool   { return known(c.slow) && known(c.calm) }
func (c contrast) rise() float64 { return c.slow - c.calm }

// linesUp reports whether the figure is higher for the slow requests, by more than chance gives.
func (c contrast) linesUp() bool { return c.order >= 0.75 && c.z >= 2.5 }

// above reports whether the figure lines up, and is higher both by a factor and by an amount.
func (c contrast) above(factor, amount float64) bool {
	return c.linesUp() && c.slow >= factor*c.calm && c.rise() >= amount
}
