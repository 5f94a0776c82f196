package scenarios

import (
	"iter"
	"math"
	"time"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios/internal/arrival"
)

// An entry is a measured session in its place.
type entry struct {
	sessionPlan
	id, seq int64
	// at counts from the start of the phase.
	at time.Duration
}

// An idRange is the measured sessions of a block: the ids from first to just before end.
type idRange struct{ first, end int64 }

// endlessStride is about how many ids each round sets aside in a closed loop that only time bounds.
const endlessStride = 1_000_000_000

func (w *Workload) ids(b Block) idRange {
	d, n := w.design, w.pass.sessions
	if !d.endless() {
		s := d.slicing(w.pass)
		return idRange{s.start(b.FirstRound), s.start(b.FirstRound + b.Rounds)}
	}
	round := int64(b.FirstRound)
	first := round * ceilDiv(endlessStride, n) * n
	if round > 0 && d.Agreement == nil && !w.remembers() {
		// Short blocks would otherwise all send the pass's first few lengths.
		first += d.key.Named("offset").At(round).Rand().Below(n)
	}
	return idRange{first, math.MaxInt64}
}

// remembers reports whether what a session can reuse depends on the sessions before it.
func (w *Workload) remembers() bool {
	d := w.design
	return d.Cache.State == record.Replay && (d.Cache.SharedPrefix > 0 || d.input != nil && d.input.BlockSize > 0)
}

// entries yields a range's sessions, pass after pass.
func (w *Workload) entries(ids idRange) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		n := w.pass.sessions
		for id := ids.first; id < ids.end; id += n - id%n {
			start := id - id%n
			if !w.walk(id/n, id%n, min(n, ids.end-start), yield) {
				return
			}
		}
	}
}

// walk yields the sessions of the pass with that index, from one to just before another, and reports whether to go on.
func (w *Workload) walk(index, from, to int64, yield func(entry) bool) bool {
	d, pass := w.design, w.pass
	var i, seq int64 // within the pass
	replaysFile := d.Cache.State == record.Replay && d.input != nil
	if pass.rows == pass.sessions && !pass.conversations() && !replaysFile && !w.remembers() {
		i, seq = from, from // Nothing depends on the earlier sessions, so they need not be made.
	}
	var start time.Duration
	if d.Scheduled() {
		_, length := d.extent(pass)
		start = time.Duration(index) * length
	}
	nextArrival, stop := iter.Pull(d.arrivals(pass, index, i))
	defer stop()
	a := w.newAssigner(index)
	for r, err := range d.fittedRows(pass, w.fitter, i) {
		if err != nil {
			w.fail(err)
			return false
		}
		next, drawn := nextArrival()
		if !drawn {
			next.At = r.At
		}
		e := entry{id: index*pass.sessions + i, seq: index*pass.requests() + seq, at: start + next.At}
		e.sessionPlan = a.assign(r, i, e.id)
		e.tags = tags(r.kind, next.Tag)
		if i >= from && !yield(e) {
			return false
		}
		seq += int64(len(r.Turns))
		i++
		if i == to {
			break
		}
	}
	return true
}

// arrivals yields those of the pass with that index, from one of them on. A trace and a closed loop draw none.
func (d *design) arrivals(pass *pass, index, from int64) iter.Seq[arrival.Arrival] {
	return func(yield func(arrival.Arrival) bool) {
		if d.meanRate() == 0 {
			return
		}
		for i, a := range d.schedule(pass.sessions).Arrivals(d.key.Named("arrivals").At(index)) {
			if i >= from && !yield(a) {
				return
			}
		}
	}
}

func tags(names ...string) []string {
	var set []string
	for _, name := range names {
		if name != "" {
			set = append(set, name)
		}
	}
	return set
}
