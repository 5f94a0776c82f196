// Package stream reads the body of a reply: it cuts out the server-sent events, has the protocol decode
// each as a frame, and adds the frames up. Once its buffers have grown, it allocates nothing per frame.
package stream

import (
	"bytes"
	"errors"
)

// MaxEventBytes limits one line, and one event's data.
const MaxEventBytes = 4 << 20

var errEventTooLarge = errors.New("an event is larger than 4 MiB")

var byteOrderMark = []byte("\xef\xbb\xbf")

// An eventSplitter cuts bytes into server-sent events, wherever the reads happened to divide them.
type eventSplitter struct {
	line       []byte // the start of a line whose end has not come yet
	name, data []byte // the event so far
	hasData    bool
	afterCR    bool // a LF that comes next belongs to the last line's end
	started    bool // the first line is done, so no byte order mark can follow
	dispatched bool // name and data belong to an event that was handed out
}

func (s *eventSplitter) reset() {
	*s = eventSplitter{line: s.line[:0], name: s.name[:0], data: s.data[:0]}
}

// next consumes p up to the end of the next event, which it leaves in s.name and s.data.
func (s *eventSplitter) next(p []byte) (rest []byte, complete bool, err error) {
	if s.dispatched {
		s.name, s.data, s.hasData, s.dispatched = s.name[:0], s.data[:0], false, false
	}
	for len(p) > 0 {
		if s.afterCR {
			s.afterCR = false
			if p[0] == '\n' {
				p = p[1:]
				continue
			}
		}
		end := lineEnd(p)
		if len(s.line)+end > MaxEventBytes {
			return nil, false, errEventTooLarge
		}
		if end == len(p) {
			s.line = append(s.line, p...)
			break
		}
		line := p[:end]
		s.afterCR = p[end] == '\r'
		p = p[end+1:]
		if len(s.line) > 0 {
			line = append(s.line, line...)
			s.line = line[:0]
		}
		if s.take(line) {
			s.dispatched = true
			return p, true, nil
		}
		if len(s.data) > MaxEventBytes {
			return nil, false, errEventTooLarge
		}
	}
	return nil, false, nil
}

// flush reports whether the body ended in an event that lacks only its blank line.
func (s *eventSplitter) flush() bool {
	if s.dispatched {
		return false
	}
	if len(s.line) > 0 {
		s.take(s.line)
	}
	return s.hasData
}

// take applies one line, and reports whether it ends an event.
func (s *eventSplitter) take(line []byte) bool {
	if !s.started {
		s.started = true
		line = bytes.TrimPrefix(line, byteOrderMark)
	}
	if len(line) == 0 {
		if !s.hasData {
			s.name = s.name[:0]
		}
		return s.hasData
	}
	if value, ok := bytes.CutPrefix(line, []byte("data: ")); ok && !s.hasData { // nearly every line
		s.data, s.hasData = append(s.data, value...), true
		return false
	}
	field, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	switch string(field) {
	case "event":
		s.name = append(s.name[:0], value...)
	case "error": // old builds of llama.cpp
		s.name = append(s.name[:0], "error"...)
		fallthrough
	case "data":
		if s.hasData {
			s.data = append(s.data, '\n')
		}
		s.data, s.hasData = append(s.data, value...), true
	}
	return false
}

// lineEnd returns the index of the first CR or LF, or len(p).
func lineEnd(p []byte) int {
	if p[0] == '\n' {
		return 0
	}
	if i := bytes.IndexByte(p, '\n'); i >= 0 {
		p = p[:i]
	}
	if i := bytes.IndexByte(p, '\r'); i >= 0 {
		return i
	}
	return len(p)
}
