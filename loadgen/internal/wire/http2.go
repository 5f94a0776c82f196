package wire

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

// These hold in HTTP/2 until a peer says otherwise.
const (
	firstWindow     = 1<<16 - 1
	frameBytes      = 16 << 10
	headerTableSize = 4 << 10
	lastStreamID    = 1<<31 - 1
)

// replyWindow is so large that no server waits for it.
const replyWindow = 1 << 30

type http2Version struct {
	fixed []hpack.HeaderField
}

// NewHTTP2 is NewHTTP1 for HTTP/2. A connection has one stream at a time.
func NewHTTP2(d *Dialer, header http.Header, userClock bool) Transport {
	d.http2 = true
	fixed := []hpack.HeaderField{
		{Name: ":method", Value: http.MethodPost}, {Name: ":scheme", Value: d.URL.Scheme},
		{Name: ":authority", Value: cmp.Or(header.Get("Host"), d.URL.Host)}, {Name: ":path", Value: d.URL.RequestURI()},
	}
	onlyInHTTP1 := []string{"Host", "Connection", "Keep-Alive", "Proxy-Connection", "Upgrade"}
	for _, name := range slices.Sorted(maps.Keys(header)) {
		for _, value := range header[name] {
			if !slices.Contains(onlyInHTTP1, name) {
				fixed = append(fixed, hpack.HeaderField{Name: strings.ToLower(name), Value: value})
			}
		}
	}
	return newExclusive(d, &http2Version{fixed}, userClock)
}

func (v *http2Version) Prepare(id, traceparent string, body []byte) Prepared {
	p := Prepared{bytes: body, size: len(body), late: []Field{{"x-request-id", id}, {"content-length", strconv.Itoa(len(body))}}}
	if traceparent != "" {
		p.late = append(p.late, Field{"traceparent", traceparent})
	}
	if len(body) >= LargeBytes {
		p.bytes, p.large = nil, &largeBody{bytes: body}
	}
	return p
}

func (v *http2Version) With(p Prepared, header Field) Prepared {
	p.late = append(p.late, Field{strings.ToLower(header.Name), header.Value})
	return p
}

// start waits for the server's settings, so that no request's time holds their round trip.
func (v *http2Version) start(c *connection) (framing, error) {
	f := &http2Framing{fixed: v.fixed, conn: c.conn, in: c.buffered(c.conn), connRoom: firstWindow, streamWindow: firstWindow}
	f.framer, f.encoder = http2.NewFramer(&f.out, f.in), hpack.NewEncoder(&f.block)
	f.framer.ReadMetaHeaders, f.framer.MaxHeaderListSize = hpack.NewDecoder(headerTableSize, nil), maxHeaderBytes
	f.framer.SetMaxReadFrameSize(frameBytes)
	f.framer.SetReuseFrames()
	f.out.WriteString(http2.ClientPreface)
	_ = f.framer.WriteSettings(http2.Setting{ID: http2.SettingEnablePush}, http2.Setting{ID: http2.SettingInitialWindowSize, Val: replyWindow})
	_ = f.framer.WriteWindowUpdate(0, replyWindow)
	if err := f.flush(); err != nil {
		return nil, err
	}
	const typeAt = 3
	if start, err := f.in.Peek(typeAt + 1); err != nil {
		return nil, err
	} else if http2.FrameType(start[typeAt]) != http2.FrameSettings {
		return nil, errors.New("the server does not speak HTTP/2")
	}
	return f, f.readFrame()
}

// An http2Framing makes its frames in a Buffer, which does not fail, and sends them with flush.
type http2Framing struct {
	fixed      []hpack.HeaderField
	conn       io.Writer
	in         *bufio.Reader
	framer     *http2.Framer
	encoder    *hpack.Encoder
	out, block bytes.Buffer

	streamWindow int // the room with which a stream starts
	connRoom     int
	received     int  // bytes of replies since the window was last widened
	spent        bool // the connection takes no further request

	stream http2Stream
}

