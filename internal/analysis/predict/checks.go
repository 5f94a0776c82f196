package predict

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
)

// arrivalSlackMS allows for a simulator that rounds arrivals to whole milliseconds.
const arrivalSlackMS = 1

// check asks of each request how it differs, which is empty if it does not.
func check(name string, pairs []pair, differs func(pair) (how string, known bool)) Check {
	c := Check{Name: name}
	for _, p := range pairs {
		how, known := "", false
		if p.want != nil {
			how, known = differs(p)
		}
		switch {
		case !known:
			c.Unknown++
		case how == "":
			c.Same++
		default:
			c.Differ++
			c.First = cmp.Or(c.First, fmt.Sprintf("row %d %s", p.place+1, how))
		}
	}
	return c
}

// unless describes a difference, and is empty where there is none.
func unless(same bool, format string, values ...any) string {
	if same {
		return ""
	}
	return fmt.Sprintf(format, values...)
}

// checks holds the whole trace to its arrivals and lengths, and the compared requests to the rest.
func checks(all, compared []pair) []Check {
	// A simulator's clock may start anywhere.
	var shift float64
	if i := slices.IndexFunc(all, func(p pair) bool { return p.want != nil && p.want.arrival != nil }); i >= 0 {
		shift = millis(all[i].sentUS) - *all[i].want.arrival
	}
	arrivals := func(p pair) (string, bool) {
		at := orZero(p.want.arrival) + shift
		return unless(math.Abs(at-millis(p.sentUS)) <= arrivalSlackMS, "was sent at %.3f ms, and simulated at %.3f", millis(p.sentUS), at), p.want.arrival != nil
	}
	return append([]Check{check(Arrivals, all, arrivals), check(Lengths, all, lengthsDiffer), check(Reuse, compared, reuseDiffers)}, overlapChecks(all, compared, shift)...)
}

func lengthsDiffer(p pair) (string, bool) {
	in, out := *cmp.Or(p.want.input, new(float64(p.input))), *cmp.Or(p.want.output, new(float64(p.output)))
	how := unless(in == float64(p.input) && out == float64(p.output), "had %d tokens in and %d out, and was simulated with %.0f and %.0f", p.input, p.output, in, out)
	return how, how != "" || p.want.input != nil && p.want.output != nil
}

// reuseDiffers takes a prediction that names no reuse, as Vidur's, to have none.
func reuseDiffers(p pair) (string, bool) {
	reused := orZero(p.want.reused)
	return unless(math.Abs(reused-float64(p.reuse())) <= BlockTokens, "found %d tokens cached, and was simulated with %.0f", p.reuse(), reused), p.cached != nil
}

// A group stands for a set of requests: their number, and a sum of random marks that tells sets apart.
type group struct {
	n    int
	mark uint64
}

// A roster says which requests were in some state, such as prefill, at any time.
type roster []change

type change struct {
	at float64
	group
}

func (r *roster) add(mark uint64, from, to float64) {
	if to > from {
		*r = append(*r, change{from, group{1, mark}}, change{to, group{-1, -mark}})
	}
}

// accumulate turns the changes into running totals.
func (r roster) accumulate() {
	slices.SortFunc(r, func(a, b change) int { return cmp.Compare(a.at, b.at) })
	for i := 1; i < len(r); i++ {
		r[i].n += r[i-1].n
		r[i].mark += r[i-1].mark
	}
}

// before returns who was there just before a time.
func (r roster) before(at float64) group {
	if i := sort.Search(len(r), func(i int) bool { return r[i].at >= at }); i > 0 {
		return r[i-1].group
	}
	return group{}
}

// A timeline is the run or the simulation. Unplaced requests were waiting or in prefill, and nothing says which.
type timeline struct {
	flight, prefill, decode, unplaced roster
	// arrival and middle are by place. The middle is that of the prefill, where it is known.
	arrival, middle map[int]float64
}

func (t *timeline) add(place int, mark uint64, arrival float64, prefill *float64, first, end float64) {
	t.arrival[place] = arrival
	t.flight.add(mark, arrival, arrival+end)
	t.decode.add(mark, arrival+first, arrival+end)
	if prefill == nil {
		t.unplaced.add(mark, arrival, arrival+first)
		return
	}
	t.middle[place] = arrival + first - *prefill/2
	t.prefill.add(mark, arrival+first-*prefill, arrival+first)
}

// timelines places a measured prefill by counting back from the first token, so that only the client's clock is read.
func timelines(all []pair, shift float64) (run, sim timeline) {
	run.arrival, run.middle, sim.arrival, sim.middle = map[int]float64{}, map[int]float64{}, map[int]float64{}, map[int]float64{}
	marks := rand.NewPCG(1, 2)
	for _, p := range all {
		mark := marks.Uint64()
		sent, first, end := millis(p.sentUS), millis(*cmp.Or(p.firstUS, &p.endUS)), millis(p.endUS)
		var prefill *float64
		if s := p.stages; s != nil && s.PrefillUS != nil {
			delivery := millis(*cmp.Or(s.DeliveryUS, new(int64)))
			prefill = new(millis(*s.PrefillUS))
			first, end = first-delivery, end-delivery
		}
		run.add(p.place, mark, sent, prefill, first, end)
		if w := p.want; w.finished() {
			prefill = nil
			if w.queue != nil {
				prefill = new(*w.ttft - *w.queue)
			}
			if w.arrival != nil {
				sent = *w.arrival + shift
			}
			sim.add(p.place, mark, sent, prefill, *w.ttft, *w.e2e)
		}
	}
	for _, r := range []roster{run.flight, run.prefill, run.decode, run.unplaced, sim.flight, sim.prefill, sim.decode, sim.unplaced} {
		r.accumulate()
	}
	return run, sim
}

// overlapChecks checks who else was in flight when a request arrived, and who was in prefill and in decode
// halfway through its own prefill. The edges of a prefill would turn on microseconds.
func overlapChecks(all, compared []pair, shift float64) []Check {
	run, sim := timelines(all, shift)
	inFlight := func(p pair) (string, bool) {
		a, b := run.flight.before(run.arrival[p.place]), sim.flight.before(sim.arrival[p.place])
		return unless(a == b, "arrived with %d in flight, and in the simulation with %d%s", a.n, b.n, unless(a.n != b.n, ", not all the same")), true
	}
	batches := func(p pair) (string, bool) {
		x, measured := run.middle[p.place]
		y, predicted := sim.middle[p.place]
		a, b := [2]group{run.prefill.before(x), run.decode.before(x)}, [2]group{sim.prefill.before(y), sim.decode.before(y)}
		how := unless(a == b, "ran with %d in prefill and %d in decode, and in the simulation with %d and %d%s",
			a[0].n, a[1].n, b[0].n, b[1].n, unless(a[0].n != b[0].n || a[1].n != b[1].n, ", not all the same"))
		return how, measured && predicted && run.unplaced.before(x).n+sim.unplaced.before(y).n == 0
	}
	return []Check{check(InFlight, compared, inFlight), check(Batches, compared, batches)}
}
