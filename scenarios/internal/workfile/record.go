package workfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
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
	// blockSize is set where the record states the tokens that a block id stands for.
	blockSize int
	// rounded marks a time of which a spreadsheet kept only the first digits.
	rounded bool
	// agents marks a format of agents' traces, and sized one whose ids are known to fit blockSize.
	agents, sized bool
	// grouped and standsAlone are evidence for and against rows that hold only new tokens.
	grouped, standsAlone bool
	part                 *part
}

// skipError is the reason for leaving out a record that is sound but cannot be sent.
type skipError string

func (s skipError) Error() string { return string(s) }

const (
	skipMedia       skipError = "video, files, or media that are no part of a user's message"
	skipMediaURL    skipError = "an image or audio at a URL, which Assay does not fetch; download it, and give its path"
	skipMediaRoute  skipError = "images or audio that the route does not take"
	skipNoOutput    skipError = "no output tokens (a failed request)"
	skipNoInput     skipError = "no input tokens"
	skipEmpty       skipError = "an empty prompt"
	skipToolSteps   skipError = "tool steps that are not chat messages"
	skipLoneAnswer  skipError = "an answer with no question before it"
	skipOtherRoute  skipError = "requests to routes that Assay does not speak"
	skipPlaceholder skipError = "SPEED-Bench's placeholder for a prompt"
)

// container is the kind of file that a record came from, and the format's name if nothing says more.
type container string

const (
	plainText  container = "text"
	delimited  container = "csv"
	jsonRecord container = "jsonl"
	parquetRow container = "parquet"
)

// builder makes records from values, by the same rules for every container.
type builder struct {
	*spelling
	ignoreTimes bool
	inputsAPI   string
	oneAPI      bool
	apart       bool
	// ignored holds the folded keys that the user wants left out.
	ignored []string
	found   map[string]bool // of those
	emit    func(*record) error
	rec     record
	// notes is nil where nobody wants them. pending are those of the record being built.
	notes   *Notes
	pending []note
	// modelIsLabel marks a format whose models are those of a service that was observed.
	modelIsLabel bool
	// onlyAgents refuses other records than those of agents' traces.
	onlyAgents bool
	// These number the sessions that have no id, or none that is sure to be their own.
	wekaSessions, spanLists int
	// left holds the reasons for which requests within the record are left out.
	left []skipError

	media *mediaSource
	// hasMediaColumns is set while a record is read whose messages may only mark the places of its media.
	hasMediaColumns bool
}

func (b *builder) add(line int, v *values, from container) error {
	b.line = line
	b.leaveOutIgnored(v)
	if inner, err := b.unwrap(v); err != nil || inner != nil {
		b.account(v, nil)
		b.commitNotes()
		for i := 0; i < len(inner) && err == nil; i++ {
			err = b.addOne(line, inner[i], from)
		}
		return err
	}
	return b.addOne(line, v, from)
}

func (b *builder) addOne(line int, v *values, from container) error {
	wasShareGPT := b.rec.format == "sharegpt"
	format, build := b.agentReader(v)
	b.rec, b.left = record{line: line, format: format, agents: build != nil}, b.left[:0]
	r := &b.rec
	if build == nil {
		if b.onlyAgents && !v.has(fTurns) {
			return errors.New("a folder may hold only agents' traces, and this is none; name the workload file in it")
		}
		b.settleMeanings(v)
		r.format, build = formatOf(v, from), b.build
	}
	err := build(r, v)
	if err == nil {
		err = b.checkText(r.turns)
	}
	if err == nil && b.apart {
		err = otherKind(kindOf(r.api, b.inputsAPI), b.inputsAPI)
	}
	if wasShareGPT && errors.Is(err, errNoRequest) {
		r.format = "sharegpt" // Published ShareGPT files have a few records with no conversation.
		err = skipEmpty
	}
	if reason, ok := errors.AsType[skipError](err); ok {
		r.skip, r.turns = string(reason), nil
		b.pending = slices.DeleteFunc(b.pending, func(n note) bool { return n.kind != Corrected })
	} else if err != nil {
		return err
	} else {
		b.account(v, nil)
	}
	b.commitNotes()
	for _, reason := range b.left {
		if err := b.emit(&record{line: line, skip: string(reason)}); err != nil {
			return err
		}
	}
	return b.emit(r)
}

