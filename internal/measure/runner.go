// Package measure carries a plan out against one server, and writes the run folder, unsigned.
//
// A Runner tries the server (trial.go), sizes the prompts (sizing.go) and then runs each phase
// (phase.go). Every request goes through its sender, and every record and finding into its journal.
package measure

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/internal/collect"
	"github.com/assay/assay/internal/evidence"
	"github.com/assay/assay/internal/measure/budget"
	"github.com/assay/assay/internal/measure/progress"
	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/internal/target/engine"
	"github.com/assay/assay/internal/target/service"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

// Options say where a plan is run, and where its folder goes.
type Options struct {
	Endpoint endpoint.Settings
	Dir      string
	Labels   map[string]string
	// StartCommand and Matrix are only recorded: the caller starts the server.
	StartCommand string
	Matrix       map[string]string
	// WaitReady is how long to wait for a server that is not ready.
	WaitReady time.Duration
	// AllowCommands lets the commands of a scenario file run.
	AllowCommands bool
	// Limits, Price, GPUs and GPUHourPrice, if set, replace the plan's.
	GPUs, GPUHourPrice float64
	Limits             *scenarios.Limits
	Price              *scenarios.Price
	Interleaving       *report.Interleaving
	Start              Start
	SameText           SameText
	Paces              Paces
	Progress           *progress.Printer
	// OnRecord, if set, sees each record once it is stored.
	OnRecord  func(*record.Record)
	Telemetry collect.Options
	// Attach lists files of assay config and assay probe.
	Attach []string
	Timing Timing
	// Aims guides searches, by their names.
	Aims map[string]Aim
	// OnProgress, if set, is called whenever a phase's rounds or a step of a search have been measured.
	OnProgress func()
	Resume     *Resume
	// Resumed is for a new run in work that was resumed before it began.
	Resumed []report.Resumption
}

// A Runner is one run against one server. Its methods are for one goroutine.
type Runner struct {
	options     Options
	plan        *scenarios.Plan
	attachments evidence.Attachments
	journal     *journal
	sender      *sender
	digests     digests
	// warnedOfModels keeps that warning to one.
	warnedOfModels bool

	// These are set by Open.
	trialTokens *int // the length of the trial's prompt, if the server said
	// trial is its reply, until the run has said how long it will take.
	trial     *record.Record
	sizer     *sizer
	phases    []*phase
	service   service.Service
	telemetry *collect.Recorder
	poller    *timingPoller
	// stopRenewing ends the reading of a key that expires.
	stopRenewing func() error
}

// New checks all that can be checked without the server.
func New(plan *scenarios.Plan, o Options) (*Runner, error) {
	if err := report.CheckFree(o.Dir); err != nil && o.Resume == nil {
		return nil, fmt.Errorf("--out: %w", err)
	}
	if err := o.Start.check(); err != nil {
		return nil, err
	}
	for _, p := range plan.Phases {
		if p.Engine != nil && p.Engine.CommandsInFile && !o.AllowCommands {
			return nil, fmt.Errorf("phase %s has shell commands, which a file may not run unasked\nhint: read them, then add --allow-commands", p.Name)
		}
	}
	r, err := newRunner(plan, o)
	if err != nil || o.Resume == nil {
		return r, err
	}
	return r, r.recall()
}

