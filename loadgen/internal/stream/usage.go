package stream

import (
	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
)

// This file holds the server's usage against its own total, the stream and the request.

const (
	// usualTokenBytes is the length of a token where the reply does not show it.
	usualTokenBytes = 4
	// countSlack covers tokens that have no text, such as those that end an answer or its reasoning.
	countSlack = 8
	// Over a whole answer no tokenizer averages longestMeanToken bytes, though a few tokens are as long as longestToken.
	longestMeanToken, longestToken = 16, 256
	// callMarkup is about the tokens around a call's arguments, which a server's parser reads and does not stream.
	callMarkup = 24
	// leastUnread is more frames than those that only open a message, or sign its reasoning.
	leastUnread = 3
)

// An audit is a reply's usage, mended to OpenAI's rule, with what was wrong with it.
type audit struct {
	protocol.Usage
	disputes []record.Dispute
}

func (a *audit) note(d record.Dispute) { a.disputes = append(a.disputes, d) }

func (r *Reader) audit() audit {
	a := audit{Usage: r.frame.Usage()}
	a.mendInput()
	a.mendOutput(r.Chunks())
	return a
}

// beyondParts returns how much of the total is neither input nor output, or 0 if that is not known.
func (a *audit) beyondParts() int {
	if a.Total <= 0 || a.Input <= 0 {
		return 0
	}
	return a.Total - a.Input - max(a.Output, 0)
}

func (a *audit) mendInput() {
	if a.Input <= 0 {
		return
	}
	named := max(a.CacheRead, 0) + max(a.CacheWritten, 0)
	cache := max(named, a.Cached)
	beyond := a.beyondParts()
	inTotal := beyond == cache && a.Reasoning != cache || a.Reasoning > 0 && beyond == cache+a.Reasoning
	switch {
	case cache > 0 && inTotal:
		a.Input = sumOf(a.Input, cache)
		a.note(record.CacheApart)
	case named > a.Input:
		a.Input = sumOf(a.Input, named)
		if a.Total > 0 && beyond < named { // the total leaves them out too
			a.Total = sumOf(a.Total, named)
		}
		a.note(record.CacheApart)
	case a.Cached > a.Input:
		a.Cached = protocol.Absent
		a.note(record.CachedOverInput)
	}
}

func (a *audit) mendOutput(chunks int) {
	beyond := a.beyondParts()
	switch {
	case beyond > 0 && a.Output <= 0 && a.Reasoning <= 0 && chunks > 0:
		a.Output = beyond // only the total was given
	case beyond > 0:
		a.Output = max(a.Output, 0) + beyond
		a.Reasoning = max(a.Reasoning, beyond)
		a.note(record.ReasoningApart)
	case a.Reasoning > 0 && (a.Reasoning > a.Output || a.Total <= 0 && chunks > a.Output && chunks <= a.Output+a.Reasoning):
		a.Output = sumOf(max(a.Output, 0), a.Reasoning)
		a.note(record.ReasoningApart)
	case beyond < 0:
		a.note(record.TotalShort)
	}
}

func sumOf(a, b int) int { return int(min(int64(a)+int64(b), protocol.MaxCount)) }

// hidden returns the tokens of reasoning that no chunk holds.
func (r *Reader) hidden(u protocol.Usage) int {
	answers := r.Chunks() - r.thoughts.chunks
	if r.thoughts.chunks > 0 && !r.summarized(u) {
		return 0
	}
	return max(0, min(u.Reasoning, u.Output-answers))
}

// summarized reports whether the reasoning that was streamed only sums up that which was billed.
func (r *Reader) summarized(u protocol.Usage) bool {
	t := r.thoughts
	if t.chunks == 0 || u.Reasoning <= 0 {
		return false
	}
	tokenBytes := float64(usualTokenBytes)
	if text, tokens := r.textBytes-t.bytes, u.Output-u.Reasoning; text > 0 && tokens > 0 {
		tokenBytes = min(tokenBytes, max(1, float64(text)/float64(tokens)))
	}
	shown := max(float64(t.chunks), float64(t.bytes)/tokenBytes)
	return t.summary || float64(u.Reasoning) > 2*shown+countSlack
}

// against holds the tokens that the chunks are said to have against the chunks, and against the cap.
func (r *Reader) against(streamed, chunks int) record.Dispute {
	asked := r.options.AskedTokens
	if chunks > streamed+streamed/10+2 { // a parser of tool calls may add a few chunks of its own
		if asked > 0 && (streamed == asked || chunks > asked && streamed < asked) || 2*r.textBytes < 3*chunks {
			return record.TokensSplit
		}
		return record.OutputUnderChunks
	}
	// No token is shorter than a byte, but one without text may have had an empty frame.
	unseen := streamed > r.textBytes && streamed > 2*r.frames
	unseen = unseen || r.sealed && r.thoughts.chunks == 0 && r.frame.Usage().Reasoning == protocol.Absent
	overCap := asked > 0 && chunks <= asked && streamed > asked+asked/10+2
	switch {
	case overCap && (2*streamed > r.textBytes || chunks == asked):
		return record.OutputOverclaimed
	case r.unread >= leastUnread && streamed-chunks >= r.unread:
		return record.TextUnread
	case r.calls && chunks > 1 && streamed < 10*callMarkup && streamed > chunks+chunks/10+2:
		return record.CallUnseen
	case unseen:
		return record.OutputUnseen
	case r.undercounted(streamed):
		return record.OutputUnderText
	}
	return ""
}

// undercounted reports whether the answer's text is too long for so few tokens. A count that reached the cap is borne out by it.
func (r *Reader) undercounted(streamed int) bool {
	asked := r.options.AskedTokens
	return (asked == 0 || streamed < asked) && r.textBytes-r.thoughts.bytes-longestToken > longestMeanToken*min(streamed, r.textBytes)
}
