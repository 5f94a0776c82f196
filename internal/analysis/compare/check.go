package compare

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/base/frozen"
	"github.com/assay/assay/internal/base/strict"
)

// Decode reads a stored comparison without recomputing it. Its errors are report.ErrMismatch or
// report.ErrLaterFormat.
func Decode(stored []byte) (*Comparison, error) {
	c := new(Comparison)
	if err := frozen.Decode(FileName, stored, schema, c); err != nil {
		return nil, err
	}
	if _, err := methods.Named(FileName, c.Method); err != nil {
		return nil, err
	}
	if err := c.checkShape(); err != nil {
		return nil, frozen.Mismatchf("%s: %w", FileName, err)
	}
	return c, nil
}

// checkShape makes sure that every list by run has an entry for each run.
func (c *Comparison) checkShape() error {
	n := len(c.Runs)
	if n+min(len(c.Unstarted), 1) < 2 {
		return errors.New("it lists fewer than two runs")
	}
	for i, d := range c.Differences {
		if len(d.Values) != n {
			return fmt.Errorf("differences[%d] has %d values for %d runs", i, len(d.Values), n)
		}
	}
	for i, m := range c.Matches {
		if len(m.Phases) != n || slices.ContainsFunc(m.Figures, func(f Figure) bool { return len(f.Values) != n }) {
			return fmt.Errorf("matches[%d] does not have an entry for each of the %d runs", i, n)
		}
	}
	return nil
}

// Check recomputes a stored comparison, by the method that it names, from its runs in any order. An
// error that is report.ErrMismatch names the figure and both values. Findings, and fields that this
// release does not know, are ignored.
func Check(stored []byte, runs []analysis.Run) error {
	c, err := Decode(stored)
	if err != nil {
		return err
	}
	if runs, err = inOrder(c.Runs, runs); err != nil {
		return err
	}
	built, err := buildBy(c.Method, runs, Given{Goal: *cmp.Or(c.Goal, &Goal{}), Unstarted: c.Unstarted})
	if err != nil {
		return frozen.Mismatchf("%w", err)
	}
	// Through JSON, text becomes what storing makes of it, and nothing is shared with the runs' reports.
	text, err := json.Marshal(built)
	if err != nil {
		return err
	}
	fresh, err := Decode(text)
	if err != nil {
		return err
	}
	if d := strict.Diff(c, fresh, strict.Options{Adopt: adoptUnchecked, Name: entryName}); d != nil {
		return frozen.Mismatchf("%s: %s is %s, but the runs give %s", FileName, d.Path, d.A, d.B)
	}
	return nil
}

func inOrder(listed []Side, runs []analysis.Run) ([]analysis.Run, error) {
	for _, run := range runs {
		if !slices.ContainsFunc(listed, func(s Side) bool { return s.Name == run.Name }) {
			return nil, frozen.Mismatchf("%s leaves out run %.64q", FileName, run.Name)
		}
	}
	var ordered []analysis.Run
	for _, s := range listed {
		at := slices.IndexFunc(runs, func(r analysis.Run) bool { return r.Name == s.Name })
		if at < 0 {
			return nil, frozen.Mismatchf("%s names run %.64q, which is missing", FileName, s.Name)
		}
		ordered = append(ordered, runs[at])
	}
	return ordered, nil
}

// adoptUnchecked copies what a method does not fix from a part of the stored comparison to the fresh one.
func adoptUnchecked(from, to any) {
	switch stored := from.(type) {
	case *Side:
		to.(*Side).Findings, to.(*Side).Hindrance = stored.Findings, stored.Hindrance
	case *float64:
		if fresh := to.(*float64); near(*stored, *fresh) {
			*fresh = *stored
		}
	}
}

// entryName names an entry of a list as a reader would.
func entryName(entry any) string {
	switch e := entry.(type) {
	case Side:
		return e.Name
	case Rank:
		return e.Name
	case Difference:
		return e.Setting
	case Match:
		return e.Name
	case Figure:
		return strings.TrimSpace(e.Metric + " " + e.Statistic)
	case Agreement:
		return e.Run
	}
	return ""
}

// near allows for CPUs that round logarithms and fused operations differently. Whole numbers must be equal.
func near(a, b float64) bool {
	if a == math.Trunc(a) && b == math.Trunc(b) {
		return a == b
	}
	return math.Abs(a-b) <= max(1e-9*math.Abs(b), 1e-12)
}
