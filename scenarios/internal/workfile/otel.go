package workfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/internal/base/textfile"
)

// This file reads OpenTelemetry's spans of calls to models: one to a record, a session's in one, or as OTLP exports them.

const (
	skipOtherSpan     skipError = "spans that are no call of a model"
	skipEmbeddingSpan skipError = "spans of embeddings requests, which hold no inputs"
	skipFailedSpan    skipError = "spans of calls that failed"
	skipOuterSpan     skipError = "spans that only wrap another span of the same call"
	skipBareSpan      skipError = "spans with neither messages nor a count of input tokens"
)

func (v *values) isSpan() bool {
	if v.span || len(v.rest) == 0 || v.hasText() || v.hasAny(fInputTokens, fBlocks, fBody, fUsage, fTokens) {
		return v.span
	}
	attributes := v.other("attributes")
	return v.find("span_id") != nil || attributes != nil && bytes.Contains(attributes.b, []byte("gen_ai.")) ||
		v.cell[fContext].opens("{") && bytes.Contains(v.cell[fContext].b, []byte(`"span_id"`))
}

// spansIn returns the spans of a record that holds a session's, or an export's, or nil.
func (b *builder) spansIn(v *values) (spans []*values, err error) {
	var items []cell
	var session cell
	if c := v.find("resource_spans", "batches"); c != nil && c.opens("[") && bytes.Contains(c.b, []byte(`"spans"`)) {
		items, err = exportedSpans(c)
	} else if c = v.other("spans"); c != nil && c.opens("[") {
		items, err = c.items("a list of spans")
		session = v.use("session_id", "trace_id")
	} else {
		return nil, nil
	}
	b.spanLists++
	spans = []*values{}
	for i := 0; i < len(items) && err == nil; i++ {
		span := new(values)
		err = span.parse(items[i].b)
		span.span = true
		b.leaveOutIgnored(span)
		if session.name != nil {
			span.cell[fSession] = cell{b: session.b, key: session.key, name: aliases["session_id"]}
		}
		spans = append(spans, span)
	}
	return spans, err
}

func exportedSpans(c *cell) (spans []cell, _ error) {
	type scope struct{ Spans []json.RawMessage }
	var resources []struct {
		Scopes    []scope `json:"scopeSpans"`
		SnakeCase []scope `json:"scope_spans"`
		Older     []scope `json:"instrumentationLibrarySpans"`
	}
	c.taken = true
	err := c.unmarshal(&resources, "a list of resources with scopeSpans")
	for _, r := range resources {
		for _, s := range slices.Concat(r.Scopes, r.SnakeCase, r.Older) {
			for _, span := range s.Spans {
				spans = append(spans, cell{b: span})
			}
		}
	}
	return spans, err
}

var failedSpan = regexp.MustCompile(`(?i)"(status_?)?code"\s*:\s*"?(2\b|(STATUS_CODE_)?ERROR)|^(2|(STATUS_CODE_)?ERROR)$`)

func (b *builder) span(r *record, v *values) error {
	attributes, err := attributesOf(v)
	if err != nil {
		return err
	}
	switch operation := fold(attributes.pullText("gen_ai.operation.name")); {
	case operation == "embeddings":
		return skipEmbeddingSpan
	case !isModelCall(operation, attributes):
		return skipOtherSpan
	case failedSpan.Match(v.use("status", "status_code").b) || attributes["error.type"] != nil:
		return skipFailedSpan
	}
	r.turns = make([]Turn, 1)
	if err := b.spanRequest(&r.turns[0], attributes); err != nil {
		return err
	}
	r.part = &part{Kind: modelSpan, Within: string(v.use("parent_span_id", "parent_id").b)}
	if err := b.spanTimes(r, v); err != nil {
		return err
	}
	var ids object // as Python's exporter writes them
	if c := v.cell[fContext]; c.opens("{") {
		decodeLoosely(v.take(fContext).b, &ids)
	}
	r.part.ID = cmp.Or(string(v.use("span_id").b), ids.pullText("span_id"))
	trace := cmp.Or(string(v.use("trace_id").b), ids.pullText("trace_id"))
	r.session = cmp.Or(v.text(fSession), attributes.pullText("gen_ai.conversation.id", "session.id"), trace)
	if r.session == "" {
		b.spanLists += int(bit(!v.span))
		r.session = fmt.Sprint("\x00", b.spanLists)
	}
	v.use("name")
	v.use("kind")
	b.accountFields(attributes, "attributes")
	return nil
}

func isModelCall(operation string, attributes object) bool {
	if operation != "" {
		return slices.Contains([]string{"chat", "generate", "generatecontent", "textcompletion"}, operation)
	}
	return slices.ContainsFunc([]string{
		"gen_ai.input.messages", "gen_ai.prompt", "gen_ai.prompt.0.role", "gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens",
	}, func(key string) bool { return attributes[key] != nil })
}