// lost leaves out one request of a record that has others.
func (b *builder) lost(reason skipError) { b.left = append(b.left, reason) }

func formatOf(v *values, from container) string {
	switch {
	case v.has(fParent):
		return "qwen"
	case v.has(fBlocks):
		return "mooncake"
	case v.has(fBody) && !v.hasText() && v.cell[fBody].name.added:
		return cmp.Or(v.cell[fBody].name.format, "requests")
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
	// BurstGPT's sessions and models only label rows that each stand alone.
	if b.modelIsLabel = r.format == "burstgpt"; !b.modelIsLabel {
		r.session = v.text(fSession)
	}
	if err := cmp.Or(b.arrival(r, v), b.namedParent(r, v)); err != nil {
		return err
	}
	r.delayed = v.has(fDelay)
	r.grouped, r.standsAlone = v.other("group_id") != nil, v.says("type", "single_turn")
	if err := b.withMedia(v, &r.turns, func() error { return b.turns(r, v) }); err != nil {
		return err
	}
	if r.session == "" && r.turns[0].Delay > 0 {
		v.cell[fDelay].taken = false
	}
	return b.statedBlockSize(r, v)
}

// turns reads a record by its shape, and gives it at least one turn.
func (b *builder) turns(r *record, v *values) error {
	switch flat := b.flatRequest(v); {
	case v.has(fBody) && !v.hasText():
		return b.logged(r, v)
	case flat.texts != nil:
		return b.inputsRow(r, v, flat)
	case v.has(fConversation) && v.cell[fConversation].opens("[["):
		return b.listedTurns(r, v, fConversation)
	case v.has(fConversation):
		return b.transcript(r, v, fConversation)
	case v.has(fTurns):
		v.says("type", "multi_turn")
		return b.listedTurns(r, v, fTurns)
	case v.hasText(), v.hasAny(fInputTokens, fBlocks, fTokens), usageOf(v).input() > 0:
		return b.single(r, v)
	case v.other("input_prompt_length") != nil:
		return b.toolLoop(r, v)
	}
	if list := v.other("payloads"); list != nil && !list.empty() {
		return b.payloads(r, list)
	}
	turns, err := numberedTurns(v)
	if err != nil || turns == nil {
		return cmp.Or(err, errNoRequest)
	}
	return b.eachTurn(r, v, turns, nil)
}

func (b *builder) single(r *record, v *values) error {
	r.turns = make([]Turn, 1)
	t := &r.turns[0]
	if err := b.turn(t, v); err != nil {
		return err
	}
	switch answers := t.Messages != nil && v.has(fPrompt) && v.cell[fPrompt].name.added && roles[fold(string(v.cell[fRole].b))] == "assistant"; {
	case answers && r.session == "":
		return skipLoneAnswer
	case answers: // A chat log with a row for each message. foldAnswers takes it from here.
		v.take(fRole)
		t.Messages = []Message{{Role: "assistant", Content: v.text(fPrompt)}}
	case v.says("type", "single_turn") && r.session != "" && !t.Whole:
		t.Whole = true
		b.note(Corrected, "single_turn rows carry no history")
	case v.has(fMessages) && v.says("assistant_responses", "live"):
		t.Whole = false
		b.note(Corrected, "assistant_responses is read")
	case v.has(fMessages):
		b.splitMessages(r, v)
	}
	return nil
}

// statedBlockSize reads the size of a record's blocks, where it gives one.
func (b *builder) statedBlockSize(r *record, v *values) (err error) {
	if slices.ContainsFunc(r.turns, func(t Turn) bool { return t.Tokens != nil }) {
		r.blockSize = tokenBlock
	} else if c := v.other("block_size"); c != nil && v.has(fBlocks) {
		c.taken, c.name = true, &alias{name: "block_size"}
		r.blockSize, err = b.tokens(*c)
	}
	return err
}

var spreadsheetNumber = regexp.MustCompile(`^\d[.,]?\d{0,5}E\+(09|1\d)$`)

// arrival reads the record's time. Without timed replay it matters only within a session.
func (b *builder) arrival(r *record, v *values) (err error) {
	if !v.has(fTime) || b.ignoreTimes && r.session == "" {
		return nil
	}
	c := v.take(fTime)
	if b.ignoreTimes {
		b.note(sessionKey, string(c.key))
	}
	r.at, err = b.stamp(c)
	r.unit = c.name.unit
	r.rounded = bytes.Contains(c.b, []byte("E+")) && spreadsheetNumber.Match(c.b)
	if r.format == "qwen" || r.format == "burstgpt" {
		r.unit = cmp.Or(r.unit, time.Second)
	}
	return err
}

// turn reads one request. Whole is set as if it were a later turn of a session.
func (b *builder) turn(t *Turn, v *values) (err error) {
	if t.Delay, err = b.delay(v.take(fDelay)); err != nil {
		return err
	}
	if c := v.cell[fDelay]; c.name != nil && c.name.added {
		b.note(Corrected, string(c.key)+" is in seconds")
	}
	answer, err := b.prompt(t, v)
	if err != nil {
		return err
	}
	if err := b.requestFields(t, v, !v.inTable && v.hasText()); err != nil {
		return err
	}
	return b.recordedLength(t, v, answer)
}

// prompt reads what a request sends, and the length that it states. It returns the answer with which its messages ended.
func (b *builder) prompt(t *Turn, v *values) (answer string, err error) {
	if c := v.cell[fInputTokens]; c.name != nil && (!c.name.added || !v.hasText()) {
		if t.InputTokens, err = b.tokens(c); err != nil {
			return "", err
		}
	}
	if t.Blocks, err = blockIDs(v.cell[fBlocks]); err != nil {
		return "", err
	}
	t.Whole = v.hasAny(fBlocks, fMessages)
	switch {
	case v.hasText():
		answer, err = b.readText(t, v)
		if onlyLengths := t.InputTokens > 0 && errors.Is(err, skipEmpty); err != nil && !onlyLengths {
			return "", err
		}
	case v.has(fTokens) && !v.has(fBlocks):
		if err := readTokens(t, v.take(fTokens)); err != nil {
			return "", err
		}
	case v.hasAny(fInputTokens, fBlocks):
	case usageOf(v).input() > 0:
		t.InputTokens = usageOf(v).input()
	default:
		return "", errNoRequest
	}
	if err := b.statedLength(t, v); err != nil || t.Messages != nil || t.Tokens != nil {
		return answer, err
	}
	v.take(fInputTokens)
	v.take(fBlocks)
	if t.InputTokens == 0 && (v.has(fInputTokens) || t.Blocks == nil) {
		return "", skipNoInput
	}
	return "", nil
}

// delay reads a wait, in milliseconds unless its name says otherwise or it is written as on a clock.
func (b *builder) delay(c cell) (time.Duration, error) {
	if c.name == nil {
		return 0, nil
	}
	unit := cmp.Or(c.name.unit, time.Millisecond)
	d, err := b.number(c.b)
	if errors.Is(err, errNotNumber) {
		if st, ok := b.date(string(c.b)); ok && (st.kind == elapsed || st.kind == timeOfDay) {
			d, unit, err = st.decimal, time.Second, nil
		}
	}
	if err != nil {
		return 0, c.fault(err)
	}
	wait, ok := between(decimal{}, d, unit)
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
