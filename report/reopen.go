package report

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report/internal/line"
)

// Reopen goes on with the interrupted run in dir, whose run.json becomes run. The first keep bytes of its
// records stay as they are. Later records are set aside, so that they count as spent and in no other figure,
// and the last entry of run.Resumed counts them. The caller must call Finish.
func Reopen(dir string, run Run, keep int64) (*Writer, error) {
	if len(run.Resumed) == 0 {
		return nil, errors.New("a run that is reopened must say where it was resumed")
	}
	run.Schema, run.Resumed = runSchema, slices.Clone(run.Resumed)
	w := &Writer{dir: dir, method: methods.Latest(), spans: spans{}}
	if err := w.setAsideAfter(keep, &run.Resumed[len(run.Resumed)-1]); err != nil {
		return nil, err
	}
	if err := writeWhole(filepath.Join(dir, runFile), run); err != nil {
		return nil, err
	}
	var err error
	if w.requests, err = openLog(filepath.Join(dir, requestsFile)); err != nil {
		return nil, err
	}
	if w.phases, err = openLog(filepath.Join(dir, phasesFile)); err != nil {
		return nil, errors.Join(err, w.requests.close())
	}
	w.reserve = setAside(dir)
	return w, nil
}

// setAsideAfter writes the records anew, so that an interruption leaves either file whole.
func (w *Writer) setAsideAfter(keep int64, count *Resumption) error {
	path := filepath.Join(w.dir, requestsFile)
	old, err := open(path)
	if err != nil {
		return err
	}
	defer old.Close()
	draft, err := createNew(path + ".tmp")
	if err != nil {
		return err
	}
	defer discard(draft) // if it is still there
	if _, err := io.CopyN(draft, old, keep); err != nil {
		return err
	}
	out := bufio.NewWriter(draft)
	var decoder line.Decoder
	var at, place int64
	_, err = scanLines(path, func(text []byte) error {
		kept := at < keep
		at, place = at+int64(len(text))+1, place+1
		r, err := decoder.Decode(text)
		if err != nil {
			return err
		} else if kept {
			w.spans.add(r)
			return nil
		}
		if r.Purpose != record.SetAside {
			count.SetAside++
			count.Failed += one(r.Status != record.OK && r.Status != record.Cancelled)
		}
		r.Purpose, r.Measured, r.Phase, r.Seq, r.Session, r.Answer = record.SetAside, false, "", -place, -place, nil
		if text, err = w.encoder.Encode(r); err == nil {
			_, err = out.Write(text)
		}
		return err
	})
	if err := errors.Join(err, out.Flush(), draft.Sync(), draft.Close(), old.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

func openLog(path string) (*log, error) {
	size, err := regularSize(path)
	if err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	return &log{file: f, out: f, size: size}, err
}
