package stream

import (
	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
)

// fillCounts takes the token counts from the best source that the stream offers, and names it.
func (r *Reader) fillCounts(rec *record.Record) {
	u, chunks := r.frame.Usage(), r.Chunks()
	if u.Input > 0 {
		rec.InputTokens = new(u.Input)
		if u.Cached != protocol.Absent {
			rec.CachedTokens = new(u.Cached)
		}
	}
	if u.Output == protocol.Absent || u.Output == 0 && chunks > 0 {
		if chunks > 0 {
			rec.OutputTokens, rec.OutputSource, rec.ChunkSource = new(chunks), record.FromChunks, record.FromChunks
		}
		return
	}
	rec.OutputTokens, rec.OutputSource = new(u.Output), record.FromUsage
	if !r.reasoned {
		rec.HiddenTokens = max(0, min(u.Reasoning, u.Output-chunks))
	}
	if chunks == 0 {
		return
	}
	streamed := u.Output - rec.HiddenTokens
	if streamed > chunks && r.ended(protocol.Stopped) {
		streamed-- // the end token is counted, and has no text
	}
	counted := rec.HiddenTokens == 0 && chunks > 1 && rising(r.running, u.Output)
	switch {
	case counted && r.running[chunks-1] == chunks, !counted && streamed == chunks:
		rec.ChunkSource = record.FromUsage
	case counted:
		rec.ChunkTokens, rec.ChunkSource = differences(r.running), record.FromUsage
	default:
		rec.ChunkTokens, rec.ChunkSource = apportion(streamed, r.sizes), record.FromEstimate
	}
}

// ended reports whether the answer is known to have been Stopped, or Capped.
func (r *Reader) ended(how protocol.Ending) bool {
	if r.ending != protocol.StoppedOrCapped {
		return r.ending == how
	}
	if asked := r.options.AskedTokens; asked > 0 && r.frame.Usage().Output >= asked {
		return how == protocol.Capped
	}
	return how == protocol.Stopped
}

// rising reports whether every chunk carried a higher count than the one before, up to total.
func rising(running []int, total int) bool {
	last := 0
	for _, n := range running {
		if n <= last {
			return false
		}
		last = n
	}
	return last <= total
}

func differences(running []int) []int {
	out, last := make([]int, len(running)), 0
	for i, n := range running {
		out[i], last = n-last, n
	}
	return out
}

// apportion shares total among chunks by their length. If there are enough tokens, each chunk gets
// one first, and the rest go by how much longer each chunk is than the mean token.
func apportion(total int, sizes []int) []int {
	var all int64
	for _, size := range sizes {
		all += int64(size)
	}
	each := 0
	if total >= len(sizes) {
		each = 1
	}
	weight := func(size int) float64 { return max(0, float64(size)-float64(each)*float64(all)/float64(total)) }
	var sum float64
	for _, size := range sizes {
		sum += weight(size)
	}
	out, rest := make([]int, len(sizes)), total-each*len(sizes)
	var seen float64
	var given int
	for i, size := range sizes {
		upTo := rest
		seen += weight(size)
		if i < len(sizes)-1 && sum > 0 {
			upTo = min(rest, int(float64(rest)*seen/sum+0.5))
		}
		out[i], given = each+upTo-given, upTo
	}
	return out
}
