package workfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"time"
)

// record is one line or object of the file, before its time has a unit and its session is joined.
type record struct {
	line    int
	at      stamp
	unit    time.Duration // of a bare time, where the format or the field's name states it
	session string
	turns   []Turn
	delayed bool   // its first turn states a delay
	skip    string // why it is left out; it then has no turns
	format  string
	api     string
}

// skipError is the reason for leaving out a record that is sound but cannot be sent.
type skipError string

func (s skipError) Error() string { return string(s) }

const (
	skipMedia      skipError = "images, audio, video or files"
	skipNoOutput   skipError = "no output tokens (a failed request)"
	skipNoInput    skipError = "no input tokens"
	skipEmpty      skipError = "an empty prompt"
	skipEmbeddings skipError = "embeddings requests"
	skipToolSteps  skipError = "tool steps that are not chat messages"
)

// container is the kind of file that a record came from, and the format's name if nothing says more.
type container string

const (
	plainText  container = "text"
	delimited  container = "csv"
	jsonRecord container = "jsonl"
)

// builder makes records from values, by the same rules for every container.
type builder struct {
	*spelling
	ignoreTimes bool
	emit        func(*record) error
	rec         record
}

func (b *builder) add(line int, v *values, from container) error {
	wasShareGPT := b.rec.format == "sharegpt"
	b.line = line
	b.rec = record{line: line, format: formatOf(v, from)}
	r := &b.rec
	err := b.build(r, v)
	if err == nil {
		err = checkNUL(r.turns)
	}
	if wasShareGPT && errors.Is(err, errNoRequest) {
		r.format = "sharegpt" // Published ShareGPT files have a few records with no conversation.
		err = skipEmpty
	}
	if reason, ok := errors.AsType[skipError](err); ok {
		r.skip, r.turns = string(reason), nil
	} else if err != nil {
		return err
	}
	return b.emit(r)
}

func formatOf(v *values, from container) string {
	switch {
	case v.has(fParent):
		return "qwen"
	case v.has(fBlocks):
		return "mooncake"
	case v.has(fBody) && !v.hasText():
		return "openai-batch"
	case v.has(fConversation):
		return "sharegpt"
	case v.has(fMessages):
		return "messages"
	case v.has(fInputTokens) && v.cell[fInputTokens].name.format != "":
		return v.cell[fInputTokens].name.format
	case from != jsonRecord, v.has(fInstruction):
		return string(from)
	case v.has(fTurns), v.has(fPrompt) && v.cell[fPrompt].name.format != "":
		return "aiperf"
	}
	return string(from)
}

var errNoRequest = errors.New("the record describes no request; " + wantColumns)

func (b *builder) build(r *record, v *values) (err error) {
	if v.has(fResult) {
		return errResults
	}
	// BurstGPT's sessions only label rows that each stand alone.
	if r.format != "burstgpt" {
		r.session = v.text(fSession)
	}
	if err := b.arrival(r, v); err != nil {
		return err
	}
	r.delayed = v.has(fDelay)
	switch {
	case hasMedia(v):
		return skipMedia
	case r.format == "openai-batch":
		return b.batch(r, v)
	case v.has(fConversation):
		r.turns, err = shareGPT(v)
		return err
	case v.has(fTurns):
		return b.multiTurn(r, v)
	}
	r.turns = make([]Turn, 1)
	return b.turn(&r.turns[0], v)
}

// arrival reads the record's time. Without timed replay it matters only within a session.
func (b *builder) arrival(r *record, v *values) (err error) {
	c := v.cell[fTime]
	if c.name == nil || b.ignoreTimes && r.session == "" {
		return nil
	}
	r.at, err = b.stamp(c)
	r.unit = c.name.unit
	if r.format == "qwen" || r.format == "burstgpt" {
		r.unit = cmp.Or(r.unit, time.Second)
	}
	return err
}

func hasMedia(v *values) bool {
	for _, f := range [...]field{fImage, fAudio, fVideo} {
		if v.has(f) && len(bytes.Trim(v.cell[f].b, "[] \n")) > 0 {
			return true
		}
	}
	return false
}

// turn reads one request. Whole is set as if it were a later turn of a session.
func (b *builder) turn(t *Turn, v *values) (err error) {
	if t.InputTokens, err = b.tokens(v.cell[fInputTokens]); err != nil {
		return err
	}
	if t.OutputTokens, err = b.tokens(v.cell[fOutputTokens]); err != nil {
		return err
	}
	if t.Delay, err = b.delay(v.cell[fDelay]); err != nil {
		return err
	}
	if t.Blocks, err = blockIDs(v.cell[fBlocks]); err != nil {
		return err
	}
	t.Whole = v.hasAny(fBlocks, fMessages)
	if v.hasText() {
		err := readText(t, v)
		if onlyLengths := t.InputTokens > 0 && errors.Is(err, skipEmpty); err != nil && !onlyLengths {
			return err
		}
	}
	switch {
	case t.Messages == nil && !v.hasAny(fInputTokens, fBlocks):
		return errNoRequest
	case v.has(fOutputTokens) && t.OutputTokens == 0:
		return skipNoOutput
	case t.Messages == nil && t.InputTokens == 0 && (v.has(fInputTokens) || t.Blocks == nil):
		return skipNoInput
	}
	t.Extra, err = extraFields(v)
	return err
}

// delay reads a wait, in milliseconds unless its name says otherwise.
func (b *builder) delay(c cell) (time.Duration, error) {
	if c.name == nil {
		return 0, nil
	}
	d, err := b.number(c.b)
	if err != nil {
		return 0, c.fault(err)
	}
	wait, ok := between(decimal{}, d, cmp.Or(c.name.unit, time.Millisecond))
	if !ok || wait > maxDelay {
		return 0, c.fault(fmt.Errorf("the limit is %d days", maxDelay/(24*time.Hour)))
	}
	return wait, nil
}

// between returns the time from one reading to a later one, to the microsecond, if it is within maxSpan.
func between(from, to decimal, unit time.Duration) (time.Duration, bool) {
	whole := to.whole - from.whole
	if to.less(from) || whole > int64(maxSpan/unit) {
		return 0, false
	}
	d := time.Duration(whole)*unit + time.Duration(to.billionths-from.billionths)*unit/billion
	return d.Round(time.Microsecond), true
}
