package workfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/internal/base/words"
)

// This file reads AIPerf's dag_jsonl: a session to a line, whose turns may start other sessions.

const dagFormat = "aiperf-dag"

// A dagChild is an entry of spawns or forks: a session's id, or an object.
type dagChild struct {
	Children   []string `json:"children"`
	JoinAt     *int     `json:"join_at"`
	Child      string   `json:"child"`
	Background bool     `json:"background"`
}

func (c *dagChild) UnmarshalJSON(text []byte) error {
	if text[0] == '{' {
		type plain dagChild
		return decodeStrictly(text, (*plain)(c))
	}
	var number json.Number
	if json.Unmarshal(text, &c.Child) == nil {
		return nil
	}
	err := json.Unmarshal(text, &number)
	c.Child = number.String()
	return err
}

func decodeStrictly(text []byte, into any) error {
	d := json.NewDecoder(bytes.NewReader(text))
	d.DisallowUnknownFields()
	return d.Decode(into)
}

func (c dagChild) names() []string {
	if c.Child != "" || len(c.Children) == 0 {
		return append(c.Children, c.Child)
	}
	return c.Children
}

// children reads the branches under a key, from a turn of so many.
func children(r *record, v *values, key string, turn, turns int) error {
	c := v.use(key)
	var list []dagChild
	if c.name == nil {
		return nil
	}
	if err := c.unmarshal(&list, `a list of session ids, or of objects such as {"children": ["b"], "join_at": 2} or {"child": "b", "background": true}`); err != nil {
		return err
	}
	for _, entry := range list {
		b := branch{Parent: r.session, After: turn, Fork: key == "forks"}
		b.Final = b.Fork && !entry.Background
		switch at := entry.JoinAt; {
		case at != nil && (b.Fork || entry.Background || turn == SessionStart):
			return fmt.Errorf("%s has a join_at, but only what a turn spawns in the foreground can be joined", key)
		case at != nil && (*at <= turn || *at >= turns):
			return fmt.Errorf("join_at is %d; it counts from 0, and must name a turn after this one, %d, of the session's %d", *at, turn, turns)
		case at != nil:
			b.Join = *at
		case !b.Fork && !entry.Background && turn != SessionStart && turn+1 < turns:
			b.Join = turn + 1
		}
		for _, b.Child = range entry.names() {
			if err := addBranch(r, b); err != nil {
				return err
			}
		}
	}
	return nil
}

func addBranch(r *record, b branch) error {
	if r.session == "" {
		return errors.New("a session that starts others needs a session_id")
	}
	r.part = cmp.Or(r.part, &part{})
	if len(r.part.Branches) == maxTurns {
		return errTooManyTurns
	}
	r.part.Kind, r.part.Branches = dagSession, append(r.part.Branches, b)
	r.format, r.agents = dagFormat, true
	return nil
}

// sessionTurns reads the turns of a record, and the sessions that they start.
func (b *builder) sessionTurns(r *record, v *values, turns []*values, within []byte) error {
	if err := children(r, v, "pre_session_spawns", SessionStart, len(turns)); err != nil {
		return err
	}
	for i, t := range turns {
		b.leaveOutIgnored(t)
		if err := cmp.Or(children(r, t, "spawns", i, len(turns)), children(r, t, "forks", i, len(turns))); err != nil {
			return fmt.Errorf("turn %d: %w", i+1, err)
		}
	}
	if c := v.other("spawns"); c != nil && !c.empty() {
		return errors.New("spawns belongs to a turn, or to an orchestrator, which has no turns")
	}
	if r.format == dagFormat {
		b.note(Corrected, "spawns and forks are followed")
	}
	ofMessages := (r.session != "" || string(within) == "conversations") && len(turns) > 0 && !slices.ContainsFunc(turns, func(t *values) bool { return !t.has(fMessages) })
	if err := b.eachTurn(r, v, turns, within); err != nil {
		return err
	}
	if ofMessages {
		if r.session != "" {
			r.part = cmp.Or(r.part, &part{})
			r.part.Kind, r.agents = dagSession, r.agents || r.at.kind == noTime
		}
		if err := b.contextMode(r.turns, string(v.use("context_mode").b)); err != nil {
			return err
		}
	}
	if folded := len(turns) - len(r.turns); folded > 0 && r.part != nil { // Turns that were only a system message.
		for i := range r.part.Branches {
			if link := &r.part.Branches[i]; link.Parent == r.session && link.After != SessionStart {
				link.After = max(0, link.After-folded)
				if link.Join > 0 && len(r.turns) > 1 {
					link.Join = max(1, link.Join-folded)
				}
			}
		}
	}
	return nil
}

