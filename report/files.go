package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"

	"github.com/assay/assay/internal/base/frozen"
	"github.com/assay/assay/internal/base/strict"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report/internal/line"
)

const (
	runFile      = "run.json"
	phasesFile   = "phases.jsonl"
	requestsFile = "requests.jsonl"
	reportFile   = "report.json"

	runSchema    = "assay.run/v1"
	reportSchema = "assay.report/v1"

	maxLine   = 64 << 20
	maxFile   = 512 << 20
	maxPhases = 10_000
)

var (
	// ErrExists means that a run would have overwritten something.
	ErrExists = errors.New("already exists and is not an empty folder")
	// ErrMismatch means that a folder's files are malformed, or contradict each other.
	ErrMismatch = frozen.ErrMismatch
	// ErrLaterFormat means that a folder was written by a later release.
	ErrLaterFormat = frozen.ErrLater
)

// regularSize refuses anything but a regular file, since reading a pipe or a device may never end.
func regularSize(path string) (int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	if !info.Mode().IsRegular() {
		return 0, frozen.Mismatchf("%s is not a regular file", path)
	}
	return info.Size(), nil
}

func open(path string) (*os.File, error) {
	if _, err := regularSize(path); err != nil {
		return nil, err
	}
	return os.Open(path)
}

func readFile(path string) ([]byte, error) {
	size, err := regularSize(path)
	if err != nil {
		return nil, err
	}
	if size > maxFile {
		return nil, frozen.Mismatchf("%s is larger than %d MiB", path, maxFile>>20)
	}
	return os.ReadFile(path)
}

// readDocument reads a JSON file of the given schema.
func readDocument(path, schema string, into any) error {
	data, err := readFile(path)
	if err != nil {
		return err
	}
	return frozen.Decode(path, data, schema, into)
}

func readRun(dir string) (run Run, err error) {
	err = readDocument(filepath.Join(dir, runFile), runSchema, &run)
	if errors.Is(err, os.ErrNotExist) {
		err = fmt.Errorf("%s is not a run folder: %w", dir, err)
	}
	return run, err
}

// errStop ends a scan early.
var errStop = errors.New("stop")

// yielding turns a scan into a sequence that ends with the scan's error, if it has one. emit gives
// errStop once no more is wanted.
func yielding[T any](scan func(emit func(T) error) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		err := scan(func(item T) error {
			if !yield(item, nil) {
				return errStop
			}
			return nil
		})
		if err != nil {
			yield(*new(T), err)
		}
	}
}

// scanLines calls each for every line. A last line that was cut short is left out, and reported as torn.
func scanLines(path string, each func([]byte) error) (torn bool, err error) {
	f, err := open(path)
	if err != nil {
		return false, err
	}
	defer f.Close()
	s := bufio.NewScanner(f)
	s.Buffer(make([]byte, 64<<10), maxLine)
	s.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if atEOF && len(data) > 0 && bytes.IndexByte(data, '\n') < 0 && cutShort(data) {
			torn = true
			return len(data), nil, nil
		}
		return bufio.ScanLines(data, atEOF)
	})
	n := 1
	for ; s.Scan(); n++ {
		if len(bytes.TrimSpace(s.Bytes())) == 0 {
			continue
		}
		if err := each(s.Bytes()); errors.Is(err, errStop) {
			return false, nil
		} else if err != nil {
			return false, frozen.Mismatchf("%s:%d: %w", path, n, err)
		}
	}
	if errors.Is(s.Err(), bufio.ErrTooLong) {
		return false, frozen.Mismatchf("%s:%d: the line is longer than %d MiB", path, n, maxLine>>20)
	}
	return torn, s.Err()
}

// cutShort reports whether data is the mere start of a JSON value. A crash may leave zeros after it.
func cutShort(data []byte) bool {
	start := bytes.TrimRight(data, "\x00")
	if len(start) == 0 {
		return true
	}
	err := json.NewDecoder(bytes.NewReader(start)).Decode(new(json.RawMessage))
	return errors.Is(err, io.ErrUnexpectedEOF)
}

// scanRecords hands each record to each, which may not keep it.
func scanRecords(dir string, each func(*record.Record) error) (torn bool, err error) {
	var d line.Decoder
	return scanLines(filepath.Join(dir, requestsFile), func(text []byte) error {
		r, err := d.Decode(text)
		if err != nil {
			return err
		}
		return each(r)
	})
}

func readPhases(dir string) (phases []PhaseLog, torn bool, err error) {
	place := map[string]int{}
	torn, err = scanLines(filepath.Join(dir, phasesFile), func(text []byte) error {
		var p PhaseLog
		if err := strict.Unmarshal(text, &p); err != nil {
			return err
		}
		if err := p.validate(); err != nil {
			return err
		}
		if i, ok := place[p.Name]; ok {
			phases[i] = p
			return nil
		}
		if len(phases) == maxPhases {
			return fmt.Errorf("a run has at most %d phases", maxPhases)
		}
		place[p.Name] = len(phases)
		phases = append(phases, p)
		return nil
	})
	return phases, torn, err
}

func (p *PhaseLog) validate() error {
	const most = 1 << 50
	switch {
	case p.Name == "":
		return errors.New("a phase has no name")
	case p.Requests != nil && (*p.Requests < 0 || *p.Requests > most):
		return fmt.Errorf("phase %.64q plans %d requests", p.Name, *p.Requests)
	case p.TemplateTokens != nil && (*p.TemplateTokens < 0 || *p.TemplateTokens > line.MaxTokens):
		return fmt.Errorf("phase %.64q has a template of %d tokens", p.Name, *p.TemplateTokens)
	}
	return nil
}
