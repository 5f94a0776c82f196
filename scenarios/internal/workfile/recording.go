package workfile

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/assay/assay/internal/base/textfile"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/protocol"
	sent "github.com/assay/assay/loadgen/record"
)

// This file reads the rows that assay record writes. Beside a trace's usual keys, each names the turns that it follows.

const (
	recordingFormat  = "assay-record"
	recordingVersion = 1

	skipFailed  skipError = "requests that failed, or got no answer, when they were recorded"
	skipCutLine skipError = "a last line that was cut short when the recording ended"
)

func (v *values) isRecorded() bool { return v.other("assay_record") != nil }

func (b *builder) recorded(r *record, v *values) (err error) {
	stated := v.use("assay_record")
	if version, _ := turnNumber(stated, 1); version != recordingVersion {
		return fmt.Errorf("the recording has version %s, and this Assay reads version %d; use a later one", words.Quote(stated.b), recordingVersion)
	}
	if lost, _ := turnNumber(v.use("lost"), 0); lost > 0 {
		for range min(lost, maxTurns) {
			b.lost("requests that the recording lost")
		}
	}
	outcome := string(v.use("outcome").b)
	if outcome == "failed" || !v.has(fInputTokens) {
		return skipFailed
	}
	route, err := protocol.ForAPI(sent.API(v.use("api").b))
	if err != nil {
		return err
	}
	r.session, r.turns = v.text(fSession), make([]Turn, 1)
	t := &r.turns[0]
	t.API, t.Model, t.Whole = string(route.API), v.text(fModel), true
	if err := cmp.Or(b.arrival(r, v), b.recordedLengths(r, v), b.recordedPlace(r, v)); err != nil {
		return err
	}
	r.unit, r.api = time.Millisecond, t.API
	if route.Batch > 0 {
		if t.Batch, err = b.tokens(v.use("batch")); err != nil {
			return err
		} else if t.Batch = max(t.Batch, 1); t.Batch > protocol.MaxInputs {
			return skipError(fmt.Sprintf("more than the limit of %d inputs", protocol.MaxInputs))
		}
		t.InputTokens = max(1, (t.InputTokens+t.Batch/2)/t.Batch)
	}
	if outcome == "hung-up" {
		b.note(Altered, "the client hung up, so the answer is asked for as far as it got")
	}
	if v.use("estimated").name != nil {
		b.note(Altered, "the server gave no usage, so the recorded lengths are estimates")
	}
	if v.says("stream", "false") && route.Streams {
		b.note(Altered, "the request asked for no stream, and gets one unless --no-stream is given")
	}
	for _, observed := range [...]string{"stream", "status", "duration", "cached_tokens", "tool_count", "response_text"} {
		v.use(observed)
	}
	if v.has(fBody) {
		b.recordedText(t, route, v.take(fBody))
	}
	return nil
}

func (b *builder) recordedLengths(r *record, v *values) error {
	t := &r.turns[0]
	var faults [5]error
	t.InputTokens, faults[0] = b.tokens(v.take(fInputTokens))
	t.OutputTokens, faults[1] = b.tokens(v.take(fOutputTokens))
	t.Carried, faults[2] = b.tokens(v.use("carried_length"))
	t.Blocks, faults[3] = blockIDs(v.take(fBlocks))
	r.blockSize, faults[4] = b.tokens(v.use("block_size"))
	if err := cmp.Or(faults[:]...); err != nil || t.InputTokens > 0 {
		return err
	}
	return skipNoInput
}

