package measure

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios"
)

// The ways in which prompts get their length, as phases.jsonl names them.
const (
	sizedByTokenize = "tokenize"
	sizedByUsage    = "usage"
	sizedByAnother  = "borrowed"
	unsized         = "none"
)

// A sizer asks a server for the length of prompts, and gives each phase its workload.
type sizer struct {
	method string
	count  func(context.Context, []record.Message) (int, error)
	cheap  bool
	// counted remembers the answers, for a runner that must send the same text.
	counted map[promptHash]int
	binder  *scenarios.Binder
}

type promptHash [sha256.Size]byte

func hashOf(messages []record.Message) promptHash {
	return sha256.Sum256([]byte(record.Flatten(messages)))
}

// SameText has a run's prompts sized against another runner's server, so that both get the same text.
type SameText struct {
	As *Runner
	// OneModel asks for that where both serve one model. Otherwise it is done where their models differ.
	OneModel bool
}

// A loan says how the lengths of prompts that were sized against another server carry over to this one.
type loan struct {
	// unknown is set where they do not. Otherwise this server's chat template is longer by shift.
	unknown bool
	shift   int
}

// warnOfModels speaks as soon as both names are known: from the user, or else from the servers.
func (r *Runner) warnOfModels() {
	same := r.options.SameText
	if same.As == nil || same.OneModel || r.warnedOfModels {
		return
	}
	own, theirs := r.sender.endpoint.Describe().Model, same.As.sender.endpoint.Describe().Model
	if r.warnedOfModels = own != theirs && own != "" && theirs != ""; r.warnedOfModels {
		r.journal.note("warning: %q and %s's %q will be taken for different models, whose tokens may differ: both get the same text, not the same count of tokens"+
			"\nhint: if they are one model, give both one name, with --model or each target's model", own, same.As.options.Endpoint.Name, theirs)
	}
}

func (r *Runner) chooseSizer(ctx context.Context, trial *record.Record) {
	r.warnOfModels()
	same, s := r.options.SameText, r.sender
	// The other has no sizer if its server did not start.
	if same.As == nil || same.As.sizer == nil || same.OneModel != (same.As.sender.endpoint.Model == s.endpoint.Model) {
		r.sizer = newSizer(ctx, s, trial)
		return
	}
	r.sizer = same.As.sizer.borrow()
	s.loan.unknown = !same.OneModel
	if theirs := same.As.trialTokens; theirs != nil && r.trialTokens != nil {
		s.loan.shift = *r.trialTokens - *theirs
	}
}

var errCannotCount = errors.New("the server did not count a prompt")

// newSizer prefers a tokenize route, which costs the server nothing, but only one that agrees with
// the trial's usage: a gateway may tokenize for another model, or without the template.
func newSizer(ctx context.Context, s *sender, trial *record.Record) *sizer {
	if s.server.Protocol.Transcribes {
		return &sizer{method: unsized}
	}
	for _, counter := range s.server.Counters() {
		count := func(ctx context.Context, m []record.Message) (int, error) { return counter(ctx, s.server, m) }
		if n, err := count(ctx, trialPrompt); err == nil && (trial.InputTokens == nil || n == *trial.InputTokens) {
			return &sizer{method: sizedByTokenize, count: count, cheap: true, counted: map[promptHash]int{}}
		}
	}
	if trial.InputTokens != nil {
		return &sizer{method: sizedByUsage, count: s.countByUsage, counted: map[promptHash]int{}}
	}
	return &sizer{method: unsized}
}

func (s *sender) countByUsage(ctx context.Context, messages []record.Message) (int, error) {
	request := record.Request{Messages: messages, OutputTokens: s.body.LeastOutput()}
	ifFault := s.ifPassingFault()
	rec, err := s.sendRetrying(ctx, nil, record.Sizing, request, func(rec *record.Record) nextTry {
		if rec.Status == record.OK {
			return nextTry{again: rec.InputTokens == nil}
		}
		return ifFault(rec)
	})
	if err != nil {
		return 0, err
	} else if rec.InputTokens == nil {
		return 0, fmt.Errorf("no usage came: %s", rec.Error)
	}
	return *rec.InputTokens, nil
}

