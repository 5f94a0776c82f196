package gate

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/report"
)

// filesApart says, in sentences that each start with a space, how two runs differ in a file that both name.
func filesApart(baseline, candidate *report.Run) string {
	why := readOtherwise("baseline", baseline, candidate) + readOtherwise("candidate", candidate, baseline)
	for _, f := range candidate.Files {
		named := func(other report.WorkloadFile) bool { return other.Name == f.Name }
		same := func(other report.WorkloadFile) bool { return other.Digest == f.Digest }
		if slices.ContainsFunc(baseline.Files, named) && !slices.ContainsFunc(baseline.Files, same) {
			why += fmt.Sprintf(" The rows of %s differ.", f.Name)
		}
	}
	return why
}

// readOtherwise tells of the corrections that a run from before them lacks.
func readOtherwise(role string, earlier, later *report.Run) (why string) {
	for _, f := range later.Files {
		name, _ := json.Marshal(f.Name) // It is a string.
		if earlier.Files == nil && f.Corrections != nil && bytes.Contains(earlier.Settings, name) {
			why += fmt.Sprintf(" The %s was measured by an Assay that misread %s, so measure it again. Now %s.", role, f.Name, strings.Join(f.Corrections, "; "))
		}
	}
	return why
}
