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

// keepHeaderTimes is called once the reply has been read, so that its trailer is in.
func (e *exchange) keepHeaderTimes(head *http.Response) {
	text := strings.Join(slices.Concat(head.Header[record.HeaderField], head.Trailer[record.HeaderField]), ", ")
	if text != "" && len(text) <= protocol.MaxTimingBytes {
		e.rec.ServerTimings = append(e.rec.ServerTimings, record.ServerTiming{Field: record.HeaderField, Text: text})
	}
}

func (e *exchange) redactServerTimes() {
	for i := range e.rec.ServerTimings {
		t := &e.rec.ServerTimings[i]
		t.Text = strings.ToValidUTF8(e.client.redact(t.Text), "\ufffd")
	}
}
