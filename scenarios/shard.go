package scenarios

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/loadgen/record"
)

const maxShards = 1024

// A shard is one of the disjoint parts of a plan. The zero value is the whole.
type shard struct{ index, count int64 }

// Shard returns the part of the plan that one of count clients sends, counting from 0. It has the
// plan's digest. Together the parts have every measured session once, with the ID, Seq, Round and At
// that it has in the whole. Bind all of them with one SharedNonce.
func (p *Plan) Shard(ctx context.Context, index, count int) (*Plan, error) {
	if count < 1 || count > maxShards || index < 0 || index >= count {
		return nil, fmt.Errorf("there are 1 to %d shards, and they count from 0: the last of 4 is 3/4", maxShards)
	}
	s := shard{int64(index), int64(count)}
	part := *p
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
	asked, err := s.divide(ctx, &p.Phase, d, d.pass, nil)
	p.shard = s
	p.Summary = fmt.Sprintf("shard %d/%d of %s", s.index, s.count, p.Summary)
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
	case !d.endless() && d.pass.sessions < s.count:
		return fmt.Errorf("%s cannot keep %d shards busy; use fewer shards", words.Plural(d.pass.sessions, "session"), s.count)
	}
	return nil
}

// of returns how many of n things, handed out in turn, fall to the shard.
func (s shard) of(n int64) int64 {
	if s.count == 0 {
		return n
	}
	return (n + s.count - 1 - s.index) / s.count
}

// owns reports whether the ith session is the shard's. Sessions go to the users in turn, and users to
// the shards, so that a shard with one user more has that much more to send, and all end together.
func (s shard) owns(d *design, i int64) bool {
	return s.count == 0 || i%s.cycle(d)%s.count == s.index
}

// cycle is the number of sessions after which the same shards own the same places again.
func (s shard) cycle(d *design) int64 { return max(int64(d.concurrency()), s.count) }

// divide narrows a phase to the shard, and returns what its sessions of a pass ask for.
func (s shard) divide(ctx context.Context, p *record.Phase, d *design, pass *pass, f *fitter) (asked cost, err error) {
	cycle := s.cycle(d)
	p.Load.Concurrency = int(s.of(int64(p.Load.Concurrency)))
	p.Load.Rate *= float64(s.of(cycle)) / float64(cycle)
	switch {
	case d.endless():
		return asked, nil
	case d.uniform:
		asked = pass.head[0].size().asked.times(pass.sessions/cycle*s.of(cycle) + s.of(pass.sessions%cycle))
	default:
		asked, err = s.sum(ctx, d, pass, f)
	}
	p.Requests = &asked.requests
	return asked, err
}

// sum adds up what the shard's sessions of a pass ask for.
func (s shard) sum(ctx context.Context, d *design, pass *pass, f *fitter) (asked cost, err error) {
	var i int64
	for r, err := range d.fittedRows(pass, f, 0) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return asked, err
		}
		if s.owns(d, i) {
			asked = asked.plus(r.size().asked)
		}
		i++
		if i == pass.sessions {
			break
		}
	}
	return asked, nil
}

// narrow makes a workload that was fitted to the context that of its shard.
func (w *Workload) narrow(ctx context.Context, p *Phase) error {
	w.Whole = w.Phase
	if p.shard.count == 0 {
		return nil
	}
	described := w.design.describe(w.pass)
	w.Whole.Requests, w.Whole.Load = described.Requests, described.Load
	w.Phase = w.Whole
	w.shard = p.shard
	_, err := w.shard.divide(ctx, &w.Phase, w.design, w.pass, w.fitter)
	return err
}

func (w *Workload) owns(i int64) bool { return w.shard.owns(w.design, i) }

// narrowPart leaves a block's part with the shard's own users and requests.
func (w *Workload) narrowPart(part *LoadPart, ids idRange) {
	if w.shard.count == 0 {
		return
	}
	part.Load.Concurrency = int(w.shard.of(int64(w.design.concurrency())))
	if joins := part.Joins; joins != nil {
		part.Joins = []time.Duration{}
		for i := w.shard.index; i < int64(len(joins)); i += w.shard.count {
			part.Joins = append(part.Joins, joins[i])
		}
		part.Load.Concurrency = len(part.Joins)
	}
	if part.Requests != nil && ids != (idRange{0, w.pass.sessions}) {
		w.fail(errors.New("a shard sends its planned rounds as one block"))
	}
	part.Requests = w.Phase.Requests
}

// sharedSupply is a supply whose prompts are the same in every shard.
func (w *Workload) sharedSupply(name string) promptSupply {
	return promptSupply{w.sharedNonces.Named(name), w.words.Named(name)}
}
