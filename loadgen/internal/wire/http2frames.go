package wire

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/net/http2"
)

var errNotTaken = errors.New("the server refused the stream, or was closing the connection")

// readFrame applies the server's next frame. It returns io.EOF if that ends the stream.
func (f *http2Framing) readFrame() error {
	frame, err := f.framer.ReadFrame()
	if err != nil {
		return f.unreadable(err)
	}
	s := &f.stream
	switch id := frame.Header().StreamID; {
	case id == 0:
		return f.aboutConnection(frame)
	case id != s.id || s.over: // what trails an earlier stream
		return nil
	}
	switch frame := frame.(type) {
	case *http2.DataFrame:
		return f.data(frame)
	case *http2.MetaHeadersFrame:
		s.taken = true
		return f.headers(frame)
	case *http2.WindowUpdateFrame:
		s.room += int(frame.Increment)
	case *http2.RSTStreamFrame:
		if frame.ErrCode == http2.ErrCodeRefusedStream && !s.taken {
			return errNotTaken
		}
		s.taken = true
		return fmt.Errorf("the server reset the stream with %v", frame.ErrCode)
	}
	return nil
}

// unreadable tells a frame that is not HTTP/2 from a connection that has failed.
func (f *http2Framing) unreadable(err error) error {
	_, ofStream := errors.AsType[http2.StreamError](err)
	_, ofConnection := errors.AsType[http2.ConnectionError](err)
	if ofStream || ofConnection || errors.Is(err, http2.ErrFrameTooLarge) {
		f.stream.taken = true
		return malformed("%v", err)
	}
	return unexpected(err)
}

func (f *http2Framing) aboutConnection(frame http2.Frame) error {
	switch frame := frame.(type) {
	case *http2.SettingsFrame:
		if frame.IsAck() {
			return nil
		} else if err := frame.ForeachSetting(f.set); err != nil {
			return f.unreadable(err)
		}
		_ = f.framer.WriteSettingsAck()
		f.answer()
	case *http2.PingFrame:
		if !frame.IsAck() {
			_ = f.framer.WritePing(true, frame.Data)
			f.answer()
		}
	case *http2.WindowUpdateFrame:
		f.connRoom += int(frame.Increment)
	case *http2.GoAwayFrame:
		f.spent = true
		if frame.LastStreamID < f.stream.id {
			return errNotTaken
		}
		f.stream.taken = f.stream.taken || frame.LastStreamID != lastStreamID // which stands for "not yet known"
		if frame.ErrCode != http2.ErrCodeNo {
			return fmt.Errorf("the server closed the connection with %v", frame.ErrCode)
		}
	}
	return nil
}

// answer sends what a frame called for. If it cannot, the reply may still be on its way.
func (f *http2Framing) answer() { f.spent = f.flush() != nil || f.spent }

func (f *http2Framing) set(s http2.Setting) error {
	switch s.ID {
	case http2.SettingInitialWindowSize:
		f.stream.room, f.streamWindow = f.stream.room+int(s.Val)-f.streamWindow, int(s.Val)
	case http2.SettingHeaderTableSize:
		f.encoder.SetMaxDynamicTableSizeLimit(s.Val)
	}
	return s.Valid()
}

func (f *http2Framing) data(frame *http2.DataFrame) error {
	s := &f.stream
	if s.head == nil {
		s.taken = true
		return malformed("data came before the headers")
	}
	s.data = frame.Data()
	if f.received += int(frame.Length); f.received > replyWindow/2 {
		_ = f.framer.WriteWindowUpdate(0, uint32(f.received))
		_ = f.framer.WriteWindowUpdate(s.id, uint32(f.received))
		f.received = 0
		f.answer()
	}
	if frame.StreamEnded() {
		return io.EOF
	}
	return nil
}

// headers takes the reply's head, or else its trailer.
func (f *http2Framing) headers(frame *http2.MetaHeadersFrame) error {
	s, fields := &f.stream, http.Header{}
	for _, field := range frame.RegularFields() {
		fields.Add(field.Name, field.Value)
	}
	status, err := strconv.Atoi(frame.PseudoValue("status"))
	switch {
	case frame.Truncated:
		return malformed("the headers are longer than %d KiB", maxHeaderBytes>>10)
	case s.head != nil:
		s.head.Trailer = fields
	case err != nil || status < http.StatusOK && frame.StreamEnded():
		return malformed("the reply has no status")
	case status >= http.StatusOK:
		s.head = &http.Response{StatusCode: status, Status: strings.TrimSpace(fmt.Sprint(status, " ", http.StatusText(status))), Header: fields}
	}
	if frame.StreamEnded() {
		return io.EOF
	}
	return nil
}
