package bench

import (
	"context"

	"github.com/assay/assay/internal/telemetry/collect"
)

// beginEvidence starts the telemetry.
func (r *Runner) beginEvidence(ctx context.Context) {
	o := r.options
	r.telemetry = collect.Start(ctx, o.Dir, r.origin, o.Telemetry, r.server, o.Telemetry.Locate(r.endpoint))
}

func (r *Runner) endEvidence() {
	r.findings = append(r.findings, r.telemetry.Close()...)
}
