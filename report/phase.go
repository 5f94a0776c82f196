package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report/internal/exact"
	"github.com/assay/assay/report/internal/hist"
)

const maxCauses = 64

// A phaseTally gathers the records of one phase.
type phaseTally struct {
	plan     *PhaseLog
	timeline timeline
	rounds   map[roundID]*roundTally
	blocks   map[int]*blockTally
	groups   groups
	self     selfCheck
	cache    cacheTally
	first    firstTokens
	failed   failureTimes
	paused   pauses
	replies  replyTally
	// further holds the statistics that the method adds to those of the first.
	further []statistic

	counts   Counts
	failures []Failure
	tokens   tokenTally
	// latencies is merged from the rounds once every record is in.
	latencies                                           latencyTally
	firstAnswer, chunkGap                               hist.H
	sendLag, capLag, throttleLag, connectLag, clientLag hist.H
	good, drained, stopped, throttled                   int64
	estimated, oneChunk, askedInput, askedOutput        int64
}

type roundTally struct {
	counts    Counts
	latencies latencyTally
}

type blockTally struct {
	// due has every session, and written those that reached the server.
	due, written rateTally
	first        firstRequest
}

// A firstRequest is a block's earliest measured request.
type firstRequest struct {
	sentUS, seq int64
	ttftUS      *int64
	ok          bool
	usage       usage
}

func newPhaseTally(plan *PhaseLog, engine Engine, windows []window) *phaseTally {
	return &phaseTally{
		plan:     plan,
		timeline: newTimeline(windows, plan.Load),
		rounds:   map[roundID]*roundTally{},
		blocks:   map[int]*blockTally{},
		groups:   groups{tags: map[string]*groupTally{}},
		failed:   failureTimes{byCause: map[record.Status]spell{}},
		cache:    cacheTally{rule: ruleFor(plan, engine)},
	}
}

func (t *phaseTally) add(r *record.Record) error {
	s := sampleOf(r)
	t.timeline.add(r, &s)
	t.cache.add(r)
	t.first.add(r)
	t.failed.add(r)
	for _, further := range t.further {
		further.add(r, &s)
	}
	if inLoad(r) {
		t.throttled += one(r.Lag.ThrottleUS > 0 || r.RetryAfterUS > 0 || r.Status == record.RateLimited && !t.plan.Load.Scheduled())
	}
	if !r.Measured {
		return nil
	}
	round := t.rounds[roundID{r.Block, r.Round}]
	if round == nil {
		round = new(roundTally)
		t.rounds[roundID{r.Block, r.Round}] = round
	}
	round.counts.add(r)
	t.counts.add(r)
	t.groups.add(r, &s)
	t.self.add(r, &s)
	t.addSending(r, &s)
	if r.Status != record.OK {
		return t.addFailure(r)
	}
	round.latencies.add(r, &s)
	t.addSuccess(r, &s)
	return nil
}

func (t *phaseTally) addSending(r *record.Record, s *sample) {
	b, seen := t.blocks[r.Block]
	if !seen {
		b = new(blockTally)
		t.blocks[r.Block] = b
	}
	if !seen || cmp.Or(cmp.Compare(r.SentUS, b.first.sentUS), cmp.Compare(r.Seq, b.first.seq)) < 0 {
		b.first = firstRequest{sentUS: r.SentUS, seq: r.Seq, ok: r.Status == record.OK, usage: usageOf(r)}
		if s.hasTTFT {
			b.first.ttftUS = new(s.ttft)
		}
	}
	if r.Turn == 0 {
		b.due.add(r)
	}
	if r.Unwritten {
		return
	}
	if r.Turn == 0 {
		b.written.add(r)
	}
	t.sendLag.Add(s.lag, 1)
	t.capLag.Add(r.Lag.CapUS, 1)
	t.throttleLag.Add(r.Lag.ThrottleUS, 1)
	t.connectLag.Add(r.Lag.ConnectUS, 1)
	t.clientLag.Add(r.Lag.ClientUS, 1)
}

func (t *phaseTally) addSuccess(r *record.Record, s *sample) {
	t.tokens.add(r, s)
	addGaps(&t.chunkGap, r.ChunksUS, nil)
	t.paused.add(r)
	t.replies.add(r)
	if r.AnswerUS != nil {
		t.firstAnswer.Add(*r.AnswerUS, 1)
	}
	if o := t.plan.Objectives; o != nil {
		good, _ := Judge(r, t.plan.Load, *o)
		t.good += one(good)
	}
	t.estimated += one(gapsEstimated(r))
	t.oneChunk += one(len(r.ChunksUS) == 1 && s.output-int64(r.HiddenTokens) > 2)
	t.askedInput += int64(r.AskedInput)
	t.askedOutput += int64(r.AskedOutput)
}

func (t *phaseTally) addFailure(r *record.Record) error {
	t.drained += one(cancelledBy(r, record.ByDrain))
	t.stopped += one(cancelledBy(r, record.ByStop))
	i := slices.IndexFunc(t.failures, func(f Failure) bool { return f.Cause == r.Status })
	if i < 0 {
		i = len(t.failures)
		if i == maxCauses {
			return fmt.Errorf("a phase has at most %d causes of failure", maxCauses)
		}
		t.failures = append(t.failures, Failure{Cause: r.Status})
	}
	t.failures[i].Count++
	t.failures[i].Message = cmp.Or(t.failures[i].Message, r.Error)
	return nil
}

