package compare

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/analysis"
)

var (
	// ErrMismatch means that a stored comparison is damaged, or is not what its runs give.
	ErrMismatch = errors.New("the comparison does not hold")
	// ErrLaterFormat means that a later release wrote the comparison.
	ErrLaterFormat = errors.New("the comparison is in a later format")
)

func mismatchf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrMismatch, fmt.Sprintf(format, args...))
}

// Decode reads a stored comparison, unchecked. Its errors are ErrMismatch or ErrLaterFormat.
func Decode(stored []byte) (*Comparison, error) {
	// The versions come first, since a later format may give the other fields other types.
	var head struct{ Schema, Method string }
	if err := json.Unmarshal(stored, &head); err != nil {
		return nil, mismatchf("%s: %v", FileName, err)
	}
	if err := checkVersion("schema", head.Schema, schema); err != nil {
		return nil, err
	}
	if err := checkVersion("method", head.Method, method); err != nil {
		return nil, err
	}
	c := new(Comparison)
	if err := json.Unmarshal(stored, c); err != nil {
		return nil, mismatchf("%s: %v", FileName, err)
	}
	if err := c.checkShape(); err != nil {
		return nil, mismatchf("%s: %v", FileName, err)
	}
	return c, nil
}

func checkVersion(field, got, want string) error {
	if got == want {
		return nil
	}
	family := strings.TrimRight(want, "0123456789")
	ours, _ := strconv.Atoi(want[len(family):])
	if version, ok := strings.CutPrefix(got, family); ok {
		if theirs, err := strconv.Atoi(version); err == nil && theirs > ours {
			return fmt.Errorf("%w: its %s is %.64q, and this release reads %q; upgrade Assay", ErrLaterFormat, field, got, want)
		}
	}
	return mismatchf("%s: %s is %.64q, not %q", FileName, field, got, want)
}

// checkShape makes sure that every list by run has an entry for each run.
func (c *Comparison) checkShape() error {
	n := len(c.Runs)
	if n < 2 {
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

// Check recomputes a stored comparison from its runs, which may come in any order. An error that is
// ErrMismatch names the figure and both values. Fields that it does not know, and findings, are ignored.
func Check(stored []byte, runs []analysis.Run) error {
	c, err := Decode(stored)
	if err != nil {
		return err
	}
	if runs, err = inOrder(c.Runs, runs); err != nil {
		return err
	}
	fresh, err := Build(runs)
	if err != nil {
		return mismatchf("%v", err)
	}
	var written any
	if err := json.Unmarshal(stored, &written); err != nil {
		return mismatchf("%s: %v", FileName, err)
	}
	want, err := treeOf(fresh)
	if err != nil {
		return err
	}
	decoded, err := treeOf(c)
	if err != nil {
		return err
	}
	// encoding/json takes "Ratio" for "ratio", and jq does not. Both must find the true figures.
	if err := same("", written, want, false); err != nil {
		return err
	}
	return same("", decoded, want, true)
}

func inOrder(listed []Side, runs []analysis.Run) ([]analysis.Run, error) {
	for _, run := range runs {
		if !slices.ContainsFunc(listed, func(s Side) bool { return s.Name == run.Name }) {
			return nil, mismatchf("%s leaves out run %.64q", FileName, run.Name)
		}
	}
	var ordered []analysis.Run
	for _, s := range listed {
		at := slices.IndexFunc(runs, func(r analysis.Run) bool { return r.Name == s.Name })
		if at < 0 {
			return nil, mismatchf("%s names run %.64q, which is missing", FileName, s.Name)
		}
		ordered = append(ordered, runs[at])
	}
	return ordered, nil
}

func treeOf(c *Comparison) (tree any, err error) {
	data, err := json.Marshal(c)
	if err == nil {
		err = json.Unmarshal(data, &tree)
	}
	return tree, err
}

// same compares two JSON trees. Keys that only got has count if strict is set.
func same(path string, got, want any, strict bool) error {
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			return sameObject(path, got, want, strict)
		}
	case []any:
		if got, ok := got.([]any); ok {
			return sameList(path, got, want, strict)
		}
	case float64:
		if got, ok := got.(float64); ok && near(got, want) {
			return nil
		}
	default:
		if got == want {
			return nil
		}
	}
	show := func(node any) string {
		text, _ := json.Marshal(node) // What was decoded can be encoded.
		return fmt.Sprintf("%.100s", text)
	}
	return mismatchf("%s: %s is %s, but the runs give %s", FileName, strings.TrimPrefix(path, "."), show(got), show(want))
}

func sameObject(path string, got, want map[string]any, strict bool) error {
	keys := maps.Clone(want)
	if strict {
		maps.Copy(keys, got)
	}
	delete(keys, "findings")
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if err := same(path+"."+key, got[key], want[key], strict); err != nil {
			return err
		}
	}
	return nil
}

func sameList(path string, got, want []any, strict bool) error {
	if len(got) != len(want) {
		return mismatchf("%s: %s has %d entries, but the runs give %d", FileName, strings.TrimPrefix(path, "."), len(got), len(want))
	}
	for i := range want {
		if err := same(fmt.Sprintf("%s[%s]", path, entryName(want[i], i)), got[i], want[i], strict); err != nil {
			return err
		}
	}
	return nil
}

// entryName names an entry of a list as a reader would, and else by its index.
func entryName(entry any, index int) string {
	object, _ := entry.(map[string]any)
	for _, key := range []string{"name", "metric", "setting", "run"} {
		if name, ok := object[key].(string); ok {
			return strconv.Quote(strings.TrimSpace(name + " " + leafText(object["statistic"])))
		}
	}
	return strconv.Itoa(index)
}

// near allows for CPUs that round logarithms and fused operations differently. Counts must be equal.
func near(a, b float64) bool {
	if a == math.Trunc(a) && b == math.Trunc(b) {
		return a == b
	}
	return math.Abs(a-b) <= max(1e-9*math.Abs(b), 1e-12)
}
