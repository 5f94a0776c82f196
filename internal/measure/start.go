package measure

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

// Start ties a run to the clock, and to the other shards of its plan.
type Start struct {
	// At, if set, is when the first phase starts.
	At time.Time
	// Shard is set where the plan is one that Plan.Shard gave.
	Shard *report.Shard
}

const (
	// A start that is further past, or further off, is taken for a mistake.
	longestPast, longestWait = time.Minute, 24 * time.Hour
	// A shard that is no later than this keeps the common schedule, and catches up.
	catchUp = time.Second
	// readying is the time before a load in which its first requests are made.
	readying = time.Second
	// timedSeqs is set aside for a closed loop that only time bounds, since no shard knows how far the others got.
	timedSeqs = 1_000_000_000_000
)

func (s Start) check() error {
	switch wait := time.Until(s.At); {
	case s.At.IsZero() && s.Shard != nil:
		return errors.New("--shard needs --start-at, the same for every shard\nhint: take a time that leaves them all room to start and prime, such as $(($(date +%s) + 30))")
	case s.At.IsZero():
	case wait < -longestPast:
		return fmt.Errorf("--start-at is %v in the past\nhint: every run needs a start of its own; check this machine's clock too", -wait.Round(time.Second))
	case wait > longestWait:
		return errors.New("--start-at is over a day away\nhint: a Unix time is in seconds")
	}
	return nil
}

// sharedNonce is the same for the shards of one run, and new for each run.
func (s Start) sharedNonce(plan *scenarios.Plan) uint64 {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %s", s.At.UnixMicro(), plan.Digest))
	return binary.LittleEndian.Uint64(sum[:])
}

// wholeMicrosecond keeps the monotonic reading. From such origins, all shards round a planned time alike.
func wholeMicrosecond(t time.Time) time.Time { return t.Add(-time.Duration(t.Nanosecond() % 1000)) }

// schedule gives the first phase its start, and a shard's later ones theirs, as far as their spans are known.
func (s Start) schedule(ctx context.Context, run *report.Run, phases []*phase, sender *sender) {
	if s.At.IsZero() {
		return
	}
	run.StartAt = new(wholeMicrosecond(s.At).UTC())
	next := new(run.StartAt.Sub(sender.origin))
	phases[0].start = next
	if s.Shard == nil {
		return
	}
	run.Shard = new(*s.Shard)
	run.Shard.Clock = readClock(ctx, sender.endpoint.Date, s.At.Add(-2*readying))
	for _, p := range phases {
		p.log.Shard = &report.ShardLog{Whole: p.work.Whole}
		if next == nil {
			continue
		}
		p.start = next
		p.log.Shard.StartUS = new(next.Microseconds())
		next = nil
		if p.Estimate.Span != nil {
			next = new(*p.start + p.Estimate.Span.Truncate(time.Microsecond) + time.Duration(s.Shard.PhaseGapUS)*time.Microsecond)
		}
	}
}

// awaitStart returns shortly before a phase's load is due, and leaves its start for the sender to keep.
func (p *phase) awaitStart(ctx context.Context, part *scenarios.LoadPart) {
	if p.start == nil {
		return
	}
	var lead time.Duration
	for s := range part.Sessions {
		lead = -min(s.At, 0)
		break
	}
	start := p.sender.origin.Add(*p.start)
	switch left := time.Until(start); {
	case left < -catchUp:
		late := (lead + readying - left).Truncate(time.Microsecond)
		start = start.Add(late)
		if p.log.Shard != nil {
			p.log.Shard.LateUS = late.Microseconds()
		}
		p.find("late-start", "the phase began %v after its start time, since what comes before it had not ended. %s",
			late.Round(time.Millisecond), p.lateAdvice())
	case left < lead:
		part.Sessions = notBefore(part.Sessions, -max(left, 0))
		p.find("tight-start", "the phase was ready %v later than its load, with any lead-in, was to begin. It kept its schedule, but began with less load than planned. %s",
			(lead - left).Round(time.Millisecond), p.lateAdvice())
	case left > lead+readying:
		p.journal.note("%s starts at %s", p.log.Name, start.UTC().Format(time.RFC3339))
		sleep(ctx, left-lead-readying)
	}
	p.start = nil
	p.due = start
}

func (p *phase) lateAdvice() string {
	if p == p.run.phases[0] {
		return "Give a later --start-at."
	}
	return "Give a longer --phase-gap."
}

// notBefore leaves out the part of a lead-in that is overdue, and would come as a burst.
func notBefore(sessions iter.Seq[record.Session], at time.Duration) iter.Seq[record.Session] {
	return func(yield func(record.Session) bool) {
		for s := range sessions {
			if s.At >= at && !yield(s) {
				return
			}
		}
	}
}

// settling is the time until the load that is about to start has filled.
func (p *phase) settling() time.Duration { return p.pace + max(time.Until(p.due), 0) }

// skipOtherShards moves the next seq past those of the other shards, in a phase that began at base.
func (p *phase) skipOtherShards(base int64) {
	if p.log.Shard == nil {
		return
	}
	p.sender.nextSeq = base + timedSeqs
	if p.work.Whole.Requests != nil {
		p.sender.nextSeq = base + *p.work.Whole.Requests
	}
}

const (
	clockPoll      = 50 * time.Millisecond
	mostClockPolls = 25
)

// readClock bounds the server's clock against ours. A Date has whole seconds, so it is asked for until
// it changes, or until the deadline: the change lies between two requests.
func readClock(ctx context.Context, ask func(context.Context) (endpoint.Dated, bool), deadline time.Time) *report.ClockOffset {
	ctx, cancel := context.WithTimeout(ctx, 2*mostClockPolls*clockPoll)
	defer cancel()
	var bounds *report.ClockOffset
	var first time.Time
	for range mostClockPolls {
		d, ok := ask(ctx)
		if !ok {
			break
		}
		least, most := d.Date.UnixMicro()-d.Received.UnixMicro(), d.Date.Add(time.Second).UnixMicro()-d.Sent.UnixMicro()
		if bounds == nil {
			bounds, first = &report.ClockOffset{LeastUS: least, MostUS: most}, d.Date
		}
		bounds.LeastUS, bounds.MostUS = max(bounds.LeastUS, least), min(bounds.MostUS, most)
		if bounds.LeastUS > bounds.MostUS {
			return nil
		}
		if !d.Date.Equal(first) || time.Now().After(deadline) {
			break
		}
		sleep(ctx, clockPoll)
	}
	return bounds
}
