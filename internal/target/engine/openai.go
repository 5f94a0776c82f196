package engine

import (
	"context"
	"strings"
)

// OpenAI and Azure refuse fields that they do not know, and their newer models refuse max_tokens.
// They are known by their host, since other servers also list models as owned by "openai".
func init() {
	register(&dialect{name: "openai", newCap: true, identify: func(_ context.Context, s *Server) bool {
		return s.Host() == "api.openai.com" || strings.HasSuffix(s.Host(), ".openai.azure.com")
	}})
}
