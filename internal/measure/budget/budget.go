// Package budget keeps a run within its caps on requests and tokens a minute, and on tokens and cost in all.
package budget

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/assay/assay/internal/base/media"
	"github.com/assay/assay/internal/protocol"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios"
)

const (
	// A provider counts a request when it arrives, so the window is a little longer than its minute.
	window = time.Minute + 250*time.Millisecond
	// Requests are spread over the minute, but may run this far ahead, so that a random schedule well
	// under the cap is not bent.
	burst = time.Second
	// templateAllowance covers the chat template of a prompt whose length is not known.
	templateAllowance = 128
)

// A Budget admits requests. Each is charged the most that it could use, and settled when it ends.
type Budget struct {
	limits scenarios.Limits
	price  scenarios.Price
	turn   chan struct{} // waiting requests go in order
	// settled wakes the request whose turn it is, since it may now go sooner.
	settled chan struct{}
	doubt   atomic.Bool
	// extraBytes is the size of the fields that the user adds to every body, which may be a prompt's.
	extraBytes int

	mu      sync.Mutex
	tokens  int64
	cost    float64
	err     error
	overrun overrun

	recent       []*admission
	recentTokens int64
	paidUntil    time.Time
}

type admission struct {
	at      time.Time
	tokens  int64
	expired bool
}

// New returns a Budget, or nil if there are no limits.
func New(limits scenarios.Limits, price *scenarios.Price) (*Budget, error) {
	if limits == (scenarios.Limits{}) {
		return nil, nil
	}
	b := &Budget{limits: limits, turn: make(chan struct{}, 1), settled: make(chan struct{}, 1)}
	if price != nil {
		b.price = *price
	} else if limits.TotalCost > 0 {
		return nil, errors.New("a cap on cost needs a price\nhint: give --price input=X,output=Y, per million tokens")
	}
	return b, nil
}

// DoubtLengths is for prompts that were not sized against the server. They are then charged by their bytes.
func (b *Budget) DoubtLengths() {
	if b != nil {
		b.doubt.Store(true)
	}
}

// AddToEach tells of body fields that every request has, before the first is admitted.
func (b *Budget) AddToEach(fields []byte) {
	if b != nil {
		b.extraBytes = len(fields)
	}
}

// TakeErr returns why a request was refused since the last call, or nil.
func (b *Budget) TakeErr() error {
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	err := b.err
	b.err = nil
	return err
}

// Admit waits until a request fits the caps a minute. It refuses one that could pass a cap in all.
func (b *Budget) Admit(ctx context.Context, r *record.Request) (settle func(*record.Record), err error) {
	asked := use{input: b.mostInput(r), output: int64(r.OutputTokens)}
	held, err := b.hold(asked)
	if err != nil {
		return nil, err
	}
	admitted, err := b.wait(ctx, asked.tokens())
	if err != nil {
		b.replace(held, use{})
		return nil, err
	}
	return func(rec *record.Record) {
		billed, counted := usedBy(rec)
		switch {
		case rec.Unwritten || refused(rec.HTTPStatus):
			b.replace(held, use{})
			return
		case counted:
			b.correct(admitted, billed.input+max(billed.output, asked.output)) // a provider may count the answer as asked for
		default:
			billed = b.dearest(use{input: max(billed.input, held.input), output: max(billed.output, held.output)})
		}
		b.learn(asked, rec)
		b.replace(held, billed)
	}, nil
}

// Recall charges a request that was sent before the run was interrupted.
func (b *Budget) Recall(rec *record.Record) {
	if b == nil || rec.Unwritten || refused(rec.HTTPStatus) {
		return
	}
	billed, counted := usedBy(rec)
	if !counted {
		billed = use{input: max(billed.input, int64(rec.AskedInput)), output: max(billed.output, int64(rec.AskedOutput))}
	}
	b.replace(use{}, billed)
}

// mostInput bounds a prompt's tokens: by its sized length and tolerance, or else by its bytes. No
// prompt can be sized to less than the template.
func (b *Budget) mostInput(r *record.Request) int64 {
	bytes := int64(len(r.Extra) + len(r.Tokens) + b.extraBytes + templateAllowance)
	unsized := r.InputTokens == 0 || len(r.Extra) > 0 || b.doubt.Load()
	for _, m := range r.Messages {
		bytes += int64(len(m.Content) + len(m.Extra) + 8)
		unsized = unsized || len(m.Extra) > 0
		for _, item := range m.Media {
			bytes += int64(media.Shape{Width: item.Width, Height: item.Height, Duration: item.Duration}.MostTokens())
		}
	}
	inputs := protocol.CountInputs(r.Messages)
	if len(r.Messages) > 0 && r.Messages[0].Role == record.QueryRole { // It is read with each input.
		bytes += int64((inputs - 1) * len(r.Messages[0].Content))
	}
	if unsized {
		return bytes
	}
	return int64(max(r.InputTokens+max(2*inputs, r.InputTokens/100), templateAllowance))
}

