package recorder

import (
	"cmp"
	"encoding/json"
	"errors"
	"hash/maphash"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/assay/assay/internal/base/words"
)

// maxTokens is the longest length that a workload file may have. A count beyond it is no count.
const maxTokens = 20_000_000

// A scribe turns exchanges into rows, in the order in which they ended.
type scribe struct {
	queue chan *exchange
	// held counts the bytes of the exchanges that are under way or waiting, and written the exchanges that are done.
	held, written atomic.Int64
	stop, done    chan struct{}
	counts        *tally

	file     traceFile
	redact   func(string) string
	keepText bool
	began    time.Time
	prefixes *prefixes
	sessions *sessions
	// giveWay comes between its steps, so that on one core no chunk waits for a whole row.
	giveWay     func()
	secretNames secretNames
	// told is the number of lost requests that rows have told of.
	told int
}

func newScribe(d disk, counts *tally, redact func(string) string, keepText bool, giveWay func()) *scribe {
	return &scribe{
		queue: make(chan *exchange, 1<<14), stop: make(chan struct{}), done: make(chan struct{}), counts: counts,
		file: traceFile{disk: d}, redact: redact, keepText: keepText, began: time.Now(), prefixes: newPrefixes(), sessions: newSessions(giveWay),
		giveWay: giveWay, secretNames: secretNames{},
	}
}

// take never waits.
func (s *scribe) take(x *exchange) {
	s.counts.seen()
	select {
	case s.queue <- x:
	default:
		x.release()
		s.counts.lose(lostBehind, nil)
	}
}

func (s *scribe) run() {
	defer close(s.done)
	for {
		select {
		case x := <-s.queue:
			s.write(x)
		case <-s.stop:
			for len(s.queue) > 0 {
				s.write(<-s.queue)
			}
			if err := s.file.Close(); err != nil {
				s.counts.warn("close", "the end of the file may be missing: "+err.Error())
			}
			return
		}
	}
}

// close waits for the last rows for as long as the disk takes any.
func (s *scribe) close() {
	close(s.stop)
	for before := int64(-1); before < s.written.Load(); {
		before = s.written.Load()
		select {
		case <-s.done:
			return
		case <-time.After(patience):
		}
	}
}

func (s *scribe) write(x *exchange) {
	defer s.written.Add(1)
	defer x.release()
	s.giveWay()
	e, lost := s.read(x)
	s.giveWay()
	if lost != "" {
		s.counts.lose(lost, nil)
		return
	}
	keep := func() {}
	switch {
	case e.row.Outcome == failed, e.row.Outcome == hungUp && e.row.Output == 0:
	case generates(x.route):
		keep = s.place(e)
	default:
		e.row.Batch, e.row.Output = e.request.batch(), 0
		e.countInput(func() int { return textBytes(e.messages)/bytesPerToken + 1 })
	}
	s.giveWay()
	e.row.Lost = s.counts.lostSoFar() - s.told
	if err := s.file.add(appendJSON(nil, &e.row)); err != nil {
		s.counts.lose(lostDisk, err)
		return
	}
	s.told += e.row.Lost
	keep()
	s.counts.add(&e.row)
}

func textBytes(messages []message) (n int) {
	for _, m := range messages {
		n += len(m.text)
	}
	return n
}

// An entry is an exchange on its way to being a row.
type entry struct {
	row        row
	request    request
	messages   []message
	reply      reply
	start, end time.Time
}

