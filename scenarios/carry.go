package scenarios

import (
	"cmp"
	"context"
	"slices"
	"unicode/utf8"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios/internal/prose"
	"github.com/assay/assay/scenarios/internal/workfile"
)

// This file puts the server's own answers where a recording had its server's. A server has cached what it
// wrote, so a replay that sent other text there would miss where the recording hit.

func (d *design) carries() bool { return d.input != nil && d.input.Carried > 0 && !d.scaled() }

// anew reports whether a turn's prompt is written from its start, and not on top of the one that was sent before it.
func (r row) anew(turn int) bool { return r.fresh(turn) && r.Turns[turn].Carried == 0 }

// countTurnTemplate learns how many tokens the chat template puts around an answer and the message after it.
func (w *Workload) countTurnTemplate(ctx context.Context) error {
	if !w.design.carries() || w.binding.Count == nil {
		return nil
	}
	question, answer := workfile.Message{Role: "user", Content: "the"}, workfile.Message{Role: "assistant", Content: "the"}
	one, err := w.count(ctx, []workfile.Message{question})
	if err != nil {
		return err
	}
	three, err := w.count(ctx, []workfile.Message{question, answer, question})
	w.turnTemplate = max(0, three-one-2)
	return err
}

// carrying makes a turn of its recorded length from the prompt before it, the answer to that, and what is new.
func (w *Workload) carrying(t, before workfile.Turn, history []record.Message, last *record.Record, answer string) record.Request {
	req := w.withoutPrompt(t)
	req.ReusableTokens = *cmp.Or(last.InputTokens, &before.InputTokens)
	spoken := before.OutputTokens
	if last.OutputTokens != nil {
		spoken = *last.OutputTokens - last.HiddenTokens
	}
	if last.OutputChars > 0 { // Reasoning is no part of a history.
		spoken = spoken * min(utf8.RuneCountInString(answer), last.OutputChars) / last.OutputChars
	}
	if answer != "" && spoken > 0 {
		req.CarriedTokens = min(spoken, t.Carried)
		answer = leading(answer, len(answer)*req.CarriedTokens/spoken)
	}
	if t.Messages != nil {
		added := withPrefix("", t.Messages[len(before.Messages):])
		if len(added) > 0 && added[0].Role == "assistant" && added[0].Extra == nil {
			recorded := added[0].Content
			added[0].Content = answer + recorded[len(leading(recorded, len(recorded)*req.CarriedTokens/t.Carried)):]
		} else {
			req.CarriedTokens = 0 // A tool's result belongs to the call that was recorded.
		}
		req.Messages = slices.Concat(history, added)
		return req
	}
	text := prose.Segment{Seed: uint64(t.InputTokens), End: max(1, w.sizer.BareWords(t.InputTokens-req.ReusableTokens-req.CarriedTokens-w.turnTemplate))}
	if ids := t.BlockIDs(); len(ids) > 0 {
		text.Seed += ids[len(ids)-1]
	}
	req.Messages = slices.Concat(history, withResults(last, answer, []record.Message{{Role: "user", Content: w.text.Render(text)}}, true, len(history)))
	req.InputTokens = t.InputTokens
	return req
}