// countRequest asks by a request, since a tokenize route may count an image as its placeholder, and is not given tools.
func (s *sender) countRequest(ctx context.Context, request record.Request) (int, error) {
	request.OutputTokens = max(request.OutputTokens, s.body.LeastOutput())
	rec, err := s.sendRetrying(ctx, nil, record.Sizing, request, s.ifPassingFault())
	switch {
	case err != nil:
		return 0, err
	case rec.Status != record.OK && rec.Status != record.EmptyAnswer:
		return 0, fmt.Errorf("%s: %s", rec.Status, rec.Error)
	}
	return *cmp.Or(rec.InputTokens, new(0)), nil
}

// borrow returns a sizer that gives the same text. It answers from memory where it can, since the
// server that counted may be down by then.
func (z *sizer) borrow() *sizer {
	borrowed := &sizer{method: sizedByAnother, cheap: z.cheap}
	if z.count != nil {
		borrowed.count = func(ctx context.Context, messages []record.Message) (int, error) {
			if n, ok := z.counted[hashOf(messages)]; ok {
				return n, nil
			}
			return z.count(ctx, messages)
		}
	}
	return borrowed
}

func (z *sizer) countAndRemember(ctx context.Context, messages []record.Message) (int, error) {
	n, err := z.count(ctx, messages)
	if err != nil {
		return 0, fmt.Errorf("%w: %w", errCannotCount, err)
	}
	if z.counted != nil {
		z.counted[hashOf(messages)] = n
	}
	return n, nil
}

// bind ties a plan to the sizer, and to a nonce that makes this run's prompts new.
func (z *sizer) bind(plan *scenarios.Plan, binding scenarios.Binding) {
	var nonce [8]byte
	rand.Read(nonce[:])
	binding.Nonce, binding.CountIsCheap = binary.LittleEndian.Uint64(nonce[:]), z.cheap
	if z.count != nil {
		binding.Count = z.countAndRemember
	}
	z.binder = plan.Bind(binding)
}

// sizePhases sizes every phase before any load, so that a prompt beyond the context stops the run now.
// A server that will not count does not stop it: its prompts go unsized, and the report says so.
func (r *Runner) sizePhases(ctx context.Context) error {
	s := r.sender
	err := r.newPhases(ctx)
	if stop := errors.Join(r.journal.interruption(ctx), s.budget.TakeErr()); stop != nil {
		return fmt.Errorf("while sizing the prompts: %w", stop)
	}
	if errors.Is(err, errCannotCount) || errors.Is(err, scenarios.ErrCannotSize) {
		r.journal.find("sizing-failed", "", "prompts are not sized against this server, and have a word for each token asked: %s", strings.TrimSpace(err.Error()))
		r.sizer = &sizer{method: unsized}
		s.loan = loan{}
		err = r.newPhases(ctx)
	}
	if r.sizer.method == unsized || r.sizer.method == sizedByAnother {
		s.budget.DoubtLengths()
	}
	return err
}

func (r *Runner) newPhases(ctx context.Context) error {
	server := r.sender.server
	r.sizer.bind(r.plan, scenarios.Binding{
		SharedNonce: r.options.Start.sharedNonce(r.plan), ContextTokens: server.Identity.ContextTokens, API: server.API, Model: r.rowsModel(), Serves: r.sender.router.serves,
		CountRequest: r.sender.countRequest, CacheMarks: server.NeedsCacheMarks(),
	})
	r.phases = nil
	for _, planned := range r.plan.Phases {
		p, err := newPhase(ctx, r, planned)
		if err != nil {
			return err
		}
		r.phases = append(r.phases, p)
	}
	return nil
}
