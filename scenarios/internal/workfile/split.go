package workfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// splitter cuts delimited rows into cells. encoding/csv either refuses a quote inside a bare cell, as
// people type them, or lets an unclosed quote swallow the rows below; and it has no limit on size.
type splitter struct {
	sep   byte
	more  func() ([]byte, error) // the next line, for a quoted cell that runs on
	buf   []byte
	cells [][]byte
}

const maxCells = 1 << 16

var errQuote = errors.New(`a quoted cell is not closed properly; end it with " and write each quote inside it as ""`)

// split returns cells that are valid until the next call. Bare cells lose the space around them.
func (s *splitter) split(line []byte) ([][]byte, error) {
	s.cells, s.buf = s.cells[:0], s.buf[:0]
	for len(s.cells) < maxCells {
		line = s.trimLeft(line)
		start := len(s.buf)
		if len(line) > 0 && line[0] == '"' {
			var err error
			if line, err = s.quoted(line[1:]); err != nil {
				return nil, err
			}
		} else {
			end := bytes.IndexByte(line, s.sep)
			if end < 0 || s.sep == 0 {
				end = len(line)
			}
			s.buf = append(s.buf, bytes.TrimSpace(line[:end])...)
			line = line[end:]
		}
		s.cells = append(s.cells, s.buf[start:len(s.buf):len(s.buf)])
		if len(line) == 0 {
			return s.cells, nil
		}
		line = line[1:]
	}
	return nil, fmt.Errorf("the row has more than %d cells", maxCells)
}

// quoted takes in a cell from after its opening quote, and returns what follows it.
func (s *splitter) quoted(line []byte) ([]byte, error) {
	for {
		text, rest, closed := bytes.Cut(line, []byte{'"'})
		s.buf = append(s.buf, text...)
		if len(s.buf) > maxRecord {
			return nil, fmt.Errorf("a quoted cell is not closed within the limit of %d MiB", maxRecord>>20)
		}
		switch {
		case !closed:
			var err error
			if line, err = s.more(); errors.Is(err, io.EOF) {
				return nil, errQuote
			} else if err != nil {
				return nil, err
			}
			s.buf = append(s.buf, '\n')
		case len(rest) > 0 && rest[0] == '"':
			s.buf = append(s.buf, '"')
			line = rest[1:]
		default:
			rest = s.trimLeft(rest)
			if len(rest) > 0 && rest[0] != s.sep {
				return nil, errQuote
			}
			return rest, nil
		}
	}
}

func (s *splitter) trimLeft(b []byte) []byte {
	for len(b) > 0 && b[0] != s.sep && (b[0] == ' ' || b[0] == '\t') {
		b = b[1:]
	}
	return b
}

// splitLine splits one line, or returns nil if it is no whole row.
func splitLine(line []byte, sep byte) [][]byte {
	s := splitter{sep: sep, more: func() ([]byte, error) { return nil, io.EOF }}
	cells, _ := s.split(line)
	return cells
}
