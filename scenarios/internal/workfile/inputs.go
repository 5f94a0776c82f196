package workfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/protocol"
	sent "github.com/assay/assay/loadgen/record"
)

// This file reads requests to embed or to rank texts.

const embeddingsAPI, rerankAPI = string(sent.Embeddings), string(sent.Rerank)

var errSeveralKinds = errors.New("the file has requests of more than one kind")

// kindOf returns a request's API if that embeds or ranks, and "" if it generates. A prompt that names none suits the run.
func kindOf(api, runs string) string {
	switch api {
	case "":
		return runs
	case embeddingsAPI, rerankAPI:
		return api
	}
	return ""
}

func otherKind(kind, runs string) error {
	switch kind {
	case runs:
		return nil
	case "":
		return skipError("requests that generate")
	}
	return skipError("requests that --api " + kind + " replays")
}

// findMix settles whether the rows need several routes. A prompt that names none goes with any that generates.
func (f *File) findMix() {
	unnamed := int(f.Requests)
	for _, n := range f.APIs {
		unnamed -= n
	}
	apis := f.APIs.CommonestFirst()
	generating := slices.IndexFunc(apis, func(api string) bool { return kindOf(api, "") == "" })
	if f.Mixed = len(apis) > 1 || len(apis) == 1 && generating < 0 && unnamed > 0; !f.Mixed {
		return
	}
	f.API = apis[max(generating, 0)]
	if generating < 0 && unnamed > 0 {
		f.API = ""
	}
}

// inputKeys are the names that a list of texts has, at one server or another.
var inputKeys = []string{"input", "inputs", "documents", "texts", "passages"}

// inputFields are the further fields of such a request.
var inputFields = []string{"dimensions", "encoding_format", "top_n", "truncate", "truncate_prompt_tokens", "return_documents", "input_type"}

// keyed returns the cell under a key, whatever it would mean in a prompt.
func (v *values) keyed(key string) *cell {
	for _, cells := range [...][]cell{v.cell[:], v.rest} {
		for i := range cells {
			if c := &cells[i]; c.name != nil && c.name.name == key && len(c.b) > 0 {
				return c
			}
		}
	}
	return v.other(key)
}

// inputList also finds a list as Python prints it, so that it is refused and not taken for one text.
func (v *values) inputList() *cell {
	for _, key := range inputKeys {
		if c := v.keyed(key); c != nil && (c.opens("[") && json.Valid(c.b) || c.opens("['") && bytes.HasSuffix(c.b, []byte("]"))) {
			return c
		}
	}
	return nil
}

func asksForRanks(v *values) bool { return v.keyed("query") != nil && v.inputList() != nil }

func asksForVectors(v *values, model string) bool {
	dimensions := v.other("dimensions")
	return v.has(fInput) && (strings.Contains(strings.ToLower(model), "embed") || v.other("encoding_format") != nil || dimensions != nil && isFigure(dimensions.b))
}

// A flatRequest is a row that is a request to embed or rank, without a body around it.
type flatRequest struct {
	api          string
	query, texts *cell
}

// flatRequest has no texts for any other row. Where no API was chosen, the row must have a route's own keys and nothing of an answer.
func (b *builder) flatRequest(v *values) flatRequest {
	api := b.inputsAPI
	if !b.oneAPI && v.hasAny(fPrompt, fInput) && !v.hasAny(fInstruction, fMessages, fSystem, fOutputTokens, fCap, fRecorded, fExpected, fReference, fAnswer) {
		if list := cmp.Or(v.keyed("documents"), v.keyed("texts")); list != nil && asksForRanks(v) && json.Valid(list.b) {
			api = rerankAPI
		} else if !v.has(fPrompt) && asksForVectors(v, string(v.cell[fModel].b)) {
			api = embeddingsAPI
		}
	}
	if api == "" {
		return flatRequest{}
	}
	r := flatRequest{api: api, texts: v.inputList()}
	if api == rerankAPI {
		r.query = cmp.Or(v.keyed("query"), v.keyed("question"))
	}
	switch {
	case r.texts != nil:
	case r.query != nil && v.has(fContext):
		r.texts = &v.cell[fContext]
	case api == embeddingsAPI && !v.has(fPrompt) && asksForVectors(v, string(v.cell[fModel].b)):
		r.texts = &v.cell[fInput]
	}
	return r
}

