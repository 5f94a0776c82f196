package stages

import (
	"bufio"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/assay/assay/internal/base/jsonfile"
	"github.com/assay/assay/internal/base/textfile"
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
	for i, path := range slices.Concat(f.Spans, f.Stages) {
		read := s.readStages
		if i < len(f.Spans) {
			read = s.readSpans
		}
		err := readFile(path, read)
		cutShort := errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, jsonfile.ErrCutShort)
		if err != nil && (!growing || !cutShort) {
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
	in, err := textfile.Unpack(file)
	if err == nil {
		err = read(in)
	}
	return textfile.InFile(path, err)
}

func (s *Store) readSpans(in *bufio.Reader) error {
	if head, _ := in.Peek(512); otlp.IsProto(head) {
		return otlp.ReadProto(in, s.addSpan)
	}
	return eachObject(in, func(text []byte) error { return otlp.DecodeJSON(text, s.addSpan) })
}

func (s *Store) readStages(in *bufio.Reader) error {
	count, stageless := s.count, s.stageless
	err := eachObject(in, s.addStageLine)
	if err == nil && s.count == count && s.stageless > stageless {
		return errors.New("no line gives a stage, such as queue_ms or prefill_ms")
	}
	return err
}

func eachObject(raw io.Reader, visit func([]byte) error) error {
	in := textfile.NewReader(raw, textfile.UTF8, otlp.MaxBatchBytes)
	if _, err := in.Head(); err != nil {
		return err
	}
	return jsonfile.Records(in, func(_ int, text []byte) error { return visit(text) })
}
