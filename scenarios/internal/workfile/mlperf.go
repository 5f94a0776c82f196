package workfile

import (
	"cmp"
	"slices"

	"github.com/assay/assay/internal/base/textfile"
	"github.com/assay/assay/internal/base/words"
)

// This file reads MLPerf's agentic conversations, which have a row for each message.

func (v *values) isMessageRow() bool {
	if !v.has(fRole) || v.hasText() || v.has(fSession) || v.find("conversation_id") == nil {
		return false
	}
	place := v.find("turn")
	return place != nil && isFigure(place.b)
}

func (b *builder) messageRow(r *record, v *values) (err error) {
	r.session, r.part = string(v.use("conversation_id").b), &part{Kind: messageRow}
	b.note(Corrected, "rows with a conversation_id are the messages of one conversation")
	if !v.cell[fImage].empty() || !v.cell[fAudio].empty() || !v.cell[fVideo].empty() {
		return skipMedia
	}
	r.turns = make([]Turn, 1)
	t := &r.turns[0]
	var errs [6]error
	r.part.Place, errs[0] = turnNumber(v.use("turn"), 0)
	t.Delay, errs[1] = b.delay(v.take(fDelay))
	t.Messages, errs[2] = b.rowMessages(v)
	errs[3], errs[4] = b.statedLength(t, v), b.requestFields(t, v, false)
	errs[5] = b.arrival(r, v)
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	r.delayed = v.has(fDelay)
	t.Messages, err = b.withSystem(v, t.Messages)
	return err
}

// rowMessages reads a row's message, or one for each result of a tool.
func (b *builder) rowMessages(v *values) ([]Message, error) {
	if results := v.use("tool_results"); !results.empty() {
		v.take(fRole)
		var items []object
		if err := results.unmarshal(&items, "a list of objects with tool_call_id and content"); err != nil {
			return nil, err
		}
		for _, item := range items {
			if item != nil {
				item["role"] = "tool"
			}
		}
		return b.agentMessages(items, "tool_results")
	}
	item := object{"role": v.text(fRole)}
	for _, key := range [...]string{"content", "reasoning_content", "tool_calls", "tool_call_id", "name"} {
		c := v.use(key)
		if c.name == nil {
			continue
		}
		var value any = string(c.b)
		if c.nested || key == "tool_calls" {
			if err := c.unmarshal(&value, "a list"); err != nil {
				return nil, err
			}
		}
		item[key] = value
	}
	return b.agentMessages([]object{item}, "")
}

// conversationOf makes a turn of the messages before each answer. Its prompt holds the recorded answers, since
// the results of tools follow from their calls. Once one is missing, the server's answers take their place.
func conversationOf(rows []record, lost losses) (turns []Turn, _ error) {
	slices.SortStableFunc(rows, func(a, b record) int { return a.part.Place - b.part.Place })
	var history []Message
	var live, asked bool
	size := 0
	for i, r := range rows {
		t := r.turns[0]
		last := t.Messages[len(t.Messages)-1]
		switch {
		case i > 0 && r.part.Place == rows[i-1].part.Place && last.Role == rows[i-1].turns[0].Messages[0].Role:
			return nil, textfile.Errorf(r.line, "conversation %s has turn %d twice; keep one", words.Quote(r.session), r.part.Place)
		case isAnswer(last) && !asked:
			lost.skip(string(skipLoneAnswer), 1)
			continue
		case isAnswer(last):
			turns[len(turns)-1].recordAnswer(last, t.OutputTokens)
			if asked = false; !live {
				history = append(history, last)
			}
			continue
		case last.Role == "system" || last.Role == "developer":
			history = append(history, t.Messages...)
			continue
		}
		if len(turns) > 0 {
			if err := t.inherit(turns[0]); err != nil {
				return nil, err
			}
		}
		if asked && !live {
			live, history = true, history[len(turns[len(turns)-1].Messages):]
		}
		history = append(history, t.Messages...)
		t.Messages, t.Whole, asked = slices.Clip(history), !live, true
		if live {
			history = nil
		}
		if size += messageBytes(t.Messages); size > maxSession {
			return nil, textfile.At(r.line, errSessionSize)
		}
		turns = append(turns, t)
	}
	if turns == nil && history != nil {
		lost.skip(string(skipEmpty), len(history))
	}
	return turns, nil
}

// inherit gives a turn the model, tools and cap of a conversation's first, which alone states them, and drops a repeated system prompt.
func (t *Turn) inherit(first Turn) (err error) {
	if len(t.Messages) > 1 && commonMessages(t.Messages, first.Messages) > 0 && t.Messages[0].Role == "system" {
		t.Messages = t.Messages[1:]
	}
	t.Model = cmp.Or(t.Model, first.Model)
	if t.OutputTokens == 0 && first.CapOnly {
		t.OutputTokens, t.CapOnly = first.OutputTokens, true
	}
	t.Extra, err = withTools(t.Extra, first.Extra)
	return err
}

// recordAnswer takes a turn's length from its answer, unless the turn states one.
func (t *Turn) recordAnswer(answer Message, tokens int) {
	t.Reference = answer.Content
	if t.OutputTokens > 0 && !t.CapOnly {
		return
	}
	if t.Recorded = tokens; tokens == 0 {
		t.Estimated = estimate(answerText(answer))
	}
	if t.CapOnly {
		t.Recorded, t.Estimated = min(t.Recorded, t.OutputTokens), min(t.Estimated, t.OutputTokens)
	}
}
