package budget

import (
	"net/http"
	"slices"

	"github.com/assay/assay/loadgen/record"
)

// A use is the tokens of one request. The input includes the cached, and those written to the cache.
type use struct{ input, cached, written, output int64 }

func (u use) tokens() int64 { return u.input + u.output }

// usedBy returns what a record shows to have been used, and whether that is all.
func usedBy(rec *record.Record) (u use, counted bool) {
	if rec.InputTokens != nil {
		u.input = int64(*rec.InputTokens)
	}
	if rec.CachedTokens != nil {
		u.cached = min(u.input, int64(*rec.CachedTokens))
	}
	if rec.CacheWriteTokens != nil {
		u.written = min(u.input-u.cached, int64(*rec.CacheWriteTokens))
	}
	if rec.OutputTokens != nil {
		u.output = int64(max(*rec.OutputTokens, rec.BilledOutput))
	}
	u.output = max(u.output, int64(rec.BilledTotal-rec.AskedInput))
	believed := rec.OutputSource == record.FromUsage && !slices.Contains(rec.Disputes, record.OutputUnderText)
	return u, rec.Status == record.OK && rec.InputTokens != nil && believed
}

// refused reports whether a status says that no model worked on the request. After a gateway's time-out, or an
// error of the server's, one may have worked to the end and billed it.
func refused(status int) bool {
	const clientClosed, overloaded = 499, 529
	switch status {
	case http.StatusRequestTimeout, clientClosed:
		return false
	case http.StatusServiceUnavailable, overloaded:
		return true
	}
	return status >= http.StatusMultipleChoices && status < http.StatusInternalServerError
}

// An overrun is the most that the server has billed beyond a request's bounds: for a prompt of its own,
// or for reasoning that the length cap does not limit.
type overrun struct {
	input, output int64
	// longest is the highest cap for which that has been seen to hold.
	longest int64
}

func (o *overrun) add(asked use, rec *record.Record) {
	billed, counted := usedBy(rec)
	o.input, o.output = max(o.input, billed.input-asked.input), max(o.output, billed.output-asked.output)
	if counted {
		o.longest = max(o.longest, asked.output)
	}
}

// most allows for twice the overrun, and for more where a longer answer is asked for than ever before.
func (o *overrun) most(asked use) use {
	const mostTokens = 1 << 40
	growth := max(1, float64(asked.output)/float64(max(o.longest, 1)))
	return use{input: asked.input + 2*o.input, output: asked.output + int64(min(2*float64(o.output)*growth, mostTokens))}
}
