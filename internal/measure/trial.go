package measure

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/assay/assay/internal/base/media"
	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/internal/target/engine"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios"
)

const (
	readyPoll = 250 * time.Millisecond
	// trialOutputTokens is the smallest cap that OpenAI's models take through a gateway.
	trialOutputTokens = 16
)

var trialPrompt = []record.Message{{Role: "user", Content: "Count from one to twenty, in words."}}

// A trial finds out what the server is and which body it takes, and leaves its sender set up for both.
type trial struct {
	*sender
	waitReady time.Duration
	plan      *scenarios.Plan
	// outputTokens is the cap that is being tried.
	outputTokens int
	// refused lists the body's fields that the server would not take.
	refused []string
}

// run returns the record of the first request that succeeded with the final body. It waits for a
// server that is starting, for as long as the user will.
func (t *trial) run(ctx context.Context) (*record.Record, error) {
	deadline, lastUnmeasured := time.Now().Add(t.waitReady), t.lastUnmeasured
	early := len(t.journal.early)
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
		t.journal.early = t.journal.early[:min(early, len(t.journal.early))]
		t.lastUnmeasured = lastUnmeasured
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
	offered, err := t.server.Body(t.plan.Temperature)
	if err != nil {
		return nil, err
	}
	offered = t.server.Timed(offered, t.timing.asks(), t.timing.spans())
	if err := t.newClient(); err != nil {
		return nil, err
	}
	reply, err = t.tryCap(ctx, offered, trialOutputTokens)
	if err == nil && reply.Status != record.OK {
		reply, err = t.tryOtherForms(ctx, reply)
	}
	if err == nil && offered.Cap != "" && (mayRefuseField(reply) || reply.Status == record.EmptyAnswer) {
		// A model that reasons may need room before it says anything, and some fail the request for want of it.
		if own := planOutput(ctx, t.plan); own > trialOutputTokens {
			reply, err = t.tryCap(ctx, offered, own)
		}
	}
	if err != nil {
		return reply, err
	}
	if reply.Status == record.OK {
		return reply, t.findLeastOutput(ctx)
	}
	failed := "the trial request to " + t.endpoint.Shown() + " failed"
	if reply.Status == record.Timeout || reply.Status == record.Stalled {
		return nil, fmt.Errorf("%s: %s\nhint: --timeout and --stall-timeout give a slow server longer", failed, reply.Error)
	}
	return reply, t.server.Failure(failed, reply.HTTPStatus, reply.Error)
}

// tryOtherForms looks for a route at its other paths, and in its other shape. If none works, the last refusal
// from a route that exists stands.
func (t *trial) tryOtherForms(ctx context.Context, refusal *record.Record) (*record.Record, error) {
	e := t.endpoint
	refused := e.Form()
	try := func(f endpoint.Form) (*record.Record, error) {
		e.Use(f)
		if err := t.newClient(); err != nil {
			return nil, err
		}
		return t.tryBody(ctx, t.body)
	}
	absent := func(reply *record.Record) bool {
		return reply.HTTPStatus == http.StatusNotFound || reply.HTTPStatus == http.StatusMethodNotAllowed
	}
	for _, f := range e.OtherPlaces() {
		if !absent(refusal) {
			break
		}
		reply, err := try(f)
		if err != nil || reply.Status == record.OK {
			return reply, err
		} else if !absent(reply) {
			refusal, refused = reply, f
		}
	}
	e.Use(refused)
	if f, ok := e.OtherShape(); ok && mayRefuseField(refusal) {
		if reply, err := try(f); err != nil || reply.Status == record.OK {
			return reply, err
		}
		e.Use(refused)
	}
	return refusal, nil
}

func (t *trial) tryCap(ctx context.Context, offered engine.Body, outputTokens int) (*record.Record, error) {
	t.outputTokens, t.refused = outputTokens, nil
	reply, err := t.tryBody(ctx, offered)
	if err == nil && mayRefuseField(reply) && (offered.Cap != "" || len(offered.Optional) > 0) {
		return t.negotiate(ctx, offered)
	}
	return reply, err
}

func (t *trial) tryBody(ctx context.Context, body engine.Body) (*record.Record, error) {
	t.body = body
	return t.sendRetrying(ctx, nil, record.Trial, t.request(), t.ifPassingFault())
}

// request is a short prompt, or a second of audio. That has no cap, which only some servers know.
func (t *trial) request() record.Request {
	if !t.server.Protocol.Transcribes {
		return record.Request{Messages: trialPrompt, OutputTokens: t.outputTokens}
	}
	sound := media.Sound(time.Second)
	template, _ := sound.Template() // Only a user's file can fail.
	audio := record.Media{Type: template.Type, Data: template.Make(0, rand.Uint64()), Duration: sound.Duration}
	return record.Request{Messages: []record.Message{{Role: "user", Media: []record.Media{audio}}}, NaturalStop: true}
}

// findLeastOutput learns how short the answers may be that are asked for only to have a prompt read.
// An engine takes any cap. A service that does not take a single token gets the cap that it is known to take.
func (t *trial) findLeastOutput(ctx context.Context) error {
	if t.outputTokens == trialOutputTokens && !t.server.Hosted() || t.server.Protocol.Transcribes {
		return nil
	}
	if t.outputTokens == trialOutputTokens && t.body.LeastOutput() == 1 {
		rec, err := t.sendOne(ctx, nil, record.Trial, record.Request{Messages: trialPrompt, OutputTokens: 1})
		if err != nil || rec.Status == record.OK {
			return err
		}
	}
	t.leastOutput = t.outputTokens
	return nil
}

// planOutput returns the longest of the phases' typical answers.
func planOutput(ctx context.Context, plan *scenarios.Plan) (tokens int) {
	binder := plan.Bind(scenarios.Binding{})
	for _, p := range plan.Phases {
		if p.Search != nil {
			p = p.Step(p.Search.From)
		}
		if w, err := binder.Workload(ctx, p); err == nil { // sizing will meet the same error, and tell it
			tokens = max(tokens, w.Sample().OutputTokens)
		}
	}
	return tokens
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
		if reply, err = t.tryBody(ctx, taken); err == nil && reply.Status != record.OK && reply.Status != record.EmptyAnswer {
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
