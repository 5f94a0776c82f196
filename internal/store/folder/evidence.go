package folder

import (
	"errors"
	"fmt"
	"io"

	"github.com/assay/assay/internal/evidence"
	"github.com/assay/assay/internal/evidence/setup"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/output/render"
	"github.com/assay/assay/report"
)

// showReport adds the gist of the evidence. The figures stand without it, so what cannot be read is only noted.
func showReport(w io.Writer, format render.Format, dir string, rep *report.Report) error {
	if err := render.Report(w, format, rep); err != nil || format != "" && format != render.Text && format != render.Markdown {
		return err
	}
	e, unread := evidence.Read(dir, 0)
	if err := render.Evidence(w, format, e); err != nil || unread == nil {
		return err
	}
	return render.Unread(w, format, unread)
}

func checkIsRun(dir string) error {
	kind, err := KindOf(dir)
	if err == nil && kind != &runKind {
		err = fmt.Errorf("%s holds a %s, not a run", dir, kind.name)
	}
	return err
}

// ShowTelemetry renders a run's telemetry, with at most so many points to a series.
func ShowTelemetry(w io.Writer, format render.Format, dir string, points int) error {
	if err := checkIsRun(dir); err != nil {
		return err
	}
	t, err := telemetry.Read(dir, points)
	if err != nil {
		return err
	} else if t == nil {
		return errors.New(dir + " has no telemetry, as after --no-telemetry")
	}
	return render.Telemetry(w, format, t)
}

// ShowConfig renders a run's configuration.
func ShowConfig(w io.Writer, format render.Format, dir string) error {
	if err := checkIsRun(dir); err != nil {
		return err
	}
	c, err := setup.Read(dir)
	if err != nil {
		return err
	} else if c == nil {
		return errors.New(dir + " has no recorded configuration")
	}
	return render.Configuration(w, format, c)
}
