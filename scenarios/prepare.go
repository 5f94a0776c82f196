package scenarios

import (
	"cmp"
	"iter"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios/internal/workfile"
)

const (
	// primeOutputTokens keeps a priming request on its slot until the others have taken theirs.
	primeOutputTokens = 16
	// burstWarmup is the most requests that precede a phase of bursts unasked.
	burstWarmup = 8
	// The prompts of a working set are as long as the phase's own, within these limits.
	shortestFiller, longestFiller = 128, 1024
)

// Prepare returns the unmeasured stages that precede a block's load, in order: a warm-up, priming, and
// in an evicted phase the control and the working set. Each is to end before the next starts.
func (w *Workload) Prepare(b Block) []Stage {
	d, s := w.design, w.span(b)
	var stages []Stage
	add := func(n int64, sessions iter.Seq[record.Session]) {
		if n > 0 {
			load := record.Load{Arrival: record.Closed, Concurrency: int(max(1, w.shard.of(min(int64(d.users()), n)))), NewConnections: w.Phase.Load.NewConnections}
			stages = append(stages, Stage{Load: load, Sessions: inRound(b.FirstRound, sessions), Requests: new(int64(0))})
		}
	}
	warmup, warmups := w.lane("warmup").in(b), w.shard.of(d.warmupApart())
	add(warmups, counted(warmups, func(i int64) record.Session { return w.single(w.unplanned(warmup, i), record.Warmup) }))

	// Every shard primes the whole pool, since none knows how far the others have got.
	c, own, primers := w.newCaster(0), w.lane("prime").in(b), d.primers(w.lap)
	add(primers, counted(primers, func(i int64) record.Session { return w.prime(w.primer(c, own, i)) }))
	if d.Engine != nil {
		s.end = s.first + 1
	}
	if d.Engine != nil || d.primesOwn() {
		add(s.end-s.first, w.again(s, func(e entry) record.Session { return w.prime(e.script) }))
	}
	if d.Cache.State == record.Evicted {
		stages = append(stages, w.control(b, s))
		evict := w.lane("evict").in(b)
		tokens, count := d.fillers(w.binding.ContextTokens)
		add(count, counted(count, func(i int64) record.Session {
			s := w.single(script{row: filler(tokens), voice: evict.cold(i)}, record.Evict)
			s.First.NaturalStop = false
			return s
		}))
	}
	return stages
}

// control sends the primed prompts under the phase's own load, to show what a hit looks like.
func (w *Workload) control(b Block, s span) Stage {
	stage := w.frame(b, s)
	stage.Load.DurationUS, stage.Load.DrainUS, stage.Load.Rounds, stage.Requests = 0, 0, 0, new(int64(0))
	stage.Sessions = func(yield func(record.Session) bool) {
		var first entry
		for e := range w.entries(s) {
			if e.id == s.first {
				first = e
			}
			session := w.single(e.script, record.Control)
			session.Round, session.At = b.FirstRound, e.at-first.at
			if !yield(session) {
				return
			}
		}
	}
	return stage
}

func (w *Workload) prime(s script) record.Session {
	s.reusable, s.tags = nil, nil
	session := w.single(s, record.Prime)
	session.First.OutputTokens = min(session.First.OutputTokens, primeOutputTokens)
	return session
}

// primer returns the ith request that primes a pool, or the groups' prefixes at their longest.
func (w *Workload) primer(c *caster, own lane, i int64) script {
	if len(w.lap.pool) > 0 {
		return w.standIn(c, own, i, i)
	}
	s := w.unplanned(own, i)
	s.Turns = []workfile.Turn{{InputTokens: w.lap.longestOpener, OutputTokens: s.Turns[0].OutputTokens}}
	if limit := w.binding.ContextTokens; limit > 0 {
		s.Turns[0].OutputTokens = max(1, min(s.Turns[0].OutputTokens, limit-w.lap.longestOpener))
	}
	s.voice = s.voice.under(c.groups.cold(i%int64(len(w.groups))), w.design.Cache.SharedPrefix)
	return s
}

// primers returns the number of requests that prime a warm phase's pool or groups. There is one for each
// user at the least, since some engines keep a prompt only in the slot that served it.
func (d *design) primers(l *lap) int64 {
	if d.Cache.State != record.Warm || d.Agreement != nil || d.primesOwn() {
		return 0
	}
	users := int64(d.users())
	if d.Scheduled() {
		users = min(users, l.sessions)
	}
	return max(int64(len(l.pool)), int64(d.Cache.Groups), users)
}

// primesOwn reports whether every measured prompt is a different one, and primed.
func (d *design) primesOwn() bool {
	return d.Cache.State == record.Evicted || d.Cache.State == record.Warm && d.traced() && d.Cache.SharedPrefix == 0
}

// warmupApart returns the number of requests in the warm-up that is not a lead-in.
func (d *design) warmupApart() int64 {
	switch {
	case d.warmupLeads():
		return 0
	case d.Warmup != nil:
		return int64(*d.Warmup)
	case d.Arrival.Burst != nil && d.Engine == nil:
		return int64(min(d.Arrival.Burst.Size, burstWarmup))
	}
	return 0
}

// fillers returns the length and the number of the prompts that make up the working set.
// A context of 0 is unknown.
func (d *design) fillers(context int) (tokens int, count int64) {
	t := d.lap.typical().Turns[0]
	tokens = min(max(cmp.Or(textBytes(t)/4, t.InputTokens), shortestFiller), longestFiller)
	if context > 0 && withSizingError(int64(tokens)) >= int64(context) {
		tokens = shortestFiller
	}
	return tokens, ceilDiv(d.Cache.WorkingSet, int64(tokens))
}

func filler(tokens int) row {
	return row{Row: workfile.Row{Turns: []workfile.Turn{{InputTokens: tokens, OutputTokens: 1}}}}
}

// again yields a session made from each of a span's entries.
func (w *Workload) again(s span, session func(entry) record.Session) iter.Seq[record.Session] {
	return func(yield func(record.Session) bool) {
		for e := range w.entries(s) {
			if w.owns(e.id) && !yield(session(e)) {
				return
			}
		}
	}
}

func counted(n int64, session func(i int64) record.Session) iter.Seq[record.Session] {
	return func(yield func(record.Session) bool) {
		for i := int64(0); i < n && yield(session(i)); i++ {
		}
	}
}

func inRound(round int, sessions iter.Seq[record.Session]) iter.Seq[record.Session] {
	return func(yield func(record.Session) bool) {
		for s := range sessions {
			s.Round = round
			if !yield(s) {
				return
			}
		}
	}
}
