package protocol

import (
	"bytes"
	"sync"
)

// A pattern is what the frames of a reply repeat around their text: all before it, and after it the rest of
// the choices. Decoding that again for each token would be most of the work.
type pattern struct {
	bytes     []byte
	textAt    int
	reasoning bool
	// debt grows with each attempt to learn and falls with each use, so that a server whose frames all differ costs little.
	debt int
	rest []byte
}

const learningCost, mostDebt = 8, 24

func (p *pattern) reset() { *p = pattern{bytes: p.bytes[:0], rest: p.rest} }

// apply takes the text from a frame that fits, and returns an object of its further fields, or nil if there are none.
func (p *pattern) apply(f *Frame, data []byte) (further []byte, fits bool) {
	data, fits = bytes.CutPrefix(data, p.bytes[:p.textAt])
	n := plainLength(data)
	after, closed := bytes.CutPrefix(data[n:], p.bytes[p.textAt:])
	last := string(after) == "}"
	if p.textAt == 0 || !fits || n == 0 || !closed || !last && !bytes.HasPrefix(after, []byte(`,"`)) {
		return nil, false
	}
	if p.debt = max(p.debt-1, 0); p.reasoning {
		f.Reasoning = append(f.Reasoning, data[:n]...)
	} else {
		f.Content = append(f.Content, data[:n]...)
	}
	if last {
		return nil, true
	}
	p.rest = append(append(p.rest[:0], '{'), after[1:]...)
	return p.rest, true
}

// plainLength counts the first bytes that mean themselves in a JSON string.
func plainLength(b []byte) int {
	for i, c := range b {
		if c == '"' || c == '\\' || c < ' ' {
			return i
		}
	}
	return len(b)
}

// learn guesses a pattern from a frame that has been decoded, and keeps it if the decoder bears it out.
func (p *pattern) learn(f *Frame, data []byte) {
	text := f.Content
	if len(text) == 0 {
		text = f.Reasoning
	}
	if len(text) == 0 || plainLength(text) < len(text) || len(f.FinishReason) > 0 || p.debt >= mostDebt {
		return
	}
	p.debt += learningCost
	p.rest = append(append(append(p.rest[:0], '"'), text...), '"')
	start := bytes.LastIndex(data, p.rest) + 1
	if start == 0 {
		return
	}
	after := data[start+len(text):]
	after = after[:bytes.Index(after, []byte("}]"))+len("}]")]
	p.rest = append(append(append(append(p.rest[:0], data[:start]...), trialText...), after...), '}')
	if reasoning, ok := saysOnlyTrialText(p.rest); ok {
		p.bytes, p.textAt, p.reasoning = append(append(p.bytes[:0], data[:start]...), after...), start, reasoning
	}
}

// trialText is spelt with an escape, so that it can only come from a string that is read as text.
const trialText, trialMeaning = `\u0007q7z`, "\aq7z"

var trialFrames = sync.Pool{New: func() any { return new(Frame) }}

func saysOnlyTrialText(data []byte) (asReasoning, ok bool) {
	f := trialFrames.Get().(*Frame)
	defer trialFrames.Put(f)
	f.Reset()
	f.Clear()
	f.spoken = true
	matched, err := f.choicesAndOthers(data)
	asReasoning = string(f.Reasoning) == trialMeaning
	otherText := len(f.Content) + len(f.Reasoning) - len(trialMeaning) + len(f.Tool) + len(f.FinishReason) + len(f.kind) + len(f.behind)
	counts := f.Running != 0 || f.TokenIDs != 0 || f.usage != noUsage || f.cacheN != Absent
	flags := f.Summary || f.Sealed || f.Calls || f.Counted || f.Timed || f.Unread || f.Failed
	return asReasoning, matched && err == nil && bytes.Count(data, []byte(trialMeaning[1:])) == 1 &&
		(asReasoning || string(f.Content) == trialMeaning) && otherText == 0 && !counts && !flags
}
