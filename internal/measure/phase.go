package measure

import (
	"cmp"
	"context"
	"time"

	"github.com/assay/assay/internal/collect"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

// A phase is a planned phase, and how far it has got.
type phase struct {
	*scenarios.Phase
	run     *Runner
	sender  *sender
	journal *journal
	work    *scenarios.Workload
	log     report.PhaseLog

	begun bool
	// searching is how far a search has got.
	searching searchState
	// pace is the time that one request takes alone.
	pace           time.Duration
	blocks, rounds int
	sent           int64 // the measured requests planned for the blocks so far
	ended          int64 // the measured requests that have a record
	// start, if set, is when the phase is to begin, from the run's origin. due is when its next traffic is.
	start *time.Duration
	due   time.Time
	// canSucceed, in a step of a search, sees each record and reports whether to go on.
	canSucceed func(*record.Record) bool
	// onEnd, if set, sees each record before its session is renumbered.
	onEnd func(*record.Record)
}

// newPhase sizes a phase's prompts.
func newPhase(ctx context.Context, r *Runner, planned *scenarios.Phase) (*phase, error) {
	sized := planned
	if planned.Search != nil {
		sized = planned.Step(planned.Search.From)
	}
	w, err := r.sizer.binder.Workload(ctx, sized)
	if err != nil {
		return nil, err
	}
	p := &phase{Phase: planned, run: r, sender: r.sender, journal: r.journal, work: w, log: report.PhaseLog{
		Phase: w.Phase, IdleUS: planned.Idle.Microseconds(), Sizing: &report.Sizing{Method: r.sizer.method, Probes: w.Probes},
	}}
	if loan := r.sender.loan; !loan.unknown && w.TemplateTokens != nil {
		p.log.TemplateTokens = new(max(*w.TemplateTokens+loan.shift, 0))
	}
	if w.Clipped+w.Skipped > 0 {
		p.log.Input = &report.InputLosses{Clipped: w.Clipped, Skipped: w.Skipped}
	}
	return p, p.checkRestart()
}

func (p *phase) find(code, format string, args ...any) {
	p.journal.find(code, p.log.Name, format, args...)
}

// claim marks a record as the phase's.
func (p *phase) claim(rec *record.Record) {
	rec.Phase, rec.Block = p.log.Name, p.blocks
	if rec.Measured {
		p.ended++
	}
	p.run.sayDuration(rec)
	if p.onEnd != nil {
		p.onEnd(rec)
	}
}

func (p *phase) runRounds(ctx context.Context, n int) error {
	if !p.begun {
		p.begun = true
		if err := p.calibrate(ctx); err != nil {
			return err
		}
	}
	each := n
	if p.Engine != nil || p.Idle > 0 {
		each = 1
	}
	for ; n > 0; n -= each {
		if err := p.runBlock(ctx, each); err != nil {
			return err
		}
	}
	return nil
}

// runBlock brings the server into the phase's state, and measures some rounds as one unbroken load.
func (p *phase) runBlock(ctx context.Context, rounds int) error {
	interleaved := p.run.options.Interleaving != nil
	pace := p.run.options.Paces.agree(p.log.Name, p.pace, p.log.Load.Scheduled())
	block := scenarios.Block{Index: p.blocks, FirstRound: p.rounds, Rounds: rounds, Pace: pace}
	part := p.work.Measure(block)
	if part.Requests != nil {
		p.sent += *part.Requests
	}
	if interleaved { // Such rounds are planned as they come.
		p.log.Load.Rounds = p.rounds + rounds
		if part.Requests != nil {
			p.log.Requests = new(p.sent)
		}
	}
	p.journal.logPhase(p.log)
	if err := p.prepare(ctx, block); err != nil {
		return err
	}
	p.awaitStart(ctx, &part)

	defer p.skipOtherShards(p.sender.nextSeq)
	asleep := p.Engine != nil || p.Idle > 0 // nothing may wake the server before the first request does
	watch := p.run.telemetry.Begin(ctx, p.log.Name, p.settling()+steadyAfter, asleep)
	line, err := p.sendWithProgress(ctx, p.log.Name, part, func(rec *record.Record) bool {
		watch.Wake()
		if rec.Purpose == record.Tail {
			watch.Taper()
		}
		return p.canSucceed == nil || p.canSucceed(rec)
	})
	if load := watch.End(ctx); p.sender.router.urls == 1 { // One server's counts would be taken for the whole target's.
		addServerLoad(&p.log, load)
	}
	p.journal.logPhase(p.log)
	if !interleaved {
		p.journal.progress.Note("%s", line)
	}
	p.blocks++
	p.rounds += rounds
	return err
}

// sendWithProgress sends traffic under a line of progress, and returns the line's last state.
func (p *phase) sendWithProgress(ctx context.Context, name string, part scenarios.LoadPart, observe func(*record.Record) bool) (string, error) {
	duration := time.Duration(part.Load.DurationUS) * time.Microsecond
	line := p.journal.progress.Begin(p.journal.labelled(name), part.Requests, duration, p.sender.client.InFlight)
	pauses := watchPauses(ctx)
	err := p.sender.send(ctx, p, part, func(rec *record.Record) bool {
		line.Add(rec)
		return observe == nil || observe(rec)
	})
	last := line.End()
	if from, pause := pauses(); pause > notablePause {
		p.find("client-paused", "Assay itself did not run for about %v from %s UTC: it was suspended, or starved of CPU. "+
			"The server had less load than planned meanwhile, and a time-out then may not be its fault.", pause.Round(10*time.Millisecond), from.UTC().Format("2006-01-02 15:04:05.0"))
	}
	return last, err
}

// A load is taken to be steady this long after its first requests have ended.
const steadyAfter = 100 * time.Millisecond

// addServerLoad adds what the server's metrics said of a block to its phase's log.
func addServerLoad(log *report.PhaseLog, load collect.Load) {
	if load.Readings > 0 {
		old := cmp.Or(log.Server, &report.ServerLoad{})
		before, all := float64(old.Samples), float64(old.Samples+load.Readings)
		log.Server = &report.ServerLoad{
			Running: (old.Running*before + load.Running) / all, Waiting: (old.Waiting*before + load.Waiting) / all, Samples: old.Samples + load.Readings,
		}
	}
	if load.Counted {
		sum := cmp.Or(log.Counters, &report.CacheCounters{})
		log.Counters = &report.CacheCounters{Hits: sum.Hits + load.Hits, Queries: sum.Queries + load.Queries}
	}
	if load.Media.Queries > 0 {
		sum := cmp.Or(log.MediaCounters, &report.CacheCounters{})
		log.MediaCounters = &report.CacheCounters{Hits: sum.Hits + load.Media.Hits, Queries: sum.Queries + load.Media.Queries}
	}
	if load.Sums.TTFT.Count > 0 {
		log.Sums = cmp.Or(log.Sums, &report.ServerSums{})
		add := func(to *report.Sum, more report.Sum) { to.Count, to.US = to.Count+more.Count, to.US+more.US }
		add(&log.Sums.TTFT, load.Sums.TTFT)
		add(&log.Sums.Queue, load.Sums.Queue)
		add(&log.Sums.Prefill, load.Sums.Prefill)
	}
}
