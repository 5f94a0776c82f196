package folder

import (
	"fmt"

	"github.com/assay/assay/internal/diagnose"
	"github.com/assay/assay/internal/setup"
	"github.com/assay/assay/internal/telemetry"
	"github.com/assay/assay/report"
)

// diagnosisPoints bounds each series: at a sample a second, a run of half an hour loses nothing.
const diagnosisPoints = 2000

// Explain diagnoses the run in dir, against the one in baseline unless that is empty. It verifies neither.
func Explain(dir, baseline string, o diagnose.Options) (*diagnose.Diagnosis, error) {
	run, err := evidence(dir)
	if err != nil {
		return nil, err
	}
	var before *diagnose.Run
	if baseline != "" {
		if before, err = evidence(baseline); err != nil {
			return nil, err
		}
	}
	return diagnose.Explain(*run, before, o)
}

func evidence(dir string) (_ *diagnose.Run, err error) {
	if kind, err := KindOf(dir); err != nil {
		return nil, err
	} else if kind != &runKind {
		return nil, fmt.Errorf("%s holds a %s, not a run", dir, kind.name)
	}
	run := &diagnose.Run{Records: report.Records(dir)}
	if run.Report, err = report.Read(dir); err != nil {
		return nil, err
	}
	if run.Telemetry, err = telemetry.Read(dir, diagnosisPoints); err != nil {
		return nil, err
	}
	run.Config, err = setup.Read(dir)
	return run, err
}
