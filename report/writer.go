package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report/internal/line"
)

// A Writer fills a run folder. Its methods may be called from several goroutines.
type Writer struct {
	mu       sync.Mutex
	dir      string
	method   string
	phases   *log
	requests *log
	reserve  reserve
	spans    spans
	encoder  line.Encoder
	finished bool
}

var errFinished = errors.New("the run is already finished")

// CheckFree returns ErrExists unless dir is absent or an empty folder.
func CheckFree(dir string) error {
	info, err := os.Stat(dir)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return taken(dir)
	}
	entries, err := os.ReadDir(dir)
	if len(entries) > 0 {
		return taken(dir)
	}
	return err
}

func taken(dir string) error {
	return fmt.Errorf("%s %w; a run is never overwritten, so choose another folder", dir, ErrExists)
}

// Create starts a run in dir, which must be absent or empty, and writes run.json.
// The caller must call Finish.
func Create(dir string, run Run) (*Writer, error) {
	run.Schema = runSchema
	if err := CheckFree(dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	// Whoever creates requests.jsonl owns the folder. run.json comes last, so that a folder that has
	// it has all three.
	w := &Writer{dir: dir, method: methods.Latest(), spans: spans{}}
	var err error
	w.requests, err = createLog(filepath.Join(dir, requestsFile))
	if errors.Is(err, os.ErrExist) {
		return nil, taken(dir)
	}
	if err != nil {
		return nil, err
	}
	if w.phases, err = createLog(filepath.Join(dir, phasesFile)); err != nil {
		discard(w.requests.file)
		return nil, err
	}
	if err := writeWhole(filepath.Join(dir, runFile), run); err != nil {
		discard(w.phases.file)
		discard(w.requests.file)
		return nil, err
	}
	w.reserve = setAside(dir)
	return w, nil
}

// Phase declares a phase, or replaces what was said of the phase with that name.
func (w *Writer) Phase(p PhaseLog) error {
	if err := p.validate(); err != nil {
		return err
	}
	data, err := json.Marshal(p)
	if err != nil {
		return fmt.Errorf("phase %q: %w", p.Name, err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.finished {
		return errFinished
	}
	return w.phases.append(append(data, '\n'))
}

// Append writes r at once, so that it outlives the process, and does not keep it. A record that
// could not be read back is refused. After an error the file is as it was before. On a full disk,
// the error also frees some space that was set aside, so that r and the requests in flight may be appended.
func (w *Writer) Append(r *record.Record) error {
	if err := line.Validate(r); err != nil {
		return fmt.Errorf("request %q: %w", r.ID, err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.finished {
		return errFinished
	}
	text, err := w.encoder.Encode(r)
	if err != nil {
		return fmt.Errorf("request %q: %w", r.ID, err)
	}
	if err := w.requests.append(text); err != nil {
		w.reserve.freeForRecords()
		return err
	}
	w.spans.add(r)
	return nil
}

// Summary returns the report that Finish would give now. Append waits for it.
func (w *Writer) Summary() (*Report, error) { return w.soFar(false) }

// Figures is Summary with digests in place of the histograms, whose encoding takes most of the time.
func (w *Writer) Figures() (*Report, error) { return w.soFar(true) }

func (w *Writer) soFar(fingerprints bool) (*Report, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return compute(w.dir, options{method: w.method, windows: w.spans.windows, fingerprints: fingerprints})
}

// Finish ends the run and writes report.json, with the given findings before its own. A reason in
// stopped makes the report partial. If only the writing fails, the report comes with the error.
func (w *Writer) Finish(stopped string, findings ...Finding) (*Report, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.finished {
		return nil, errFinished
	}
	w.finished = true
	w.reserve.free()
	closing := errors.Join(w.requests.close(), w.phases.close())
	rep, err := compute(w.dir, options{method: w.method, windows: w.spans.windows, stopped: stopped})
	if err != nil {
		return nil, errors.Join(err, closing)
	}
	rep.Findings = append(append([]Finding{}, findings...), rep.Findings...)
	return rep, errors.Join(closing, writeWhole(filepath.Join(w.dir, reportFile), rep))
}
