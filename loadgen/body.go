package loadgen

import (
	"bytes"
	"strconv"

	"github.com/go-faster/jx"

	"github.com/assay/assay/loadgen/record"
)

// body encodes a request for the client's route.
func (c *Client) body(r *record.Request) []byte {
	size := 512
	for _, m := range r.Messages {
		size += len(m.Content) + len(m.Extra) + 32
	}
	w := jx.Writer{Buf: make([]byte, 0, size)}
	w.RawStr(`{"model":`)
	w.Str(c.config.Model)
	switch c.config.API {
	case record.Completions:
		w.RawStr(`,"prompt":`)
		w.Str(record.Flatten(r.Messages))
	case record.Responses:
		w.RawStr(`,"input":`)
		writeItems(&w, r.Messages)
	default:
		w.RawStr(`,"messages":`)
		writeMessages(&w, r.Messages)
	}
	w.RawStr(`,"stream":true`)
	if c.config.Fields != nil {
		writeMembers(&w, c.config.Fields(r))
	} else {
		writePlainFields(&w, c.config.API, r)
	}
	w.ObjEnd()
	return w.Buf
}

func writeMessages(w *jx.Writer, messages []record.Message) {
	writeList(w, messages, func(m record.Message) {
		w.Str(m.Content)
		writeMembers(w, m.Extra)
	})
}

// writeItems gives an earlier answer the typed form, which every engine's Responses route takes.
func writeItems(w *jx.Writer, messages []record.Message) {
	writeList(w, messages, func(m record.Message) {
		if m.Role != "assistant" {
			w.Str(m.Content)
			return
		}
		w.RawStr(`[{"type":"output_text","annotations":[],"text":`)
		w.Str(m.Content)
		w.RawStr(`}],"type":"message","status":"completed","id":"msg_earlier"`)
	})
}

func writeList(w *jx.Writer, messages []record.Message, content func(record.Message)) {
	w.ArrStart()
	for i, m := range messages {
		if i > 0 {
			w.Comma()
		}
		w.RawStr(`{"role":`)
		w.Str(m.Role)
		w.RawStr(`,"content":`)
		content(m)
		w.ObjEnd()
	}
	w.ArrEnd()
}

func writePlainFields(w *jx.Writer, api record.API, r *record.Request) {
	w.RawStr(`,"temperature":0`)
	limit := `,"max_output_tokens":`
	if api != record.Responses {
		w.RawStr(`,"stream_options":{"include_usage":true}`)
		limit = `,"max_tokens":`
	}
	if r.OutputTokens > 0 {
		w.RawStr(limit + strconv.Itoa(r.OutputTokens))
	}
	writeMembers(w, r.Extra)
}

// writeMembers adds the members of a JSON object to the one that is being written.
func writeMembers(w *jx.Writer, object []byte) {
	object = bytes.TrimSpace(object)
	if len(object) < 2 || object[0] != '{' {
		return
	}
	if members := bytes.TrimSpace(object[1 : len(object)-1]); len(members) > 0 {
		w.Comma()
		w.Raw(members)
	}
}
