package loadgen_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"github.com/assay/assay/loadgen"
	"github.com/assay/assay/loadgen/record"
)

// A framed is the server's end of a connection of HTTP/2.
type framed struct {
	*http2.Framer
	stream uint32
}

func framing(p peer, settings ...http2.Setting) *framed {
	_, _ = p.in.Discard(len(http2.ClientPreface))
	f := &framed{Framer: http2.NewFramer(p, p.in)}
	_ = f.WriteSettings(settings...)
	return f
}

// until reads up to a frame that is wanted, and reports false if the client has left.
func (f *framed) until(wanted func(http2.Frame) bool) bool {
	for {
		frame, err := f.ReadFrame()
		if err != nil {
			return false
		}
		if f.stream = max(f.stream, frame.Header().StreamID); wanted(frame) {
			return true
		}
	}
}

func (f *framed) request() bool {
	return f.until(func(frame http2.Frame) bool {
		data, ok := frame.(*http2.DataFrame)
		return ok && data.StreamEnded()
	})
}

func (f *framed) head(status string, end bool) {
	var block bytes.Buffer
	_ = hpack.NewEncoder(&block).WriteField(hpack.HeaderField{Name: ":status", Value: status})
	_ = f.WriteHeaders(http2.HeadersFrameParam{StreamID: f.stream, BlockFragment: block.Bytes(), EndHeaders: true, EndStream: end})
}

func (f *framed) data(text string, end bool) { _ = f.WriteData(f.stream, end, []byte(text)) }

func (f *framed) answer() {
	f.head("200", false)
	f.data(answer, true)
}

func TestHTTP2Endings(t *testing.T) {
	for name, c := range map[string]struct {
		reply   func(*framed)
		status  record.Status
		message string
	}{
		"early hints": {func(f *framed) { f.head("103", false); f.answer() }, record.OK, ""},
		"padding": {func(f *framed) {
			f.head("200", false)
			_ = f.WriteDataPadded(f.stream, true, []byte(answer), make([]byte, 9))
		}, record.OK, ""},
		"a ping that waits for its answer": {func(f *framed) {
			_ = f.WritePing(false, [8]byte{7})
			f.until(func(frame http2.Frame) bool {
				ping, ok := frame.(*http2.PingFrame)
				return ok && ping.IsAck() && ping.Data[0] == 7
			})
			f.answer()
		}, record.OK, ""},
		"a farewell that lets it end": {func(f *framed) { _ = f.WriteGoAway(f.stream, http2.ErrCodeNo, nil); f.answer() }, record.OK, ""},
		"a refusal":                   {func(f *framed) { f.head("429", true) }, record.RateLimited, "HTTP 429 Too Many Requests"},
		"a reset": {func(f *framed) {
			f.head("200", false)
			f.data(token, false)
			_ = f.WriteRSTStream(f.stream, http2.ErrCodeInternal)
		}, record.CutStream, "after 1 chunks: the server reset the stream with INTERNAL_ERROR"},
		"a fault":          {func(f *framed) { _ = f.WriteGoAway(f.stream, http2.ErrCodeEnhanceYourCalm, nil) }, record.CutStream, "ENHANCE_YOUR_CALM"},
		"a hang-up":        {func(f *framed) { f.head("200", false); f.data(token, false) }, record.CutStream, "unexpected EOF"},
		"no headers":       {func(f *framed) { f.data(answer, true) }, record.BadStream, "before the headers"},
		"no status":        {func(f *framed) { f.head("fine", false) }, record.BadStream, "no status"},
		"too long a frame": {func(f *framed) { f.head("200", false); f.data(strings.Repeat("a", 20_000), false) }, record.BadStream, "too large"},
	} {
		t.Run(name, func(t *testing.T) {
			address := listen(t, func(p peer) {
				if f := framing(p); f.request() {
					c.reply(f)
				}
			})
			expectStatus(t, send(t, loadgen.Config{URL: address, HTTP2: true}, hello), c.status, c.message)
		})
	}
}

func TestHTTP2SendsAgainOnlyWhatTheServerDidNotTake(t *testing.T) {
	for name, c := range map[string]struct {
		second func(*framed)
		resent bool
	}{
		"going away": {func(f *framed) { _ = f.WriteGoAway(f.stream-2, http2.ErrCodeNo, nil) }, true},
		"refused":    {func(f *framed) { _ = f.WriteRSTStream(f.stream, http2.ErrCodeRefusedStream) }, true},
		"failed":     {func(f *framed) { _ = f.WriteRSTStream(f.stream, http2.ErrCodeInternal) }, false},
	} {
		address := listen(t, func(p peer) {
			f := framing(p)
			f.request()
			f.answer()
			_ = f.WriteRSTStream(f.stream, http2.ErrCodeNo) // these two wait for the next request
			_ = f.WriteWindowUpdate(0, 100)
			if f.request() {
				c.second(f)
				p.awaitHangUp()
			}
		})
		r := sendAll(t, newClient(t, loadgen.Config{URL: address, HTTP2: true}), hello, 2)[1]
		expect(t, name+": resent, and ok", [2]bool{r.Resent, r.Status == record.OK}, [2]bool{c.resent, c.resent})
	}
}

