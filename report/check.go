package report

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/assay/assay/internal/base/frozen"
	"github.com/assay/assay/internal/base/strict"
	"github.com/assay/assay/report/internal/hist"
)

// Check recomputes dir's report from its records, by the method that it names, and returns the
// stored report if every figure and verdict agrees. Findings and other wording are not compared. An
// error that is ErrMismatch names the field and both values, or the file and line.
func Check(dir string) (*Report, error) {
	path := filepath.Join(dir, reportFile)
	data, err := readFile(path)
	if errors.Is(err, os.ErrNotExist) {
		if _, err := readRun(dir); err != nil {
			return nil, err
		}
		return nil, fmt.Errorf("the run ended before it wrote its report: %w", err)
	}
	if err != nil {
		return nil, err
	}
	stored, err := decodeReport(path, data)
	if err != nil {
		return nil, err
	}
	if _, err := stored.check(dir); err != nil {
		return nil, err
	}
	return stored, nil
}

// check holds r against the files in dir. It returns the findings of r that do not follow from them.
func (r *Report) check(dir string) (given []Finding, err error) {
	fresh, err := r.again(dir)
	if errors.Is(err, os.ErrNotExist) {
		return nil, frozen.Mismatchf("%w", err)
	}
	if err != nil {
		return nil, err
	}
	given = r.findingsBeyond(fresh)
	if err := compare(r, fresh); err != nil {
		return nil, frozen.Mismatchf("%s: %w", filepath.Join(dir, reportFile), err)
	}
	return given, nil
}

// again computes r anew by its own method, with fingerprints in place of histograms.
func (r *Report) again(dir string) (*Report, error) {
	return compute(dir, options{method: r.Method, windows: r.windows, stopped: r.Stopped, fingerprints: true})
}

func (r *Report) findingsBeyond(fresh *Report) []Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool {
		return slices.ContainsFunc(fresh.Findings, func(g Finding) bool { return f.Code == g.Code && f.Phase == g.Phase })
	})
}

func (s Status) worseThan(other Status) bool {
	bestFirst := []Status{Complete, Invalid, Partial}
	return slices.Index(bestFirst, s) > slices.Index(bestFirst, other)
}

// compare lets a stored report claim a worse status than its records give, but not a better one.
func compare(stored, fresh *Report) error {
	if d := strict.Diff(&stored.Run, &fresh.Run, strict.Options{}); d != nil {
		return fmt.Errorf("run.%s is %s, but %s has %s", d.Path, d.A, runFile, d.B)
	}
	status := fresh.Status
	if d := strict.Diff(stored, fresh, strict.Options{Adopt: adoptUnchecked}); d != nil {
		return fmt.Errorf("%s is %s, but the records give %s", d.Path, d.A, d.B)
	}
	if status.worseThan(stored.Status) {
		return fmt.Errorf("status is %.64q, but the records give %q", stored.Status, status)
	}
	return nil
}

// adoptUnchecked copies what a method does not fix from a part of the stored report to the fresh one.
func adoptUnchecked(from, to any) {
	switch stored := from.(type) {
	case *Report:
		fresh := to.(*Report)
		fresh.Findings, fresh.Stopped, fresh.Status = stored.Findings, stored.Stopped, stored.Status
	case *Cache:
		to.(*Cache).Reason = stored.Reason
	case *Failure:
		to.(*Failure).Message = stored.Message
	case *Summary:
		// The same counts may be compressed in many ways.
		fresh := to.(*Summary)
		if h, err := hist.Decode(stored.HDR); err == nil && h.Fingerprint() == fresh.HDR {
			fresh.HDR = stored.HDR
		}
	}
}

// windows returns the windows that the report claims for a phase.
func (r *Report) windows(plan *PhaseLog) []window {
	var all []window
	for i := range r.Phases {
		if p := &r.Phases[i]; p.Name == plan.Name {
			for _, round := range p.Rounds {
				all = append(all, window{roundID{round.Block, round.Round}, round.FromUS, round.FromUS + round.Throughput.WindowUS})
			}
			break
		}
	}
	return all
}
