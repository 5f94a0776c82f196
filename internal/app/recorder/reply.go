package recorder

import (
	"bytes"
	"encoding/json"
	"errors"
	"iter"

	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/internal/protocol/provider"
)

// A reply is what a body of any API answered.
type reply struct {
	id string
	// text is the answer with its calls of tools, and without its reasoning.
	text           []byte
	reasoningBytes int
	chunks         int
	calls          bool
	// understood says that some frame was decoded, and whole that the answer came to its end.
	understood, whole, failed bool
	// The server's counts are 0 where it gave none. cached is then protocol.Absent.
	input, output, reasoning, cached int
}

func readReply(route *protocol.Protocol, body []byte) reply {
	var r reply
	var f protocol.Frame
	f.Reset()
	read := func(p *protocol.Protocol, name, data []byte) error {
		f.Clear()
		err := p.Decode(&f, name, data)
		if err == nil {
			r.add(&f)
		}
		return err
	}
	if body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff"))); bytes.HasPrefix(body, []byte("{")) || !route.Streams {
		r.whole = read(route.Unstreamed(), nil, body) == nil
		r.chunks = 0
	} else {
		for name, data := range events(body) {
			err := read(route, name, data)
			r.failed = r.failed || string(name) == "error" && !errors.Is(err, protocol.ErrNotAFrame)
		}
	}
	r.takeCounts(&f)
	return r
}

func (r *reply) add(f *protocol.Frame) {
	if r.id == "" {
		r.id = string(f.ID)
	}
	if len(f.Content)+len(f.Reasoning)+len(f.Tool) > 0 {
		r.chunks++
	}
	r.text = append(append(r.text, f.Content...), f.Tool...)
	r.reasoningBytes += len(f.Reasoning)
	r.calls = r.calls || len(f.Tool) > 0
	r.output = max(r.output, f.Running)
	r.understood = true
	r.whole = r.whole || f.Last || len(f.FinishReason) > 0
	r.failed = r.failed || f.Failed || f.Ending == provider.Aborted
}

// takeCounts reads the usage, or else llama.cpp's timings, which come even where no usage was asked for.
func (r *reply) takeCounts(f *protocol.Frame) {
	u := f.Usage()
	r.input, r.reasoning, r.cached = max(u.Input, 0), max(u.Reasoning, 0), u.Cached
	if apart := max(u.CacheRead, 0) + max(u.CacheWritten, 0); r.input > 0 && apart > r.input {
		r.input += apart
	}
	if u.Output > 0 {
		r.output = u.Output
	}
	if beyond := u.Total - r.input - r.output; r.input > 0 && beyond > 0 && beyond == r.cached {
		r.input += beyond
	} else if r.input > 0 && beyond > 0 { // reasoning that is counted apart
		r.output += beyond
	}
	var timings struct {
		Computed int  `json:"prompt_n"`
		Cached   *int `json:"cache_n"`
	}
	if r.input == 0 && json.Unmarshal(f.Times.Timings, &timings) == nil && timings.Cached != nil {
		r.input = max(0, timings.Computed+*timings.Cached)
	}
	if r.input == 0 && r.output == 0 {
		r.input = max(u.Total, 0) // as rerankers give it
	}
	if r.cached > r.input {
		r.cached = protocol.Absent
	}
}

// estimate returns the answer's tokens where the server did not count them. Most servers send a token in a chunk.
func (r *reply) estimate() int {
	const mostBytesInToken = 8
	size := len(r.text) + r.reasoningBytes
	if r.chunks*mostBytesInToken >= size {
		return r.chunks
	}
	return (size + bytesPerToken - 1) / bytesPerToken
}

// events yields the name and the data of each server-sent event in a body.
func events(body []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, data []byte) bool) {
		var name, data []byte
		for line := range bytes.Lines(append(body, "\n\n"...)) {
			field, value, _ := bytes.Cut(bytes.TrimRight(line, "\r\n"), []byte(":"))
			switch {
			case string(field) == "event":
				name = bytes.TrimSpace(value)
			case string(field) == "data":
				data = append(data, value...)
			case len(bytes.TrimSpace(line)) > 0:
			case len(data) > 0 && !yield(name, bytes.TrimSpace(data)):
				return
			default:
				name, data = nil, data[:0]
			}
		}
	}
}
