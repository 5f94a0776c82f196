package scenarios

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assay/assay/loadgen/record"
)

// markCache marks the places in a turn's prompt up to which the plan sends it again, for a server that caches only
// so far. What is sent once has no mark, and so costs no write. A history keeps the marks of its earlier turns.
func (w *Workload) markCache(req *record.Request, s sessionPlan, turn int) {
	if !w.binding.CacheMarks || cmp.Or(req.API, w.binding.API) != record.Messages || req.Messages == nil {
		return
	}
	t, last := s.Turns[turn], &req.Messages[len(req.Messages)-1]
	continued := turn < len(s.Turns)-1
	warm := w.design.Cache.State != record.Cold
	whole := continued
	if turn == 0 || s.anew(turn) {
		if s.seed.common && req.Messages[0].Role == "system" {
			req.Messages[0].CacheMarks = []int{len(req.Messages[0].Content)}
		}
		whole = warm && (!s.seed.common || t.Messages != nil) || continued && (t.Messages != nil || !s.anew(turn+1))
		if t.Messages == nil && (s.seed.common || len(s.Turns) > 1) {
			last.CacheMarks = afterWords(last.Content, w.sharedWords(s, turn))
		}
	}
	if whole {
		last.CacheMarks = append(last.CacheMarks, len(last.Content))
	}
}

// sharedWords returns, in order, the lengths of the parts that a synthetic prompt has in common with others.
func (w *Workload) sharedWords(s sessionPlan, turn int) (words []int) {
	t := s.Turns[turn]
	if prefix := w.design.prefixTokens(); prefix > 0 {
		return []int{w.sizer.Words(prefix)}
	} else if s.seed.share > 0 {
		_, n, _ := w.prefix(t.InputTokens, s.seed.share)
		return []int{n}
	}
	if turn < len(s.reusable) && s.reusable[turn] > 0 {
		words = append(words, w.sizer.Words(s.reusable[turn]))
	}
	if blocks := len(t.BlockIDs()); blocks > 0 {
		size := w.design.blockSize()
		words = append(words, w.sizer.Words(min(blocks, t.InputTokens/size)*size))
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// afterWords returns the places in a synthetic text at which so many words have ended.
func afterWords(text string, counts []int) (places []int) {
	at, seen := 0, 0
	for _, n := range counts {
		for ; seen < n && at < len(text); seen++ {
			next := strings.IndexByte(text[at+1:], ' ')
			if at += next + 1; next < 0 {
				at = len(text)
			}
		}
		places = append(places, at)
	}
	return places
}
