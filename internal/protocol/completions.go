package protocol

import (
	"github.com/go-faster/jx"

	"github.com/assay/assay/loadgen/record"
)

// The frames of this route are those of chat, with a text in place of each delta.
func init() {
	register(&Protocol{
		API: record.Completions, Route: "/completions",
		KeyHeader: "Authorization", KeyPrefix: "Bearer ", Header: acceptEvents,
		PromptField: "prompt", RawPrompt: true,
		Encode: func(w *jx.Writer, messages []record.Message) { w.Str(record.Flatten(messages)) },
		Cap:    "max_tokens", OtherCap: "max_completion_tokens", LeastOutput: 1, StreamOptions: true,
		Streams: true, Decode: openAIDecoder(choicesShape, responsesShape), DecodeWhole: openAIDecoder(wholeChoices, wholeResponse),
	})
}
