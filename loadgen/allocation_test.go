//go:build !race

package loadgen_test

import (
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"github.com/assay/assay/loadgen/record"
)

// readAllocations counts what has been allocated while reading replies, but for one small object that
// crypto/tls makes for each read of its socket.
func readAllocations() (n int64) {
	runtime.GC() // publishes the profile
	size, _ := runtime.MemProfile(nil, true)
	sites := make([]runtime.MemProfileRecord, size+100)
	size, _ = runtime.MemProfile(sites, true)
	for _, site := range sites[:size] {
		frames := runtime.CallersFrames(site.Stack())
		for more := true; more; {
			var f runtime.Frame
			if f, more = frames.Next(); strings.HasSuffix(f.Function, "loadgen.(*exchange).read") {
				n += site.AllocObjects
			} else if strings.HasSuffix(f.Function, "(*stampedConn).Read") {
				n += site.AllocObjects // beneath TLS, and ours
				break
			} else if f.Function == "crypto/tls.(*Conn).readFromUntil" {
				break
			}
		}
	}
	return n
}

// The race detector allocates on its own account, so this test is built without it.
func TestAChunkAllocatesNothing(t *testing.T) {
	defer func(rate int) { runtime.MemProfileRate = rate }(runtime.MemProfileRate)
	runtime.MemProfileRate = 1
	var frames [][]byte
	for _, text := range []string{`caf\u00e9\n`, "word", "other", "more"} {
		frames = append(frames, []byte(chunk(`data: {"id":"c","choices":[{"delta":{"content":"`+text+`"},"finish_reason":null}]}`+"\n\n")))
	}
	const chunks = 4000
	for _, secure := range []bool{false, true} {
		config := serve(t, secure, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			c, _, _ := http.NewResponseController(w).Hijack()
			defer c.Close()
			_, _ = io.WriteString(c, streamHead)
			for i := range chunks {
				_, _ = c.Write(frames[i%len(frames)])
			}
			_, _ = io.WriteString(c, chunk(finish)+lastChunk)
		})
		before := readAllocations()
		expect(t, "chunks", len(send(t, config, record.Request{OutputTokens: chunks}).ChunksUS), chunks)
		// A new reader's buffers grow, and so may the list of doubts. None at all would mean that the count is broken.
		if n := readAllocations() - before; n == 0 || n > 60 {
			t.Errorf("with TLS %v, %d chunks took %d allocations", secure, chunks, n)
		}
	}
}
