package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
)

// The optional fields, as reports name them.
const (
	temperature     = "temperature"
	includeUsage    = "stream_options.include_usage"
	continuousUsage = "stream_options.continuous_usage_stats"
	ignoreEOS       = "ignore_eos"
	minTokens       = "min_tokens"
	returnProgress  = "return_progress"
	nvextTiming     = "nvext.extra_fields"
	requestID       = "rid"
)

// fixedFields gives the part of the body for each optional field that is the same in every request.
var fixedFields = map[string]object{
	includeUsage:    {"stream_options": json.RawMessage(`{"include_usage":true}`)},
	continuousUsage: {"stream_options": json.RawMessage(`{"continuous_usage_stats":true}`)},
	returnProgress:  {returnProgress: json.RawMessage("true")},
	nvextTiming:     {"nvext": json.RawMessage(`{"extra_fields":["timing"]}`)},
}

// An object is a JSON object whose fields only the user and the server know.
type object map[string]json.RawMessage

// A Body makes the fields of each request's body, apart from the model and the prompt.
type Body struct {
	// Cap names the field that limits the answer's length.
	Cap string
	// Optional lists the optional fields that are sent.
	Optional    []string
	protocol    *protocol.Protocol
	temperature float64
	extra       object
	toolGrammar bool
	cache       *sync.Map // by fieldsKey, since most requests share their fields
}

type fieldsKey struct {
	tokens                    int
	natural, kept, unstreamed bool
	extra                     string
}

// sharedExtras are the fields that every request of a phase may have. A row's own are too many to remember.
var sharedExtras = map[string]bool{"": true, `{"encoding_format":"float"}`: true, `{"encoding_format":"base64"}`: true}

// Body returns the fields that the engine is expected to take.
func (s *Server) Body(temp float64) (Body, error) {
	extra, err := parseExtra(s.ExtraBody)
	b := Body{Cap: s.Protocol.Cap, protocol: s.Protocol, temperature: temp, extra: extra, toolGrammar: s.dialect.toolGrammar}
	if slices.Contains(s.dialect.otherCap, s.API) {
		b.Cap = s.Protocol.OtherCap
	}
	optional := slices.DeleteFunc(append([]string{temperature, includeUsage}, s.dialect.fields...), func(field string) bool {
		forces := field == ignoreEOS || field == minTokens
		return extra.removes(field) || forces && s.Protocol.NaturalStop || strings.HasPrefix(field, "stream_options.") && !s.Protocol.StreamOptions
	})
	if s.Protocol.Batch > 0 { // Nothing is sampled or streamed.
		optional, err = nil, cmp.Or(err, extra.checkResults())
	}
	return b.With(b.Cap, optional), err
}

// checkResults refuses the fields that would replace the inputs, or make the vectors unreadable.
func (o object) checkResults() error {
	for _, name := range []string{"query", "documents", "texts"} {
		if o[name] != nil {
			return fmt.Errorf("the extra body sets %q, which the plan decides\nhint: give --dataset", name)
		}
	}
	for _, usual := range [][2]string{{"embed_dtype", `"float32"`}, {"endianness", `"little"`}} {
		if value := o[usual[0]]; value != nil && string(value) != usual[1] {
			return fmt.Errorf("the extra body sets %q, and vectors are read as little-endian float32\nhint: leave it out", usual[0])
		}
	}
	return nil
}

// removes reports whether o has null at a dotted path, or on the way to it.
func (o object) removes(path string) bool {
	name, rest, nested := strings.Cut(path, ".")
	var inner object
	return string(o[name]) == "null" || nested && json.Unmarshal(o[name], &inner) == nil && inner.removes(rest)
}

// CheckExtra refuses an extra body that is no JSON object, or that would make the report untrue.
func CheckExtra(extra json.RawMessage) error {
	_, err := parseExtra(extra)
	return err
}

func parseExtra(text json.RawMessage) (extra object, _ error) {
	if len(text) == 0 {
		return nil, nil
	}
	if json.Unmarshal(text, &extra) != nil || extra == nil {
		return nil, errors.New(`the extra body is not a JSON object` + "\n" + `hint: write it as in '{"top_k": 40}'`)
	}
	planned := []struct {
		names []string
		hint  string
	}{
		{[]string{"model"}, "give --model"}, {[]string{temperature}, "give --temperature"}, {[]string{"stream"}, "give --no-stream, or leave it out"},
		{append(protocol.CapFields(), "n_predict"), "give --output-tokens"}, {protocol.PromptFields(), "give --dataset"},
	}
	for _, field := range planned {
		if i := slices.IndexFunc(field.names, func(name string) bool { return extra[name] != nil }); i >= 0 {
			return nil, fmt.Errorf("the extra body sets %q, which the plan decides\nhint: %s", field.names[i], field.hint)
		}
	}
	if n, ok := extra["n"]; ok && string(n) != "1" {
		return nil, errors.New(`the extra body sets "n", but a stream of several answers has no one token gap` + "\nhint: raise --concurrency")
	}
	return extra, nil
}

