package workfile

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/protocol"
)

// This file reads records that hold a request's whole body: lines of a batch file, and of a log.

var requestKey = regexp.MustCompile(`"(messages|prompt|input|body|query)"\s*:`)

// logged reads a record with a body, and perhaps the reply to it.
func (b *builder) logged(r *record, v *values) error {
	r.turns = make([]Turn, 1)
	t := &r.turns[0]
	route := cmp.Or(v.text(fURL), routeOf(v))
	if err := b.body(r, t, v.take(fBody), route); err != nil {
		return err
	}
	if r.session != "" && !t.Whole {
		t.Whole = true
		b.note(Corrected, "a body is a whole prompt")
	}
	if r.session != "" && v.has(fDelay) {
		var err error
		if t.Delay, err = b.delay(v.take(fDelay)); err != nil {
			return err
		}
		b.note(Corrected, "the delay before a body is read")
	}
	t.Expected = v.text(fExpected)
	if t.Model == "" {
		t.Model = strings.TrimSpace(v.text(fModel))
	}
	return b.recordedLength(t, v, "")
}

// routeOf returns the path that a log gives under a name that could also mean something else.
func routeOf(v *values) string {
	for _, key := range [...]string{"path", "endpoint", "route"} {
		if c := v.other(key); c != nil && bytes.HasPrefix(c.b, []byte("/v1/")) {
			c.taken = true
			return string(c.b)
		}
	}
	return ""
}

// body reads a request for a route, which may be unknown, and sets the record's API.
func (b *builder) body(r *record, t *Turn, c cell, route string) error {
	var fields object
	if err := c.unmarshal(&fields, "a request"); err != nil {
		return err
	}
	body, err := c.inner()
	if err != nil {
		return err
	}
	if !body.hasText() && body.has(fBody) && body.cell[fBody].opens("{") { // An HTTP request, with its URL and headers.
		route = cmp.Or(body.text(fURL), routeOf(body), route)
		inner := body.take(fBody)
		b.account(body, c.key)
		return b.body(r, t, cell{b: inner.b, name: inner.name, key: []byte(inner.path(c.key))}, route)
	}
	for _, key := range fields.keys() {
		if b.ignores(key) {
			b.note(Unused, string(c.key)+"."+key)
			delete(fields, key)
			if name := lookup([]byte(key)); name != nil {
				body.cell[name.field] = cell{}
			}
		}
	}
	model := fields.takeModel()
	if r.api, err = apiOf(route, body, model); err != nil {
		return err
	}
	if r.api == embeddingsAPI || r.api == rerankAPI {
		t.Model = model
		return b.inputsBody(t, r.api, fields, string(c.key))
	}
	// Only these names mean the same in a body as in a row: "text", say, is an output format.
	var request values
	use := func(to, from field) {
		request.cell[to] = body.cell[from]
		delete(fields, string(body.cell[from].key))
	}
	request.cell[fURL] = cell{name: aliases["url"]}
	request.cell[fOutputTokens], request.cell[fCap] = body.cell[fOutputTokens], body.cell[fCap]
	if key := string(body.cell[fCap].key); slices.Contains(ownFields, key) {
		delete(fields, key)
		b.note(LengthKey, body.cell[fCap].path(c.key))
		if body.cell[fCap].name.added {
			b.note(Corrected, key+" is read")
		}
	}
	switch r.api {
	case "messages": // Its fields take any route's form, so the run's own route stands.
		r.api = ""
		fallthrough
	case "chat":
		use(fMessages, fMessages)
		if system := body.cell[fSystem]; string(system.key) == "system" { // as Anthropic's route has it
			use(fSystem, fSystem)
			b.note(Corrected, system.path(c.key)+" is sent as a message")
		}
	case "responses":
		use(fPrompt, fInput)
		if body.has(fSystem) && !body.cell[fSystem].name.added {
			request.cell[fSystem] = body.cell[fSystem]
			delete(fields, "instructions")
		}
	default:
		use(fPrompt, fPrompt)
	}
	if !request.hasText() {
		return fmt.Errorf("the body has no prompt for the %s route", r.api)
	}
	request.findTokens()
	t.API, t.Raw = r.api, r.api == "completions"
	if _, err := b.prompt(t, &request); err != nil {
		return err
	}
	b.dropOwn(fields, string(c.key))
	t.Model = model
	t.Extra, err = fields.canonical()
	return err
}

// apiOf returns the API of a route, or where that is unknown the one that a body suits.
func apiOf(route string, body *values, model string) (string, error) {
	route, _, _ = strings.Cut(route, "?")
	route = strings.ToLower(strings.TrimRight(route, "/ "))
	switch named := protocol.ForPath("/" + route); {
	case route == "" && asksForVectors(body, model):
		return embeddingsAPI, nil
	case route == "" && asksForRanks(body):
		return rerankAPI, nil
	case named != nil && named.API != "messages":
		return string(named.API), nil
	case body.has(fMessages) && named != nil, body.has(fMessages) && route == "" && string(body.cell[fSystem].key) == "system":
		return "messages", nil
	case body.has(fMessages) && route == "":
		return "chat", nil
	case route != "", string(body.cell[fPrompt].key) == "query":
		return "", skipOtherRoute
	case body.has(fInput):
		return "responses", nil
	}
	return "completions", nil
}

// payloads reads a session of AIPerf's inputs.json, whose turns are whole bodies.
func (b *builder) payloads(r *record, list *cell) error {
	items, err := list.items("a list of requests")
	if err != nil {
		return err
	} else if len(items) == 0 {
		return skipEmpty
	}
	r.turns = make([]Turn, len(items))
	for i, item := range items {
		t := &r.turns[i]
		if err := b.body(r, t, item, ""); err != nil {
			return fmt.Errorf("turn %d: %w", i+1, err)
		}
		t.Whole, t.CapOnly = true, t.CapOnly && !forcesItself(t)
	}
	return nil
}

// captured is a body as SageMaker's data capture stores it.
type captured struct{ Data, Encoding string }

func (c captured) cell(key string, name *alias) (cell, error) {
	data := []byte(c.Data)
	var err error
	if strings.EqualFold(c.Encoding, "base64") {
		if data, err = base64.StdEncoding.DecodeString(c.Data); err != nil {
			err = fmt.Errorf("%s is not base64: %w", key, err)
		}
	}
	return cell{b: bytes.ToValidUTF8(data, []byte("\ufffd")), key: []byte(key), name: name}, err
}

// liftCapture turns a record of SageMaker's data capture into a request, its reply and its time.
func liftCapture(v *values, capture *cell) error {
	var data struct{ EndpointInput, EndpointOutput captured }
	if err := capture.unmarshal(&data, "an object with an endpointInput"); err != nil {
		return err
	}
	capture.taken = true
	request, err := data.EndpointInput.cell("endpointInput", aliases["body"])
	response, replyErr := data.EndpointOutput.cell("endpointOutput", aliases["response"])
	v.cell[fBody], v.cell[fReference] = request, response
	var event struct{ InferenceTime string }
	if c := v.other("eventMetadata"); c != nil && decodeLoosely(c.b, &event) && event.InferenceTime != "" {
		c.taken = true
		v.cell[fTime] = cell{b: []byte(event.InferenceTime), key: []byte("inferenceTime"), name: aliases["timestamp"]}
	}
	return cmp.Or(err, replyErr)
}
