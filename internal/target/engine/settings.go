package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"regexp"
	"strings"
)

const maxSettings = 1000

// readSettings records the JSON object at a route as settings, and decodes it into reply. The names
// that match volatile differ from one start or one moment to the next, and are left out.
func (s *Server) readSettings(ctx context.Context, route string, volatile *regexp.Regexp, reply any) bool {
	var page json.RawMessage
	if s.Get(ctx, s.AtRoot(route), &page) != nil || json.Unmarshal(page, reply) != nil {
		return false
	}
	s.flatten("", page, volatile)
	return true
}

func (s *Server) flatten(name string, value json.RawMessage, volatile *regexp.Regexp) {
	const deepest = 6
	var (
		object map[string]json.RawMessage
		text   string
		plain  bytes.Buffer
	)
	switch {
	case volatile != nil && volatile.MatchString(name) || strings.Count(name, ".") > deepest || string(value) == "null":
	case json.Unmarshal(value, &object) == nil:
		for key := range object {
			if len(s.Settings)+len(object) <= maxSettings {
				s.flatten(strings.TrimPrefix(name+"."+key, "."), object[key], volatile)
			}
		}
	case json.Unmarshal(value, &text) == nil:
		s.Settings[name] = text
	case json.Compact(&plain, s.Secrets.MaskJSON(value)) == nil:
		s.Settings[name] = plain.String()
	}
}
