package engine

import (
	"context"
	"strings"

	"github.com/assay/assay/loadgen/record"
)

// OpenAI and Azure refuse fields that they do not know, and their newer models refuse max_tokens.
// They are known by their host, since other servers also list models as owned by "openai".
func init() {
	register(&dialect{name: "openai", otherCap: []record.API{record.Chat}, identify: func(_ context.Context, s *Server) bool {
		return s.Host() == "api.openai.com" || strings.HasSuffix(s.Host(), ".openai.azure.com")
	}})
}
