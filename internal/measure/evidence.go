package measure

import (
	"context"

	"github.com/assay/assay/internal/base/host"
	"github.com/assay/assay/internal/collect"
	"github.com/assay/assay/internal/evidence"
	"github.com/assay/assay/internal/evidence/setup"
)

func (r *Runner) checkEvidence() (err error) {
	if r.attachments, err = evidence.LoadAttachments(r.options.Attach); err != nil {
		return err
	}
	return r.options.Telemetry.Check()
}

// beginEvidence records the configuration, and starts the telemetry.
func (r *Runner) beginEvidence(ctx context.Context) {
	o := r.options
	place := o.Telemetry.Locate(r.endpoint)
	config := setup.New(
		setup.OfEngine(r.server.Identity, r.server.Settings, r.Redact),
		setup.OfMachine(ctx, host.This, place.Host, place.Port, r.Redact),
	)
	if err := (evidence.Evidence{Config: config}).Store(o.Dir, r.attachments, r.Redact); err != nil {
		r.find("config-lost", "", "the configuration is not recorded: %v", err)
	}
	r.telemetry = collect.Start(ctx, o.Dir, r.origin, o.Telemetry, r.server, place)
}

func (r *Runner) endEvidence() {
	r.findings = append(r.findings, r.telemetry.Close()...)
}
