package wire

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
)

type http1 struct {
	head []byte // the request line and the fixed headers
}

// NewHTTP1 returns a Transport that sends header with every request. A Host entry replaces the URL's host.
// With userClock it takes times in user space even where the kernel could.
func NewHTTP1(d *Dialer, header http.Header, userClock bool) Transport {
	header = header.Clone()
	target := d.URL.RequestURI()
	if d.forwarded() {
		target = "http://" + d.URL.Host + target
		d.authorize(header)
	}
	var head bytes.Buffer
	fmt.Fprintf(&head, "POST %s HTTP/1.1\r\nHost: %s\r\n", target, cmp.Or(header.Get("Host"), d.URL.Host))
	header.Del("Host")
	_ = header.Write(&head) // a Buffer does not fail
	return newExclusive(d, &http1{head.Bytes()}, userClock)
}

func (v *http1) Prepare(id, traceparent string, body []byte) Prepared {
	length := len(body)
	var large *largeBody
	if length >= LargeBytes {
		large, body = &largeBody{bytes: body}, nil
	}
	b := append(make([]byte, 0, len(v.head)+len(id)+len(body)+160), v.head...)
	b = append(append(b, "X-Request-Id: "...), id...)
	if traceparent != "" {
		b = append(append(b, "\r\nTraceparent: "...), traceparent...)
	}
	b = strconv.AppendInt(append(b, "\r\nContent-Length: "...), int64(length), 10)
	b = append(b, "\r\n\r\n"...)
	return Prepared{bytes: append(b, body...), large: large, size: len(b) + length}
}

func (v *http1) With(p Prepared, header Field) Prepared {
	p.bytes = slices.Insert(p.bytes, len(v.head), []byte(header.Name+": "+header.Value+"\r\n")...)
	return p
}

func (v *http1) start(c *connection) (framing, error) {
	f := &http1Framing{out: c.conn, limit: io.LimitedReader{R: c.conn}}
	f.in = c.buffered(&f.limit)
	return f, nil
}

type http1Framing struct {
	out   io.Writer
	limit io.LimitedReader
	in    *bufio.Reader
	body
}

func (f *http1Framing) write(p Prepared) error {
	f.limit.N = maxHeaderBytes
	_, err := f.out.Write(p.bytes)
	if p.large != nil && err == nil {
		_, err = f.out.Write(p.large.bytes)
	}
	return err
}

func (f *http1Framing) answered() bool    { return f.limit.N < maxHeaderBytes }
func (f *http1Framing) plainChunks() bool { return f.chunked }

func (f *http1Framing) reusable() bool {
	_, err := f.in.Peek(1)
	return errors.Is(err, os.ErrDeadlineExceeded)
}

func (f *http1Framing) readHead() (*http.Response, error) {
	for {
		head, err := http.ReadResponse(f.in, nil)
		if err != nil {
			var netErr net.Error
			if f.answered() && (f.limit.N == 0 || !errors.Is(err, io.ErrUnexpectedEOF) && !errors.As(err, &netErr)) {
				return nil, fmt.Errorf("%w: %w", ErrFraming, err)
			}
			return nil, err
		}
		if head.StatusCode >= http.StatusOK {
			f.limit.N = math.MaxInt64
			f.body = body{in: f.in, head: head, left: head.ContentLength}
			if len(head.TransferEncoding) > 0 {
				f.chunked, f.left = true, 0
			}
			return head, nil
		}
	}
}
