package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/assay/assay/internal/analysis/series"
	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/internal/output/render"
	"github.com/assay/assay/internal/store/history"
)

// trendRows is how many checks are shown after each one.
const trendRows = 8

// A trend is the history of a watch's runs, with the notes of its checks, of which some made no run.
type trend struct {
	*series.History
	history.Log
}

// trendOf takes any signer, as a watch's own notes are not signed either.
func trendOf(ctx context.Context, runs *history.Folder, log history.Log) (trend, error) {
	h, err := app.History(ctx, runs, []string{series.ByURL})
	if errors.Is(err, app.ErrNoRuns) {
		h, err = series.New(nil, nil, nil)
	}
	return trend{h, log}, err
}

// ShowTrend renders the whole history in a folder.
func ShowTrend(ctx context.Context, w io.Writer, format render.Format, dir string) error {
	log, err := history.ReadLog(dir)
	if err != nil {
		return err
	}
	t, err := trendOf(ctx, &history.Folder{Dir: dir}, log)
	if err != nil {
		return err
	} else if len(t.Series)+len(log.Checks)+len(log.Unread) == 0 {
		return fmt.Errorf("%s holds no checks\nhint: give the folder that assay watch had as --out", dir)
	}
	if format == render.JSON {
		return render.WriteJSON(w, t, "  ")
	}
	return render.History(w, format, t.History, true, t.checks(len(log.Checks)))
}

func (w *watcher) showTrend(ctx context.Context) error {
	t, err := trendOf(ctx, w.runs, w.store.Log)
	if err == nil {
		_ = render.History(w.Trend, render.Text, t.History, false, t.checks(trendRows)) // a closed pipe must not end the watch
	}
	return err
}

// checks lays out the latest so many, oldest first.
func (t trend) checks(rows int) doc.Blocks {
	var head doc.Pairs
	table := doc.NewTable("check", "started (UTC)", "outcome", "reason or leading cause")
	for _, c := range t.Checks[max(0, len(t.Checks)-rows):] {
		remark, _, _ := strings.Cut(c.Reason, "\n")
		if c.Cause != nil {
			remark = fmt.Sprintf("%s in %s (%s)", c.Cause.Code, c.Cause.Phase, c.Cause.Basis)
		}
		table.Add(words.Count(c.Number), c.Started.UTC().Format(time.DateTime), string(c.Outcome), remark)
	}
	if len(t.Checks) > 0 {
		last := t.Checks[len(t.Checks)-1]
		head.Add("Target", last.URL)
		head.Add("Scenario", last.Scenario)
		head.Add("Last success", cmp.Or(phrase.If(!last.LastSuccess.IsZero(), last.LastSuccess.UTC().Format(time.DateTime+" MST")), "none"))
	}
	var unread doc.List
	unread.Add("left out", t.Unread...)
	return doc.Section("Checks", head, table, unread)
}
