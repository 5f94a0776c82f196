package engine

import (
	"context"
	"strings"

	"github.com/assay/assay/report"
)

// Anthropic refuses fields that it does not know, and caches only up to a mark.
func init() {
	register(&dialect{
		name: "anthropic", hosted: true, needsMarks: true, cacheCounts: report.CountsTrue,
		identify: func(_ context.Context, s *Server) bool { return strings.EqualFold(s.Host(), "api.anthropic.com") },
	})
}
