package stages

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/assay/assay/internal/collect/otlp"
)

// Files names files of evidence.
type Files struct {
	// Spans hold OTLP, as a collector writes it. Stages hold a JSON object for each request.
	Spans, Stages []string
}

// Empty reports whether no file is named.
func (f Files) Empty() bool { return len(f.Spans)+len(f.Stages) == 0 }

// Read returns the evidence of every file, or of none.
func (f Files) Read() (*Store, error) { return f.read(false) }

// read lets a file that is still being written end in the middle of an entry.
func (f Files) read(growing bool) (*Store, error) {
	s := new(Store)
	for i, path := range append(f.Spans[:len(f.Spans):len(f.Spans)], f.Stages...) {
		read := s.readStages
		if i < len(f.Spans) {
			read = s.readSpans
		}
		if err := readFile(path, read); err != nil && (!growing || !errors.Is(err, io.ErrUnexpectedEOF)) {
			s.Close()
			return nil, err
		}
	}
	return s, nil
}

func readFile(path string, read func(*bufio.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	in := bufio.NewReader(file)
	switch head, _ := in.Peek(4); {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		var unpacked io.Reader
		if unpacked, err = gzip.NewReader(in); err == nil {
			err = read(bufio.NewReader(unpacked))
		}
	case string(head) == "\x28\xb5\x2f\xfd":
		err = errors.New("it is compressed with zstd: unpack it first")
	default:
		err = read(in)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (s *Store) readSpans(in *bufio.Reader) error {
	if head, _ := in.Peek(512); otlp.IsProto(head) {
		return otlp.ReadProto(in, s.addSpan)
	}
	return eachValue(in, func(text []byte) error { return otlp.DecodeJSON(text, s.addSpan) })
}

func (s *Store) readStages(in *bufio.Reader) error {
	count, stageless := s.count, s.stageless
	err := eachValue(in, s.addStageLine)
	if err == nil && s.count == count && s.stageless > stageless {
		return errors.New("no line gives a stage, such as queue_ms or prefill_ms")
	}
	return err
}

// eachValue reads JSON values, one to a line, or spread over lines, or in one list.
func eachValue(raw io.Reader, each func([]byte) error) error {
	in := &lineCounter{in: bufio.NewReader(transform.NewReader(raw, unicode.BOMOverride(transform.Nop)))}
	d := json.NewDecoder(in)
	fail := func(offset int64, err error) error { return fmt.Errorf("line %d: %w", in.lineAt(offset), err) }
	listed := d.More() && in.opening == '['
	if listed {
		_, _ = d.Token() // the bracket that More saw
	}
	for {
		if listed && !d.More() {
			if _, err := d.Token(); err != nil {
				return fail(in.read, fmt.Errorf("the list is cut short (%w)", io.ErrUnexpectedEOF))
			}
			listed = false
		}
		d.More() // passes over blank lines, so that a fault is placed where its value starts
		var text json.RawMessage
		switch err := d.Decode(&text); {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, io.ErrUnexpectedEOF):
			return fail(in.read-1, fmt.Errorf("the last entry is cut short (%w)", err))
		case err != nil:
			return fail(d.InputOffset(), fmt.Errorf("not JSON: %w", err))
		}
		start := d.InputOffset() - int64(len(text))
		if err := each(text); err != nil {
			return fail(start, err)
		}
		in.lineAt(d.InputOffset())
	}
}

// A lineCounter knows the line of each offset that has not been passed, and bounds how far reading
// may run ahead of that.
type lineCounter struct {
	in           io.Reader
	opening      byte // the first that is not white space
	read, passed int64
	breaks       []int64 // the offsets of the line feeds that are ahead
	lines        int
}

func (c *lineCounter) Read(p []byte) (int, error) {
	if c.read-c.passed > otlp.MaxBatchBytes {
		return 0, fmt.Errorf("an entry is longer than %d MiB", otlp.MaxBatchBytes>>20)
	}
	n, err := c.in.Read(p)
	if text := bytes.TrimSpace(p[:n]); c.opening == 0 && len(text) > 0 {
		c.opening = text[0]
	}
	for i, b := range p[:n] {
		if b == '\n' {
			c.breaks = append(c.breaks, c.read+int64(i))
		}
	}
	c.read += int64(n)
	return n, err
}

func (c *lineCounter) lineAt(offset int64) int {
	for c.passed = offset; len(c.breaks) > 0 && c.breaks[0] < offset; c.lines++ {
		c.breaks = c.breaks[1:]
	}
	return c.lines + 1
}