// recordedPlace gives the turn a link that still has the recording's own numbers.
func (b *builder) recordedPlace(r *record, v *values) (err error) {
	if r.session == "" {
		return nil
	}
	t, link := &r.turns[0], &Link{After: SessionStart}
	r.part, r.delayed, t.Link = &part{Kind: recordedRow}, true, link
	for key, into := range map[string]*int{"turn": &r.part.Place, "agent": &link.Agent, "after": &link.After} {
		if c := v.use(key); c.name != nil {
			if *into, err = turnNumber(c, 0); err != nil {
				return err
			}
		}
	}
	v.cell[fFallback] = cell{} // Elsewhere a turn is a prompt.
	if c := v.use("awaits"); c.name != nil {
		err = c.unmarshal(&link.Awaits, "a list of turns")
	}
	if err == nil {
		t.Delay, err = b.delay(v.take(fDelay))
	}
	return err
}

// graphOfRecording joins a session's rows. One whose earlier turns were taken out of the file keeps its own time.
func graphOfRecording(pieces []record, lost losses) ([]Turn, error) {
	turns, links := make([]Turn, len(pieces)), make([]Link, len(pieces))
	if len(pieces) > maxTurns {
		return nil, textfile.At(pieces[maxTurns].line, errTooManyTurns)
	}
	places := map[int]int{}
	for i, r := range pieces {
		t, named := r.turns[0], r.turns[0].Link
		links[i] = Link{After: SessionStart, Agent: named.Agent}
		if after, ok := places[named.After]; ok {
			links[i].After = after
		} else if t.Carried = 0; i > 0 {
			t.Delay, _ = between(pieces[0].at.decimal, r.at.decimal, time.Millisecond)
			lost.notes[Altered].add("the turn before is not in the file, so the request follows its session's start", 1)
		}
		for _, turn := range named.Awaits {
			if place, ok := places[turn]; ok {
				links[i].Awaits = append(links[i].Awaits, place)
			}
		}
		if _, twice := places[r.part.Place]; twice {
			return nil, textfile.At(r.line, errors.New("the session has this turn twice; remove one"))
		}
		turns[i], places[r.part.Place] = t, i
	}
	turns[0].Delay, links[0].Agent = 0, 0
	setLinks(turns, links)
	row := Row{Turns: turns}
	row.chooseAnswers(lost)
	row.chooseText(lost)
	return turns, nil
}

// chooseAnswers keeps Carried only where the server's own answers bring the replay nearer to the recording. They
// are in its cache as the recorded ones were, but a prompt that was rewritten shares less with a history of them.
func (r Row) chooseAnswers(lost losses) {
	var all, gained, forfeited int
	written := make([]int, len(r.Turns)) // the tokens of each prompt that precede the first such answer
	for i, t := range r.Turns {
		all, gained, written[i] = all+t.InputTokens, gained+t.Carried, t.InputTokens
		if after := r.After(i); t.Carried > 0 {
			written[i] = written[after]
		} else if after != SessionStart && t.Blocks != nil {
			forfeited += max(0, CommonPrefix(r.Turns[after].Blocks, t.Blocks)*t.InputTokens/len(t.Blocks)-written[after])
		}
	}
	matters := 50*gained >= all
	if matters && 100*forfeited <= all {
		return
	} else if matters {
		lost.notes[Altered].add("the session rewrites its history, so its earlier answers are not the server's own, and miss its cache", len(r.Turns))
	}
	for i := range r.Turns {
		r.Turns[i].Carried = 0
	}
}

// chooseText sends a session's text only if every turn has one, since a text shares nothing with a stand-in.
func (r Row) chooseText(lost losses) {
	texts := 0
	for _, t := range r.Turns {
		texts += int(bit(t.Messages != nil))
	}
	for i := range r.Turns {
		t := &r.Turns[i]
		if texts < len(r.Turns) {
			t.Messages, t.Extra = nil, nil
			continue
		}
		if t.Blocks = nil; t.Carried > 0 && !t.Extends(&r.Turns[r.After(i)]) {
			t.Carried = 0
		}
	}
	if texts > 0 && texts < len(r.Turns) {
		lost.notes[Altered].add("another request of the session has no text that can be sent, so synthetic text of its length stands in", texts)
	}
}
