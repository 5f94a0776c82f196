package engine

import (
	"context"

	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/target/meter"
	"github.com/assay/assay/report"
)

const teiOwner = "text-embeddings-inference"

func init() {
	register(&dialect{
		name: "tei", owners: []string{teiOwner}, cacheCounts: report.CountsFalse, health: "/health",
		identify: func(ctx context.Context, s *Server) bool {
			var info teiInfo
			found := s.readSettings(ctx, "/info", nil, &info)
			s.Identity.Version = info.Version
			return found
		},
		metrics: Metrics{route: "/metrics", Rules: []meter.Rule{
			{Signal: telemetry.EngineWaiting, Of: "te_queue_size"},
			meanTime(telemetry.EngineQueueTime, "te_request_queue_duration"),
		}},
	})
}

type teiInfo struct {
	Version string  `json:"version"`
	Model   string  `json:"model_id"`
	Context float64 `json:"max_input_length"`
	Batch   int     `json:"max_client_batch_size"`
}

// teiModels stands in for the list of models, which TEI does not have.
func (s *Server) teiModels(ctx context.Context) modelList {
	var info teiInfo
	if s.Get(ctx, s.AtRoot("/info"), &info) != nil || info.Model == "" || info.Batch == 0 {
		return nil
	}
	return modelList{{ID: info.Model, Root: info.Model, OwnedBy: teiOwner, MaxModelLen: info.Context}}
}
