package wire

import (
	"bytes"
	"io"
	"net"
	"testing"
)

// A recorded is a server that has said all that it will.
type recorded struct {
	net.Conn
	io.Reader
}

func (r recorded) Read(p []byte) (int, error) { return r.Reader.Read(p) }
func (recorded) Write(p []byte) (int, error)  { return len(p), nil }

func FuzzHTTP2(f *testing.F) {
	const settings, status200 = "\x00\x00\x00\x04\x00\x00\x00\x00\x00", "\x00\x00\x01\x01\x04\x00\x00\x00\x01\x88"
	f.Add([]byte(settings + status200 + "\x00\x00\x02\x00\x01\x00\x00\x00\x01ab"))
	f.Add([]byte("\x00\x00\x06\x04\x00\x00\x00\x00\x00\x00\x04\x00\x00\x00\x01" + "\x00\x00\x04\x08\x00\x00\x00\x00\x01\x00\x00\x00\x09" + status200))
	f.Fuzz(func(t *testing.T, said []byte) {
		v := new(http2Version)
		framing, err := v.start(&connection{conn: recorded{Reader: bytes.NewReader(said)}, tcp: new(stampedConn)})
		if err != nil || framing.write(v.Prepare("id", "", []byte("body"))) != nil {
			return
		}
		head, err := framing.readHead()                           //nolint:bodyclose // it has none
		if err == nil && head.StatusCode < 200 || err == io.EOF { //nolint:errorlint // only the bare one means a proper end
			t.Fatalf("the head is %+v, with %v", head, err)
		}
		for err == nil {
			var p []byte
			if p, err = framing.next(); !bytes.Contains(said, p) {
				t.Fatalf("the body has %q", p)
			}
		}
	})
}