func TestHTTP2KeepsToTheServersWindow(t *testing.T) {
	const window = 10
	var beyond atomic.Int64
	address := listen(t, func(p peer) {
		f := framing(p, http2.Setting{ID: http2.SettingInitialWindowSize, Val: window})
		f.until(func(frame http2.Frame) bool {
			data, ok := frame.(*http2.DataFrame)
			if ok && len(data.Data()) > window {
				beyond.Add(1)
			} else if ok {
				_ = f.WriteWindowUpdate(f.stream, window)
			}
			return ok && data.StreamEnded()
		})
		f.answer()
		p.awaitHangUp()
	})
	expectStatus(t, send(t, loadgen.Config{URL: address, HTTP2: true}, hello), record.OK, "")
	expect(t, "frames beyond the window", beyond.Load(), 0)
}

func TestHTTP2HearsARefusalBeforeItHasWrittenAll(t *testing.T) {
	address := listen(t, func(p peer) {
		f := framing(p, http2.Setting{ID: http2.SettingInitialWindowSize, Val: 1})
		f.until(func(frame http2.Frame) bool { return frame.Header().Type == http2.FrameData })
		f.head("413", true)
		p.awaitHangUp()
	})
	for _, r := range sendAll(t, newClient(t, loadgen.Config{URL: address, HTTP2: true}), hello, 2) {
		expectStatus(t, r, record.HTTPError, "413")
		expect(t, "new, and resent", [2]bool{r.NewConnection, r.Resent}, [2]bool{true, false})
	}
}

func TestBothVersionsSendTheSame(t *testing.T) {
	seen := make(chan string, 1)
	config := serve(t, true, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Header.Del("X-Request-Id")
		r.Header.Del("Connection")
		seen <- fmt.Sprintln(r.Host, r.URL, r.ContentLength, sha256.Sum256(body), sha256.Sum256(fmt.Append(nil, r.Header)))
		streamAnswer(w, r)
	}, allProtocols)
	config.URL += "/v1/chat?a=b"
	config.Header = http.Header{"Host": {"other"}, "Connection": {"keep-alive"}, "X-Long": {strings.Repeat("~", 40_000)}, "X-Two": {"a", "b"}}
	config.TLS.NextProtos = nil
	for _, size := range []int{5, 3 << 20} {
		var got [2]string
		for i := range got {
			config.HTTP2 = i == 1
			expectStatus(t, send(t, config, record.Request{Messages: []record.Message{{Role: "user", Content: strings.Repeat("a", size)}}}), record.OK, "")
			got[i] = <-seen
		}
		expect(t, "over HTTP/2", got[1], got[0])
	}
}

func TestHTTP2ThroughATunnel(t *testing.T) {
	for _, secure := range []bool{false, true} {
		config := serve(t, secure, streamAnswer, allProtocols)
		_, target, _ := strings.Cut(config.URL, "://")
		host := strings.TrimPrefix(listen(t, func(p peer) { httpProxy(p, target) }), "http://")
		config.HTTP2, config.Proxy = true, &url.URL{Scheme: "http", Host: host, User: url.UserPassword("u", "p")}
		expect(t, "connections", story(t, sendAll(t, newClient(t, config), hello, 2)), "N.")
	}
}

func TestHTTP2DoesNotFallBack(t *testing.T) {
	config := serve(t, false, streamAnswer)
	config.HTTP2 = true
	expectStatus(t, send(t, config, hello), record.NoConnect, "does not speak HTTP/2")
}

func TestHTTP2WritesOnAfterAReplyThatStartsEarly(t *testing.T) {
	address := listen(t, func(p peer) {
		f := framing(p, http2.Setting{ID: http2.SettingInitialWindowSize, Val: 1})
		f.until(func(frame http2.Frame) bool { return frame.Header().Type == http2.FrameData })
		f.head("200", false)
		f.data(token[:9], false)
		f.data(token[9:], false)
		_ = f.WriteWindowUpdate(f.stream, 1<<20)
		f.request()
		f.data(answer, true)
		p.awaitHangUp()
	})
	r := send(t, loadgen.Config{URL: address, HTTP2: true}, hello)
	expectStatus(t, r, record.OK, "")
	expect(t, "chunks", len(r.ChunksUS), 3)
}

func TestHTTP2PingsDoNotHideASilence(t *testing.T) {
	address := listen(t, func(p peer) {
		f := framing(p)
		f.request()
		for f.head("200", false); f.WritePing(false, [8]byte{}) == nil; {
			time.Sleep(5 * time.Millisecond)
		}
	})
	expectStatus(t, send(t, loadgen.Config{URL: address, HTTP2: true, StallTimeout: 200 * time.Millisecond}, hello), record.Stalled, "")
}
