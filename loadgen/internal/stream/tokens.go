package stream

import (
	"slices"

	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/internal/protocol/provider"
	"github.com/assay/assay/loadgen/record"
)

func fillInput(rec *record.Record, a audit) {
	rec.Disputes = a.disputes
	if a.Input > 0 {
		rec.InputTokens = new(a.Input)
		if a.Cached != protocol.Absent {
			rec.CachedTokens = new(a.Cached)
		}
		if a.CacheWritten != protocol.Absent && a.CacheWritten <= a.Input-max(a.Cached, 0) {
			rec.CacheWriteTokens = new(a.CacheWritten)
		}
	} else if a.Total > max(a.Output, 0) {
		rec.BilledTotal = a.Total
	}
}

// fillCounts takes the token counts from the best source that the stream offers, and names it.
func (r *Reader) fillCounts(rec *record.Record, a audit) {
	fillInput(rec, a)
	chunks := r.Chunks()
	if a.Output == protocol.Absent || a.Output == 0 && chunks > 0 {
		r.countChunks(rec)
		return
	}
	rec.OutputTokens, rec.OutputSource, rec.HiddenTokens = new(a.Output), record.FromUsage, r.hidden(a.Usage)
	if chunks == 0 {
		return
	}
	if rec.HiddenTokens == 0 && chunks > 1 && rising(r.running, a.Output) && r.unread < leastUnread {
		rec.ChunkSource = record.FromUsage
		if r.running[chunks-1] != chunks {
			rec.ChunkTokens = differences(r.running)
		}
		return
	}
	r.shareOut(rec, a.Output)
}

func (r *Reader) countChunks(rec *record.Record) {
	if chunks := r.Chunks(); chunks > 0 {
		rec.OutputTokens, rec.HiddenTokens = new(chunks), 0
		rec.OutputSource, rec.ChunkSource = record.FromChunks, record.FromChunks
	}
}

// shareOut gives the chunks their parts of a total, if they bear it out.
func (r *Reader) shareOut(rec *record.Record, output int) {
	streamed, sizes := output-rec.HiddenTokens, r.sizes
	if rec.HiddenTokens > 0 && r.thoughts.chunks > 0 {
		// The reasoning went on while its summary came, so only an answer after all of that shows a pace.
		rec.UnpacedChunks, sizes = r.thoughts.end, sizes[r.thoughts.end:]
		if len(sizes) == 0 || r.thoughts.end > r.thoughts.chunks {
			rec.UnpacedChunks, rec.ChunkSource = r.Chunks(), record.FromEstimate
			return
		}
	}
	dispute := r.against(streamed, len(sizes))
	if dispute != "" {
		rec.Disputes = append(rec.Disputes, dispute)
	}
	switch dispute {
	case record.OutputOverclaimed, record.OutputUnderChunks:
		r.countChunks(rec)
		rec.BilledOutput, rec.UnpacedChunks = output, 0
		return
	case record.OutputUnseen, record.CallUnseen, record.OutputUnderText, record.TextUnread:
		rec.UnpacedChunks = r.Chunks()
	}
	if streamed > len(sizes) && r.ended(provider.Stopped, output) {
		streamed-- // the end token is counted, and has no text
	}
	rec.ChunkSource = record.FromUsage
	summary := make([]int, r.Chunks()-len(sizes))
	if streamed != len(sizes) {
		rec.ChunkTokens, rec.ChunkSource = append(summary, apportion(streamed, sizes)...), record.FromEstimate
	} else if len(summary) > 0 {
		rec.ChunkTokens = append(summary, slices.Repeat([]int{1}, streamed)...)
	}
}

// ended reports whether an answer of so many tokens is known to have been Stopped, or Capped.
func (r *Reader) ended(how provider.Ending, output int) bool {
	if r.ending != provider.StoppedOrCapped {
		return r.ending == how
	}
	if asked := r.options.AskedTokens; asked > 0 && output >= asked {
		return how == provider.Capped
	}
	return how == provider.Stopped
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
