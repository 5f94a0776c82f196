package scenarios

import (
	"iter"
	"time"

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

// Prepare returns the unmeasured parts that precede a block's load, in order: a warm-up, priming, and
// in an evicted phase the control and the working set. Each is to end before the next starts.
func (w *Workload) Prepare(b Block) []LoadPart {
	d := w.design
	ids := w.ids(b)
	var parts []LoadPart
	add := func(n int64, sessions iter.Seq[record.Session]) {
		if n > 0 {
			users := int(max(1, w.shard.of(min(int64(d.users()), n))))
			load := record.Load{Arrival: record.Closed, Concurrency: users, NewConnections: w.Phase.Load.NewConnections}
			parts = append(parts, LoadPart{Load: load, Sessions: w.untilFailed(sessions), Requests: new(int64(0))})
		}
	}
	addEach := func(n int64, session func(i int64) record.Session) {
		add(n, func(yield func(record.Session) bool) {
			for i := int64(0); i < n && yield(inRound(b, session(i))); i++ {
			}
		})
	}
	warmup := w.supply("warmup").in(b)
	addEach(w.shard.of(d.separateWarmup()), func(i int64) record.Session { return w.single(w.unplanned(warmup, i), record.Warmup) })

	// Every shard primes the whole pool, since none knows how far the others have got.
	a := w.newAssigner(0)
	own := w.supply("prime").in(b)
	addEach(d.primers(w.pass), func(i int64) record.Session { return w.prime(w.primer(a, own, i)) })
	if d.Engine != nil {
		ids.end = ids.first + 1 // Only the first prompt is primed: a hit on it shows that the cache survived the restart.
	}
	if d.Engine != nil || d.primesEveryPrompt() {
		add(ids.end-ids.first, func(yield func(record.Session) bool) {
			for e := range w.entries(ids) {
				if w.owns(e.id) && !yield(inRound(b, w.prime(e.sessionPlan))) {
					return
				}
			}
		})
	}
	if d.Cache.State == record.Evicted {
		parts = append(parts, w.control(b, ids))
		evict := w.supply("evict").in(b)
		tokens, count := d.fillers(w.binding.ContextTokens)
		addEach(count, func(i int64) record.Session {
			s := w.single(sessionPlan{row: filler(tokens), seed: evict.cold(i)}, record.Evict)
			s.First.NaturalStop = false
			return s
		})
	}
	return parts
}

func inRound(b Block, s record.Session) record.Session {
	s.Round = b.FirstRound
	return s
}

// control sends the primed prompts under the phase's own load, to show what a hit looks like.
func (w *Workload) control(b Block, ids idRange) LoadPart {
	part := w.emptyPart(b, ids)
	part.Load.DurationUS, part.Load.DrainUS, part.Load.Rounds = 0, 0, 0
	part.Requests = new(int64(0))
	part.Sessions = func(yield func(record.Session) bool) {
		var origin time.Duration
		for e := range w.entries(ids) {
			if e.id == ids.first {
				origin = e.at
			}
			session := w.single(e.sessionPlan, record.Control)
			session.Round, session.At = b.FirstRound, e.at-origin
			if !yield(session) {
				return
			}
		}
	}
	return part
}

func (w *Workload) prime(s sessionPlan) record.Session {
	s.reusable, s.replayedMedia, s.tags = nil, nil, nil
	session := w.single(s, record.Prime)
	session.First.OutputTokens = min(session.First.OutputTokens, primeOutputTokens)
	return session
}

// primer returns the ith request that primes a pool, or the groups' prefixes at their longest.
func (w *Workload) primer(a *assigner, own promptSupply, i int64) sessionPlan {
	if len(w.pass.pool) > 0 {
		return w.standIn(a, own, i, i)
	}
	s := w.unplanned(own, i)
	s.Turns = []workfile.Turn{{InputTokens: w.pass.longestFirstTurn, OutputTokens: s.Turns[0].OutputTokens}}
	if limit := w.binding.ContextTokens; limit > 0 {
		s.Turns[0].OutputTokens = max(1, min(s.Turns[0].OutputTokens, limit-w.pass.longestFirstTurn))
	}
	routes := w.design.prefixRoutes()
	route := routes[i/int64(len(w.groups))%int64(len(routes))]
	s.Turns[0].API, s.Turns[0].Model = string(route.API), route.Model
	s.seed = s.seed.sharing(a.groups.cold(i%int64(len(w.groups))), w.design.Cache.SharedPrefix)
	return s
}

// primers returns the number of requests that prime a warm phase's pool or groups. There is one for each
// user at the least, since some engines keep a prompt only in the slot that served it.
func (d *design) primers(pass *pass) int64 {
	if d.Cache.State != record.Warm || d.Agreement != nil || d.primesEveryPrompt() {
		return 0
	}
	users := int64(d.users())
	if d.Scheduled() {
		users = min(users, pass.sessions)
	}
	return max(int64(len(pass.pool)), int64(d.Cache.Groups*len(d.prefixRoutes())), users)
}

// primesEveryPrompt reports whether every measured prompt is a different one, and primed.
func (d *design) primesEveryPrompt() bool {
	return d.Cache.State == record.Evicted || d.Cache.State == record.Warm && d.traced() && d.Cache.SharedPrefix == 0
}

// separateWarmup returns the number of requests in the warm-up that is not a lead-in.
func (d *design) separateWarmup() int64 {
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
	tokens = min(max(d.pass.typical().roughTokens(), shortestFiller), longestFiller)
	if context > 0 && withSizingError(int64(tokens)) >= int64(context) {
		tokens = shortestFiller
	}
	return tokens, ceilDiv(d.Cache.WorkingSet, int64(tokens))
}

func filler(tokens int) row {
	return row{Row: workfile.Row{Turns: []workfile.Turn{{InputTokens: tokens, OutputTokens: 1}}}}
}
