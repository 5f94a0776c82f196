package report

import (
	"errors"
	"io"
	"path/filepath"
)

// Derive starts a run in dir that has the plan, the records and the method of the finished run in
// from, and so the same figures, but no other evidence. It also returns those of the old run's
// findings that do not follow from its files, for Finish.
func Derive(from, dir string, run Run) (*Writer, []Finding, error) {
	old, kept, err := readWithGiven(from)
	if err != nil {
		return nil, nil, err
	}
	w, err := Create(dir, run)
	if err != nil {
		return nil, nil, err
	}
	w.method = old.Method
	if err := errors.Join(w.phases.copyOf(filepath.Join(from, phasesFile)), w.requests.copyOf(filepath.Join(from, requestsFile))); err != nil {
		_, _ = w.Finish("its records could not be copied") // closes the files
		return nil, nil, err
	}
	return w, kept, nil
}

// GivenFindings returns those of a finished run's findings that were given to Finish, since they do
// not follow from its files.
func GivenFindings(dir string) ([]Finding, error) {
	_, given, err := readWithGiven(dir)
	return given, err
}

func readWithGiven(dir string) (*Report, []Finding, error) {
	stored, err := Read(dir)
	if err != nil {
		return nil, nil, err
	}
	fresh, err := stored.again(dir)
	if err != nil {
		return nil, nil, err
	}
	return stored, stored.findingsBeyond(fresh), nil
}

// Recompute returns the report that another method gives for the run in dir, so that runs of
// different releases can be compared. rep is the run's own report, which must hold as in Check. The
// result keeps the findings that were given to Finish, and has no better status. No file is changed.
func Recompute(dir string, rep *Report, method string) (*Report, error) {
	given, err := rep.check(dir)
	if err != nil {
		return nil, err
	}
	fresh, err := compute(dir, options{method: method, windows: rep.windows, stopped: rep.Stopped})
	if err != nil {
		return nil, err
	}
	fresh.Findings = append(given, fresh.Findings...)
	if rep.Status.worseThan(fresh.Status) {
		fresh.Status = rep.Status
	}
	return fresh, nil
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
