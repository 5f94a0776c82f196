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
	script
	id, seq int64
	// at counts from the start of the phase.
	at time.Duration
}

// A span is the measured sessions of a block: the ids from first to just before end.
type span struct{ first, end int64 }

// endlessStride is about how many ids each round sets aside in a closed loop that only time bounds.
const endlessStride = 1_000_000_000

func (w *Workload) span(b Block) span {
	d, n := w.design, w.lap.sessions
	if !d.endless() {
		s := d.slicing(w.lap)
		return span{s.start(b.FirstRound), s.start(b.FirstRound + b.Rounds)}
	}
	round := int64(b.FirstRound)
	first := round * ceilDiv(endlessStride, n) * n
	if round > 0 && d.Agreement == nil && !w.remembers() {
		// Short blocks would otherwise all send the lap's first few lengths.
		first += d.key.Named("offset").At(round).Rand().Below(n)
	}
	return span{first, math.MaxInt64}
}

// remembers reports whether what a session can reuse depends on the sessions before it.
func (w *Workload) remembers() bool {
	d := w.design
	return d.Cache.State == record.Replay && (d.Cache.SharedPrefix > 0 || d.input != nil && d.input.BlockSize > 0)
}

// entries yields a span's sessions, lap after lap.
func (w *Workload) entries(s span) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		n := w.lap.sessions
		for id := s.first; id < s.end; id += n - id%n {
			start := id - id%n
			if !w.walk(id/n, id%n, min(n, s.end-start), yield) {
				return
			}
		}
	}
}

// walk yields one lap's sessions from one index to just before another, and reports whether to go on.
func (w *Workload) walk(lap, from, to int64, yield func(entry) bool) bool {
	d, l := w.design, w.lap
	var taken, i, seq int64
	replaysFile := d.Cache.State == record.Replay && d.input != nil
	if l.rows == l.sessions && !l.conversations() && !replaysFile && !w.remembers() {
		taken, i, seq = from, from, from
	}
	var times *arrival.Times
	var start time.Duration
	if d.Scheduled() {
		_, length := d.extent(l)
		start = time.Duration(lap) * length
	}
	if d.Scheduled() && !d.traced() {
		times = d.schedule(l.sessions).Times(d.key.Named("arrivals").At(lap))
		for range i {
			times.Next()
		}
	}
	c := w.newCaster(lap)
	for r, err := range d.deck(taken) {
		turns := len(r.Turns)
		taken++
		if taken == l.rows {
			turns = min(turns, l.lastTurns)
		}
		var f fitted
		if err == nil {
			f, err = w.fitter.fitFirst(r, turns)
		}
		if err != nil {
			w.fail(err)
			return false
		}
		if len(f.Turns) == 0 {
			continue
		}
		e := entry{id: lap*l.sessions + i, seq: lap*l.requests() + seq, at: start + f.At}
		var tag string
		if times != nil {
			e.at, tag = times.Next()
			e.at += start
		}
		e.script = c.cast(f.row, i, e.id)
		if i >= from {
			e.tags = tags(f.kind, tag)
			if !yield(e) {
				return false
			}
		}
		i, seq = i+1, seq+int64(len(f.Turns))
		if i == to {
			return true
		}
	}
	w.fail(errRanOut)
	return false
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
