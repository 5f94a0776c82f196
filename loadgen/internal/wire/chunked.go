package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
)

// ErrFraming means that the reply is not the HTTP that it claims to be.
var ErrFraming = errors.New("malformed HTTP")

// A body yields a reply's bytes as soon as they are there. The standard library's reader waits for
// the rest of an HTTP chunk, which would give the frames already in hand a later time.
type body struct {
	in      *bufio.Reader
	head    *http.Response // takes the trailer
	chunked bool
	// left counts the bytes still due in this chunk, or in the body; it is negative where only the
	// closing of the connection ends the body.
	left    int64
	inChunk bool
}

// These bound what may come with the chunks, and after the last.
const maxLineBytes, maxTrailerLines = 4 << 10, 100

// next returns bytes that are valid until the following call, or io.EOF at a proper end.
func (b *body) next() ([]byte, error) {
	if b.left == 0 {
		if !b.chunked {
			return nil, io.EOF
		}
		if err := b.nextChunk(); err != nil {
			return nil, err
		}
	}
	if _, err := b.in.Peek(1); err != nil {
		if b.left > 0 {
			err = unexpected(err)
		}
		return nil, err
	}
	n := b.in.Buffered()
	if b.left > 0 {
		n = int(min(int64(n), b.left))
		b.left -= int64(n)
	}
	p, _ := b.in.Peek(n)
	_, err := b.in.Discard(n)
	return p, err
}

func (b *body) nextChunk() error {
	if b.inChunk {
		if line, err := b.line(); err != nil {
			return err
		} else if len(line) > 0 {
			return ErrFraming
		}
	}
	line, err := b.line()
	if err != nil {
		return err
	}
	line, _, _ = bytes.Cut(line, []byte(";"))
	size, err := strconv.ParseUint(string(bytes.TrimRight(line, " \t")), 16, 63)
	if err != nil {
		return ErrFraming
	}
	b.left, b.inChunk = int64(size), true
	if size > 0 {
		return nil
	}
	for range maxTrailerLines {
		line, err := b.line()
		if err != nil {
			return err
		} else if len(line) == 0 {
			b.chunked = false
			return io.EOF
		}
		// Of the trailer, only the server's times are of use.
		if name, value, _ := bytes.Cut(line, []byte(":")); strings.EqualFold(string(name), "Server-Timing") {
			b.head.Trailer = http.Header{"Server-Timing": append(b.head.Trailer["Server-Timing"], string(bytes.TrimSpace(value)))}
		}
	}
	return ErrFraming
}

func (b *body) line() ([]byte, error) {
	line, err := b.in.ReadSlice('\n')
	for err != nil {
		if !errors.Is(err, bufio.ErrBufferFull) {
			return nil, unexpected(err)
		} else if len(line) >= maxLineBytes {
			return nil, ErrFraming
		}
		start := bytes.Clone(line)
		line, err = b.in.ReadSlice('\n')
		line = append(start, line...)
	}
	return bytes.TrimSuffix(line[:len(line)-1], []byte("\r")), nil
}

// isMidStreamEvent reports whether p is exactly one HTTP chunk, of exactly one event, of a JSON object that
// does not start as an error. Such bytes do not end the body, and are not several frames whose times were merged.
func isMidStreamEvent(p []byte) bool {
	line, rest, _ := bytes.Cut(p, []byte("\r\n"))
	data, ends := bytes.CutSuffix(rest, []byte("}\n\n\r\n"))
	if !ends || len(line) > 4 {
		return false
	}
	size, err := strconv.ParseUint(string(line), 16, 16)
	const errorWithin = 32
	return err == nil && int(size) == len(data)+len("}\n\n") && !bytes.Contains(data, []byte("\n\n")) &&
		!bytes.Contains(data[:min(len(data), errorWithin)], []byte("error"))
}

func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
