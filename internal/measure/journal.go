package measure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/base/secret"
	"github.com/assay/assay/internal/measure/progress"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// A journal takes all that a run has to tell: records and findings for its folder, and notes for the terminal.
type journal struct {
	name     string // the target's, where there are several
	progress *progress.Printer
	redact   func(string) string
	onRecord func(*record.Record)

	run    report.Run
	writer *report.Writer
	// early holds the records from before the folder exists: a run that cannot start leaves none.
	early    []*record.Record
	findings []report.Finding
	writeErr error
	lost     int // records that could not be written
	// sawServerTimes is set once a reply has held any of the server's own times.
	sawServerTimes bool
}

func (j *journal) create(dir string, run report.Run) (err error) {
	j.run = run
	j.writer, err = report.Create(dir, run)
	return err
}

func (j *journal) note(format string, args ...any) {
	j.progress.Note("%s", j.labelled(j.redact(fmt.Sprintf(format, args...))))
}

func (j *journal) labelled(text string) string {
	if j.name != "" {
		return "[" + j.name + "] " + text
	}
	return text
}

// find adds a finding, once, and shows it now, when the user can still act on it.
func (j *journal) find(code, phase, format string, args ...any) {
	if slices.ContainsFunc(j.findings, func(f report.Finding) bool { return f.Code == code && f.Phase == phase }) {
		return
	}
	f := report.Finding{Code: code, Phase: phase, Message: j.redact(fmt.Sprintf(format, args...))}
	j.findings = append(j.findings, f)
	j.note("warning: %s", f.Message)
}

func (j *journal) logPhase(p report.PhaseLog) {
	if j.writeErr == nil {
		j.writeErr = j.writer.Phase(p)
	}
}

// store appends a record. A failed write ends the run, but the requests in flight were sent, so their
// records are still tried: after a failure the writer frees disk space that it had set aside.
func (j *journal) store(rec *record.Record) {
	if rec.Error != "" { // A server may quote a key of its own, or one from a file's row.
		rec.Error = secret.Scrub(rec.Error)
	}
	j.sawServerTimes = j.sawServerTimes || len(rec.ServerTimings) > 0
	if j.writer == nil {
		j.early = append(j.early, rec)
		return
	}
	err := j.writer.Append(rec)
	if err != nil {
		j.writeErr = cmp.Or(j.writeErr, err)
		err = j.writer.Append(rec)
	}
	if err != nil {
		j.lost++
	} else if j.onRecord != nil {
		j.onRecord(rec)
	}
}

func (j *journal) storeEarly() {
	for _, rec := range j.early {
		j.store(rec)
	}
	j.early = nil
}

// interruption returns what, if anything, keeps the run from going on.
func (j *journal) interruption(ctx context.Context) error {
	if j.writeErr != nil {
		return fmt.Errorf("the records cannot be written: %w", j.writeErr)
	}
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return nil
}

func (j *journal) finish(stopped error) (*report.Report, error) {
	if j.lost > 0 {
		j.find("records-lost", "", "the records of %d of the requests that were sent could not be written. "+
			"They are missing from what was spent, and those that were measured count as never sent.", j.lost)
	}
	reason := ""
	if err := cmp.Or(stopped, j.writeErr); err != nil {
		reason = j.redact(err.Error())
	}
	return j.writer.Finish(reason, j.findings...)
}