// read fills in all that an exchange says by itself.
func (s *scribe) read(x *exchange) (*entry, loss) {
	asked, lostRequest := x.request.unpack(x.header.Get("Content-Encoding"))
	answer, lostReply := x.reply.unpack(x.replyEncoding)
	if lost := cmp.Or(lostRequest, lostReply); lost != "" {
		return nil, lost
	}
	e := &entry{start: x.start, end: x.end, reply: readReply(x.route, answer)}
	s.giveWay()
	err := json.Unmarshal(asked, &e.request)
	s.giveWay()
	if _, oneField := errors.AsType[*json.UnmarshalTypeError](err); err == nil || oneField {
		e.messages = e.request.prompt()
	}
	if e.reply.whole {
		e.end = x.reply.last
	}
	secrets := s.secretNames.secretsOf(x.header, x.query)
	redact := func(text string) string { return s.redact(secrets.Redact(text)) }
	e.row = row{
		Version: version, Timestamp: milliseconds(e.start.Sub(s.began)), Duration: milliseconds(e.end.Sub(e.start)),
		API: string(x.route.API), Model: words.Clip(redact(e.request.Model), 200), Stream: e.request.Stream,
		Status: x.status, Outcome: outcomeOf(x, &e.reply), Tools: len(e.request.Tools) + len(e.request.Functions),
	}
	succeeded := x.status == http.StatusOK && !x.hungUp
	switch {
	case succeeded && len(answer) > 0 && !e.reply.understood, e.row.Outcome != failed && e.messages == nil && x.status != 0:
		return nil, lostUnread
	case e.row.Outcome != failed && generates(x.route):
		e.countOutput()
	}
	if s.keepText && len(asked)+len(e.reply.text) < mostSessionBytes/2 {
		e.row.Body = withoutSecrets(asked, secrets, s.redact)
		e.row.Answer = redact(string(e.reply.text))
	}
	return e, ""
}

func outcomeOf(x *exchange, r *reply) outcome {
	switch {
	case r.failed, x.status >= http.StatusMultipleChoices:
		return failed
	case r.whole && r.calls:
		return calledTool
	case r.whole:
		return answered
	case x.hungUp:
		return hungUp
	}
	return failed
}

func (e *entry) countOutput() {
	tokens := e.reply.output
	if tokens <= 0 || tokens > maxTokens || !e.reply.whole && tokens < e.reply.chunks {
		if tokens = min(e.reply.estimate(), maxTokens); tokens > 0 || e.reply.whole {
			e.row.Estimated = append(e.row.Estimated, "output_length")
		}
	}
	answers := min(max(e.request.Answers, 1), maxTokens)
	e.row.Output = max((tokens+answers-1)/answers, bit(e.reply.whole))
}

// countInput reports whether the server gave the length.
func (e *entry) countInput(estimate func() int) bool {
	if e.reply.input <= 0 || e.reply.input > maxTokens {
		e.row.Input, e.row.Estimated = min(estimate(), maxTokens), append(e.row.Estimated, "input_length")
		return false
	}
	e.row.Input = e.reply.input
	if e.reply.cached >= 0 {
		e.row.Cached = &e.reply.cached
	}
	return true
}

// spoken returns the tokens of the answer that a later prompt can hold, which its reasoning is not.
func (e *entry) spoken() int {
	if r := &e.reply; r.reasoning == 0 && r.reasoningBytes > 0 {
		return e.row.Output * len(r.text) / (len(r.text) + r.reasoningBytes)
	}
	return max(0, e.row.Output-e.reply.reasoning)
}

// place gives a row its blocks and its session. It returns what is to be done once the row is in the file.
func (s *scribe) place(e *entry) (keep func()) {
	r := &e.row
	m := s.prefixes.find(&e.request, e.messages)
	if e.countInput(func() int { return s.prefixes.estimate(&m) }) && e.request.Previous == "" {
		s.prefixes.counted.bytes += m.whole().end
		s.prefixes.counted.tokens += r.Input
	}
	s.giveWay()
	prompt := s.prefixes.add(&m, r.Input, e.reply.cached)
	prompt.answerBytes = len(e.reply.text) + templateBytes
	if e.reply.id != "" {
		s.prefixes.replies.put(maphash.String(seed, e.reply.id), prompt)
	}
	r.BlockSize, r.Blocks = blockTokens, s.prefixes.blocks(prompt)

	size := 1<<10 + 8*len(r.Blocks) + len(r.Body)
	s.giveWay()
	l := s.sessions.find(&m, e.messages, e.start, size)
	t := s.sessions.next(l)
	t.end, t.calls, t.prompt, t.answer = e.end, e.reply.calls, r.Input, e.spoken()
	r.Session, r.Turn, r.Agent = t.agent.session.id, t.number, t.agent.number
	if l.after != nil {
		r.After, r.Delay = &l.after.number, new(milliseconds(l.pause(e.start)))
	}
	for _, child := range l.awaits {
		r.Awaits = append(r.Awaits, child.number)
	}
	if l.answered {
		r.Carried = max(0, min(l.after.answer, r.Input-l.after.prompt))
	}
	return func() { s.sessions.keep(t, l, prompt.hash, e.reply.text, size) }
}
