package workfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/protocol"
)

// shareGPT makes a turn of the messages before each recorded answer.
func shareGPT(v *values) ([]Turn, error) {
	messages, err := messageList(v.cell[fConversation])
	if err != nil {
		return nil, err
	}
	var (
		turns   []Turn
		pending []Message
		asked   bool
	)
	for _, m := range withSystem(v, messages) {
		switch {
		case m.Role == "tool", m.Role == "function", m.Role == "assistant" && m.Content == "" && m.Extra != nil:
			return nil, skipToolSteps
		case m.Role == "user" && blank(m.Content):
			return nil, skipEmpty
		case m.Role == "assistant" && asked:
			turns = append(turns, Turn{Messages: pending, Reference: m.Content})
			pending, asked = nil, false
		case m.Role == "assistant" && len(turns) > 0 && pending == nil:
			// A regenerated answer: the first stands.
		default:
			pending = append(pending, m)
			asked = asked || m.Role == "user"
		}
	}
	if asked {
		turns = append(turns, Turn{Messages: pending})
	}
	if turns == nil {
		return nil, skipEmpty
	}
	return turns, nil
}

// multiTurn reads AIPerf's list of turns. The record's time may be on the first of them.
func (b *builder) multiTurn(r *record, v *values) error {
	var items []json.RawMessage
	if err := v.cell[fTurns].unmarshal(&items, "a list of turns"); err != nil {
		return err
	}
	var last stamp
	for i, item := range items {
		t, at, err := b.listedTurn(item, last)
		if err != nil {
			return fmt.Errorf("turn %d: %w", i+1, err)
		}
		r.turns = foldSystem(append(r.turns, t))
		if r.at.kind == noTime && len(r.turns) == 1 && !b.ignoreTimes {
			r.at = at
		}
		last = at
	}
	if len(r.turns) == 0 {
		return skipEmpty
	}
	r.unit = cmp.Or(r.unit, time.Millisecond)
	r.turns[0].Messages = withSystem(v, r.turns[0].Messages)
	return nil
}

// listedTurn reads one of a record's turns; last is the time of the one before.
func (b *builder) listedTurn(item []byte, last stamp) (t Turn, at stamp, err error) {
	var v values
	if err := v.parse(item); err != nil {
		return t, at, err
	}
	if hasMedia(&v) {
		return t, at, skipMedia
	}
	if err := b.turn(&t, &v); err != nil || !v.has(fTime) {
		return t, at, err
	}
	if at, err = b.stamp(v.cell[fTime]); err != nil || v.has(fDelay) || last.kind != at.kind {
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

// batch reads a line of an OpenAI batch file.
func (b *builder) batch(r *record, v *values) error {
	var fields object
	if err := v.cell[fBody].unmarshal(&fields, "a request"); err != nil {
		return err
	}
	var body values
	if err := body.parse(v.cell[fBody].b); err != nil {
		return err
	}
	// Only these names mean the same in a body as in a row: "text", say, is an output format.
	request := values{}
	request.cell[fURL] = cell{name: aliases["url"]}
	request.cell[fOutputTokens], request.cell[fExpected] = body.cell[fOutputTokens], v.cell[fExpected]
	route, _, _ := strings.Cut(v.text(fURL), "?")
	route = strings.ToLower(strings.TrimRight(route, "/ "))
	named := protocol.ForPath("/" + route)
	is := func(api string, f field) bool {
		return named != nil && string(named.API) == api || route == "" && body.has(f)
	}
	switch {
	case strings.HasSuffix(route, "/embeddings"):
		return skipEmbeddings
	case is("chat", fMessages):
		r.api = "chat"
		request.cell[fMessages] = body.cell[fMessages]
	case is("responses", fInput):
		r.api = "responses"
		request.cell[fPrompt], request.cell[fSystem] = body.cell[fInput], body.cell[fSystem]
	case is("completions", fPrompt):
		r.api = "completions"
		request.cell[fPrompt] = body.cell[fPrompt]
	default:
		return fmt.Errorf("url is %s; only the chat, completions and responses routes can be replayed", words.Quote(v.cell[fURL].b))
	}
	if !request.hasText() {
		return fmt.Errorf("the body has no prompt for the %s route", r.api)
	}
	r.turns = []Turn{{Raw: r.api == "completions"}}
	err := b.turn(&r.turns[0], &request)
	if err == nil {
		r.turns[0].Extra, err = fields.withoutOwn()
	}
	return err
}
