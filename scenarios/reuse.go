package scenarios

import (
	"bytes"
	"context"
	"hash/maphash"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios/internal/prose"
	"github.com/assay/assay/scenarios/internal/workfile"
)

const (
	// rememberedBlocks is the least number of recent block ids that a replay remembers.
	rememberedBlocks = 1 << 20
	// textBlock is the bytes of text that are remembered as one block.
	textBlock = 64
	// densityRows is how many rows are counted to learn a text's tokens per byte.
	densityRows = 16
)

// A blockSet holds recent block ids, in two generations so that the older can be dropped at once.
type blockSet struct{ recent, older map[uint64]bool }

// add remembers a prompt's blocks, and returns how many of the leading ones were known. The first few were added just now.
func (s *blockSet) add(ids []uint64, added int) (known int) {
	known = added
	for known < len(ids) && (s.recent[ids[known]] || s.older[ids[known]]) {
		known++
	}
	for _, id := range ids[added:] {
		if s.recent == nil || len(s.recent) == rememberedBlocks {
			s.older, s.recent = s.recent, map[uint64]bool{}
		}
		s.recent[id] = true
	}
	return known
}

// reusable returns, for each turn that gives a whole prompt, the leading tokens that earlier turns had.
func (w *Workload) reusable(sent *blockSet, r row) []int {
	tokens := make([]int, len(r.Turns))
	var last []uint64
	for i, t := range r.Turns {
		if r.fresh(i) {
			ids := w.blocks(t)
			tokens[i] = w.tokensIn(t, sent.add(ids, workfile.CommonPrefix(last, ids)))
			last = ids
		}
		if i > 0 {
			tokens[i] = max(tokens[i], min(w.design.prefixTokens(), t.InputTokens))
		}
	}
	return tokens
}

// repeats reports whether a turn's text starts with all of the one that it follows, whose length the server has then told.
func (w *Workload) repeats(r row, turn int) bool {
	after := r.After(turn)
	if after == workfile.SessionStart || !r.fresh(after) {
		return false
	}
	t, earlier := &r.Turns[turn], &r.Turns[after]
	return t.Extends(earlier) && t.API == earlier.API && w.model(*t) == w.model(*earlier) && bytes.Equal(workfile.Tools(t.Extra), workfile.Tools(earlier.Extra))
}

var blockSeed = maphash.MakeSeed()

// blocks returns a turn's block ids. Each model has a cache of its own, and so other ids. A text's are
// hashes of all that leads up to the end of each block, so that no prompt is kept.
func (w *Workload) blocks(t workfile.Turn) (ids []uint64) {
	model := w.model(t)
	if t.Messages == nil && model == "" {
		return t.BlockIDs()
	}
	var h maphash.Hash
	h.SetSeed(blockSeed)
	h.WriteString(model)
	if t.Messages == nil {
		ids, salt := slices.Clone(t.BlockIDs()), h.Sum64()
		for i := range ids {
			ids[i] ^= salt
		}
		return ids
	}
	h.Write(workfile.Tools(t.Extra)) // Templates put them first.
	for _, m := range t.Messages {
		h.WriteString(m.Role)
		h.Write(m.Extra)
		for at := 0; at < len(m.Content); at += textBlock {
			hashMedia(&h, m.Media, at, at+textBlock)
			h.WriteString(m.Content[at:min(at+textBlock, len(m.Content))])
			ids = append(ids, h.Sum64())
		}
		hashMedia(&h, m.Media, len(m.Content), math.MaxInt)
	}
	return ids
}

// hashMedia adds the items within a part of a text, since a cache cannot serve what follows another image.
func hashMedia(h *maphash.Hash, items []workfile.Media, from, to int) {
	for _, m := range items {
		if from <= m.At && m.At < to {
			h.Write(m.Sum[:])
		}
	}
}

// tokensIn returns the length of a turn's first blocks. Text that was not counted has a token a word at
// the least, and text without spaces a token in eight bytes.
func (w *Workload) tokensIn(t workfile.Turn, blocks int) int {
	if blocks == 0 {
		return 0
	}
	if t.Messages == nil {
		return min(blocks*w.design.blockSize(), t.InputTokens)
	}
	var size, words int
	for _, m := range t.Messages {
		text := m.Content[:min(len(m.Content), blocks*textBlock)]
		blocks -= int(ceilDiv(int64(len(text)), textBlock))
		size += len(text)
		if w.textDensity == 0 {
			for range strings.FieldsSeq(text) {
				words++
			}
		}
	}
	if w.textDensity > 0 {
		return w.textOverhead + int(w.textDensity*float64(size))
	}
	return prose.NonceWords + max(words, size/8)
}

// countReplayed learns the tokens per byte of a file whose prompts may share their beginnings, where that
// costs little. If the server will not count, words stand in.
func (w *Workload) countReplayed(ctx context.Context) {
	d := w.design
	if d.Cache.State != record.Replay || !d.hasText() || w.binding.Count == nil || !w.binding.CountIsCheap {
		return
	}
	overhead, err := w.count(ctx, []workfile.Message{{Role: "user"}})
	var tokens, bytes int
	for _, r := range w.pass.head[:min(len(w.pass.head), densityRows)] {
		if t := r.Turns[0]; t.Messages != nil && err == nil {
			var n int
			n, err = w.count(ctx, t.Messages)
			tokens, bytes = tokens+n-overhead, bytes+textBytes(t)
		}
	}
	if err == nil && tokens > 0 {
		w.textOverhead, w.textDensity = overhead, float64(tokens)/float64(max(bytes, 1))
	}
}