// attributesOf reads an object, or OTLP's list of keys with typed values.
func attributesOf(v *values) (attributes object, err error) {
	switch c := v.use("attributes"); {
	case c.opens("["):
		var pairs []any
		err = c.unmarshal(&pairs, "a list of keys and values")
		attributes = untypedPairs(pairs)
	case c.name != nil:
		err = c.unmarshal(&attributes, "an object")
	}
	return attributes, err
}

func untypedPairs(pairs []any) map[string]any {
	fields := map[string]any{}
	for _, p := range pairs {
		pair, _ := p.(map[string]any)
		if key, ok := pair["key"].(string); ok {
			fields[key] = untyped(pair["value"])
		}
	}
	return fields
}

// untyped returns the value within one such as {"intValue": "9"}.
func untyped(value any) any {
	typed, _ := value.(map[string]any)
	if len(typed) != 1 {
		return value
	}
	for kind, inner := range typed {
		nested, _ := inner.(map[string]any)
		list, _ := nested["values"].([]any)
		switch text, isText := inner.(string); fold(kind) {
		case "kvlistvalue":
			return untypedPairs(list)
		case "arrayvalue":
			for i := range list {
				list[i] = untyped(list[i])
			}
			return list
		case "intvalue":
			if _, err := strconv.ParseInt(text, 10, 64); isText && err == nil && json.Valid([]byte(text)) {
				return json.Number(text)
			}
		}
		value = inner
	}
	return value
}

func (b *builder) spanTimes(r *record, v *values) (err error) {
	first := v.use("start_time", "start_time_unix_nano", "timestamp")
	if first.name == nil {
		return errors.New("the span has no start_time, by which its calls are put in order")
	}
	if r.at, err = b.spanTime(first); err != nil {
		return err
	}
	last := v.use("end_time", "end_time_unix_nano")
	if last.name == nil {
		b.note(Altered, "without an end_time, a pause is the whole time from one call's start to the next")
		return nil
	}
	end, err := b.spanTime(last)
	if err != nil {
		return err
	}
	var ok bool
	if r.part.Took, ok = between(r.at.decimal, end.decimal, time.Second); !ok {
		return last.fault(errors.New("that is before the span's start, or years after"))
	}
	return nil
}

// spanTime reads a date, which is in UTC unless it has a zone, or a number: a Unix time in any unit, or else seconds.
func (b *builder) spanTime(c cell) (stamp, error) {
	st, err := b.stamp(c)
	if st.kind == bareNumber {
		unit := cmp.Or(epochUnit(st.decimal), time.Second)
		if strings.HasSuffix(fold(string(c.key)), "nano") {
			unit = time.Nanosecond
		}
		perSecond := int64(time.Second / unit)
		st.decimal = decimal{st.whole / perSecond, st.whole%perSecond*int64(unit) + st.billionths/perSecond}
	}
	st.kind = zonedDate
	return st, err
}

// spanFields names the request fields that a span records, by their attributes' last words.
var spanFields = map[string]string{
	"temperature": "temperature", "top_p": "top_p", "top_k": "top_k", "seed": "seed", "stop_sequences": "stop",
	"frequency_penalty": "frequency_penalty", "presence_penalty": "presence_penalty",
}

// graphOfSpans returns the turns of a session's spans, and when the first began.
func graphOfSpans(spans []record, lost losses) ([]Turn, stamp, error) {
	slices.SortStableFunc(spans, func(a, b record) int {
		return cmp.Or(cmp.Compare(a.at.whole, b.at.whole), cmp.Compare(a.at.billionths, b.at.billionths))
	})
	inner := map[string]*record{}
	for i := range spans {
		if p := spans[i].part; p.Within != "" && p.Within != p.ID {
			inner[p.Within] = &spans[i]
		}
	}
	var tl timeline
	var first stamp
	all, seen := tl.newCrew(nil), map[string]bool{}
	for _, r := range spans {
		id, t := r.part.ID, r.turns[0]
		if in := inner[id]; in != nil && in.turns[0].InputTokens == t.InputTokens && (t.Messages == nil || in.turns[0].Extends(&t)) {
			lost.skip(string(skipOuterSpan), 1)
			continue
		}
		export := fmt.Sprint(id, r.at)
		if id != "" && seen[export] {
			lost.skip("spans that were exported twice", 1)
			continue
		}
		seen[export] = true
		if len(tl.calls) == 0 {
			first = r.at
		}
		start, ok := between(first.decimal, r.at.decimal, time.Second)
		if !ok {
			return nil, first, textfile.Errorf(r.line, "the span starts more than the limit of 5 years after its session")
		}
		if err := tl.addCall(all, call{Turn: t, start: start, end: start + r.part.Took, ids: messageIDs(t.Messages), kin: r.part.Within}); err != nil {
			return nil, first, textfile.At(r.line, err)
		}
	}
	return tl.graph(), first, nil
}

func messageIDs(messages []Message) (ids []uint64) {
	var h maphash.Hash
	h.SetSeed(messageSeed)
	for _, m := range messages {
		h.WriteString(m.Role + "\x00")
		h.WriteString(m.Content)
		h.Write(m.Extra)
		ids = append(ids, h.Sum64())
	}
	return ids
}
