package workfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// This file reads records that hold several turns.

// transcript reads a conversation with its recorded answers, as ShareGPT has them.
func (b *builder) transcript(r *record, v *values, f field) error {
	messages, err := b.messageList(v.take(f))
	if err != nil {
		return err
	}
	if messages, err = b.withSystem(v, messages); err != nil {
		return err
	}
	if r.turns, err = b.turnsOf(messages); err != nil {
		return err
	}
	b.note(AnswerKey, "the answers in "+string(v.cell[f].key))
	return b.spread(r.turns, v)
}

func isToolStep(m Message) bool {
	return m.Role == "tool" || m.Role == "function" || m.Role == "assistant" && m.Content == "" && m.Extra != nil
}

func isAnswer(m Message) bool { return m.Role == "assistant" }

// turnsOf makes a turn of the messages before each recorded answer.
func (b *builder) turnsOf(messages []Message) (turns []Turn, _ error) {
	var pending []Message
	asked := false
	for _, m := range messages {
		switch {
		case isToolStep(m):
			return nil, skipToolSteps
		case m.Role == "user" && blank(m.Content) && m.Media == nil && !b.hasMediaColumns:
			return nil, skipEmpty
		case isAnswer(m) && asked:
			turns = append(turns, Turn{Messages: pending, Reference: m.Content, Estimated: estimate(m.Content)})
			pending, asked = nil, false
		case isAnswer(m) && turns == nil:
			b.correct("an answer before the first question is left out, since chat templates refuse one")
		case isAnswer(m) && pending == nil:
			b.note(Altered, "a second answer to one question is left out")
		default:
			pending = append(pending, m)
			asked = asked || m.Role == "user"
		}
	}
	switch {
	case asked:
		turns = append(turns, Turn{Messages: pending})
	case turns == nil:
		return nil, skipEmpty
	case pending != nil:
		b.note(Altered, "messages after the last answer that ask nothing are left out")
	}
	return turns, nil
}

// correct notes a way in which rows are altered that is also a corrected reading.
func (b *builder) correct(how string) {
	b.note(Altered, how)
	b.note(Corrected, how)
}

// splitMessages plays a list of messages turn by turn where it is a conversation, not one request: it ends
// with the last of several answers and says nothing of one request, or it is a benchmark's list of questions.
func (b *builder) splitMessages(r *record, v *values) {
	t := r.turns[0]
	if t.Messages == nil || v.hasAny(fTime, fSession, fInputTokens, fOutputTokens, fCap, fRecorded, fUsage, fBlocks, fExpected, fReference) {
		return
	}
	var turns []Turn
	answers := slices.ContainsFunc(t.Messages, isAnswer)
	switch {
	case answers && t.Reference != "" && slices.ContainsFunc(t.Messages, isToolStep):
		b.note(Altered, "only the last turn of a conversation with tool steps is sent, with the others as its history")
	case answers && t.Reference != "":
		turns, _ = b.turnsOf(append(t.Messages, Message{Role: "assistant", Content: t.Reference})) // If not, it stays one request.
	case !answers && t.Reference == "" && isBenchmark(v):
		turns = eachQuestion(t.Messages)
	}
	if len(turns) < 2 {
		return
	}
	for i := range turns {
		turns[i].Model, turns[i].Extra = t.Model, t.Extra
	}
	r.turns = turns
	b.note(Corrected, "a conversation in "+string(v.cell[fMessages].key)+" is played turn by turn")
}

// isBenchmark reports a row of MT-Bench or SPEED-Bench, which list a user's turns with no answers between.
func isBenchmark(v *values) bool { return v.other("question_id") != nil || v.other("prompt_id") != nil }

func eachQuestion(messages []Message) (turns []Turn) {
	start := 0
	for i, m := range messages {
		if m.Role == "user" {
			turns = append(turns, Turn{Messages: messages[start : i+1]})
			start = i + 1
		}
	}
	if start < len(messages) {
		return nil
	}
	return turns
}

