package stream

import "github.com/assay/assay/loadgen/record"

// fillCounts takes the token counts from the best source that the stream offers, and names it.
func (r *Reader) fillCounts(rec *record.Record) {
	u, chunks := r.usage, r.Chunks()
	if u.input > 0 {
		rec.InputTokens = new(u.input)
		if u.cached == absent {
			u.cached = r.cacheN
		}
		if u.cached != absent {
			rec.CachedTokens = new(u.cached)
		}
	}
	if u.output == absent || u.output == 0 && chunks > 0 {
		if chunks > 0 {
			rec.OutputTokens, rec.OutputSource, rec.ChunkSource = new(chunks), record.FromChunks, record.FromChunks
		}
		return
	}
	rec.OutputTokens, rec.OutputSource = new(u.output), record.FromUsage
	if !r.reasoned {
		rec.HiddenTokens = max(0, min(u.reasoning, u.output-chunks))
	}
	if chunks == 0 {
		return
	}
	streamed := u.output - rec.HiddenTokens
	if streamed > chunks && r.stoppedItself() {
		streamed-- // the end token is counted, and has no text
	}
	counted := rec.HiddenTokens == 0 && chunks > 1 && rising(r.running, u.output)
	switch {
	case counted && r.running[chunks-1] == chunks, !counted && streamed == chunks:
		rec.ChunkSource = record.FromUsage
	case counted:
		rec.ChunkTokens, rec.ChunkSource = differences(r.running), record.FromUsage
	default:
		rec.ChunkTokens, rec.ChunkSource = apportion(streamed, r.sizes), record.FromEstimate
	}
}

func (r *Reader) stoppedItself() bool {
	switch r.finish {
	case "stop", "tool_calls", "eos_token":
		return true
	case "completed":
		return !r.reachedCap()
	}
	return false
}

// reachedCap is for the Responses route, where some engines call an answer that was cut completed.
func (r *Reader) reachedCap() bool {
	return r.options.AskedTokens > 0 && r.usage.output >= r.options.AskedTokens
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
// one first, and the rest go by what text that one does not explain.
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
