package measure

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/assay/assay/internal/target/engine"
	"github.com/assay/assay/loadgen/record"
)

const (
	readyPoll         = 250 * time.Millisecond
	trialOutputTokens = 4
)

var trialPrompt = []record.Message{{Role: "user", Content: "Count from one to twenty, in words."}}

// A trial finds out what the server is and which body it takes, and leaves its sender set up for both.
type trial struct {
	*sender
	temperature float64
	waitReady   time.Duration
	// refused lists the body's fields that the server would not take.
	refused []string
}

// run returns the record of the first request that succeeded with the final body. It waits for a
// server that is starting, for as long as the user will.
func (t *trial) run(ctx context.Context) (*record.Record, error) {
	deadline := time.Now().Add(t.waitReady)
	for first := true; ; first = false {
		reply, err := t.tryServer(ctx)
		switch {
		case ctx.Err() != nil:
			return nil, errors.New("interrupted before the run began")
		case !errors.Is(err, engine.ErrNotReady) || t.waitReady == 0:
			return reply, err
		case time.Now().After(deadline):
			return nil, fmt.Errorf("still not ready after %v: %w", t.waitReady, err)
		case first:
			t.journal.note("waiting up to %v for %s", t.waitReady, t.endpoint.Shown())
		}
		// What was sent to a server that was not ready is no part of the run.
		t.journal.early = nil
		t.lastUnmeasured = 0
		sleep(ctx, readyPoll)
	}
}

func (t *trial) tryServer(ctx context.Context) (*record.Record, error) {
	reply, err := t.discover(ctx)
	if err == nil && t.server.Identity.Name == "unknown" && t.waitReady > 0 {
		// The server may have finished loading between the first look at it and the request.
		if again, err := engine.Discover(ctx, t.endpoint); err != nil || again.Identity.Name != "unknown" {
			return t.discover(ctx)
		}
	}
	if err == nil && t.server.Unlisted {
		t.journal.find("model-not-listed", "", "the server does not list the model %q, yet answers to it: it may be serving another", t.endpoint.Model)
	}
	return reply, err
}

func (t *trial) discover(ctx context.Context) (reply *record.Record, err error) {
	if t.server, err = engine.Discover(ctx, t.endpoint); err != nil {
		return nil, err
	}
	t.refused = nil
	offered, err := t.server.Body(t.temperature)
	if err != nil {
		return nil, err
	}
	offered = t.server.Timed(offered, t.timing.asks(), t.timing.spans())
	if err := t.newClient(); err != nil {
		return nil, err
	}
	if reply, err = t.tryBody(ctx, offered); err == nil && mayRefuseField(reply) {
		reply, err = t.negotiate(ctx, offered)
	}
	if err != nil || reply.Status == record.OK {
		return reply, err
	}
	failed := "the trial request to " + t.endpoint.Shown() + " failed"
	if reply.Status == record.Timeout || reply.Status == record.Stalled {
		return nil, fmt.Errorf("%s: %s\nhint: --timeout and --stall-timeout give a slow server longer", failed, reply.Error)
	}
	return reply, t.server.Failure(failed, reply.HTTPStatus, reply.Error)
}

func (t *trial) tryBody(ctx context.Context, body engine.Body) (*record.Record, error) {
	t.body = body
	request := record.Request{Messages: trialPrompt, OutputTokens: max(trialOutputTokens, body.LeastOutput())}
	return t.sendRetrying(ctx, nil, record.Trial, request, ifPassingFault())
}

// mayRefuseField counts 500 in, since gateways answer so to a field that the engine behind them refuses.
func mayRefuseField(reply *record.Record) bool {
	refusals := []int{http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusInternalServerError}
	return slices.Contains(refusals, reply.HTTPStatus) || reply.Status == record.ErrorFrame
}

// negotiate finds the barest body that the server takes, and then adds the optional fields back one
// by one. Error messages cannot tell which field was refused, since some quote the whole request.
func (t *trial) negotiate(ctx context.Context, offered engine.Body) (*record.Record, error) {
	taken := offered.With(offered.Cap, nil)
	reply, err := t.tryBody(ctx, taken)
	if err == nil && mayRefuseField(reply) && offered.OtherCap() != "" {
		refusal := reply // of the barest body, so it blames no optional field
		taken = offered.With(offered.OtherCap(), nil)
		t.refused = []string{offered.Cap}
		if reply, err = t.tryBody(ctx, taken); err == nil && reply.Status != record.OK {
			reply = refusal
		}
	}
	if err != nil || reply.Status != record.OK {
		return reply, err
	}
	for _, field := range offered.Optional {
		wider := taken.With(taken.Cap, append(slices.Clone(taken.Optional), field))
		next, err := t.tryBody(ctx, wider)
		switch {
		case err != nil || next.Status != record.OK && !mayRefuseField(next):
			return next, err
		case next.Status == record.OK:
			taken, reply = wider, next
		default:
			t.refused = append(t.refused, field)
			t.journal.note("the server refuses %s, which is left out: %s", field, next.Error)
		}
	}
	t.body = taken
	return reply, nil
}
