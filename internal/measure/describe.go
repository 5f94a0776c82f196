package measure

import (
	"cmp"
	"context"
	"runtime"
	"strings"

	"github.com/google/uuid"

	"github.com/assay/assay/internal/base/host"
	"github.com/assay/assay/internal/base/secret"
	"github.com/assay/assay/internal/base/version"
	"github.com/assay/assay/internal/collect"
	"github.com/assay/assay/internal/collect/capture"
	"github.com/assay/assay/internal/evidence"
	"github.com/assay/assay/internal/evidence/setup"
	"github.com/assay/assay/report"
)

// describe returns the content of run.json. refused lists the body's fields that the server would not take.
func (r *Runner) describe(refused []string) report.Run {
	s := r.sender
	run := report.Run{
		ID: uuid.NewString(), Started: s.origin.UTC(), Target: s.endpoint.Describe(), Engine: s.server.Identity,
		Client: report.Client{
			Version: version.String(), Go: runtime.Version(), OS: runtime.GOOS, Arch: runtime.GOARCH, CPUs: runtime.NumCPU(),
			Clock: s.client.Clock(),
		},
		Scenario: r.plan.Name, Settings: r.plan.Settings, Digest: r.plan.Digest, Files: r.files(), Labels: map[string]string{},
		Price: (*report.Price)(r.options.Price), Interleaving: r.options.Interleaving, Resumed: r.options.Resumed,
		GPUs: cmp.Or(r.options.GPUs, r.plan.GPUs), GPUHourPrice: cmp.Or(r.options.GPUHourPrice, r.plan.GPUHourPrice),
	}
	for name, value := range r.options.Labels {
		run.Labels[secret.Scrub(r.Redact(name))] = secret.MaskLabel(name, r.Redact(value))
	}
	t := &run.Target
	t.Start, t.Matrix = r.ShownStart()
	t.Routes = s.router.describe()
	t.Temperature = s.body.Temperature()
	t.Fields, t.Refused = strings.Fields(s.body.Cap), refused
	t.Fields = append(t.Fields, s.body.Optional...)
	t.ServerTiming = r.options.Timing.asks()
	t.Headers = r.options.Timing.headerNames(s.server, t.Headers)
	if rtt := s.client.RoundTrip(); rtt > 0 {
		t.RoundTripUS = new(rtt.Microseconds())
	}
	return run
}

// ShownURL returns the server's URL without secrets.
func (r *Runner) ShownURL() string { return r.sender.endpoint.Shown() }

// ShownStart returns the start command and the values of the matrix, without secrets.
func (r *Runner) ShownStart() (command string, matrix map[string]string) {
	o := r.options
	if o.Matrix != nil {
		matrix = map[string]string{}
	}
	for name, value := range o.Matrix {
		matrix[name] = secret.MaskLabel(name, secret.CommandOutput(o.StartCommand, r.Redact(value)))
	}
	return secret.CommandOutput(o.StartCommand, r.Redact(o.StartCommand)), matrix
}

// startEvidence records the configuration, and starts the telemetry.
func (r *Runner) startEvidence(ctx context.Context) {
	o, server := r.options, r.sender.server
	place := o.Telemetry.Locate(ctx, r.sender.endpoint)
	config := setup.New(
		capture.Engine(server.Identity, server.Settings, r.Redact),
		capture.Machine(ctx, host.This, place.Host, place.Port, r.Redact),
	)
	if err := (evidence.Evidence{Config: config}).Store(o.Dir, r.attachments, r.Redact); err != nil {
		r.journal.find("config-lost", "", "the configuration is not recorded: %v", err)
	}
	r.telemetry = collect.Start(ctx, o.Dir, r.sender.origin, o.Telemetry, server, place)
}
