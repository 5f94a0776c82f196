package measure

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios"
)

func (r *Runner) fields(request *record.Request) json.RawMessage { return r.body.Fields(request) }

// drive sends a stage of a phase, or of none, and stores its records. Each is shown to observe,
// which returns false to stop the stage. The error says why the run cannot go on.
func (r *Runner) drive(ctx context.Context, p *phase, stage scenarios.Stage, observe func(*record.Record) bool) error {
	load, stop := context.WithCancel(ctx)
	defer stop()
	base, measured := r.nextSeq, int64(0)
	for rec := range r.send(load, p, stage, base) {
		if p != nil {
			rec.Phase, rec.Block = p.log.Name, p.blocks
			if p.ended != nil {
				p.ended(rec)
			}
		}
		if rec.Measured {
			measured, r.nextSeq = measured+1, max(r.nextSeq, rec.Seq+1)
		} else {
			r.lastUnmeasured--
			rec.Seq, rec.Session = r.lastUnmeasured, r.lastUnmeasured+int64(rec.Turn)
		}
		if r.sizing.method == "borrowed" {
			rec.AskedInput = 0 // the length was asked of another model's tokenizer
		}
		r.countsMoved = r.countsMoved || rec.CachedTokens != nil && *rec.CachedTokens > 0
		r.append(rec)
		if r.writeErr != nil || !observe(rec) {
			stop()
		}
	}
	capped := r.budget.TakeErr()
	if planned := stage.Requests; planned != nil {
		r.nextSeq = max(r.nextSeq, base+*planned)
		if measured == *planned && measured > 0 {
			capped = nil // only the tail was cut
		}
	}
	if p != nil {
		capped = cmp.Or(p.work.Err(), capped)
	}
	return cmp.Or(r.interruption(ctx), capped)
}

// numbered moves the measured sessions' places, which count within their phase, to follow base.
// A shard's first session need not be the phase's first.
func numbered(sessions iter.Seq[record.Session], base int64, shard bool) iter.Seq[record.Session] {
	return func(yield func(record.Session) bool) {
		shift, found := base, shard
		for s := range sessions {
			if s.Purpose == record.Measure {
				if !found {
					shift, found = base-s.Seq, true
				}
				s.Seq, s.ID = s.Seq+shift, s.ID+base
			}
			if !yield(s) {
				return
			}
		}
	}
}

// alone sends one unmeasured request to an otherwise idle server.
func (r *Runner) alone(ctx context.Context, p *phase, purpose record.Purpose, request record.Request) (rec *record.Record, err error) {
	stage := scenarios.Stage{Sessions: slices.Values([]record.Session{{Purpose: purpose, First: request}})}
	err = r.drive(ctx, p, stage, func(got *record.Record) bool { rec = got; return true })
	if err == nil && rec == nil {
		err = errors.New("a request was not sent")
	}
	return rec, err
}

// shown is drive with a line of progress. It returns the line's last state.
func (r *Runner) shown(ctx context.Context, p *phase, name string, stage scenarios.Stage, observe func(*record.Record) bool) (string, error) {
	duration := time.Duration(stage.Load.DurationUS) * time.Microsecond
	line := r.options.Progress.Begin(r.labelled(name), stage.Requests, duration, r.client.InFlight)
	pauses := watchPauses()
	err := r.drive(ctx, p, stage, func(rec *record.Record) bool {
		line.Add(rec)
		return observe == nil || observe(rec)
	})
	last := line.End()
	if from, pause := pauses(); pause > notablePause {
		r.find("client-paused", p.log.Name, "Assay itself did not run for about %v from %s UTC: it was suspended, or starved of CPU. "+
			"The server had less load than planned meanwhile, and a time-out then may not be its fault.", pause.Round(10*time.Millisecond), from.UTC().Format("2006-01-02 15:04:05.0"))
	}
	return last, err
}

const (
	heartbeat    = 50 * time.Millisecond
	notablePause = 250 * time.Millisecond
)

// watchPauses keeps a heartbeat until its result is called, which gives the longest time between two
// beats. The records alone do not show a pause in a closed loop, since the kernel goes on stamping.
func watchPauses() (end func() (from time.Time, longest time.Duration)) {
	var from time.Time
	var longest time.Duration
	last := time.Now()
	beat := func() {
		now := time.Now()
		if gap := now.Sub(last); gap > longest {
			from, longest = last, gap
		}
		last = now
	}
	ended := make(chan struct{})
	go func() {
		ticker := time.NewTicker(heartbeat)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				beat()
			case ended <- struct{}{}:
				return
			}
		}
	}()
	return func() (time.Time, time.Duration) {
		<-ended
		beat()
		return from, longest
	}
}
