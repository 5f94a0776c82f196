package measure

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

// sizing is the way in which a server is asked for a prompt's length.
type sizing struct {
	method string
	count  func(context.Context, []record.Message) (int, error)
	cheap  bool
	// counted remembers the answers, for a runner that must send the same text.
	counted map[string]int
}

var errCannotCount = errors.New("the server did not count a prompt")

// chooseSizing prefers a tokenize route, which costs the server nothing, but only one that agrees
// with the trial's usage: a gateway may tokenize for another model, or without the template.
func (r *Runner) chooseSizing(ctx context.Context, trial *record.Record) {
	if other := r.options.SameTextAs; other != nil && other.endpoint.Model != r.endpoint.Model {
		r.sizing = sizing{method: "borrowed", cheap: other.sizing.cheap}
		if other.sizing.count != nil {
			r.sizing.count = other.sizing.recall
		}
		return
	}
	r.sizing = sizing{method: "none", counted: map[string]int{}}
	for _, counter := range r.server.Counters() {
		if n, err := counter(ctx, r.server, trialPrompt); err == nil && (trial.InputTokens == nil || n == *trial.InputTokens) {
			r.sizing.method, r.sizing.cheap = "tokenize", true
			r.sizing.count = func(ctx context.Context, m []record.Message) (int, error) { return counter(ctx, r.server, m) }
			return
		}
	}
	if trial.InputTokens != nil {
		r.sizing.method, r.sizing.count = "usage", r.countByUsage
	}
}

func (r *Runner) countByUsage(ctx context.Context, messages []record.Message) (int, error) {
	var why string
	for range attempts {
		rec, err := r.insist(ctx, record.Sizing, record.Request{Messages: messages, OutputTokens: r.body.LeastOutput()})
		if err != nil {
			return 0, err
		} else if rec.InputTokens != nil {
			return *rec.InputTokens, nil
		} else if why = rec.Error; rec.Status != record.OK {
			break
		}
	}
	return 0, fmt.Errorf("no usage came: %s", why)
}

func (s *sizing) remember(ctx context.Context, messages []record.Message) (int, error) {
	n, err := s.count(ctx, messages)
	if err != nil {
		return 0, fmt.Errorf("%w: %w", errCannotCount, err)
	}
	if s.counted != nil {
		s.counted[record.Flatten(messages)] = n
	}
	return n, nil
}

// recall answers from memory where it can, since the server that counted may be down by now.
func (s *sizing) recall(ctx context.Context, messages []record.Message) (int, error) {
	if n, ok := s.counted[record.Flatten(messages)]; ok {
		return n, nil
	}
	return s.count(ctx, messages)
}

// bind sizes every phase before any load, so that a prompt beyond the context stops the run now.
// A server that will not count does not: its prompts go unsized, and the report says so.
func (r *Runner) bind(ctx context.Context) error {
	err := r.bindPhases(ctx)
	if stop := errors.Join(r.interruption(ctx), r.budget.TakeErr()); stop != nil {
		return fmt.Errorf("while sizing the prompts: %w", stop)
	}
	if errors.Is(err, errCannotCount) || errors.Is(err, scenarios.ErrCannotSize) {
		r.find("sizing-failed", "", "prompts are not sized against this server, and have a word for each token asked: %s", strings.TrimSpace(err.Error()))
		r.sizing = sizing{method: "none"}
		return r.bindPhases(ctx)
	}
	return err
}

func (r *Runner) bindPhases(ctx context.Context) error {
	var nonce [8]byte
	rand.Read(nonce[:])
	binding := scenarios.Binding{
		Nonce: binary.LittleEndian.Uint64(nonce[:]), CountIsCheap: r.sizing.cheap, ContextTokens: r.server.Identity.ContextTokens,
	}
	binding.SharedNonce = r.sharedNonce()
	if r.sizing.count != nil {
		binding.Count = r.sizing.remember
	}
	r.binder, r.phases = r.plan.Bind(binding), nil
	for _, planned := range r.plan.Phases {
		p, err := r.bindPhase(ctx, planned)
		if err != nil {
			return err
		}
		r.phases = append(r.phases, p)
	}
	return nil
}

func (r *Runner) bindPhase(ctx context.Context, planned *scenarios.Phase) (*phase, error) {
	sized := planned
	if planned.Search != nil {
		sized = planned.Step(planned.Search.From)
	}
	w, err := r.binder.Workload(ctx, sized)
	if err != nil {
		return nil, err
	}
	p := &phase{Phase: planned, work: w, log: report.PhaseLog{
		Phase: w.Phase, TemplateTokens: w.TemplateTokens, IdleUS: planned.Idle.Microseconds(),
		Sizing: &report.Sizing{Method: r.sizing.method, Probes: w.Probes},
	}}
	if r.sizing.method == "borrowed" {
		p.log.TemplateTokens = nil
	}
	if w.Clipped+w.Skipped > 0 {
		p.log.Input = &report.InputLosses{Clipped: w.Clipped, Skipped: w.Skipped}
	}
	return p, r.checkRestart(p)
}