// listedTurns reads a list of turns, each a text, a list of messages or a record. The time may be on the first of them.
func (b *builder) listedTurns(r *record, v *values, f field) error {
	list := v.take(f)
	items, err := list.items("a list of turns")
	if err != nil {
		return err
	}
	turns := make([]*values, len(items))
	for i, item := range items {
		turns[i] = new(values)
		if item.opens("[") {
			item.name = aliases["messages"]
			turns[i].cell[fMessages] = item
		} else if err := turns[i].parse(item.b); err != nil {
			return fmt.Errorf("turn %d: %w", i+1, err)
		}
	}
	if len(turns) > 0 && turns[0].isMessage() {
		return b.transcript(r, v, f)
	}
	return b.sessionTurns(r, v, turns, list.key)
}

func (b *builder) eachTurn(r *record, v *values, turns []*values, within []byte) (err error) {
	var last stamp
	for i, item := range turns {
		t, at, err := b.listedTurn(item, last)
		if err != nil {
			return fmt.Errorf("turn %d: %w", i+1, err)
		}
		if i > 0 && t.Whole && onlyAdds(r.turns[0].Messages, t.Messages) {
			t.Whole = false
			b.note(Corrected, "a turn's messages add to the history")
		}
		r.turns = foldSystem(append(r.turns, t))
		if r.at.kind == noTime && len(r.turns) == 1 && !b.ignoreTimes {
			r.at = at
		}
		last = at
		b.account(item, within)
	}
	if len(r.turns) == 0 {
		return skipEmpty
	}
	r.unit = cmp.Or(r.unit, time.Millisecond)
	if r.turns[0].Messages != nil {
		if r.turns[0].Messages, err = b.withSystem(v, r.turns[0].Messages); err != nil {
			return err
		}
	}
	return b.spread(r.turns, v)
}

// onlyAdds reports whether a later turn's messages hold nothing of the conversation before them.
func onlyAdds(first, later []Message) bool {
	return first != nil && later != nil && later[0].Role != "system" && later[0].Content != first[0].Content && !slices.ContainsFunc(later, isAnswer)
}

// listedTurn reads one of a record's turns; last is the time of the one before.
func (b *builder) listedTurn(v *values, last stamp) (t Turn, at stamp, err error) {
	b.leaveOutIgnored(v)
	b.settleMeanings(v)
	v.says("type", "single_turn")
	one := make([]Turn, 1)
	err = b.withMedia(v, &one, func() error { return b.turn(&one[0], v) })
	if t = one[0]; err != nil || !v.has(fTime) {
		return t, at, err
	}
	if at, err = b.stamp(v.take(fTime)); err != nil || v.has(fDelay) || last.kind != at.kind {
		return t, at, err
	}
	unit := time.Second
	if at.kind == bareNumber {
		unit = cmp.Or(v.cell[fTime].name.unit, time.Millisecond)
	}
	var ok bool
	if t.Delay, ok = between(last.decimal, at.decimal, unit); !ok {
		err = errBackwards
	}
	return t, at, err
}

var errBackwards = errors.New("its time is before that of the turn before it, or years after; correct it, or give a delay instead")

// foldSystem moves a leading turn that is only a system message into the request after it.
func foldSystem(turns []Turn) []Turn {
	if len(turns) < 2 || len(turns[0].Messages) != 1 || turns[0].Messages[0].Role != "system" || turns[1].Messages == nil {
		return turns
	}
	turns[1].Messages = append(turns[0].Messages, turns[1].Messages...)
	turns[1].Delay = 0
	return turns[1:]
}

// foldAnswers makes each turn that is only an answer the recorded answer of the turn before it. It also
// returns the number of those that have no turn of their own to follow.
func foldAnswers(turns []Turn) (asked []Turn, lone int) {
	for _, t := range turns {
		last := len(asked) - 1
		switch {
		case t.Whole || len(t.Messages) != 1 || !isAnswer(t.Messages[0]):
			asked = append(asked, t)
		case last < 0 || asked[last].Reference != "":
			lone++
		default:
			asked[last].Reference = t.Messages[0].Content
			if asked[last].OutputTokens = cmp.Or(asked[last].OutputTokens, t.OutputTokens); asked[last].OutputTokens == 0 {
				asked[last].Estimated = estimate(asked[last].Reference)
			}
		}
	}
	return asked, lone
}