// With returns the body with another cap field and other optional fields.
func (b Body) With(cap string, optional []string) Body {
	b.Cap, b.Optional, b.cache = cap, optional, new(sync.Map)
	return b
}

// OtherCap returns the other name under which a server may take the length cap, or "".
func (b Body) OtherCap() string {
	if b.Cap == b.protocol.Cap {
		return b.protocol.OtherCap
	}
	return b.protocol.Cap
}

// LeastOutput returns the smallest cap that the route allows.
func (b Body) LeastOutput() int { return b.protocol.LeastOutput }

// Temperature returns the temperature that is sent, or nil if none is.
func (b Body) Temperature() *float64 {
	if !slices.Contains(b.Optional, temperature) {
		return nil
	}
	return &b.temperature
}

// encoded holds a request's fields, and says whether they have a grammar.
type encoded struct {
	fields  json.RawMessage
	grammar bool
}

// Fields returns a request's fields as a JSON object. No length is forced beside a grammar, or on a route that has no way
// to: it then sets the request's NaturalStop, so that the record says what was sent.
func (b Body) Fields(r *record.Request) json.RawMessage {
	e := b.remembered(r)
	r.NaturalStop = r.NaturalStop || e.grammar || b.protocol.NaturalStop
	return b.withID(e.fields, r.ID)
}

func (b Body) remembered(r *record.Request) encoded {
	if !sharedExtras[string(r.Extra)] {
		return b.encode(r)
	}
	key := fieldsKey{r.OutputTokens, r.NaturalStop, r.Keep != nil, r.Unstreamed, string(r.Extra)}
	e, ok := b.cache.Load(key)
	if !ok {
		e, _ = b.cache.LoadOrStore(key, b.encode(r))
	}
	return e.(encoded)
}

// encode lays the plan's fields over those of a dataset's row, but for its temperature, and the user's over both.
func (b Body) encode(r *record.Request) encoded {
	var fields object
	if json.Unmarshal(r.Extra, &fields) != nil || fields == nil {
		fields = object{}
	}
	own := fields[temperature]
	delete(fields, temperature) // It is sent only if the server takes one.
	delete(fields, "n")
	tokens := cmp.Or(r.OutputTokens, b.protocol.DefaultOutput)
	length := json.RawMessage(strconv.Itoa(tokens))
	forced := !r.NaturalStop && r.OutputTokens > 0
	if tokens > 0 && b.Cap != "" {
		fields[b.Cap] = length
	}
	for _, name := range b.Optional {
		switch {
		case name == temperature && r.Keep != nil: // answers can be compared only without sampling
			fields[name] = json.RawMessage("0")
		case name == temperature && own != nil:
			fields[name] = own
		case name == temperature:
			fields[name] = strconv.AppendFloat(nil, b.temperature, 'g', -1, 64)
		case name == ignoreEOS && forced:
			fields[name] = json.RawMessage("true")
		case name == minTokens && forced:
			fields[name] = length
		default:
			fields.merge(fixedFields[name])
		}
	}
	if _, ok := b.extra["stream_options"]; ok { // so that a null inside it is dropped, not sent
		fields.merge(object{"stream_options": json.RawMessage(`{}`)})
	}
	fields.merge(b.extra)
	if r.Unstreamed { // Servers refuse these without a stream.
		delete(fields, "stream_options")
	}
	grammar := b.unforce(fields)
	return encoded{fields.marshal(), grammar}
}

// merge lays over's fields on o. Objects are merged in turn, and null removes a field.
func (o object) merge(over object) {
	for name, value := range over {
		var below, above object
		if json.Unmarshal(o[name], &below) == nil && json.Unmarshal(value, &above) == nil && below != nil && above != nil {
			below.merge(above)
			value = below.marshal()
		}
		o[name] = value
	}
	maps.DeleteFunc(o, func(_ string, value json.RawMessage) bool { return string(value) == "null" })
}

func (o object) marshal() json.RawMessage {
	text, _ := json.Marshal(o) // its values were decoded or are literals
	return text
}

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
	if b.protocol.Batch > 0 || b.protocol.Transcribes { // No engine gives the stages of these.
		return b
	}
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
