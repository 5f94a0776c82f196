package scenarios

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/assay/assay/scenarios/internal/spec"
	"github.com/assay/assay/scenarios/internal/workfile"
)

// A fitter makes rows fit the model's context.
type fitter struct {
	context int
	policy  string
	// file is the workload's, if it has one.
	file *input
	// A text of n bytes is taken to have overhead + n*density tokens, with the row's own density if
	// it was counted, or else the mean of those that were. With none counted, a word is a token.
	overhead    int
	densities   map[int64]float64
	meanDensity float64
	// media returns the tokens of some turns' images and audio.
	media func(...workfile.Turn) int
}

// fitted is what is left of a row: no turns, if it is skipped.
type fitted struct {
	row
	// clipped counts the turns that were shortened.
	clipped int
}

// fitFirst fits a row of which only so many turns are sent. Skipping goes by the whole row, so that a
// row which comes round again is skipped every time or never.
func (f *fitter) fitFirst(r row, turns int) (fitted, error) {
	if f != nil && f.policy == spec.Skip && turns < len(r.Turns) {
		if whole, err := f.fit(r); len(whole.Turns) == 0 {
			return whole, err
		}
	}
	r.Turns = r.Turns[:turns]
	return f.fit(r)
}

// fit keeps, clips, skips or refuses a row. Clipping ends a conversation where it outgrows the context.
func (f *fitter) fit(r row) (fitted, error) {
	out := fitted{row: r}
	if f == nil || r.size().context+int64(f.media(r.Turns...)) <= int64(f.context) {
		return out, nil
	}
	histories := newTrail[int](r)
	for i, t := range r.Turns {
		used, fresh := histories.before(i), r.fresh(i)
		if fresh {
			used = 0
		}
		used += f.tokens(r, t, fresh) + f.media(t)
		if used+t.OutputTokens <= f.context {
			histories.set(i, used+t.OutputTokens+messageAllowance)
			continue
		}
		switch {
		case f.policy == spec.Refuse, f.policy == spec.Clip && 2*f.media(t) >= f.context: // Only text can be cut.
			return out, f.refusal(r, i, used)
		case f.policy == spec.Skip:
			return fitted{}, nil
		case !fresh:
			out.Turns = out.Turns[:i]
			return out, nil
		}
		if out.clipped == 0 {
			out.Turns = slices.Clone(out.Turns)
		}
		out.Turns[i] = f.clip(t, used)
		histories.set(i, f.context)
		out.clipped++
	}
	return out, nil
}

func (f *fitter) refusal(r row, turn, tokens int) error {
	place, what := "", "a prompt"
	if f.file != nil {
		place = f.file.Place(r.Line) + ": "
	}
	if turn > 0 {
		what = fmt.Sprintf("turn %d's prompt", turn+1)
	}
	about := ""
	if turn > 0 || r.Turns[turn].Messages != nil {
		about = "about "
	}
	if media := f.media(r.Turns[turn]); media > 0 {
		return fmt.Errorf("%s%s of about %d tokens, %d of them for images or audio, and its answer of %d do not fit the model's context of %d tokens; "+
			"send smaller or fewer ones, or use --too-long skip", place, what, tokens, media, r.Turns[turn].OutputTokens, f.context)
	}
	answer := fmt.Sprintf("and its answer of %d do", r.Turns[turn].OutputTokens)
	if ofInputs(r.Turns[turn]) != nil {
		what, answer = "an input", "does"
	}
	return fmt.Errorf("%s%s of %s%d tokens %s not fit the model's context of %d tokens; "+
		"use --too-long clip to shorten such prompts, or --too-long skip to leave them out, or shrink all with --scale",
		place, what, about, tokens, answer, f.context)
}

// tokens returns what a turn adds to the prompt.
func (f *fitter) tokens(r row, t workfile.Turn, fresh bool) int {
	if ofInputs(t) != nil {
		_, t = eachInput(t)
	}
	extra := messageAllowance
	switch {
	case t.Tokens != nil:
		return t.InputTokens + nonceTokens
	case t.Messages == nil && fresh:
		return t.InputTokens
	case t.Messages == nil:
		return t.InputTokens + extra
	case fresh:
		extra = f.overhead
	}
	extra += len(t.Extra) / 4
	density := cmp.Or(f.densities[r.place], f.meanDensity)
	if density == 0 {
		return wordsOf(t) + extra
	}
	return int(math.Round(density*float64(textBytes(t)))) + extra
}

// clip shortens a turn whose prompt has so many tokens. Its answer is shortened too, but not below half the context.
func (f *fitter) clip(t workfile.Turn, tokens int) workfile.Turn {
	if ofInputs(t) != nil {
		return f.clipInputs(t, tokens)
	}
	t.Carried = 0
	t.OutputTokens = max(1, min(t.OutputTokens, max(f.context/2, f.context-tokens)))
	room := f.context - t.OutputTokens - f.media(t)
	tokens -= f.media(t)
	if t.Messages == nil {
		t.InputTokens = max(1, min(t.InputTokens, room-room/100-2))
		if t.Tokens != nil {
			t.InputTokens = max(1, min(t.InputTokens, room-nonceTokens))
		}
		return t
	}
	if tokens > room {
		fixed := f.overhead + len(t.Extra)/4
		share := 0.95 * float64(room-fixed) / float64(max(1, tokens-fixed))
		t.Messages = shorten(t.Messages, int(share*float64(textBytes(t))))
		t.InputTokens = 0
	}
	return t
}

// shorten cuts the ends off the longest messages until all of them have at most so many bytes.
func shorten(messages []workfile.Message, bytes int) []workfile.Message {
	lengths := make([]int, len(messages))
	for i, m := range messages {
		lengths[i] = len(m.Content)
	}
	slices.Sort(lengths)
	var most int
	for i, n := range lengths {
		most = bytes / (len(lengths) - i)
		if n > most {
			break
		}
		bytes -= n
	}
	messages = slices.Clone(messages)
	for i := range messages {
		messages[i].Content = leading(messages[i].Content, max(most, utf8.UTFMax))
	}
	return messages
}

// leading returns the whole characters among the first n bytes of s.
func leading(s string, n int) string { return strings.ToValidUTF8(s[:min(n, len(s))], "") }

func wordsOf(t workfile.Turn) int {
	n := 0
	for _, m := range t.Messages {
		for range strings.FieldsSeq(m.Content) {
			n++
		}
	}
	return n
}
