package textfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
)

// headSize is how much of a file Head shows.
const headSize = 256 << 10

// A Reader streams the text of a file of any size.
type Reader struct {
	*bufio.Reader
	// Line is the number of lines that were read whole. Only Next keeps it up.
	Line int
	// MaxRecord is the most bytes in a line, or in a record of several lines.
	MaxRecord int
	// Undecoded is complete once the file has been read to its end.
	Undecoded Undecoded
}

// NewReader reads raw in an encoding, unless a byte-order mark names another.
func NewReader(raw io.Reader, e encoding.Encoding, maxRecord int) *Reader {
	r := &Reader{MaxRecord: maxRecord}
	r.Reader = bufio.NewReaderSize(decode(raw, e, &r.Undecoded), headSize)
	return r
}

// Head returns the start of the text without consuming it, or fails with ErrNUL if it is no text.
func (r *Reader) Head() ([]byte, error) {
	head, err := r.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return head, checkNUL(head)
}

// Next returns a line without its end, valid until the next call, or io.EOF.
func (r *Reader) Next() ([]byte, error) {
	line, err := r.ReadSlice('\n')
	var long []byte
	for errors.Is(err, bufio.ErrBufferFull) && len(long) <= r.MaxRecord {
		long = append(long, line...)
		line, err = r.ReadSlice('\n')
	}
	if long != nil {
		line = append(long, line...)
	}
	if len(line) > r.MaxRecord {
		return nil, Errorf(r.Line+1, "the line is longer than the limit of %d MiB", r.MaxRecord>>20)
	}
	if err != nil && (!errors.Is(err, io.EOF) || len(line) == 0) {
		return nil, err
	}
	r.Line++
	return bytes.TrimSuffix(line, []byte{'\n'}), nil
}

// Each calls visit with each remaining line, and puts its error at that line.
func (r *Reader) Each(visit func(line []byte) error) error {
	for {
		text, err := r.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		line := r.Line // visit may read on.
		if err := visit(text); err != nil {
			return At(line, err)
		}
	}
}

// A LineError is a fault at a line of a file, counted from 1.
type LineError struct {
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("%d: %v", e.Line, e.Err) }
func (e *LineError) Unwrap() error { return e.Err }

// Errorf returns a *LineError.
func Errorf(line int, format string, args ...any) error {
	return &LineError{line, fmt.Errorf(format, args...)}
}

// At puts an error at a line, unless it is nil or has a line already.
func At(line int, err error) error {
	if _, placed := errors.AsType[*LineError](err); placed || err == nil {
		return err
	}
	return &LineError{line, err}
}

// InFile words an error as "path:line: cause", or as "path: cause" if it has no line. nil stays nil.
func InFile(path string, err error) error {
	if _, placed := errors.AsType[*LineError](err); placed {
		return fmt.Errorf("%s:%w", path, err)
	} else if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