func newRunner(plan *scenarios.Plan, o Options) (*Runner, error) {
	o.Endpoint.API = cmp.Or(o.Endpoint.API, plan.API)
	o.Endpoint.Unstreamed = plan.Unstreamed
	o.Endpoint.FileModels = namedModels(plan)
	o.Price = cmp.Or(o.Price, plan.Price)
	target, err := endpoint.New(o.Endpoint)
	if err != nil {
		return nil, err
	}
	if target.API != plan.API && (protocol.NeedsOwnPlan(target.API) || protocol.NeedsOwnPlan(plan.API)) {
		return nil, fmt.Errorf("the plan was not made for the %s route\nhint: give --api %[1]s, or api in the scenario", target.API)
	}
	caps, err := budget.New(*cmp.Or(o.Limits, &plan.Limits), o.Price)
	if err != nil {
		return nil, err
	}
	caps.AddToEach(o.Endpoint.ExtraBody)
	attachments, err := evidence.LoadAttachments(o.Attach)
	if err := cmp.Or(engine.CheckExtra(o.Endpoint.ExtraBody), o.Timing.check(target), err, o.Telemetry.Check()); err != nil {
		return nil, err
	}
	j := &journal{name: o.Endpoint.Name, progress: o.Progress, onRecord: o.OnRecord}
	s := &sender{endpoint: target, budget: caps, journal: j, timing: o.Timing, sharded: o.Start.Shard != nil}
	if s.router, err = newRouter(s, plan, o.Endpoint); err != nil {
		return nil, err
	}
	j.redact = s.router.redact
	for _, f := range plan.Findings {
		j.findings = append(j.findings, report.Finding{Code: f.Code, Message: j.redact(f.Message)})
	}
	r := &Runner{options: o, plan: plan, attachments: attachments, journal: j, sender: s, digests: digests{}, stopRenewing: func() error { return nil }}
	r.warnOfModels()
	return r, nil
}

// Open tries the server, sizes every phase's prompts and creates the folder. After it, no failure
// of a request stops the run.
func (r *Runner) Open(ctx context.Context) error {
	o, s := r.options, r.sender
	refused, err := r.meet(ctx)
	if err != nil {
		return err
	}
	if err := r.sendFixed(ctx); err != nil {
		return err
	}
	run := r.describe(refused)
	if o.Resume != nil {
		return r.goOn(ctx, run)
	}
	o.Start.schedule(ctx, &run, r.phases, s)
	if err := r.journal.create(o.Dir, run); err != nil {
		return err
	}
	r.startEvidence(ctx)
	for _, p := range r.phases {
		if p.Search == nil {
			r.journal.logPhase(p.log)
		}
	}
	r.journal.storeEarly()
	r.poller = o.Timing.poll(ctx, s.server)
	return r.journal.writeErr
}

// goOn is the rest of Open for a run that is resumed. The server may have been started anew since.
func (r *Runner) goOn(ctx context.Context, now report.Run) error {
	o, s := r.options, r.sender
	if err := r.checkSameServer(now); err != nil {
		return err
	}
	if err := r.reopen(); err != nil {
		return err
	}
	// Sizing has made the phases anew, even if the folder was open before.
	for i, m := range o.Resume.Mark.Phases {
		m.restore(r.phases[i])
	}
	o.Telemetry.Continue = true
	r.telemetry = collect.Start(ctx, o.Dir, s.origin, o.Telemetry, s.server, o.Telemetry.Locate(ctx, s.endpoint))
	r.journal.storeEarly()
	r.poller = o.Timing.poll(ctx, s.server)
	return r.WarmUp(ctx)
}

// meet tries the server and sizes every phase's prompts. It returns the body's fields that the server would not take.
func (r *Runner) meet(ctx context.Context) (refused []string, _ error) {
	o, s := r.options, r.sender
	if o.Resume == nil {
		s.origin = wholeMicrosecond(time.Now())
	}
	stopRenewing, err := s.endpoint.RenewKey(ctx)
	if err != nil {
		return nil, err
	}
	r.stopRenewing = stopRenewing
	s.router.reset()
	t := &trial{sender: s, plan: r.plan, waitReady: o.WaitReady}
	reply, err := t.run(ctx)
	if err != nil && s.router.urls > 1 && ctx.Err() == nil {
		return nil, fmt.Errorf("URL 1, which must serve the %s route: %w", s.endpoint.API, err)
	} else if err != nil {
		return nil, err
	}
	r.journal.note("%s: model %s on %s", s.endpoint.Shown(), s.endpoint.Describe().Model, s.engineName())
	if err := r.meetOthers(ctx); err != nil {
		return nil, err
	}
	r.service = service.Service{Ready: s.server.Ready, Wait: o.WaitReady}

	if flag := s.server.MissingCacheFlag(); flag != "" && reply.CachedTokens == nil {
		r.journal.find("no-cached-count", "", "the server gives no count of cached tokens, by which to verify a cache state; start it with %s", flag)
	}
	r.trial, r.trialTokens = reply, reply.InputTokens
	r.chooseSizer(ctx, reply)
	r.noteModels()
	r.noteRoute()
	return t.refused, r.sizePhases(ctx)
}

