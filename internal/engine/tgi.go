package engine

import (
	"context"

	"github.com/assay/assay/report"
)

// TGI has no way to force a length, and gives no cached count.
func init() {
	register(&dialect{
		name: "tgi", identify: identifyTGI, cacheCounts: report.CountsFalse, health: "/health",
		metrics: &metricNames{route: "/metrics", running: "tgi_batch_current_size", waiting: "tgi_queue_size"},
	})
}

func identifyTGI(ctx context.Context, s *Server) bool {
	var info struct {
		Version string `json:"version"`
		Model   string `json:"model_id"`
		Context int    `json:"max_total_tokens"`
	}
	if s.Get(ctx, s.AtRoot("/info"), &info) != nil || info.Model == "" || info.Version == "" {
		return false
	}
	s.Identity.Version, s.Identity.Weights, s.Identity.ContextTokens = info.Version, info.Model, max(0, info.Context)
	return true
}
