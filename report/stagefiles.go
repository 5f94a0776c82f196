package report

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/assay/assay/internal/base/frozen"
	"github.com/assay/assay/internal/base/strict"
	"github.com/assay/assay/loadgen/record"
)

const (
	stagesFile    = "stages.jsonl"
	sourcesFile   = "stage-sources.json"
	sourcesSchema = "assay.stage-sources/v1"

	maxSources = 32
	// maxPieces bounds the lines of one request, and maxStageUS a stage, so that no sum overflows.
	maxPieces  = 4 * maxSources
	maxStageUS = 1 << 47
)

type sourceList struct {
	Schema  string        `json:"schema"`
	Sources []StageSource `json:"sources"`
}

// WriteStages stores the evidence that join hands to add, which must follow the order of the records,
// and the sources that it returns. Call it once, after the last Append. After an error, or with no
// sources, it leaves nothing behind.
func (w *Writer) WriteStages(join func(add func(StageEvidence) error) ([]StageSource, error)) error {
	path := filepath.Join(w.dir, stagesFile)
	f, err := createNew(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(f)
	encoder := json.NewEncoder(out)
	sources, err := join(func(e StageEvidence) error { return errors.Join(e.validate(), encoder.Encode(&e)) })
	err = errors.Join(err, out.Flush(), f.Sync(), f.Close())
	if err == nil && len(sources) > 0 {
		// The list comes last: without it the lines are not read.
		err = writeWhole(filepath.Join(w.dir, sourcesFile), sourceList{sourcesSchema, sources})
	}
	if err != nil || len(sources) == 0 {
		discard(f)
	}
	return err
}

func (e *StageEvidence) validate() error {
	if e.UnattributedUS != nil {
		return errors.New("unattributed_us follows from the other stages, and cannot be given")
	}
	for s := range Unattributed {
		if us := e.Of(s); us != nil && (*us > maxStageUS || *us < -maxStageUS) {
			return fmt.Errorf("%s_us is %d, which is out of range", s, *us)
		}
	}
	return nil
}

// StageSources returns the sources of dir's stage evidence, or nil if it has none.
func StageSources(dir string) ([]StageSource, error) {
	path := filepath.Join(dir, sourcesFile)
	var list sourceList
	err := readDocument(path, sourcesSchema, &list)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if len(list.Sources) > maxSources {
		return nil, frozen.Mismatchf("%s: a run has at most %d sources", path, maxSources)
	}
	return list.Sources, nil
}

// StageLines yields the lines of dir's stages.jsonl, if it has one. An error is the last thing yielded.
func StageLines(dir string) iter.Seq2[StageEvidence, error] {
	return yielding(func(emit func(StageEvidence) error) error {
		sources, err := StageSources(dir)
		if len(sources) == 0 {
			return err
		}
		path := filepath.Join(dir, stagesFile)
		torn, err := scanLines(path, func(text []byte) error {
			e, err := decodeEvidence(text, sources)
			if err != nil {
				return err
			}
			return emit(e)
		})
		if torn {
			return frozen.Mismatchf("%s: the last line is cut short", path)
		}
		return err
	})
}

func decodeEvidence(text []byte, sources []StageSource) (e StageEvidence, err error) {
	if err := strict.Unmarshal(text, &e); err != nil {
		return e, err
	}
	if !slices.ContainsFunc(sources, func(s StageSource) bool { return s.Name == e.Source }) {
		return e, fmt.Errorf("source %.64q is not in %s", e.Source, sourcesFile)
	}
	return e, e.validate()
}

// scanJoined hands each record to each, with its evidence, neither of which may be kept. It reads
// the two files side by side, so its memory does not grow with the run.
func scanJoined(dir string, each func(*record.Record, []StageEvidence) error) error {
	next, stop := iter.Pull2(StageLines(dir))
	defer stop()
	ahead, fault, more := next()
	var own []StageEvidence
	var stopped bool
	_, err := scanRecords(dir, func(r *record.Record) error {
		for own = own[:0]; more && fault == nil && ahead.ID == r.ID; ahead, fault, more = next() {
			own = append(own, ahead)
			if len(own) > maxPieces {
				return fmt.Errorf("the request has over %d lines in %s", maxPieces, stagesFile)
			}
		}
		if fault != nil {
			return errStop
		}
		err := each(r, own)
		stopped = errors.Is(err, errStop)
		return err
	})
	if err == nil && fault == nil && more && !stopped {
		return frozen.Mismatchf("%s: request %.64q is not in %s, or not in the same order", filepath.Join(dir, stagesFile), ahead.ID, requestsFile)
	}
	return errors.Join(err, fault)
}

// A Split is a request with the stages of its TTFT.
type Split struct {
	// Record is valid until the next Split is yielded.
	Record *record.Record
	// Stages add up to the request's TTFT. They are nil where it was not joined.
	Stages *StageTimes
}

// Splits yields every request of dir, measured or not, in the order of Records, split as rep splits
// its phase. An error is the last thing yielded.
func Splits(dir string, rep *Report) iter.Seq2[Split, error] {
	forms := map[string]stageForm{}
	for i := range rep.Phases {
		if p := &rep.Phases[i]; p.Stages != nil && p.Stages.Join.Joined > 0 {
			forms[p.Name] = p.Stages.form()
		}
	}
	return yielding(func(emit func(Split) error) error {
		return scanJoined(dir, func(r *record.Record, evidence []StageEvidence) error {
			return emit(Split{r, forms[r.Phase].split(r, evidence).times})
		})
	})
}

// CopyStages is WriteStages with the evidence of the run in from, which has the same records.
func (w *Writer) CopyStages(from string) error {
	return w.WriteStages(func(add func(StageEvidence) error) ([]StageSource, error) {
		for e, err := range StageLines(from) {
			if err == nil {
				err = add(e)
			}
			if err != nil {
				return nil, err
			}
		}
		return StageSources(from)
	})
}
