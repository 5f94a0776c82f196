package report

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/assay/assay/report/internal/hist"
	"github.com/assay/assay/report/internal/strict"
)

// Check recomputes dir's report from its records, and returns the stored report if every figure
// and verdict agrees. Findings and other wording are not compared. An error that is ErrMismatch
// names the field and both values, or the file and line.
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
	if err := checkVersion(path, "method", stored.Method, method); err != nil {
		return nil, err
	}
	fresh, err := compute(dir, options{windows: stored.windows, stopped: stored.Stopped, fingerprints: true})
	if errors.Is(err, os.ErrNotExist) {
		return nil, mismatch{err}
	}
	if err != nil {
		return nil, err
	}
	if err := compare(stored, fresh); err != nil {
		return nil, mismatchf("%s: %w", path, err)
	}
	return stored, nil
}

// compare first gives fresh whatever of stored may differ, so that the rest can be compared whole.
func compare(stored, fresh *Report) error {
	if d := strict.Diff(stored.Run, fresh.Run); d != nil {
		return fmt.Errorf("run.%s is %s, but %s has %s", d.Path, d.A, runFile, d.B)
	}
	fresh.Findings, fresh.Stopped = stored.Findings, stored.Stopped
	for i := range min(len(stored.Phases), len(fresh.Phases)) {
		adoptWording(&stored.Phases[i], &fresh.Phases[i])
	}
	status := fresh.Status
	fresh.Status = stored.Status
	if d := strict.Diff(stored, fresh); d != nil {
		return fmt.Errorf("%s is %s, but the records give %s", d.Path, d.A, d.B)
	}
	bestFirst := []Status{Complete, Invalid, Partial}
	if slices.Index(bestFirst, stored.Status) < slices.Index(bestFirst, status) {
		return fmt.Errorf("status is %.64q, but the records give %q", stored.Status, status)
	}
	return nil
}

func adoptWording(stored, fresh *Phase) {
	fresh.Cache.Reason = stored.Cache.Reason
	for i := range min(len(stored.Failures), len(fresh.Failures)) {
		fresh.Failures[i].Message = stored.Failures[i].Message
	}
	// The same counts may be compressed in many ways.
	theirs, ours := stored.summaries(), fresh.summaries()
	for i := range min(len(theirs), len(ours)) {
		if h, err := hist.Decode(theirs[i].HDR); err == nil && h.Fingerprint() == ours[i].HDR {
			ours[i].HDR = theirs[i].HDR
		}
	}
}

func (p *Phase) summaries() []*Summary {
	all := []*Summary{&p.FirstAnswer, &p.ChunkGap, &p.SendLag, &p.CapLag, &p.ThrottleLag, &p.ConnectLag, &p.ClientLag}
	add := func(l *Latencies) {
		all = append(all, &l.TTFT, &l.TTFTFromPlan, &l.ITL, &l.TPOT, &l.E2E, &l.E2EFromPlan)
	}
	add(&p.Latencies)
	for i := range p.Rounds {
		add(&p.Rounds[i].Latencies)
	}
	for i := range p.Groups {
		add(&p.Groups[i].Latencies)
	}
	return append(all, p.Stages.summaries()...)
}

// windows returns the windows that the report claims for a phase.
func (r *Report) windows(plan *PhaseLog) []window {
	var all []window
	for i := range r.Phases {
		if p := &r.Phases[i]; p.Name == plan.Name {
			for _, round := range p.Rounds {
				all = append(all, window{slice{round.Block, round.Round}, round.FromUS, round.FromUS + round.Throughput.WindowUS})
			}
			break
		}
	}
	return all
}
