package measure

import (
	"context"
	"time"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

// A phase is a planned phase, and how far it has got.
type phase struct {
	*scenarios.Phase
	work *scenarios.Workload
	log  report.PhaseLog

	scouted        bool
	pace           time.Duration // of one request alone
	blocks, rounds int
	sent           int64 // the measured requests planned for the blocks so far
	// start, if set, is when the phase is to begin, from the run's origin. due is that of the next stage.
	start *time.Duration
	due   time.Time
	// judge, in a step of a search, reports whether the step can still succeed.
	judge func(*record.Record) bool
	// ended, if set, sees each record while that still has its session's own ID.
	ended func(*record.Record)
}

func (r *Runner) log(p *phase) {
	if r.writeErr == nil {
		r.writeErr = r.writer.Phase(p.log)
	}
}

// Rounds returns the number of rounds planned for a phase.
func (r *Runner) Rounds(phase int) int { return r.phases[phase].work.Phase.Load.Rounds }

// WarmUp has a server that was just started answer a request like each phase's, so that no measured
// one pays for what it loads or compiles on first use.
func (r *Runner) WarmUp(ctx context.Context) error {
	for _, p := range r.phases {
		if p.log.Skipped != "" || p.Search != nil {
			continue
		}
		if _, err := r.alone(ctx, p, record.Warmup, p.work.Sample()); err != nil {
			return err
		}
	}
	return nil
}

// RunRounds sends a phase's next n rounds, which may go beyond those planned. A search or an
// agreement phase cannot be taken in parts: the first call runs all of it, and later ones nothing.
func (r *Runner) RunRounds(ctx context.Context, phase, n int) error {
	p := r.phases[phase]
	switch whole := p.Search != nil || p.Agreement; {
	case p.log.Skipped != "" || whole && p.scouted:
		return nil
	case p.Search != nil:
		return r.search(ctx, p)
	case whole:
		n = r.Rounds(phase)
	}
	return r.runRounds(ctx, p, n)
}

func (r *Runner) runRounds(ctx context.Context, p *phase, n int) error {
	if err := r.scout(ctx, p); err != nil {
		return err
	}
	each := n
	if p.Engine != nil || p.Idle > 0 {
		each = 1
	}
	for ; n > 0; n -= each {
		if err := r.runBlock(ctx, p, each); err != nil {
			return err
		}
	}
	return nil
}

// runBlock brings the server into the phase's state, and measures some rounds as one unbroken load.
func (r *Runner) runBlock(ctx context.Context, p *phase, rounds int) error {
	block := scenarios.Block{Index: p.blocks, FirstRound: p.rounds, Rounds: rounds, Pace: p.pace}
	stage := p.work.Measure(block)
	p.plan(stage, rounds, r.options.Interleaving != nil)
	r.log(p)
	if p.Reset {
		if err := r.reset(ctx, p); err != nil {
			return err
		}
	}
	for _, preparation := range p.work.Prepare(block) {
		if err := r.prepare(ctx, p, preparation); err != nil {
			return err
		}
	}
	if p.Engine != nil {
		if err := r.restart(ctx, p); err != nil {
			return err
		}
	}
	sleep(ctx, p.Idle)
	r.awaitStart(ctx, p, &stage)
	defer r.passWhole(p, r.nextSeq)

	watch := r.watchServer(ctx, p)
	line, err := r.shown(ctx, p, p.log.Name, stage, func(rec *record.Record) bool {
		watch.observe(rec)
		return p.judge == nil || p.judge(rec)
	})
	watch.finish(ctx)
	r.log(p)
	if r.options.Interleaving == nil {
		r.options.Progress.Note("%s", line)
	}
	p.blocks, p.rounds = p.blocks+1, p.rounds+rounds
	return err
}

// plan counts a block into the phase's plan. Interleaved rounds are planned as they come.
func (p *phase) plan(stage scenarios.Stage, rounds int, interleaved bool) {
	if stage.Requests != nil {
		p.sent += *stage.Requests
	}
	if !interleaved {
		return
	}
	p.log.Load.Rounds = p.rounds + rounds
	if stage.Requests != nil {
		p.log.Requests = new(p.sent)
	}
}

// controlPairs is enough for a median that one slow request does not decide.
const controlPairs = 3

// scout sends what a phase needs to know beforehand, alone and unmeasured: a typical request, whose
// time spaces the start of the load, and the same prompt twice over, to see what a hit looks like.
func (r *Runner) scout(ctx context.Context, p *phase) error {
	if p.scouted {
		return nil
	}
	p.scouted = true
	load, counts := p.log.Load, r.server.Identity.CacheCounts
	paced := !load.Varying && (load.Scheduled() || load.Concurrency > 1)
	reuses := p.Cache == record.Warm || p.Cache == record.Replay
	pairs := 0
	switch {
	case p.Agreement || p.Cache == record.Evicted:
		paced = false
	case reuses && (counts != report.CountsTrue || p.ColdTwin == ""):
		pairs = controlPairs
	case reuses && paced, counts == report.CountsUnknown && !r.countsMoved:
		pairs = 1
	}
	if pairs == 0 && paced {
		_, err := r.timeAlone(ctx, p, record.Trial, p.work.Sample(), true)
		return err
	}
	for i := range pairs {
		// The request that sets the pace is the one that is as warm as the phase will be.
		sample, setsPace := p.work.Sample(), paced && i == 0
		tokens, err := r.timeAlone(ctx, p, record.Control, sample, setsPace && !reuses)
		sample.ReusableTokens = tokens
		if tokens > 0 {
			_, err = r.timeAlone(ctx, p, record.Control, sample, setsPace && reuses)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// timeAlone sends a request, and returns its prompt's length, or 0 if it failed. Unless it sets the
// phase's pace, its answer is cut short.
func (r *Runner) timeAlone(ctx context.Context, p *phase, purpose record.Purpose, request record.Request, setsPace bool) (int, error) {
	if !setsPace {
		request.OutputTokens = r.body.LeastOutput()
	}
	rec, err := r.ask(ctx, p, purpose, request)
	if err != nil || rec.Status != record.OK {
		return 0, err
	}
	if setsPace {
		p.pace = time.Duration(rec.EndUS) * time.Microsecond
	}
	if rec.InputTokens != nil {
		return *rec.InputTokens, nil
	}
	return max(request.InputTokens, 1), nil
}
