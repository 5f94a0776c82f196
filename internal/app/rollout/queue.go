package rollout

import (
	"context"
	"fmt"
	"sync"
)

// A queue has one revision decided at a time, for all who ask about it.
type queue struct {
	// ctx is the listener's. A duel outlives a caller that gives up, so that the next call finds it.
	ctx    context.Context
	decide func(ctx context.Context, revision string) (Answer, error)

	mu     sync.Mutex
	latest *question
}

type question struct {
	revision string
	stop     context.CancelCauseFunc
	// done is closed once answer or err is set.
	done   chan struct{}
	answer Answer
	err    error
}

func (q *queue) ask(ctx context.Context, revision string) (Answer, error) {
	asked := q.join(revision)
	select {
	case <-asked.done:
		return asked.answer, asked.err
	case <-ctx.Done():
		return Answer{}, ctx.Err()
	}
}

// join stops the duel of any other revision: the canary's URL now leads to other pods than it began with.
func (q *queue) join(revision string) *question {
	q.mu.Lock()
	defer q.mu.Unlock()
	before := q.latest
	if before != nil && before.revision == revision && !before.answered() {
		return before
	}
	ctx, stop := context.WithCancelCause(q.ctx)
	next := &question{revision: revision, stop: stop, done: make(chan struct{})}
	q.latest = next
	go func() {
		defer close(next.done)
		defer stop(nil)
		if before != nil {
			before.stop(fmt.Errorf("revision %s took its place", revision))
			<-before.done
		}
		next.answer, next.err = q.decide(ctx, revision)
	}()
	return next
}

func (asked *question) answered() bool {
	select {
	case <-asked.done:
		return true
	default:
		return false
	}
}

// wait returns once no duel is under way.
func (q *queue) wait() {
	q.mu.Lock()
	last := q.latest
	q.mu.Unlock()
	if last != nil {
		<-last.done
	}
}
