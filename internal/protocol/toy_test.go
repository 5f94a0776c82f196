package protocol

import (
	"net/http"

	"github.com/go-faster/jx"

	"github.com/assay/assay/internal/protocol/provider"
	"github.com/assay/assay/loadgen/record"
)

// This file is all that there is to two made-up protocols, one that streams and one that does not.
func init() {
	toy := Protocol{
		API: "toy", Route: "/toy/completions",
		KeyHeader: "X-Toy-Key", KeyPrefix: "Key ", Header: http.Header{"Toy-Version": {"7"}},
		PromptField: "ask", Encode: func(w *jx.Writer, messages []record.Message) { w.Str(messages[0].Content) },
		Cap: "at_most", LeastOutput: 2,
		Streams: true, Decode: decodeToy,
	}
	whole := toy
	whole.API, whole.Route, whole.Cap, whole.Streams = "whole", "/whole", "", false
	register(&toy)
	register(&whole)
}

// decodeToy takes its two counts from whichever frames give them.
func decodeToy(f *Frame, event, data []byte) error {
	if string(event) == "tick" {
		return ErrNotAFrame
	}
	return f.object(data, func(d *jx.Decoder, key []byte) error {
		switch string(key) {
		case "say":
			return appendString(d, &f.Content)
		case "read":
			return count(d, &f.total.Input)
		case "wrote":
			return count(d, &f.total.Output)
		case "over":
			f.Ending, f.Last = provider.Stopped, true
			return setString(d, &f.FinishReason)
		case "error":
			f.Failed = true
		}
		return d.Skip()
	})
}
