package engine

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
)

// timingAsks is how an engine is asked for the times of each request.
type timingAsks struct {
	// fields are optional body fields, and header is sent beside them.
	fields []string
	header http.Header
	// drain is a route that gives each finished request's times, once.
	drain string
	// idField marks an engine whose spans know a request only by the id in its body.
	idField bool
}

// The optional fields that concern timing, as reports name them.
const (
	returnProgress = "return_progress"
	nvextTiming    = "nvext.extra_fields"
	requestID      = "rid"
)

// timingFields gives the part of the body that each of them stands for.
var timingFields = map[string]object{
	returnProgress: {returnProgress: json.RawMessage("true")},
	nvextTiming:    {"nvext": json.RawMessage(`{"extra_fields":["timing"]}`)},
}

// anyTiming serves where the engine is hidden. Dynamo is met only so, since it lists models under any owner.
var anyTiming = timingAsks{fields: []string{returnProgress, nvextTiming}, header: trtllmTiming.header}

// Timed adds to a body the fields that ask for times in the reply, and those that spans need.
func (s *Server) Timed(b Body, inReply, spans bool) Body {
	optional := slices.Clone(b.Optional)
	if inReply {
		optional = append(optional, s.dialect.timing.fields...)
	}
	if spans && s.dialect.timing.idField {
		optional = append(optional, requestID)
	}
	return b.With(b.Cap, optional)
}

// TimingHeader returns the headers that ask for times in the reply.
func (s *Server) TimingHeader() http.Header { return s.dialect.timing.header }

// DrainTimings takes the times that the server has kept, which no other reader will then get. It
// reports false if the server has no such route.
func (s *Server) DrainTimings(ctx context.Context) ([]byte, bool) {
	if s.dialect.timing.drain == "" {
		return nil, false
	}
	reply, err := s.Call(ctx, http.MethodGet, s.AtRoot(s.dialect.timing.drain), nil)
	return reply, err == nil
}

// withID adds the request's id to fields, which many requests share.
func (b Body) withID(fields json.RawMessage, id string) json.RawMessage {
	if _, users := b.extra[requestID]; users || !slices.Contains(b.Optional, requestID) {
		return fields
	}
	member := []byte(`{"` + requestID + `":"` + id + `"`)
	if len(fields) > len("{}") {
		member = append(member, ',')
	}
	return append(member, fields[1:]...)
}
