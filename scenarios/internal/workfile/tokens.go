package workfile

import (
	"bytes"
	"errors"
	"math"
	"regexp"
)

// tokenBlock is the size of the blocks by which prompts of token ids share their prefixes.
const tokenBlock = 16

var idList = regexp.MustCompile(`^\[\s*(\[\s*)?\d[\d\s,]*(\]\s*)?\]$`)

// findTokens takes a prompt that is a list of numbers for token ids.
func (v *values) findTokens() {
	for _, f := range [...]field{fPrompt, fInput} {
		if c := v.cell[f]; c.nested && idList.Match(c.b) {
			v.move(f, fTokens)
		}
	}
}

func tokenIDs(c cell) ([]int, error) {
	list := c
	list.b = bytes.Trim(c.b, "[] \n") // The completions route also takes a list of one list.
	wide, err := blockIDs(list)
	ids := make([]int, len(wide))
	for i, id := range wide {
		if id > math.MaxInt32 {
			err = errTooLarge
		}
		ids[i] = int(id)
	}
	if err != nil {
		return nil, c.fault(errors.New("it must be one list of token ids"))
	}
	return ids, nil
}

// readTokens gives a turn its ids, and the length and blocks from which text can be made in their place.
func readTokens(t *Turn, c cell) (err error) {
	if t.Tokens, err = tokenIDs(c); err != nil {
		return err
	}
	if len(t.Tokens) == 0 {
		return skipEmpty
	}
	t.InputTokens, t.Raw, t.Whole = len(t.Tokens), true, true
	hash := uint64(14695981039346656037) // FNV-1a, over ids. It runs on, since a block's id stands for all before it.
	for i, id := range t.Tokens {
		hash = (hash ^ uint64(id)) * 1099511628211
		if (i+1)%tokenBlock == 0 || i == len(t.Tokens)-1 {
			t.Blocks = append(t.Blocks, hash)
		}
	}
	return nil
}
