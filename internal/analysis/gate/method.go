package gate

import (
	"cmp"
	"fmt"

	"github.com/assay/assay/internal/base/frozen"
)

// A method is one frozen way from runs and a policy to a verdict. A further one is appended to methods.
type method struct {
	// needs is the earliest method of runs that has every figure which this one reads.
	needs string
	// weigh judges the runs once they are admitted.
	weigh func(*judge) error
	// check holds a stored verdict against itself, since it names its runs and does not contain them.
	check func(*Verdict) error
}

var methods = frozen.Methods[method]{Prefix: "assay.gate/", All: []method{
	{needs: "assay/1", weigh: (*judge).byIntervals, check: outcomeIsTheWorst},
}}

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

func outcomeIsTheWorst(v *Verdict) error {
	found := map[Outcome]bool{}
	for _, r := range v.Reasons {
		found[r.Verdict] = true
	}
	for _, r := range v.Rules {
		found[r.Verdict] = true
	}
	worst := Pass
	if found[Fail] {
		worst = Fail
	} else if found[Inconclusive] {
		worst = Inconclusive
	}
	if v.Verdict != worst {
		return fmt.Errorf("verdict is %.64q, but its rules and reasons give %q", v.Verdict, worst)
	}
	return nil
}
