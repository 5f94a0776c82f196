package recorder

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/assay/assay/internal/protocol"
)

// The limits on the copies, which docs/workloads.md states.
const (
	maxBody = 64 << 20
	maxHeld = 256 << 20
)

// An exchange is a request and its reply as they passed, still unread.
type exchange struct {
	route *protocol.Protocol
	// header and query are the request's. They are never stored.
	header         http.Header
	query          string
	request, reply tape
	// status is 0 if no reply came.
	status        int
	replyEncoding string
	start, end    time.Time
	hungUp        bool
}

func (x *exchange) release() {
	x.request.release()
	x.reply.release()
}

// A tape copies a body as it is read. It grows by pieces, so that no read waits for a long copy.
type tape struct {
	mu     sync.Mutex // The transport may still be reading a request when its handler ends.
	pieces [][]byte
	size   int
	// held counts the bytes of all tapes.
	held    *atomic.Int64
	last    time.Time
	stopped bool
	lost    loss
}

func (t *tape) tee(body io.ReadCloser) io.ReadCloser {
	return struct {
		io.Reader
		io.Closer
	}{io.TeeReader(body, t), body}
}

// Write never fails, since that would fail the read.
func (t *tape) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.stopped {
		return len(p), nil
	}
	t.last = time.Now()
	if n := len(t.pieces); n == 0 || len(t.pieces[n-1])+len(p) > cap(t.pieces[n-1]) {
		t.grow(max(len(p), min(max(t.size, 1<<10), 32<<10)))
	}
	if n := len(t.pieces); n > 0 {
		t.pieces[n-1] = append(t.pieces[n-1], p...)
	}
	return len(p), nil
}

// grow adds a piece, or else gives up the copy.
func (t *tape) grow(size int) {
	t.size += size
	switch held := t.held.Add(int64(size)); {
	case t.size > maxBody:
		t.lost = lostSize
	case held > maxHeld:
		t.lost = lostBehind
	default:
		t.pieces = append(t.pieces, make([]byte, 0, size))
		return
	}
	t.stopped = true
	t.release()
}

// stop leaves the tape to one goroutine.
func (t *tape) stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stopped = true
}

func (t *tape) release() {
	t.held.Add(-int64(t.size))
	t.pieces, t.size = nil, 0
}

// unpack returns the body, or as much of a compressed one as there is.
func (t *tape) unpack(encoding string) ([]byte, loss) {
	packed := bytes.Join(t.pieces, nil)
	if len(packed) == 0 {
		return nil, t.lost
	}
	var body io.Reader
	var err error
	switch from := bytes.NewReader(packed); strings.ToLower(encoding) {
	case "", "identity":
		return packed, ""
	case "gzip", "x-gzip":
		body, err = gzip.NewReader(from)
	case "deflate":
		body, err = zlib.NewReader(from)
	case "br":
		body = brotli.NewReader(from)
	case "zstd":
		body, err = zstd.NewReader(from, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxBody))
	default:
		return nil, lostUnread
	}
	var plain []byte
	if err == nil {
		plain, err = io.ReadAll(io.LimitReader(body, maxBody+1))
	}
	switch {
	case len(plain) > maxBody:
		return nil, lostSize
	case err != nil && !errors.Is(err, io.ErrUnexpectedEOF):
		return nil, lostUnread
	}
	return plain, ""
}
