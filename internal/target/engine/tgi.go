package engine

import (
	"context"

	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/target/meter"
	"github.com/assay/assay/report"
)

// TGI has no way to force a length, and gives no cached count.
func init() {
	register(&dialect{
		name: "tgi", identify: identifyTGI, cacheCounts: report.CountsFalse, health: "/health",
		metrics: Metrics{route: "/metrics", Rules: []meter.Rule{
			{Signal: telemetry.EngineRunning, Of: "tgi_batch_current_size"},
			{Signal: telemetry.EngineWaiting, Of: "tgi_queue_size"},
			meanTime(telemetry.EngineQueueTime, "tgi_request_queue_duration"),
		}},
	})
}

func identifyTGI(ctx context.Context, s *Server) bool {
	var info struct {
		Version string `json:"version"`
		Model   string `json:"model_id"`
		Context int    `json:"max_total_tokens"`
	}
	if !s.readSettings(ctx, "/info", nil, &info) || info.Model == "" || info.Version == "" {
		clear(s.Settings) // the page was some other server's
		return false
	}
	s.Identity.Version, s.Identity.Weights, s.Identity.ContextTokens = info.Version, info.Model, max(0, info.Context)
	return true
}
