package engine

import (
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/target/meter"
)

// Dynamo's front end has no dialect, since only its metrics give it away. Its queued_requests
// counts prefills too, so it is no queue depth. The engines' own pages are on the workers' ports.
var dynamoRules = []meter.Rule{
	{Signal: telemetry.EngineRunning, Of: "dynamo_frontend_active_requests"},
	{Signal: telemetry.EngineRunning, Of: "dynamo_frontend_inflight_requests"},
}
