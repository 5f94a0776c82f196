package folder

import (
	"fmt"
	"io"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/output/export"
	"github.com/assay/assay/report"
)

// Export writes a run, or one phase of it, in another tool's format. It does not verify the run.
func Export(w io.Writer, write export.Writer, dir, phase string) error {
	if kind, err := KindOf(dir); err != nil {
		return err
	} else if kind != &runKind {
		return fmt.Errorf("%s holds a %s, and only a run can be exported", dir, kind.name)
	}
	rep, err := report.Read(dir)
	if err != nil {
		return unverified(err)
	}
	run := analysis.Run{Report: rep, Records: report.Records(dir)}
	if phase != "" {
		if run, err = export.Only(run, phase); err != nil {
			return err
		}
	}
	return unverified(write(w, run))
}
