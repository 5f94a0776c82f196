// Package protocol says how each kind of API is spoken. A protocol is one file, which registers a
// Protocol under one of the record.API constants. All that lists APIs or routes reads this table.
package protocol

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/loadgen/record"
)

// A Protocol is one kind of request, and of reply.
type Protocol struct {
	API record.API
	// Route is the path under the API's base, such as /v1.
	Route string
	// The API key is sent in the header KeyHeader, after KeyPrefix.
	KeyHeader, KeyPrefix string
	// KeyEnv, if set, names the variable in which this API's own clients look for a key.
	KeyEnv string
	// Header goes with each request, unless the user gives the same name.
	Header http.Header

	// Encode writes the value of the body's field PromptField. It may go on with further fields.
	PromptField string
	Encode      func(*jx.Writer, []record.Message)
	// EncodeBody, if set, writes a whole body that is not JSON, in place of Encode.
	EncodeBody func(p *Protocol, model string, r *record.Request, objects [][]byte) []byte
	// Transcribes marks an API whose prompt is one piece of audio, and whose answer may be empty.
	Transcribes bool
	// RawPrompt marks a prompt that is one text, to which the server applies no chat template.
	RawPrompt bool
	// TakesImages and TakesAudio say which media of a message are sent.
	TakesImages, TakesAudio bool
	// Cap names the field that limits the answer's length, if there is one. OtherCap is a name to try
	// where a server refuses that one, and LeastOutput the smallest value that the API allows.
	Cap, OtherCap string
	LeastOutput   int
	// DefaultOutput is the cap of a request that has none, where the API needs one.
	DefaultOutput int
	// NaturalStop marks a route on which no server can be asked to reach the cap.
	NaturalStop bool
	// form is nil for a route without tools and schemas.
	form *form
	// StreamOptions marks a stream that has token counts only if stream_options asks for them.
	StreamOptions bool

	// Batch is set on an API that generates nothing, and gives a vector or a score for each of several inputs.
	// It is the usual number of them. Ranks marks one that needs a query too.
	Batch int
	Ranks bool
	// Roots are paths from the server's root under which Route may lie, if it is not under the API's base.
	Roots []string
	// Shape is empty for the API's usual form of request. OtherShape is one to try where a server refuses that.
	Shape      string
	OtherShape *Protocol

	// Streams is set if the reply is server-sent events. Otherwise it is one frame, with no first token to time.
	Streams bool
	// Decode reads the data of one event, which may have a name, into a cleared frame. For a stream it
	// must not allocate, and it returns ErrNotAFrame for an event that is no part of the reply.
	Decode func(f *Frame, event, data []byte) error
	// DecodeWhole, on an API that streams, reads the reply to a request that asks it not to.
	DecodeWhole func(f *Frame, event, data []byte) error

	unstreamed *Protocol
}

var all []*Protocol

func register(p *Protocol) {
	all = append(all, p)
	p.unstreamed = p
	if p.DecodeWhole != nil {
		p.unstreamed = p.withoutStream()
	}
}

// Names returns the name of every API.
func Names() []string { return collect(func(p *Protocol) string { return string(p.API) }) }

// PromptFields returns the names under which a body of any API that generates has its prompt.
func PromptFields() []string {
	return collect(func(p *Protocol) string {
		if p.Batch > 0 {
			return ""
		}
		return p.PromptField
	})
}

// KeyEnvs returns the variables that hold the key of one API.
func KeyEnvs() []string { return collect(func(p *Protocol) string { return p.KeyEnv }) }

// CapFields returns the names under which a body of any API has its length cap.
func CapFields() []string {
	return append(collect(func(p *Protocol) string { return p.Cap }), collect(func(p *Protocol) string { return p.OtherCap })...)
}

func collect(name func(*Protocol) string) []string {
	return slices.DeleteFunc(words.Each(all, name), func(name string) bool { return name == "" })
}

// ForAPI returns the protocol of an API.
func ForAPI(api record.API) (*Protocol, error) {
	for _, p := range all {
		if p.API == api {
			return p, nil
		}
	}
	return nil, fmt.Errorf("the API %q is none of %s", api, words.List(Names(), "and"))
}

// NeedsOwnPlan reports whether an API's requests are of another kind than chat's, and not just in another form.
func NeedsOwnPlan(api record.API) bool {
	p, err := ForAPI(api)
	return err == nil && (p.Batch > 0 || p.Transcribes)
}

// ForPath returns the protocol with the longest route in which a URL's path ends, or nil.
func ForPath(path string) (found *Protocol) {
	for _, p := range all {
		if strings.HasSuffix(path, p.Route) && (found == nil || len(p.Route) > len(found.Route)) {
			found = p
		}
	}
	return found
}

// Body encodes a request, for a model unless it names its own. Its further fields are those of the given JSON objects.
func (p *Protocol) Body(model string, r *record.Request, objects ...[]byte) []byte {
	p = p.For(r)
	if p.EncodeBody != nil {
		return p.EncodeBody(p, model, r, objects)
	}
	size := 512 + 8*len(r.Tokens)
	for _, m := range r.Messages {
		size += len(m.Content) + len(m.Extra) + mediaBytes(m) + 32
	}
	w := &jx.Writer{Buf: make([]byte, 0, size)}
	w.RawStr(`{"model":`)
	w.Str(cmp.Or(r.Model, model))
	w.Comma()
	w.FieldStart(p.PromptField)
	if p.RawPrompt && r.Tokens != nil {
		writeTokens(w, r.Tokens)
	} else {
		p.Encode(w, r.Messages)
	}
	if p.Streams || p.DecodeWhole != nil {
		w.RawStr(`,"stream":`)
		w.Bool(p.Streams)
	}
	for _, object := range objects {
		writeFields(w, p.translate(object))
	}
	w.ObjEnd()
	return w.Buf
}

// PlainFields returns a JSON object that asks for temperature 0, token counts and the length cap.
func (p *Protocol) PlainFields(outputTokens int) []byte {
	if p.Batch > 0 {
		return nil
	}
	fields := `{"temperature":0`
	if p.StreamOptions {
		fields += `,"stream_options":{"include_usage":true}`
	}
	if outputTokens = cmp.Or(outputTokens, p.DefaultOutput); p.Cap != "" && outputTokens > 0 {
		fields += `,"` + p.Cap + `":` + strconv.Itoa(outputTokens)
	}
	return []byte(fields + "}")
}

// writeFields adds the fields of a JSON object to the one that is being written.
func writeFields(w *jx.Writer, object []byte) {
	object = bytes.TrimSpace(object)
	if len(object) < 2 || object[0] != '{' {
		return
	}
	if fields := bytes.TrimSpace(object[1 : len(object)-1]); len(fields) > 0 {
		w.Comma()
		w.Raw(fields)
	}
}

// writeMessages writes a list of objects with a role and a content, whose value content writes.
func writeMessages(w *jx.Writer, messages []record.Message, content func(record.Message)) {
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

// nextElement starts an element of the list that is being written.
func nextElement(w *jx.Writer, start string) {
	if w.Buf[len(w.Buf)-1] != '[' {
		w.Comma()
	}
	w.RawStr(start)
}

func writeTokens(w *jx.Writer, ids []int) {
	w.ArrStart()
	for i, id := range ids {
		if i > 0 {
			w.Comma()
		}
		w.Int(id)
	}
	w.ArrEnd()
}
