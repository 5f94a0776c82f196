package protocol

import (
	"github.com/go-faster/jx"

	"github.com/assay/assay/internal/protocol/provider"
)

// Absent stands for a count that the server does not give.
const Absent = -1

// MaxCount is the highest count that is believed.
const MaxCount = 1<<31 - 1

// Usage is the server's count of tokens, as it gave it. By OpenAI's rule Input includes Cached, Output
// includes Reasoning, and Total is their sum, but not every provider keeps to that.
type Usage struct {
	Input, Output, Total, Cached, Reasoning int
	// CacheRead and CacheWritten have the names of a provider that leaves them out of Input.
	CacheRead, CacheWritten int
}

var noUsage = Usage{Absent, Absent, Absent, Absent, Absent, Absent, Absent}

// Usage returns the counts that the reply has given so far.
func (f *Frame) Usage() Usage {
	u := f.total
	if u.Cached == Absent || u.Cached == 0 && u.CacheRead > 0 {
		u.Cached = u.CacheRead
	}
	if u.Cached == Absent {
		u.Cached = f.cacheN
	}
	return u
}

// keepUsage lays the frame's counts over the earlier ones, since some servers give the input first and
// the output last. A 0 takes nothing back: Ollama and others send zeros where they do not know.
func (f *Frame) keepUsage() {
	u, all := &f.usage, &f.total
	if u.Input <= 0 && u.Output <= 0 && u.Total <= 0 {
		return
	}
	f.Counted = true
	keep := func(old *int, given int) {
		if given > 0 || *old == Absent {
			*old = given
		}
	}
	keep(&all.Input, u.Input)
	keep(&all.Output, u.Output)
	keep(&all.Cached, u.Cached)
	keep(&all.Reasoning, u.Reasoning)
	keep(&all.CacheRead, u.CacheRead)
	keep(&all.CacheWritten, u.CacheWritten)
	all.Total = Absent
	if u.Input > 0 || all.Input <= 0 { // otherwise it is the total of a part
		all.Total = u.Total
	}
}

func (f *Frame) usageField(d *jx.Decoder, key []byte) error {
	switch provider.CountOf(key) {
	case provider.Input:
		return count(d, &f.usage.Input)
	case provider.Output:
		return count(d, &f.usage.Output)
	case provider.Total:
		return count(d, &f.usage.Total)
	case 0:
		return fields(d, f.detailField)
	}
	return f.detailField(d, key)
}

func (f *Frame) detailField(d *jx.Decoder, key []byte) error {
	switch provider.CountOf(key) {
	case provider.Cached:
		return countUp(d, &f.usage.Cached)
	case provider.Reasoning:
		return countUp(d, &f.usage.Reasoning)
	case provider.CacheRead:
		return countUp(d, &f.usage.CacheRead)
	case provider.CacheWritten:
		return countUp(d, &f.usage.CacheWritten)
	}
	return d.Skip()
}

// countUp keeps the highest of a count that may be given more than once.
func countUp(d *jx.Decoder, to *int) error {
	before := *to
	err := count(d, to)
	*to = max(*to, before)
	return err
}
