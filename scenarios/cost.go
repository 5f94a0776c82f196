package scenarios

import (
	"math"

	"github.com/assay/assay/scenarios/internal/workfile"
)

// What a prompt may cost beyond its own text, before any server has been asked.
const (
	templateAllowance = 128 // a chat template, with the system message that it may add
	messageAllowance  = 8   // the markers around a message
	nonceAllowance    = 96  // a nonce, at a token a byte
)

// A cost is an amount sent. Its sums stop at the greatest int64.
type cost struct{ requests, input, output int64 }

func (c cost) plus(o cost) cost {
	add := func(a, b int64) int64 { return a + min(b, math.MaxInt64-a) }
	return cost{add(c.requests, o.requests), add(c.input, o.input), add(c.output, o.output)}
}

func (c cost) times(n int64) cost {
	mul := func(a int64) int64 {
		if n > 1 && a > math.MaxInt64/n {
			return math.MaxInt64
		}
		return a * n
	}
	return cost{mul(c.requests), mul(c.input), mul(c.output)}
}

func (c cost) atLeast(o cost) cost {
	return cost{max(c.requests, o.requests), max(c.input, o.input), max(c.output, o.output)}
}

// A size is what one row sends, counting a conversation's history each time that it is sent again.
type size struct {
	// asked sums the lengths that the row states. uncounted says that it has text with no stated length.
	asked     cost
	uncounted bool
	// bound is the most that the whole row can cost, and largest the most for one of its requests.
	bound, largest cost
	// context is enough for any of its requests with its answer.
	context int64
}

func (r row) size() size {
	var s size
	// A history is the conversation so far: as stated, at the most, and as it fills the context.
	type history struct{ asked, bound, context int64 }
	histories := newTrail[history](r)
	for i, t := range r.Turns {
		if ofInputs(t) != nil {
			own := sizeOfInputs(t)
			s = size{s.asked.plus(own.asked), s.uncounted || own.uncounted, s.bound.plus(own.bound), s.largest.atLeast(own.bound), max(s.context, own.context)}
			continue
		}
		n, out := int64(t.InputTokens), int64(t.OutputTokens)
		h, fresh := histories.before(i), r.fresh(i)
		if fresh {
			h = history{}
		}
		asked, bound, context := h.asked, h.bound, h.context
		if t.Messages != nil && n > asked {
			asked = 0 // Beside its new messages, SGLang gives the length of a turn's whole prompt.
		}
		asked += n
		if t.Tokens != nil {
			n += nonceTokens
		}
		switch {
		case t.Messages != nil:
			most := int64(textBytes(t) + len(t.Extra) + messageAllowance*len(t.Messages))
			if fresh {
				most += templateAllowance + nonceAllowance
			}
			bound += most
			context += most
			s.uncounted = s.uncounted || n == 0
		case fresh:
			bound = max(withSizingError(n), templateAllowance) + int64(len(t.Extra))
			context = n
		default:
			bound += withSizingError(n) + int64(len(t.Extra)) + messageAllowance
			context += n + messageAllowance
		}
		if most := mostMediaTokens(t); most > 0 {
			bound, s.uncounted = bound+most, true
		}
		s.asked = s.asked.plus(cost{1, asked, out})
		s.bound = s.bound.plus(cost{1, bound, out})
		s.largest = s.largest.atLeast(cost{1, bound, out})
		s.context = max(s.context, context+out)
		histories.set(i, history{asked + out, bound + out + messageAllowance, context + out + messageAllowance})
	}
	return s
}

// withSizingError is the most that a server may count for a prompt sized to n tokens.
func withSizingError(n int64) int64 { return n + n/100 + 2 }

func textBytes(t workfile.Turn) int {
	n := 0
	for _, m := range t.Messages {
		n += len(m.Content) + len(m.Extra)
	}
	return n
}
