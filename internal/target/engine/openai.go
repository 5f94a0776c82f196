package engine

import (
	"context"

	"github.com/assay/assay/internal/protocol/provider"
	"github.com/assay/assay/loadgen/record"
)

// OpenAI and Azure refuse fields that they do not know, and their newer models refuse max_tokens.
// They are known by their host, since other servers also list models as owned by "openai".
func init() {
	register(&dialect{name: "openai", hosted: true, otherCap: []record.API{record.Chat}, identify: func(_ context.Context, s *Server) bool {
		return provider.IsStrictHost(s.Host())
	}})
}
