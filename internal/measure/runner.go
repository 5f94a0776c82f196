// Package measure carries a plan out against one server, and writes the run folder.
package measure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/assay/assay/internal/analysis/timeline"
	"github.com/assay/assay/internal/base/secret"
	"github.com/assay/assay/internal/base/version"
	"github.com/assay/assay/internal/collect"
	"github.com/assay/assay/internal/evidence"
	"github.com/assay/assay/internal/measure/budget"
	"github.com/assay/assay/internal/measure/progress"
	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/internal/target/engine"
	"github.com/assay/assay/internal/target/service"
	"github.com/assay/assay/loadgen"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

// Options say where a plan is run, and where its folder goes.
type Options struct {
	Endpoint endpoint.Settings
	Dir      string
	Labels   map[string]string
	// WaitReady is how long to wait for a server that is not ready.
	WaitReady time.Duration
	// AllowCommands lets the commands of a scenario file run.
	AllowCommands bool
	// Limits and Price, if set, replace the plan's.
	Limits       *scenarios.Limits
	Price        *scenarios.Price
	Interleaving *report.Interleaving
	Start        Start
	// SameTextAs, if set and of another model, has the prompts sized against that runner's server.
	SameTextAs *Runner
	Progress   *progress.Printer
	Telemetry  collect.Options
	// Attach lists files of assay config and assay probe.
	Attach []string
	Timing Timing
}

// A Runner is one run against one server. Its methods are for one goroutine.
type Runner struct {
	options  Options
	plan     *scenarios.Plan
	endpoint *endpoint.Endpoint
	budget   *budget.Budget
	origin   time.Time

	// These are settled by Open.
	server  *engine.Server
	body    engine.Body
	refused []string
	client  *loadgen.Client
	sizing  sizing
	binder  *scenarios.Binder
	phases  []*phase
	service service.Service

	writer      *report.Writer
	telemetry   *collect.Recorder
	attachments evidence.Attachments
	// early holds the records from before the folder exists: a run that cannot start leaves none.
	early    []*record.Record
	findings []report.Finding
	// Measured requests are numbered up from 0, and the others down from -1.
	nextSeq, lastUnmeasured int64
	// countsMoved is set once the server has reported any cached token.
	countsMoved bool
	writeErr    error
	lost        int // records that could not be written
	// timesCame is set once a reply has held any of the server's own times.
	timesCame bool
	drain     *drain

	// timeline sums the stored records for the page.
	timeline timeline.Timeline
}

