package attach

import (
	"context"
	"errors"
	"slices"

	"github.com/assay/assay/internal/collect/stages"
	"github.com/assay/assay/report"
)

// Stages joins files of spans and of stage times, beside the evidence that the old run had.
func Stages(files stages.Files) Step {
	return func(_ context.Context, d *Draft) error {
		fresh, err := files.Read()
		if err != nil {
			return err
		}
		defer fresh.Close()
		if some, err := fresh.Concerns(d.Dir); err != nil {
			return err
		} else if !some {
			return errors.New("nothing in the files belongs to a request of this run\n" +
				"hint: evidence is joined by a request's id in requests.jsonl, by its reply_id, or by the trace id sent with it")
		}
		var earlier stages.Store
		defer earlier.Close()
		if err := earlier.AddRun(d.From, d.Old); err != nil {
			return err
		}
		d.Findings = slices.DeleteFunc(d.Findings, func(f report.Finding) bool { return f.Code == "no-spans" || f.Code == "no-server-timing" })
		return stages.Join(d.Dir, d.Writer, &earlier, fresh)
	}
}
