package report

import (
	"errors"
	"io"
	"path/filepath"
)

// Derive starts a run in dir that has the plan and the records of the finished run in from, and no
// other evidence. It also returns those of the old run's findings that do not follow from its files,
// for Finish.
func Derive(from, dir string, run Run) (*Writer, []Finding, error) {
	kept, err := GivenFindings(from)
	if err != nil {
		return nil, nil, err
	}
	w, err := Create(dir, run)
	if err != nil {
		return nil, nil, err
	}
	if err := errors.Join(w.phases.copyOf(filepath.Join(from, phasesFile)), w.requests.copyOf(filepath.Join(from, requestsFile))); err != nil {
		_, _ = w.Finish("its records could not be copied") // closes the files
		return nil, nil, err
	}
	return w, kept, nil
}

// copyOf fills an empty log byte for byte, so that fields of a later release are kept.
func (l *log) copyOf(path string) error {
	f, err := open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	l.size, err = io.Copy(l.file, f)
	return err
}

// MeasuredAs returns the id of the run that sent the requests.
func (r *Run) MeasuredAs() string {
	if r.AttachedTo != nil {
		return r.AttachedTo.MeasuredAs
	}
	return r.ID
}
