package measure

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/assay/assay/internal/target/engine"
	"github.com/assay/assay/loadgen"
	"github.com/assay/assay/loadgen/record"
)

const (
	readyPoll = 250 * time.Millisecond
	// A request that the run depends on is tried this often, while its failures are of a passing kind
	// and quick, so that a server with an occasional fault can still be measured.
	attempts      = 3
	patience      = 20 * time.Second
	pauseAtLeast  = 50 * time.Millisecond
	trialAnswerAt = 4
)

var trialPrompt = []record.Message{{Role: "user", Content: "Count from one to twenty, in words."}}

// connect finds the model and sends the trial request, for as long as the user will wait.
func (r *Runner) connect(ctx context.Context) (*record.Record, error) {
	deadline := time.Now().Add(r.options.WaitReady)
	for first := true; ; first = false {
		trial, err := r.tryServer(ctx)
		switch {
		case ctx.Err() != nil:
			return nil, errors.New("interrupted before the run began")
		case !errors.Is(err, engine.ErrNotReady) || r.options.WaitReady == 0:
			return trial, err
		case time.Now().After(deadline):
			return nil, fmt.Errorf("still not ready after %v: %w", r.options.WaitReady, err)
		case first:
			r.note("waiting up to %v for %s", r.options.WaitReady, r.endpoint.Shown())
		}
		r.early, r.lastUnmeasured = nil, 0
		sleep(ctx, readyPoll)
	}
}

func (r *Runner) tryServer(ctx context.Context) (*record.Record, error) {
	trial, err := r.trial(ctx)
	if err == nil && r.server.Identity.Name == "unknown" && r.options.WaitReady > 0 {
		// The server may have finished loading between the first look at it and the trial.
		if again, err := engine.Discover(ctx, r.endpoint); err != nil || again.Identity.Name != "unknown" {
			return r.trial(ctx)
		}
	}
	if err == nil && r.server.Unlisted {
		r.find("model-not-listed", "", "the server does not list the model %q, yet answers to it: it may be serving another", r.endpoint.Model)
	}
	return trial, err
}

// trial settles the server and the body that it takes.
func (r *Runner) trial(ctx context.Context) (trial *record.Record, err error) {
	if r.server, err = engine.Discover(ctx, r.endpoint); err != nil {
		return nil, err
	}
	r.refused = nil
	offered, err := r.timedBody()
	if err != nil {
		return nil, err
	}
	if err := r.newClient(); err != nil {
		return nil, err
	}
	if trial, err = r.tryBody(ctx, offered); err == nil && mayRefuseField(trial) {
		trial, err = r.negotiate(ctx, offered)
	}
	if err == nil && trial.Status != record.OK {
		status := trial.HTTPStatus
		if trial.Status == record.Timeout || trial.Status == record.Stalled {
			return nil, fmt.Errorf("the trial request to %s failed: %s\nhint: --timeout and --stall-timeout give a slow server longer", r.endpoint.Shown(), trial.Error)
		}
		err = r.server.Failure("the trial request to "+r.endpoint.Shown()+" failed", status, trial.Error)
	}
	return trial, err
}

func (r *Runner) newClient() (err error) {
	if r.client != nil {
		r.client.Close()
	}
	config := r.timed(r.endpoint.Config())
	config.Origin, config.Fields = r.origin, r.fields
	if r.budget != nil {
		config.Admit = r.budget.Admit
	}
	r.client, err = loadgen.New(config)
	return err
}

func (r *Runner) tryBody(ctx context.Context, body engine.Body) (*record.Record, error) {
	r.body = body
	return r.insist(ctx, record.Trial, record.Request{Messages: trialPrompt, OutputTokens: max(trialAnswerAt, body.LeastOutput())})
}

// mayRefuseField counts 500 in, since gateways answer so to a field that the engine behind them refuses.
func mayRefuseField(trial *record.Record) bool {
	refusals := []int{http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusInternalServerError}
	return slices.Contains(refusals, trial.HTTPStatus) || trial.Status == record.ErrorFrame
}

// negotiate finds the barest body that the server takes, and then adds the optional fields back one
// by one. Messages are no guide to the culprit, since some quote the whole request.
func (r *Runner) negotiate(ctx context.Context, offered engine.Body) (*record.Record, error) {
	taken := offered.With(offered.Cap, nil)
	trial, err := r.tryBody(ctx, taken)
	if err == nil && mayRefuseField(trial) && offered.OtherCap() != "" {
		refusal := trial // of the barest body, so it blames no optional field
		taken, r.refused = offered.With(offered.OtherCap(), nil), []string{offered.Cap}
		if trial, err = r.tryBody(ctx, taken); err == nil && trial.Status != record.OK {
			trial = refusal
		}
	}
	if err != nil || trial.Status != record.OK {
		r.refused = nil
		return trial, err
	}
	for _, field := range offered.Optional {
		wider := taken.With(taken.Cap, append(slices.Clone(taken.Optional), field))
		next, err := r.tryBody(ctx, wider)
		switch {
		case err != nil || next.Status != record.OK && !mayRefuseField(next):
			return next, err
		case next.Status == record.OK:
			taken, trial = wider, next
		default:
			r.refused = append(r.refused, field)
			r.note("the server refuses %s, which is left out: %s", field, next.Error)
		}
	}
	r.body = taken
	return trial, nil
}

// insist sends one request alone, and again after a failure that may pass.
func (r *Runner) insist(ctx context.Context, purpose record.Purpose, request record.Request) (*record.Record, error) {
	began := time.Now()
	for attempt := 1; ; attempt++ {
		rec, err := r.alone(ctx, nil, purpose, request)
		if err != nil || rec.Status == record.OK || attempt == attempts || !mayPass(rec) {
			return rec, err
		}
		pause := max(pauseAtLeast, time.Duration(rec.RetryAfterUS)*time.Microsecond)
		if time.Since(began)+pause > patience {
			return rec, nil
		}
		sleep(ctx, pause)
	}
}

func mayPass(rec *record.Record) bool {
	switch rec.Status {
	case record.NoConnect, record.ClientLimit, record.Cancelled:
		return false
	case record.HTTPError:
		return rec.HTTPStatus >= http.StatusInternalServerError
	}
	return true
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