func (b *builder) inputsRow(r *record, v *values, request flatRequest) error {
	fields := object{}
	var texts any = string(request.texts.b)
	if c := request.texts; c.nested || c.opens(`["`) || c.opens("['") || c.opens("[") && json.Valid(c.b) {
		if err := c.unmarshal(&texts, "a list of texts"); err != nil {
			return err
		}
	}
	fields["input"], request.texts.taken = texts, true
	if c := request.query; c != nil {
		fields["query"], c.taken = string(c.b), true
	}
	for _, key := range inputFields {
		c := v.keyed(key)
		if c == nil {
			continue
		}
		var value any = string(c.b)
		if !c.quoted && json.Valid(c.b) {
			if err := c.unmarshal(&value, "a value"); err != nil {
				return err
			}
		}
		fields[key], c.taken = value, true
	}
	r.api, r.turns = request.api, []Turn{{Model: v.text(fModel)}}
	return b.inputsBody(&r.turns[0], r.api, fields, "")
}

// inputsBody reads the fields of a request, less its model.
func (b *builder) inputsBody(t *Turn, api string, fields object, within string) (err error) {
	b.note(Corrected, api+" requests are sent")
	t.API, t.Whole = api, true
	if api == rerankAPI {
		query := textOf(fields["query"])
		if blank(query) {
			return errors.New("the rerank request has no query")
		}
		t.Messages = []Message{{Role: sent.QueryRole, Content: query}}
		delete(fields, "query")
	}
	i := slices.IndexFunc(inputKeys, func(key string) bool { return fields[key] != nil })
	if i < 0 {
		return fmt.Errorf("the body has no texts for the %s route", api)
	}
	if err := b.inputs(t, fields[inputKeys[i]]); err != nil {
		return err
	}
	delete(fields, inputKeys[i])
	b.dropOwn(fields, cmp.Or(within, "the row"))
	t.Extra, err = fields.canonical()
	return err
}

// inputs reads a text, a list of token ids, or a list of either.
func (b *builder) inputs(t *Turn, value any) error {
	list, isList := value.([]any)
	if !isList || len(list) > 0 && isNumber(list[0]) {
		list = []any{value}
	}
	if len(list) > protocol.MaxInputs {
		return fmt.Errorf("the request has %d inputs, and the limit is %d", len(list), protocol.MaxInputs)
	}
	tokens := 0
	for i, item := range list {
		ids, isList := item.([]any)
		switch text := textOf(item); {
		case isList && len(ids) > 0 && isNumber(ids[0]) && t.Messages == nil:
			tokens += len(ids)
		case isList && len(ids) > 0 || tokens > 0:
			return fmt.Errorf("input %d is a list among texts, or a text among lists of token ids", i+1)
		case text == "" && isObject(item):
			return skipMedia
		case blank(text):
			return skipEmpty
		default:
			t.Messages = append(t.Messages, Message{Role: sent.InputRole, Content: text})
		}
	}
	if len(list) == 0 {
		return skipEmpty
	}
	if tokens > 0 {
		t.Batch, t.InputTokens = len(list), (tokens+len(list)/2)/len(list)
		b.note(Altered, "synthetic texts of their mean length stand in for the token ids to embed")
	}
	return nil
}

func isNumber(value any) bool {
	_, ok := value.(json.Number)
	return ok
}

func isObject(value any) bool {
	_, ok := value.(map[string]any)
	return ok
}

// textOf takes a string, or an object with a text, as Jina and NIM write one.
func textOf(value any) string {
	if inner, ok := value.(map[string]any); ok {
		value = inner["text"]
	}
	text, _ := value.(string)
	return text
}
