package wire

import (
	"bytes"
	"net/http"
	"strings"
)

// traceparent returns the W3C header of the request whose id is the given UUID. The parent's id is
// the UUID's second half, which its variant bits keep from being zero.
func traceparent(id, flags string) string {
	trace := strings.ReplaceAll(id, "-", "")
	return "00-" + trace + "-" + trace[len(trace)/2:] + "-" + flags
}

// keepTrailer keeps a line of the trailer if it is Server-Timing, the only one that is read.
func (b *body) keepTrailer(line []byte) {
	const wanted = "Server-Timing"
	if name, value, _ := bytes.Cut(line, []byte(":")); strings.EqualFold(string(name), wanted) {
		if b.head.Trailer == nil {
			b.head.Trailer = http.Header{}
		}
		b.head.Trailer.Add(wanted, string(bytes.TrimSpace(value)))
	}
}