// close is called once every record is in.
func (t *phaseTally) close() {
	t.failed.close()
	for _, round := range t.rounds {
		t.latencies.merge(&round.latencies)
	}
	if planned := t.plan.Requests; planned != nil && *planned > t.counts.Sent {
		t.counts.Planned, t.counts.Unsent = *planned, *planned-t.counts.Sent
	}
	slices.SortFunc(t.failures, func(a, b Failure) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Cause, b.Cause))
	})
}

// interrupted reports whether the records show that the phase was stopped before its plan ended.
// The plan itself leaves requests unsent when the drain or the duration ends, when a conversation
// breaks off, and when a search gives a step up.
func (t *phaseTally) interrupted() bool {
	c, load := t.counts, t.plan.Load
	switch {
	case t.plan.Overloaded:
		return false
	case t.stopped > 0:
		return true
	case c.Sent == 0:
		return c.Unsent > 0 || t.plan.Requests == nil
	}
	timed := load.DurationUS > 0 && !load.Scheduled()
	return c.Unsent > 0 && t.drained == 0 && !timed && (!t.groups.conversations() || c.OK == c.Sent)
}

func (t *phaseTally) result(b belief, z *summarizer) Phase {
	p := Phase{
		Name:        t.plan.Name,
		Plan:        *t.plan,
		Requests:    t.counts,
		Failures:    append([]Failure{}, t.failures...),
		Tokens:      t.tokens.result(b),
		Rate:        t.rate(),
		Throttled:   t.throttled > 0,
		Latencies:   t.latencies.result(z),
		FirstAnswer: z.summary(&t.firstAnswer, false),
		ChunkGap:    z.summary(&t.chunkGap, false),
		SendLag:     z.summary(&t.sendLag, false),
		CapLag:      z.summary(&t.capLag, false),
		ThrottleLag: z.summary(&t.throttleLag, false),
		ConnectLag:  z.summary(&t.connectLag, false),
		ClientLag:   z.summary(&t.clientLag, false),
		Rounds:      []Round{},
		Groups:      t.groups.result(b, z),
		Aggregate:   t.first.aggregate(t.plan.Sums),
	}
	p.Timing, _ = t.timing()
	var total work
	for i, w := range t.timeline.windows {
		done, round := &t.timeline.work[i], t.rounds[w.roundID]
		total.merge(done)
		p.Rounds = append(p.Rounds, Round{
			Round: w.round, Block: w.block, FromUS: w.from, Requests: round.counts,
			Concurrency: done.concurrency(), Throughput: done.throughput(), Latencies: round.latencies.result(z),
		})
	}
	p.Throughput = total.throughput()
	p.Concurrency = Concurrency{Peak: t.timeline.peak, Mean: total.concurrency()}
	if n := t.plan.Load.Concurrency; n > 0 && !t.plan.Load.Scheduled() {
		p.Concurrency.Planned = &n
	}
	p.Goodput = t.goodput(&total)
	for _, start := range t.plan.Starts {
		result := StartResult{Start: start}
		if block := t.blocks[start.Block]; block != nil {
			result.FirstTTFTUS = block.first.ttftUS
		}
		p.Starts = append(p.Starts, result)
	}
	return p
}

func (t *phaseTally) rate() Rate {
	var plannedGaps, sentGaps int64
	var planned, sent exact.Sum
	for _, b := range t.blocks {
		plannedGaps += max(b.due.sessions-1, 0)
		sentGaps += max(b.written.sessions-1, 0)
		span := b.due.planned.last - b.due.planned.first
		planned.Add(span, 1)
		sent.Add(b.written.sent.last-b.written.sent.first, 1)
		if pause := burstSpan(t.plan.Load, b.due.sessions) - span; pause > 0 {
			plannedGaps++
			sentGaps += min(b.written.sessions, 1)
			planned.Add(pause, 1)
			sent.Add(pause, 1)
		}
	}
	rate := Rate{Achieved: exact.Quotient(exact.Product(sentGaps, million), sent.Int())}
	if t.plan.Load.Scheduled() {
		rate.Planned = exact.Quotient(exact.Product(plannedGaps, million), planned.Int())
	}
	return rate
}

// asksForStream reports whether the objectives limit what none of the phase's replies has.
func (t *phaseTally) asksForStream() bool {
	o := t.plan.Objectives
	return o != nil && (o.TTFTUS > 0 || o.ITLUS > 0) && t.counts.NoneStreamed()
}

func (t *phaseTally) goodput(total *work) *Goodput {
	if t.plan.Objectives == nil {
		return nil
	}
	g := &Goodput{Good: t.good, Judged: t.counts.Planned - t.counts.CancelledByPlan}
	if t.asksForStream() {
		return &Goodput{}
	}
	g.Share = exact.Ratio(g.Good, g.Judged)
	g.Met = g.Share != nil && *g.Share >= t.plan.Objectives.Share && !t.plan.Overloaded
	// This is the steady throughput times the share that was good. Dividing the good requests by the
	// window would be too low, since unmeasured requests take up a part of it.
	g.PerSecond = exact.Quotient(total.requests.Times(g.Good), exact.Product(max(t.counts.OK, 1), total.windowUS))
	return g
}
