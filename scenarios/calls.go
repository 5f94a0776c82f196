package scenarios

import (
	"fmt"
	"slices"

	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
)

// shortResult answers a call for which the turn has no result.
const shortResult = "ok"

// withResults returns an answer and what a turn adds to it. Each of the answer's calls gets a result under its own id:
// the turn's recorded results in order, or else its text if that is synthetic. A recorded result that no call
// awaits goes as the user's, since servers refuse it otherwise.
func withResults(last *record.Record, answer string, added []record.Message, synthetic bool, turn int) []record.Message {
	var calls []record.ToolCall
	if last != nil {
		calls = slices.DeleteFunc(slices.Clone(last.ToolCalls), func(c record.ToolCall) bool { return c.Name == "" })
	}
	results := 0
	for results < len(added) && (added[results].Role == "tool" || synthetic && results < len(calls)) {
		results++
	}
	for i, c := range calls {
		if c.ID == "" || slices.ContainsFunc(calls[:i], func(earlier record.ToolCall) bool { return earlier.ID == c.ID }) {
			calls[i].ID = fmt.Sprintf("c%05d%03d", turn%1e5, i%1e3) // Mistral's templates take nine letters and digits.
		}
	}
	messages := []record.Message{protocol.CallMessage(answer, calls)}
	for i := range max(len(calls), results) {
		text := shortResult
		if i < results {
			text = added[i].Content
		}
		if i < len(calls) {
			messages = append(messages, protocol.ResultMessage(calls[i].ID, text))
		} else {
			messages = append(messages, record.Message{Role: "user", Content: text})
		}
	}
	return append(messages, added[results:]...)
}
