package truthserver

import (
	"bytes"
	"slices"
	"strconv"
	"sync"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

const (
	window   = 1 << 30
	maxFrame = 16 << 10
)

// An http2Conn takes any number of streams at once. It does not count the client's window, which
// is far larger than a reply in every client that it is used with.
type http2Conn struct {
	link

	mu      sync.Mutex // held from the making of frames to their write
	out     bytes.Buffer
	framer  *http2.Framer
	block   bytes.Buffer
	headers *hpack.Encoder
}

// send writes the frames that add makes. Those go to a Buffer, which does not fail.
func (c *http2Conn) send(add func()) (at int64, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.out.Reset()
	add()
	return c.write(c.out.Bytes())
}

func (s *server) serveHTTP2(l link) {
	c := &http2Conn{link: l}
	c.framer, c.headers = http2.NewFramer(&c.out, l.in), hpack.NewEncoder(&c.block)
	c.framer.ReadMetaHeaders = hpack.NewDecoder(4096, nil)
	var answering sync.WaitGroup
	defer answering.Wait()
	_, _ = l.in.Discard(len(http2.ClientPreface)) // a failure of either shows in the first read
	_, _ = c.send(func() {
		_ = c.framer.WriteSettings(http2.Setting{ID: http2.SettingInitialWindowSize, Val: window},
			http2.Setting{ID: http2.SettingMaxConcurrentStreams, Val: 100})
		_ = c.framer.WriteWindowUpdate(0, window)
	})
	reading := map[uint32]*request{}
	for {
		frame, err := c.framer.ReadFrame()
		if err != nil {
			return
		}
		id, ended := frame.Header().StreamID, false
		switch f := frame.(type) {
		case *http2.SettingsFrame:
			if !f.IsAck() {
				_, _ = c.send(func() { _ = c.framer.WriteSettingsAck() })
			}
		case *http2.MetaHeadersFrame:
			r := &request{method: f.PseudoValue("method"), path: f.PseudoValue("path"), arrived: l.raw.received}
			if i := slices.IndexFunc(f.Fields, func(h hpack.HeaderField) bool { return h.Name == "x-request-id" }); i >= 0 {
				r.id = f.Fields[i].Value
			}
			reading[id], ended = r, f.StreamEnded()
		case *http2.DataFrame:
			if r := reading[id]; r != nil {
				r.body, ended = append(r.body, f.Data()...), f.StreamEnded()
			}
		}
		if r := reading[id]; ended {
			delete(reading, id)
			answering.Go(func() { _ = s.answer(&http2Replier{http2Conn: c, id: id}, *r) })
		}
	}
}

type http2Replier struct {
	*http2Conn
	id        uint32
	streaming bool
	data      []byte
}

func (w *http2Replier) addHeaders(status int, contentType string) {
	w.block.Reset()
	_ = w.headers.WriteField(hpack.HeaderField{Name: ":status", Value: strconv.Itoa(status)})
	_ = w.headers.WriteField(hpack.HeaderField{Name: "content-type", Value: contentType})
	_ = w.framer.WriteHeaders(http2.HeadersFrameParam{StreamID: w.id, BlockFragment: w.block.Bytes(), EndHeaders: true})
}

func (w *http2Replier) whole(status int, body []byte) (int64, error) {
	return w.send(func() {
		w.addHeaders(status, "application/json")
		for part := range slices.Chunk(body, maxFrame) {
			_ = w.framer.WriteData(w.id, false, part)
		}
		_ = w.framer.WriteData(w.id, true, nil)
	})
}

func (w *http2Replier) events(events []string, last bool) (int64, error) {
	return w.send(func() {
		if !w.streaming {
			w.streaming = true
			w.addHeaders(200, "text/event-stream")
		}
		for i, event := range events {
			w.data = append(w.data[:0], event...)
			_ = w.framer.WriteData(w.id, last && i == len(events)-1, w.data)
		}
	})
}
