package workfile

import (
	"encoding/json"
	"slices"
)

// This file settles what a key means where its name alone does not.

// leaveOutIgnored turns the keys that the user wants left out into ones that nothing reads.
func (b *builder) leaveOutIgnored(v *values) {
	if b.ignored == nil {
		return
	}
	ignore := func(c cell) bool {
		ignored := c.key != nil && b.ignores(string(c.key))
		if ignored && !c.empty() {
			b.note(Unused, string(c.key))
		}
		return ignored
	}
	rest := slices.DeleteFunc(slices.Clone(v.rest), ignore)
	for f := range v.cell {
		if ignore(v.cell[f]) {
			v.cell[f] = cell{}
		}
	}
	v.rest = v.rest[:0]
	for _, c := range rest {
		_ = v.set(c) // A name that lost to an ignored one takes its place. One given twice was refused already.
	}
}

func (b *builder) ignores(key string) bool {
	ignored := b.ignored != nil && slices.Contains(b.ignored, fold(key))
	if ignored && b.found != nil {
		b.found[fold(key)] = true
	}
	return ignored
}

// unwrap returns the records within one that only holds them, or nil.
func (b *builder) unwrap(v *values) (inner []*values, _ error) {
	list := &v.cell[fConversation]
	if !holdsConversations(*list) {
		if v.hasText() || v.hasAny(fInputTokens, fBlocks, fBody, fTokens) {
			return nil, nil
		}
		if spans, err := b.spansIn(v); err != nil || spans != nil {
			return spans, err
		}
		if capture := v.other("captureData"); capture != nil {
			return nil, liftCapture(v, capture)
		}
		if list = v.other("data"); list == nil || !list.opens("[{") {
			return nil, nil
		}
	}
	items, err := list.items("a list of records")
	if err != nil {
		return nil, err
	}
	for _, item := range items {
		one := new(values)
		if item.opens("[") {
			one.cell[fTurns] = item
		} else if one, err = item.inner(); err != nil {
			return nil, err
		}
		b.leaveOutIgnored(one)
		inner = append(inner, one)
	}
	return inner, nil
}

// holdsConversations reports a list of lists of turns, as SGLang and evalscope store a whole dataset.
func holdsConversations(c cell) bool {
	if !c.opens("[[{") {
		return false
	}
	var lists [][]struct{ Messages json.RawMessage }
	return decodeLoosely(c.b, &lists) && len(lists) > 0 && len(lists[0]) > 0 && lists[0][0].Messages != nil
}

// settleMeanings moves the cells whose values, or whose neighbours, give them another meaning than their name's.
func (b *builder) settleMeanings(v *values) {
	v.findTokens()
	if c := v.cell[fBody]; c.name != nil && c.name.added && (!c.opens("{") || !requestKey.Match(c.b)) {
		v.move(fBody, fFallback)
	}
	if c := v.cell[fConversation]; c.name != nil && !c.opens("[") && !c.nested && !v.hasAny(fPrompt, fInstruction, fInput, fMessages) {
		v.move(fConversation, fPrompt)
	}
	if c := v.cell[fPrompt]; c.nested && !v.has(fTurns) && (c.opens("[[{") || c.name.name == "prompt" && c.opens(`["`) && isBenchmark(v)) {
		v.move(fPrompt, fTurns)
	}
	for _, f := range [...]field{fFallback, fContext} {
		if v.has(f) && !v.hasText() && !v.hasAny(fBody, fTokens, fBlocks) && b.couldBePrompt(v, v.cell[f]) {
			v.move(f, fPrompt)
		}
	}
}

// couldBePrompt tells a prompt from a label or a number under a name that is used for both.
func (b *builder) couldBePrompt(v *values, c cell) bool {
	if c.nested && !c.opens("[{") || isFigure(c.b) {
		return false
	}
	tokens, err := b.tokens(v.cell[fInputTokens])
	return err == nil && len(c.b) >= tokens
}
