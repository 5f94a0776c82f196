package protocol

import (
	"bytes"

	"github.com/go-faster/jx"

	"github.com/assay/assay/internal/protocol/provider"
)

// This file finds a delta's text by rule, since every gateway has a shape of its own for it.

// deepestText bounds the nesting within which text is looked for.
const deepestText = 6

// A mark is a place in a frame's text.
type mark struct{ content, reasoning, tool int }

func (f *Frame) mark() mark { return mark{len(f.Content), len(f.Reasoning), len(f.Tool)} }

// delta reads the new text of a choice.
func (f *Frame) delta(d *jx.Decoder) error {
	start := f.mark()
	err := f.text(d, &f.Content, -1)
	if len(f.Reasoning) > start.reasoning && bytes.Equal(f.Content[start.content:], f.Reasoning[start.reasoning:]) {
		f.Reasoning = f.Reasoning[:start.reasoning]
	}
	return err
}

// text adds to `to` a string, or the text in a list or an object. With nil it looks for reasoning alone.
func (f *Frame) text(d *jx.Decoder, to *[]byte, depth int) (err error) {
	switch kind := d.Next(); {
	case kind == jx.String && to != nil:
		*to, err = d.StrAppend(*to)
		return err
	case kind == jx.String:
		raw, err := d.Raw()
		f.Unread = f.Unread || len(bytes.TrimSpace(raw)) > len(`""`)
		return err
	case depth > deepestText:
	case kind == jx.Array:
		return d.Arr(func(d *jx.Decoder) error { return f.text(d, to, depth+1) })
	case kind == jx.Object:
		return f.part(d, to, depth+1)
	}
	return d.Skip()
}

// part reads an object. Of the fields that give one kind of text only the first counts, since servers
// say the same under an old name and a new one.
func (f *Frame) part(d *jx.Decoder, to *[]byte, depth int) error {
	start := f.mark()
	outer := f.thought
	f.thought = false
	err := fields(d, func(d *jx.Decoder, key []byte) error {
		before := f.mark()
		err := f.partField(d, key, to, depth)
		if before != start {
			f.Content = firstOnly(f.Content, start.content, before.content)
			f.Reasoning = firstOnly(f.Reasoning, start.reasoning, before.reasoning)
			f.Tool = firstOnly(f.Tool, start.tool, before.tool)
		}
		return err
	})
	if f.thought && to != nil {
		if len(f.Reasoning) == start.reasoning {
			f.Reasoning = append(f.Reasoning, f.Content[start.content:]...)
		}
		f.Content = f.Content[:start.content]
	}
	f.thought = outer || f.thought && to == nil // a flag in an extension speaks of the text beside that
	return err
}

func firstOnly(text []byte, start, before int) []byte {
	if before > start {
		return text[:before]
	}
	return text
}

func (f *Frame) partField(d *jx.Decoder, key []byte, to *[]byte, depth int) error {
	switch string(key) {
	case "content", "text", "refusal", "value", "delta", "parts", "audio", "transcript":
		return f.text(d, to, depth)
	case "summary":
		before := len(f.Reasoning)
		err := f.text(d, to, depth)
		f.Summary = f.Summary || len(f.Reasoning) > before && before == 0
		return err
	case "role":
		return d.Skip()
	case "type":
		kind, err := d.Raw()
		f.thought = f.thought || to == &f.Content && namesReasoning(kind)
		return err
	case "tool_calls", "function_call":
		if depth == 0 {
			return f.toolCall(d, 0)
		}
	}
	switch kind := d.Next(); {
	case kind == jx.Null, kind == jx.Number, provider.IsRepeat(key):
		return d.Skip()
	case !namesReasoning(key):
		return f.text(d, nil, depth)
	case kind == jx.Bool:
		flagged, err := d.Bool()
		f.thought = f.thought || flagged
		return err
	}
	return f.text(d, &f.Reasoning, depth)
}

var (
	reasoningWords = []string{"reasoning", "thinking", "thought", "tool_plan"}
	// opaqueWords mark what only stands for reasoning, or describes it.
	opaqueWords = []string{"signature", "opaque", "encrypted", "redacted", "_id", "effort", "format", "status", "duration"}
)

func namesReasoning(name []byte) bool {
	return holdsAny(name, reasoningWords) && !holdsAny(name, opaqueWords)
}

func holdsAny(name []byte, words []string) bool {
	for _, word := range words {
		if bytes.Contains(name, []byte(word)) {
			return true
		}
	}
	return false
}

// toolCall reads the names and arguments in a call, or in a list of calls.
func (f *Frame) toolCall(d *jx.Decoder, depth int) error {
	switch {
	case depth > deepestText:
		return d.Skip()
	case d.Next() == jx.Array:
		return d.Arr(func(d *jx.Decoder) error { return f.toolCall(d, depth+1) })
	}
	return fields(d, func(d *jx.Decoder, key []byte) error {
		f.Calls = true
		switch string(key) {
		case "function", "custom":
			return f.toolCall(d, depth+1)
		case "name", "arguments", "input":
			if d.Next() != jx.Object {
				return appendString(d, &f.Tool)
			}
			raw, err := d.Raw()
			f.Tool = append(f.Tool, bytes.TrimSpace(raw)...)
			return err
		}
		return d.Skip()
	})
}