type http2Stream struct {
	id    uint32
	room  int
	head  *http.Response
	data  []byte
	over  bool  // its reply has been read, and what else comes for it is passed over
	taken bool  // the server has had to do with the request
	err   error // follows the data
}

func (f *http2Framing) flush() error {
	_, err := f.conn.Write(f.out.Bytes())
	f.out.Reset()
	return err
}

// write sends the headers and the start of the body together, and the rest as the server makes room.
func (f *http2Framing) write(p Prepared) error {
	s := &f.stream
	*s = http2Stream{id: (s.id + 1) | 1, room: f.streamWindow}
	f.spent = f.spent || s.id == lastStreamID
	body := p.bytes
	if p.large != nil {
		body = p.large.bytes
	}
	defer func() { f.out = bytes.Buffer{} }()
	f.addHeaders(p.late)
	for {
		n := max(0, min(len(body), frameBytes, s.room, f.connRoom))
		if n > 0 || len(body) == 0 {
			_ = f.framer.WriteData(s.id, n == len(body), body[:n])
			body, s.room, f.connRoom = body[n:], s.room-n, f.connRoom-n
		}
		if err := f.flush(); err != nil || len(body) == 0 {
			return err
		}
		if !f.awaitRoom() {
			f.spent = true
			return nil
		}
	}
}

// awaitRoom reports false if the server will read no more. Some start their reply, and then read on.
func (f *http2Framing) awaitRoom() bool {
	s := &f.stream
	for min(s.room, f.connRoom) <= 0 {
		early := s.data
		s.data = nil
		s.err = f.readFrame()
		s.data = append(early, s.data...)
		if s.err != nil || s.head != nil && s.head.StatusCode != http.StatusOK || len(s.data) > maxHeaderBytes {
			return false
		}
	}
	return true
}

func (f *http2Framing) addHeaders(late []Field) {
	f.block.Reset()
	for _, field := range f.fixed {
		_ = f.encoder.WriteField(field)
	}
	for _, field := range late { // These would only fill both sides' tables.
		_ = f.encoder.WriteField(hpack.HeaderField{Name: field.Name, Value: field.Value, Sensitive: true})
	}
	_ = f.framer.WriteHeaders(http2.HeadersFrameParam{StreamID: f.stream.id, BlockFragment: f.block.Next(frameBytes), EndHeaders: f.block.Len() == 0})
	for f.block.Len() > 0 {
		fragment := f.block.Next(frameBytes)
		_ = f.framer.WriteContinuation(f.stream.id, f.block.Len() == 0, fragment)
	}
}

func (f *http2Framing) readHead() (*http.Response, error) {
	s := &f.stream
	for s.head == nil && s.err == nil {
		s.err = f.readFrame()
	}
	if s.head == nil {
		return nil, s.err
	}
	return s.head, nil
}

func (f *http2Framing) next() (data []byte, err error) {
	s := &f.stream
	if len(s.data) == 0 && s.err == nil {
		s.err = f.readFrame()
	}
	if len(s.data) == 0 {
		return nil, s.err
	}
	data, s.data = s.data, nil
	return data, nil
}

func (f *http2Framing) answered() bool    { return f.stream.taken }
func (f *http2Framing) plainChunks() bool { return false }

// reusable first applies the frames that came while the connection was idle, such as a farewell.
func (f *http2Framing) reusable() bool {
	const headerBytes = 9
	for !f.spent {
		header, err := f.in.Peek(headerBytes)
		if err == nil {
			_, err = f.in.Peek(headerBytes + int(header[0])<<16 + int(header[1])<<8 + int(header[2]))
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			break
		}
		f.stream = http2Stream{id: f.stream.id, over: true}
		f.spent = err != nil || f.readFrame() != nil || f.spent
	}
	return !f.spent
}

func malformed(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrFraming, fmt.Sprintf(format, args...))
}
