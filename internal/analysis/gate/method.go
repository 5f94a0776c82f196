package gate

import (
	"cmp"

	"github.com/assay/assay/internal/base/frozen"
)

// A method is one frozen way from runs and a policy to a verdict. A further one is appended to methods.
type method struct {
	// needs is the earliest method of runs that has every figure which this one reads.
	needs string
	// weigh judges the runs once they are admitted.
	weigh func(*judge) error
	// check holds a stored verdict against itself, since it names its runs and does not contain them.
	check    func(*Verdict) error
	schedule Schedule
}

var methods = frozen.Methods[method]{Prefix: "assay.gate/", All: []method{
	{needs: "assay/1", weigh: (*judge).byIntervals, check: outcomeIsTheWorst,
		schedule: Schedule{Looks: fewLooks, Budget: func(int) int { return leastBudget }}},
	{needs: "assay/1", weigh: (*judge).byPairs, check: rulesFollowFromIntervals,
		schedule: Schedule{Looks: manyLooks, Budget: DefaultBudget}},
}}

// methodOf returns the method that a policy asks for, or the latest.
func methodOf(p *Policy) method {
	if p != nil && p.Method != "" {
		return methods.All[frozen.Number(p.Method)-1]
	}
	return methods.All[len(methods.All)-1]
}

// Decode reads the text of the verdict at path, and checks it by the method that it names. Its
// errors are report.ErrMismatch or report.ErrLaterFormat.
func Decode(path string, text []byte) (*Verdict, error) {
	v := new(Verdict)
	if err := frozen.Decode(path, text, Schema, v); err != nil {
		return nil, err
	}
	m, err := methods.Named(path, cmp.Or(v.Method, methods.Prefix+"1"))
	if err != nil {
		return nil, err
	}
	if err := m.check(v); err != nil {
		return nil, frozen.Mismatchf("%s: %w", path, err)
	}
	return v, nil
}
