package engine

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
)

// timingRequest is how an engine is asked for the times of each request.
type timingRequest struct {
	// fields are optional body fields, and header is sent beside them.
	fields []string
	header http.Header
	// drain is a route that gives each finished request's times, once.
	drain string
	// idField marks an engine whose spans know a request only by the id in its body.
	idField bool
}

// anyTiming is for an engine that was not recognised. Dynamo never is, since it lists models under any owner.
var anyTiming = timingRequest{fields: []string{returnProgress, nvextTiming}, header: trtllmTiming.header}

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
	if _, setByUser := b.extra[requestID]; setByUser || !slices.Contains(b.Optional, requestID) {
		return fields
	}
	member := []byte(`{"` + requestID + `":"` + id + `"`)
	if len(fields) > len("{}") {
		member = append(member, ',')
	}
	return append(member, fields[1:]...)
}
