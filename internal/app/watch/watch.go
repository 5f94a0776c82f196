// Package watch repeats a plan on a schedule, keeps the runs, and serves their figures to Prometheus.
package watch

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/measure/progress"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/store/history"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/scenarios"
)

const (
	// MaxKeep bounds the checks, whose notes are held in memory.
	MaxKeep = 10_000
)

// Options say when to check, and what to keep.
type Options struct {
	Every time.Duration
	Keep  int
	// Count ends the watch after so many checks, unless it is 0.
	Count int
	// Listen is where the metrics are served: PORT, HOST:PORT or off.
	Listen string
	// Trend gets the trend after each check.
	Trend io.Writer
}

func (o Options) check() error {
	switch {
	case o.Every <= 0:
		return fmt.Errorf("--every is %v: give a time above zero, such as 5m", o.Every)
	case o.Keep < 1 || o.Keep > MaxKeep:
		return fmt.Errorf("--keep is %d: give a number from 1 to %d", o.Keep, MaxKeep)
	case o.Count < 0:
		return fmt.Errorf("--count is %d: give a number of checks, or leave it out to go on until stopped", o.Count)
	}
	return nil
}

// Run checks until ctx ends or the count is reached, and returns the last check, if it made any.
// The history goes in run.Dir. Only what is wrong before the first check is an error.
func Run(ctx context.Context, plan *scenarios.Plan, run measure.Options, signer *keys.Signer, o Options) (history.Check, error) {
	w, err := open(ctx, plan, run, signer, o)
	if err != nil {
		return history.Check{}, err
	}
	defer w.close()
	w.notes.Note("checking every %v, and keeping the last %d runs in %s", o.Every, o.Keep, run.Dir)
	for _, line := range capNotes(plan.Limits, o) {
		w.notes.Note("%s", line)
	}
	return w.loop(ctx), nil
}

type watcher struct {
	Options
	subject history.Subject
	store   *history.Store
	runs    *history.Folder
	signer  *keys.Signer
	metrics *metrics
	notes   *progress.Printer
	// measure makes a run in dir, and fills the check in.
	measure     func(ctx context.Context, c *history.Check, dir string)
	stopServing func()
}

func open(ctx context.Context, plan *scenarios.Plan, run measure.Options, signer *keys.Signer, o Options) (*watcher, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	address, err := listenAddress(o.Listen)
	if err != nil {
		return nil, err
	}
	dir := run.Dir
	if _, err := folder.KindOf(dir); err == nil {
		return nil, fmt.Errorf("--out: %s holds a run, a comparison or a verdict, which a history inside it would alter\nhint: give the watch a folder of its own", dir)
	}
	run.Dir = filepath.Join(dir, "preflight") // never created
	preflight, err := measure.New(plan, run)
	if err != nil {
		return nil, err
	}
	preflight.Close()
	watched := run.Endpoint
	watched.API = cmp.Or(watched.API, plan.API)
	target, err := endpoint.New(watched)
	if err != nil {
		return nil, err
	}
	store, err := history.Open(dir)
	if err != nil {
		return nil, fmt.Errorf("--out: %w", err)
	}
	w := newWatcher(o, history.Subject{URL: target.Shown(), Scenario: plan.Name, Digest: plan.Digest}, store, run.Progress)
	w.signer = signer
	w.measure = (&checker{plan, run, signer, store, preflight.Redact}).measure
	if address != "" {
		if w.stopServing, err = serve(ctx, address, w.metrics, w.notes); err != nil {
			_ = store.Close()
			return nil, err
		}
	}
	return w, nil
}

func newWatcher(o Options, subject history.Subject, store *history.Store, notes *progress.Printer) *watcher {
	return &watcher{
		Options: o, subject: subject, store: store, runs: &history.Folder{Dir: store.Path(".")}, notes: notes,
		metrics: newMetrics(o.Every, subject, store.LastSuccess(subject)), stopServing: func() {},
	}
}

func (w *watcher) close() {
	w.stopServing()
	_ = w.store.Close()
}

// loop starts checks at whole multiples of Every from the first, so that they neither drift nor pile up.
func (w *watcher) loop(ctx context.Context) (last history.Check) {
	due := time.Now()
	for made := 1; ctx.Err() == nil; made++ {
		last = w.check(ctx)
		if made == w.Count || ctx.Err() != nil {
			break
		}
		skipped := max(0, time.Since(due)-1) / w.Every
		due = due.Add((skipped + 1) * w.Every)
		if skipped > 0 {
			w.metrics.skip(int64(skipped))
			w.notes.Note("warning: the check took longer than --every %v; starts skipped: %d", w.Every, int64(skipped))
		}
		w.notes.Note("next check at %s", due.UTC().Format(time.DateTime+" MST"))
		select {
		case <-time.After(time.Until(due)):
		case <-ctx.Done():
		}
	}
	return last
}

func (w *watcher) check(ctx context.Context) history.Check {
	c, err := w.store.Begin(w.subject, time.Now())
	if err != nil {
		c.Outcome, c.Reason = history.Failed, "the history cannot be written: "+err.Error()
	} else {
		w.measure(ctx, &c, w.store.Path(c.Name))
	}
	c.Ended = time.Now().UTC()
	if c.Outcome == history.OK {
		c.LastSuccess = c.Ended
	}
	w.metrics.observe(c)
	if c.Outcome != history.OK {
		w.notes.Note("check %d, %s: %s", c.Number, c.Outcome, c.Reason)
	}
	w.warn("the check's note is not written", w.store.End(c))
	w.warn("old runs are not deleted", w.store.Prune(w.Keep, w.runs.SaveAnchors(context.WithoutCancel(ctx), w.signer)))
	w.warn("the trend is not shown", w.showTrend(context.WithoutCancel(ctx)))
	return c
}

func (w *watcher) warn(what string, err error) {
	if err != nil {
		w.notes.Note("warning: %s: %v", what, err)
	}
}

// capNotes spells out what a cap comes to, since each check starts with all of it.
func capNotes(limits scenarios.Limits, o Options) (lines []string) {
	checks, over := float64((24*time.Hour-1)/o.Every+1), "a day"
	if o.Count > 0 {
		checks, over = float64(o.Count), "in all"
	}
	if n := limits.TotalTokens; n > 0 {
		lines = append(lines, fmt.Sprintf("the cap of %d tokens is for each check: up to %.0f %s", n, float64(n)*checks, over))
	}
	if cost := limits.TotalCost; cost > 0 {
		lines = append(lines, fmt.Sprintf("the cap of %g on the cost is for each check: up to %.6g %s", cost, cost*checks, over))
	}
	return lines
}