// contextMode settles whether turns add to the history. They do, unless the session or their repeating one another says otherwise.
func (b *builder) contextMode(turns []Turn, mode string) error {
	for i := 1; i < len(turns) && mode == ""; i++ {
		if t := &turns[i]; t.Whole && len(t.Messages) > 1 && (t.Messages[0].Role == "system" || len(t.Messages) > len(turns[i-1].Messages) && t.Extends(&turns[i-1])) {
			return nil
		}
	}
	size := 0
	for i := range turns {
		t := &turns[i]
		switch fold(mode) {
		case "", "deltaswithoutresponses":
			if t.Whole && i > 0 {
				b.note(Corrected, "a turn's messages add to the history")
			}
			t.Whole = false
		case "messagearraywithresponses":
			t.Whole = true
		case "deltaswithresponses":
			if t.Whole = true; i > 0 {
				t.Messages = slices.Concat(answered(turns[i-1]), t.Messages)
			}
			if size += messageBytes(t.Messages); size > maxSession {
				return errSessionSize
			}
		default:
			return fmt.Errorf("the context_mode %s is not supported; use deltas_without_responses, deltas_with_responses or message_array_with_responses", words.Quote(mode))
		}
	}
	if mode != "" {
		b.note(Corrected, "context_mode is read")
	}
	return nil
}

// answered returns a turn's messages with the answer that was taken off their end, if any.
func answered(t Turn) []Message {
	if t.Reference == "" {
		return t.Messages
	}
	return append(slices.Clip(t.Messages), Message{Role: "assistant", Content: t.Reference})
}

func (v *values) isOrchestrator() bool {
	c := v.other("orchestrator")
	return c != nil && bytes.EqualFold(c.b, []byte("true")) && v.hasAny(fSession, fTurns)
}

type dagRound struct {
	Spawns []string `json:"spawns"`
	Think  *float64 `json:"think_time_ms"`
}

// orchestrator reads a session that sends nothing, and only starts others: once, or in rounds.
func (b *builder) orchestrator(r *record, v *values) error {
	v.use("orchestrator")
	r.session = v.text(fSession)
	if turns := v.take(fTurns); !turns.empty() {
		return errors.New("an orchestrator has no turns of its own; leave out one of the two")
	}
	rounds, err := orchestratorRounds(v)
	if err != nil {
		return err
	}
	think := v.use("think_time_ms")
	if think.name != nil {
		think.name.unit = time.Millisecond
	}
	usual, err := b.delay(think)
	if err != nil {
		return err
	}
	for i, round := range rounds {
		link := branch{Parent: r.session, After: SessionStart, Round: i, Delay: usual}
		if ms := round.Think; ms != nil {
			if *ms < 0 || *ms > float64(maxDelay.Milliseconds()) {
				return fmt.Errorf("round %d has a think_time_ms of %g; it must be from 0 to %d", i+1, *ms, maxDelay.Milliseconds())
			}
			link.Delay = time.Duration(*ms * float64(time.Millisecond)).Round(time.Microsecond)
		}
		if len(round.Spawns) == 0 {
			return errors.New("an orchestrator needs spawns: its own, or in each of its rounds")
		}
		if i == 0 && link.Delay > 0 {
			b.note(Altered, "the pause before an orchestrator's first round is left out")
		}
		for _, link.Child = range round.Spawns {
			if err := addBranch(r, link); err != nil {
				return err
			}
		}
	}
	return nil
}

func orchestratorRounds(v *values) (rounds []dagRound, err error) {
	c := v.use("rounds")
	if c.opens("[") {
		if decodeStrictly(c.b, &rounds) != nil || len(rounds) == 0 {
			return nil, c.fault(errors.New("it must be a number, or a list of objects with spawns and perhaps think_time_ms"))
		}
		return rounds, nil
	}
	var each dagRound
	if spawns := v.use("spawns"); spawns.name != nil {
		err = spawns.unmarshal(&each.Spawns, "a list of session ids")
	}
	n := 1
	if c.name != nil && err == nil {
		n, err = turnNumber(c, 1)
	}
	if n > maxTurns {
		return nil, errTooManyTurns
	}
	return slices.Repeat([]dagRound{each}, n), err
}
