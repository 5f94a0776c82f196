package loadgen

import (
	"net/http"
	"slices"
	"strings"

	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
)

// A Trace says what each request's traceparent header asks of a server that exports spans. The trace's
// id is the request's, without its hyphens. The zero value sends no such header.
type Trace string

// The flags of a traceparent header.
const (
	Sampled   Trace = "01"
	Unsampled Trace = "00"
)

// header returns the W3C traceparent of the request whose id is the given UUID, or "". The parent's id
// is the UUID's second half, which its variant bits keep from being zero.
func (t Trace) header(id string) string {
	if t == "" {
		return ""
	}
	trace := strings.ReplaceAll(id, "-", "")
	return "00-" + trace + "-" + trace[len(trace)/2:] + "-" + string(t)
}

// keepHeaderTimes is called once the reply has been read, so that its trailer is in.
func (e *exchange) keepHeaderTimes(head *http.Response) {
	e.trailed = len(head.Trailer) > 0
	text := strings.Join(slices.Concat(head.Header[record.HeaderField], head.Trailer[record.HeaderField]), ", ")
	if text != "" && len(text) <= protocol.MaxTimingBytes {
		e.rec.ServerTimings = append(e.rec.ServerTimings, record.ServerTiming{Field: record.HeaderField, Text: text})
	}
}
