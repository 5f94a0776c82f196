package scenarios

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/loadgen/record"
)

const mostShards = 1024

// A shard is one of the disjoint parts of a plan. The zero value is the whole.
type shard struct{ index, count int64 }

// Shard returns the part of the plan that one of count clients sends, counting from 0. It has the
// plan's digest. Together the parts have every measured session once, with the ID, Seq, Round and At
// that it has in the whole. Bind all of them with one SharedNonce.
func (p *Plan) Shard(ctx context.Context, index, count int) (*Plan, error) {
	if count < 1 || count > mostShards || index < 0 || index >= count {
		return nil, fmt.Errorf("there are 1 to %d shards, and they count from 0: the last of 4 is 3/4", mostShards)
	}
	s, part := shard{int64(index), int64(count)}, *p
	var err error
	if part.Limits, err = s.limits(p.Limits); err != nil {
		return nil, err
	}
	part.Phases = nil
	for _, whole := range p.Phases {
		phase, err := s.phase(ctx, whole)
		if err != nil {
			return nil, fmt.Errorf("phase %s cannot be sharded: %w", whole.Name, err)
		}
		part.Phases = append(part.Phases, phase)
	}
	return &part, nil
}

func (s shard) limits(l Limits) (Limits, error) {
	for _, limit := range []*int64{&l.RequestsPerMinute, &l.TokensPerMinute, &l.TotalTokens} {
		if *limit > 0 && *limit < s.count {
			return l, fmt.Errorf("a limit of %d cannot be divided among %d shards", *limit, s.count)
		}
		*limit = s.of(*limit)
	}
	l.TotalCost /= float64(s.count)
	return l, nil
}

func (s shard) phase(ctx context.Context, whole *Phase) (*Phase, error) {
	if err := s.check(whole); err != nil {
		return nil, err
	}
	p, d := *whole, whole.design
	asked, err := s.divide(ctx, &p.Phase, d, d.lap, nil)
	p.shard, p.Summary = s, fmt.Sprintf("shard %d/%d of %s", s.index, s.count, p.Summary)
	narrow := func(total **int64, own int64) {
		if *total != nil {
			*total = &own
		}
	}
	narrow(&p.Estimate.Requests, asked.requests)
	narrow(&p.Estimate.InputTokens, asked.input)
	narrow(&p.Estimate.OutputTokens, asked.output)
	return &p, err
}

// check refuses what would need the shards to talk to each other, or would leave one idle.
func (s shard) check(p *Phase) error {
	switch d := p.design; {
	case d == nil || p.shard.count > 0:
		return errors.New("it is not a phase of a whole plan")
	case p.Search != nil:
		return errors.New("each step of a search depends on the results of all shards; sweep over fixed values instead")
	case p.Engine != nil:
		return errors.New("every shard would restart the engine under the others")
	case p.Agreement:
		return errors.New("agreement sends one request at a time")
	case p.Cache == record.Evicted:
		return errors.New("no shard knows when the others have primed their prompts, so none could evict them")
	case p.Reset:
		return errors.New("one shard's reset of the cache would undo the others' priming; reset it before the run")
	case p.Idle > 0:
		return errors.New("no shard knows when the others are silent, so the server might not be idle")
	case p.Load.Concurrency > 0 && int64(p.Load.Concurrency) < s.count:
		return fmt.Errorf("a concurrency of %d leaves some of %d shards without a user; use fewer shards", p.Load.Concurrency, s.count)
	case !d.endless() && d.lap.sessions < s.count:
		return fmt.Errorf("%s cannot keep %d shards busy; use fewer shards", words.Plural(d.lap.sessions, "session"), s.count)
	}
	return nil
}

// of returns how many of n things, dealt in turn, fall to the shard.
func (s shard) of(n int64) int64 {
	if s.count == 0 {
		return n
	}
	return (n + s.count - 1 - s.index) / s.count
}

// owns reports whether the ith session is the shard's. Sessions are dealt to the users, and users to
// the shards, so that a shard with one user more has that much more to send, and all end together.
func (s shard) owns(d *design, i int64) bool {
	return s.count == 0 || i%s.cycle(d)%s.count == s.index
}

func (s shard) cycle(d *design) int64 { return max(int64(d.concurrency()), s.count) }

// divide narrows a phase to the shard, and returns what its sessions of a lap ask for.
func (s shard) divide(ctx context.Context, p *record.Phase, d *design, l *lap, f *fitter) (asked cost, err error) {
	cycle := s.cycle(d)
	p.Load.Concurrency = int(s.of(int64(p.Load.Concurrency)))
	p.Load.Rate *= float64(s.of(cycle)) / float64(cycle)
	switch {
	case d.endless():
		return asked, nil
	case d.uniform:
		asked = l.head[0].size().asked.times(l.sessions/cycle*s.of(cycle) + s.of(l.sessions%cycle))
	default:
		asked, err = s.survey(ctx, d, l, f)
	}
	p.Requests = &asked.requests
	return asked, err
}

func (s shard) survey(ctx context.Context, d *design, l *lap, f *fitter) (asked cost, err error) {
	var taken, i int64
	for r, err := range d.deck(0) {
		turns := len(r.Turns)
		taken++
		if taken == l.rows {
			turns = min(turns, l.lastTurns)
		}
		if err == nil && taken%4096 == 0 {
			err = ctx.Err()
		}
		var row fitted
		if err == nil {
			row, err = f.fitFirst(r, turns)
		}
		if err != nil {
			return asked, err
		}
		if len(row.Turns) == 0 {
			continue
		}
		if s.owns(d, i) {
			asked = asked.plus(row.size().asked)
		}
		i++
		if i == l.sessions {
			return asked, nil
		}
	}
	return asked, errRanOut
}

// narrow makes a workload that was fitted to the context that of its shard.
func (w *Workload) narrow(ctx context.Context, p *Phase) error {
	w.Whole = w.Phase
	if p.shard.count == 0 {
		return nil
	}
	described := w.design.describe(w.lap)
	w.Whole.Requests, w.Whole.Load = described.Requests, described.Load
	w.shard, w.Phase = p.shard, w.Whole
	_, err := w.shard.divide(ctx, &w.Phase, w.design, w.lap, w.fitter)
	return err
}

func (w *Workload) owns(i int64) bool { return w.shard.owns(w.design, i) }

// narrowStage leaves a block's stage with the shard's own users and requests.
func (w *Workload) narrowStage(stage *Stage, s span) {
	if w.shard.count == 0 {
		return
	}
	stage.Load.Concurrency = int(w.shard.of(int64(w.design.concurrency())))
	if joins := stage.Joins; joins != nil {
		stage.Joins = []time.Duration{}
		for i := w.shard.index; i < int64(len(joins)); i += w.shard.count {
			stage.Joins = append(stage.Joins, joins[i])
		}
		stage.Load.Concurrency = len(stage.Joins)
	}
	if stage.Requests != nil && s != (span{0, w.lap.sessions}) {
		w.fail(errors.New("a shard sends its planned rounds as one block"))
	}
	stage.Requests = w.Phase.Requests
}

// sharedLane is a lane whose prompts are the same in every shard.
func (w *Workload) sharedLane(name string) lane {
	if w.shard.count == 0 {
		return w.lane(name)
	}
	return lane{w.sharedNonces.Named(name), w.words.Named(name)}
}
