package workfile

import (
	"errors"
	"fmt"

	"github.com/assay/assay/internal/base/textfile"
)

const qwenBlock = 16

// sizes is a range of block sizes, which each row narrows.
type sizes struct {
	low, high int
	emptied   int // the line that left none
}

func (s *sizes) narrow(line, low, high int) {
	s.low, s.high = max(s.low, low), min(s.high, high)
	if s.low > s.high && s.emptied == 0 {
		s.emptied = line
	}
}

func (s sizes) holds(n int) bool { return s.low <= n && n <= s.high }

// only returns the range's one size or one power of two, or 0.
func (s sizes) only() (size int) {
	if s.low == s.high {
		return s.low
	}
	for n := 1; n <= s.high; n *= 2 {
		if s.holds(n) && size != 0 {
			return 0
		} else if s.holds(n) {
			size = n
		}
	}
	return size
}

func (s sizes) String() string {
	switch s.high {
	case s.low:
		return fmt.Sprint(s.low)
	case maxTokens:
		return fmt.Sprint(s.low, " or more")
	}
	return fmt.Sprint(s.low, " to ", s.high)
}

// blockEvidence holds the sizes that fit every row so far, under each of the two conventions.
type blockEvidence struct {
	seen    bool
	partial sizes // a last, partial block has an id, as in Mooncake
	full    sizes // only full blocks have ids, as in engines' caches
}

func (e *blockEvidence) add(line int, t *Turn) {
	ids, tokens := len(t.Blocks), t.InputTokens
	e.seen = e.seen || ids > 0
	if ids == 0 || tokens == 0 {
		return
	}
	high := maxTokens
	if ids > 1 {
		high = (tokens - 1) / (ids - 1)
	}
	e.partial.narrow(line, (tokens+ids-1)/ids, high)
	e.full.narrow(line, tokens/(ids+1)+1, tokens/ids)
}

// settle takes the flag, then the size that the rows state, then the only one that fits.
func (e *blockEvidence) settle(flag, stated int, qwen bool) (int, error) {
	fit := e.partial
	if fit.emptied != 0 {
		fit = e.full
	}
	switch {
	case !e.seen:
		return 0, nil
	case qwen && flag != 0 && flag != qwenBlock:
		return 0, fmt.Errorf("--block-size is %d, but Qwen's traces have blocks of %d tokens; leave it out", flag, qwenBlock)
	case qwen:
		return qwenBlock, nil
	case fit.emptied != 0:
		return 0, textfile.Errorf(max(e.partial.emptied, e.full.emptied), "no block size fits this row's length and number of hash_ids, and the rows above too; each block of the input needs one id")
	case flag != 0 && !e.partial.holds(flag) && !e.full.holds(flag):
		return 0, fmt.Errorf("--block-size is %d, but the lengths and the numbers of hash_ids need %v; correct it or leave it out", flag, fit)
	case flag != 0:
		return flag, nil
	case stated != 0 && (e.partial.holds(stated) || e.full.holds(stated)):
		return stated, nil
	case stated != 0:
		return 0, fmt.Errorf("block_size is %d, but the lengths and the numbers of hash_ids need %v; correct it", stated, fit)
	case fit.only() != 0:
		return fit.only(), nil
	case fit.low == 1 && fit.high == maxTokens:
		return 0, errors.New("the file does not state how many tokens one of its hash_ids stands for; give --block-size")
	}
	return 0, fmt.Errorf("the file does not settle how many tokens one of its hash_ids stands for (%v would fit); give --block-size", fit)
}