// numbered returns the meaning and the number of a name such as prompt_2, by which GuideLLM gives each turn its own columns.
func numbered(key []byte) (*alias, int) {
	i := bytes.LastIndexAny(key, "_-")
	n, err := strconv.ParseUint(string(key[i+1:]), 10, 16)
	if i < 1 || err != nil {
		return nil, 0
	}
	return lookup(key[:i]), int(n)
}

// numberedTurns takes a record's numbered keys, and returns the turns that have a prompt among them.
func numberedTurns(v *values) (turns []*values, _ error) {
	byNumber := map[int]*values{}
	for i := range v.rest {
		c := &v.rest[i]
		name, n := numbered(c.key)
		if name == nil || len(c.b) == 0 {
			continue
		}
		if byNumber[n] == nil {
			byNumber[n] = &values{inTable: v.inTable}
		}
		own := *c
		own.name, c.taken = name, true
		if err := byNumber[n].set(own); err != nil {
			return nil, err
		}
	}
	for _, n := range slices.Sorted(maps.Keys(byNumber)) {
		turns = append(turns, byNumber[n])
	}
	return turns, nil
}

// toolLoop reads the trie project's traces: the lengths of a prompt, and of the answers and tool results that follow it.
func (b *builder) toolLoop(r *record, v *values) error {
	var prompt, final int
	var answers, results []int
	var waits []float64
	for key, into := range map[string]any{
		"input_prompt_length": &prompt, "final_assistant_response_length": &final,
		"assistant_response_length": &answers, "tool_call_output_length": &results, "tool_call_latency": &waits,
	} {
		if c := v.other(key); c != nil {
			c.taken = c.unmarshal(into, "") == nil
		}
	}
	inputs, outputs := append([]int{prompt}, results...), append(answers, final)
	if len(outputs) != len(inputs) || len(waits) != len(results) || prompt < 1 || final < 1 || max(slices.Max(inputs), slices.Max(outputs)) > maxTokens ||
		slices.ContainsFunc(waits, func(s float64) bool { return s < 0 || s > maxDelay.Seconds() }) {
		return errors.New("give input_prompt_length and final_assistant_response_length in tokens, and lists of equal size as " +
			"assistant_response_length, tool_call_output_length and tool_call_latency")
	}
	v.says("num_turns", strconv.Itoa(len(results)))
	b.note(LengthKey, "assistant_response_length")
	waits = append([]float64{0}, waits...)
	for i := range inputs {
		wait := time.Duration(waits[i] * float64(time.Second)).Round(time.Microsecond)
		r.turns = append(r.turns, Turn{InputTokens: max(inputs[i], 1), OutputTokens: max(outputs[i], 1), Delay: wait})
	}
	return nil
}

// joinTurns settles what only a session's records together show, and returns the corrected readings.
func joinTurns(turns []Turn) (corrections []string) {
	whole := false
	for i := 1; i < len(turns); i++ {
		whole = whole || !turns[i].Whole && repeats(turns[i-1].Messages, turns[i].Messages)
	}
	if whole {
		corrections = append(corrections, "a session whose rows repeat the prompt before them is sent as whole prompts, with no other history")
	}
	again := false
	for i := 1; i < len(turns); i++ {
		t, first := &turns[i], turns[0].Messages
		t.Whole = t.Whole || whole && t.Messages != nil
		if !t.Whole && len(t.Messages) > 1 && first != nil && t.Messages[0].Role == "system" && t.Messages[0].Content == first[0].Content {
			t.Messages, again = t.Messages[1:], true
		}
	}
	if again {
		corrections = append(corrections, "a system prompt that each row of a session repeats is sent once")
	}
	return corrections
}

// repeats reports whether a prompt is an earlier one, grown. A short one may be repeated by chance, as "Go on" is.
func repeats(earlier, later []Message) bool {
	const shortest, long = 32, 1024
	if earlier == nil || later == nil {
		return false
	}
	a, b := earlier[len(earlier)-1].Content, later[len(later)-1].Content
	if len(a) > long {
		a = a[:len(a)/10*9] // A template's closing words move to the end of the longer prompt.
	}
	return len(a) >= shortest && len(b) > len(a) && strings.HasPrefix(b, a)
}