// Run sends every phase in turn. An error means that the rest of the plan was not sent.
func (r *Runner) Run(ctx context.Context) error {
	for i := range r.phases {
		if err := r.RunRounds(ctx, i, r.Rounds(i)-r.RoundsDone(i)); err != nil {
			return err
		}
	}
	return nil
}

// Rounds returns the number of rounds planned for a phase.
func (r *Runner) Rounds(phase int) int { return r.phases[phase].work.Phase.Load.Rounds }

// RoundsDone returns the number of rounds that a phase has had.
func (r *Runner) RoundsDone(phase int) int { return r.phases[phase].rounds }

// RunRounds sends a phase's next n rounds, which may go beyond those planned. A search or an
// agreement phase cannot be taken in parts: the first call runs all of it, and later ones nothing.
func (r *Runner) RunRounds(ctx context.Context, phase, n int) error {
	p := r.phases[phase]
	switch {
	case p.Search != nil:
		return r.Search(ctx, phase, 1)
	case p.log.Skipped != "" || p.Agreement && p.begun || n <= 0:
		return nil
	case p.Agreement:
		n = r.Rounds(phase)
	}
	if err := p.runRounds(ctx, n); err != nil {
		return err
	}
	r.progressed()
	return nil
}

// WarmUp has a server that was just started answer a request like each phase's, so that no measured
// one pays for what it loads or compiles on first use.
func (r *Runner) WarmUp(ctx context.Context) error {
	for _, p := range r.phases {
		owner := p
		if p.Search != nil {
			owner = nil // Only its steps are phases of the report.
		}
		// A search from its lowest load warms the server up by itself.
		if p.log.Skipped != "" || p.Search != nil && p.aim().Near == 0 && p.searching.Steps == 0 {
			continue
		}
		if _, err := r.sender.sendOne(ctx, owner, record.Warmup, p.work.Sample()); err != nil {
			return err
		}
	}
	return nil
}

// Opened reports whether the folder exists, so that Finish is due.
func (r *Runner) Opened() bool { return r.journal.writer != nil }

// Met reports whether Open has tried the server. A run that is resumed can be summed up and finished without.
func (r *Runner) Met() bool { return r.Opened() && r.sizer != nil }

// Summary returns the report so far.
func (r *Runner) Summary() (*report.Report, error) {
	if err := r.reopen(); err != nil {
		return nil, err
	}
	return r.journal.writer.Summary()
}

// Finish writes the report, which is partial if stopped is not nil. It does so even if ctx has ended.
func (r *Runner) Finish(ctx context.Context, stopped error) (*report.Report, error) {
	j := r.journal
	if err := r.reopen(); err != nil {
		return nil, err
	}
	r.noteResumed()
	if stopped != nil {
		j.note("stopped: %v", stopped)
	}
	r.noteUnforced()
	r.noteUnreached()
	r.options.Timing.joinStages(ctx, r.options.Dir, j, r.poller)
	j.findings = append(j.findings, r.telemetry.Close()...)
	if err := r.stopRenewing(); err != nil {
		j.find("key-not-renewed", "", "an older key was kept, and may have expired: %v", err)
	}
	r.Close()
	return j.finish(stopped)
}

// WriteErr returns the first failure to write a record. The report may have been written all the same.
func (r *Runner) WriteErr() error { return r.journal.writeErr }

// Close lets go of connections, and ends any command that is still running.
func (r *Runner) Close() {
	r.sender.close()
	r.telemetry.Close()
	r.poller.stop()
	_ = r.stopRenewing() // Finish tells of it
	r.service.Close()
}

// Redact masks the endpoint's secrets.
func (r *Runner) Redact(text string) string { return r.journal.redact(text) }

// Note shows the user a line under the target's name, without secrets.
func (r *Runner) Note(format string, args ...any) { r.journal.note(format, args...) }

// Ready reports whether the server is up, without generating anything.
func (r *Runner) Ready(ctx context.Context) bool {
	if r.sender.server == nil {
		return engine.Answers(ctx, r.sender.endpoint)
	}
	return !slices.ContainsFunc(r.sender.router.servers(), func(s *sender) bool { return !s.server.Ready(ctx) })
}
