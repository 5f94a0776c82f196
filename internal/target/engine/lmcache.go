package engine

import (
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/target/meter"
)

// LMCache runs inside an engine, and adds its metrics to that page. They move only every ten seconds, too late
// to be set against single requests, and its hits overlap the engine's, so they have signals of their own.
var lmcacheRules = []meter.Rule{
	{Signal: telemetry.LMCacheHits, Of: "lmcache:num_lookup_hits_total", Over: "lmcache:num_lookup_tokens_total"},
	meanTime(telemetry.LMCacheReadTime, "lmcache:time_to_retrieve"),
}