func (b *Budget) costOf(u use) float64 {
	p := b.price
	input := float64(u.input-u.cached-u.written)*p.Input + float64(u.cached)*p.CachedInput + float64(u.written)*cmp.Or(p.CacheWrite, p.Input)
	return (input + float64(u.output)*p.Output) / 1e6
}

// dearest takes all of an uncounted prompt for written to the cache, if that costs more.
func (b *Budget) dearest(u use) use {
	if b.price.CacheWrite > b.price.Input {
		u.written = u.input
	}
	return u
}

// hold charges the most that a request could use, and returns that.
func (b *Budget) hold(asked use) (held use, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	held = b.dearest(b.overrun.most(asked))
	switch l := b.limits; {
	case l.TokensPerMinute > 0 && asked.tokens() > l.TokensPerMinute:
		err = fmt.Errorf("one request of up to %d tokens is over the cap of %d tokens a minute", asked.tokens(), l.TokensPerMinute)
	case l.TotalTokens > 0 && b.tokens+held.tokens() > l.TotalTokens:
		err = fmt.Errorf("the next request could pass the cap of %d tokens in all", l.TotalTokens)
	case l.TotalCost > 0 && b.cost+b.costOf(held) > l.TotalCost:
		err = fmt.Errorf("the next request could pass the cap of %g on cost", l.TotalCost)
	}
	if err != nil {
		b.err = err
		return use{}, err
	}
	b.tokens, b.cost = b.tokens+held.tokens(), b.cost+b.costOf(held)
	return held, nil
}

func (b *Budget) replace(held, billed use) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.tokens += billed.tokens() - held.tokens()
	b.cost += b.costOf(billed) - b.costOf(held)
}

func (b *Budget) learn(asked use, rec *record.Record) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.overrun.add(asked, rec)
}

// wait returns nil if there is no cap a minute.
func (b *Budget) wait(ctx context.Context, tokens int64) (*admission, error) {
	if b.limits.RequestsPerMinute == 0 && b.limits.TokensPerMinute == 0 {
		return nil, nil
	}
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	for {
		admitted, wait := b.try(tokens)
		if admitted != nil {
			return admitted, nil
		}
		select {
		case <-time.After(wait):
		case <-b.settled:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// try admits a request now, or says how long it has to wait.
func (b *Budget) try(tokens int64) (*admission, time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	if wait := b.earliest(tokens).Sub(now); wait > 0 {
		return nil, wait
	}
	for len(b.recent) > 0 && now.Sub(b.recent[0].at) >= window {
		b.recent[0].expired = true
		b.recentTokens, b.recent = b.recentTokens-b.recent[0].tokens, b.recent[1:]
	}
	admitted := &admission{at: now, tokens: tokens}
	b.recent, b.recentTokens = append(b.recent, admitted), b.recentTokens+tokens
	b.paidUntil = later(b.paidUntil, now).Add(b.pace(tokens))
	return admitted, 0
}

// correct puts a request's true size in place of its bound, which for text is some four times as much.
func (b *Budget) correct(a *admission, tokens int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if a == nil || a.expired {
		return
	}
	b.paidUntil = b.paidUntil.Add(b.pace(tokens) - b.pace(a.tokens))
	b.recentTokens, a.tokens = b.recentTokens+tokens-a.tokens, tokens
	select {
	case b.settled <- struct{}{}:
	default:
	}
}

// pace returns the time that a request takes up of an even flow.
func (b *Budget) pace(tokens int64) time.Duration {
	return max(share(1, b.limits.RequestsPerMinute), share(tokens, b.limits.TokensPerMinute))
}

// earliest returns when a request keeps the even pace, and leaves no window over a cap.
func (b *Budget) earliest(tokens int64) time.Time {
	at := b.paidUntil.Add(-burst)
	requests, tokens := int64(len(b.recent)+1), tokens+b.recentTokens
	for _, old := range b.recent {
		if !over(requests, b.limits.RequestsPerMinute) && !over(tokens, b.limits.TokensPerMinute) {
			break
		}
		requests, tokens, at = requests-1, tokens-old.tokens, later(at, old.at.Add(window))
	}
	return at
}

func over(n, limit int64) bool { return limit > 0 && n > limit }

// share returns the part of the window that n takes under a limit.
func share(n, limit int64) time.Duration {
	if limit == 0 {
		return 0
	}
	return time.Duration(float64(window) * float64(n) / float64(limit))
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