// New checks all that can be checked without the server.
func New(plan *scenarios.Plan, o Options) (*Runner, error) {
	if err := report.CheckFree(o.Dir); err != nil {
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
	o.Endpoint.API, o.Price = cmp.Or(o.Endpoint.API, plan.API), cmp.Or(o.Price, plan.Price)
	r := &Runner{options: o, plan: plan}
	var errs [3]error
	r.endpoint, errs[0] = endpoint.New(o.Endpoint)
	r.budget, errs[1] = budget.New(*cmp.Or(o.Limits, &plan.Limits), o.Price)
	errs[2] = engine.CheckExtra(o.Endpoint.ExtraBody)
	return r, cmp.Or(cmp.Or(errs[:]...), r.checkTiming(), r.checkEvidence())
}

// Open tries the server, sizes every phase's prompts and creates the folder. After it, no failure
// of a request stops the run.
func (r *Runner) Open(ctx context.Context) error {
	r.origin = wholeMicrosecond(time.Now())
	trial, err := r.connect(ctx)
	if err != nil {
		return err
	}
	on := strings.TrimSpace(r.server.Identity.Name + " " + r.server.Identity.Version)
	if on == "unknown" {
		on = "an engine that Assay does not know"
	}
	r.note("%s: model %s on %s", r.endpoint.Shown(), r.endpoint.Describe().Model, on)
	r.service = service.Service{Ready: r.server.Ready, Wait: r.options.WaitReady}
	r.chooseSizing(ctx, trial)
	if err := r.bind(ctx); err != nil {
		return err
	}
	if r.sizing.method == "none" || r.sizing.method == "borrowed" {
		r.budget.DoubtLengths()
	}
	run := r.describe()
	r.schedule(ctx, &run)
	if r.writer, err = report.Create(r.options.Dir, run); err != nil {
		return err
	}
	r.beginEvidence(ctx)
	for _, p := range r.phases {
		if p.Search == nil {
			r.log(p)
		}
	}
	for _, rec := range r.early {
		r.append(rec)
	}
	r.early = nil
	r.startDrain(ctx)
	return r.writeErr
}

func (r *Runner) describe() report.Run {
	run := report.Run{
		ID: uuid.NewString(), Started: r.origin.UTC(), Target: r.endpoint.Describe(), Engine: r.server.Identity,
		Client: report.Client{
			Version: version.String(), Go: runtime.Version(), OS: runtime.GOOS, Arch: runtime.GOARCH, CPUs: runtime.NumCPU(),
			Clock: r.client.Clock(),
		},
		Scenario: r.plan.Name, Settings: r.plan.Settings, Digest: r.plan.Digest, Labels: map[string]string{},
		Price: (*report.Price)(r.options.Price), Interleaving: r.options.Interleaving,
	}
	for name, value := range r.options.Labels {
		run.Labels[name] = r.Redact(value)
		if secret.Named(name) && strings.Trim(value, "0123456789") != "" {
			run.Labels[name] = secret.Mask
		}
	}
	t := &run.Target
	t.Temperature, t.Fields, t.Refused = r.body.Temperature(), append([]string{r.body.Cap}, r.body.Optional...), r.refused
	t.Headers = r.timedHeaders(t.Headers)
	if rtt := r.client.RoundTrip(); rtt > 0 {
		t.RoundTripUS = new(rtt.Microseconds())
	}
	return run
}

// Run sends every phase in turn. An error means that the rest of the plan was not sent.
func (r *Runner) Run(ctx context.Context) error {
	for i, p := range r.phases {
		if err := r.RunRounds(ctx, i, p.work.Phase.Load.Rounds); err != nil {
			return err
		}
	}
	return nil
}

// Opened reports whether the folder exists, so that Seal is due.
func (r *Runner) Opened() bool { return r.writer != nil }

// Summary returns the report so far.
func (r *Runner) Summary() (*report.Report, error) { return r.writer.Summary() }

func (r *Runner) finish(stopped error) (*report.Report, error) {
	r.endEvidence()
	r.Close()
	if r.lost > 0 {
		r.find("records-lost", "", "the records of %d of the requests that were sent could not be written. "+
			"They are missing from what was spent, and those that were measured count as never sent.", r.lost)
	}
	reason := ""
	if stopped != nil {
		reason = r.Redact(stopped.Error())
	}
	return r.writer.Finish(reason, r.findings...)
}

// Close lets go of connections, and ends any command that is still running.
func (r *Runner) Close() {
	if r.client != nil {
		r.client.Close()
	}
	r.telemetry.Close()
	r.drain.close()
	r.service.Close()
}

// Redact masks the endpoint's secrets.
func (r *Runner) Redact(text string) string { return r.endpoint.Secrets.Redact(text) }

// Ready reports whether the server is up, without generating anything.
func (r *Runner) Ready(ctx context.Context) bool {
	if r.server == nil {
		return engine.Answers(ctx, r.endpoint)
	}
	return r.server.Ready(ctx)
}

func (r *Runner) note(format string, args ...any) {
	r.options.Progress.Note("%s", r.labelled(r.Redact(fmt.Sprintf(format, args...))))
}

func (r *Runner) labelled(text string) string {
	if name := r.options.Endpoint.Name; name != "" {
		return "[" + name + "] " + text
	}
	return text
}

// find adds a finding, once, and shows it now, when the user can still act on it.
func (r *Runner) find(code, phase, format string, args ...any) {
	for _, f := range r.findings {
		if f.Code == code && f.Phase == phase {
			return
		}
	}
	f := report.Finding{Code: code, Phase: phase, Message: r.Redact(fmt.Sprintf(format, args...))}
	r.findings = append(r.findings, f)
	r.note("warning: %s", f.Message)
}

// append stores a record. A failed write ends the run, but the requests in flight were sent, so their
// records are still tried, in the room that the writer then makes.
func (r *Runner) append(rec *record.Record) {
	r.timesCame = r.timesCame || len(rec.ServerTimings) > 0
	if r.writer == nil {
		r.early = append(r.early, rec)
		return
	}
	err := r.writer.Append(rec)
	if err != nil {
		r.writeErr = cmp.Or(r.writeErr, err)
		err = r.writer.Append(rec)
	}
	if err != nil {
		r.lost++
	} else {
		r.timeline.Add(rec)
	}
}

// interruption returns what, if anything, keeps the run from going on.
func (r *Runner) interruption(ctx context.Context) error {
	if r.writeErr != nil {
		return fmt.Errorf("the records cannot be written: %w", r.writeErr)
	}
	if err := context.Cause(ctx); err != nil {
		return errors.New("interrupted")
	}
	return nil
}
