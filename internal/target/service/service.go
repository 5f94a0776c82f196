package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	pollEvery = 20 * time.Millisecond
	// DefaultWait is how long a server has to become ready.
	DefaultWait = 15 * time.Minute
	stopWait    = 2 * time.Minute
)

// ErrAlreadyUp means that Start ran nothing, and so has nothing to stop.
var ErrAlreadyUp = errors.New("a server already answers at the URL, before the start command has run\nhint: stop it first")

// A Service is one server. Its start command may stay in the foreground or return.
type Service struct {
	// Ready reports whether the server is taking requests.
	Ready func(context.Context) bool
	// Wait bounds the time to ready; 0 means DefaultWait.
	Wait time.Duration
	// OnLaunch, if set, is told of each start command as soon as it runs.
	OnLaunch func(Trace)
	started  *process
}

// Start runs the command, and returns the time from then until the server was ready. It refuses
// where a server is up already, since that one would be measured in its place.
func (s *Service) Start(ctx context.Context, command string) (time.Duration, error) {
	if s.Ready(ctx) {
		return 0, ErrAlreadyUp
	}
	return s.bringUp(ctx, "start", command, true)
}

// Restart is Start for a command that replaces a running server. That one's answers do not count:
// the command must end, or the server be seen down, first.
func (s *Service) Restart(ctx context.Context, command string) (time.Duration, error) {
	if previous := s.started; previous != nil {
		defer previous.dismiss()
	}
	return s.bringUp(ctx, "restart", command, false)
}

func (s *Service) bringUp(ctx context.Context, what, command string, wasDown bool) (time.Duration, error) {
	wait := cmp.Or(s.Wait, DefaultWait)
	ctx, cancel := context.WithTimeoutCause(ctx, wait, fmt.Errorf("the server is not ready after %v (--wait-ready sets that limit)", wait))
	defer cancel()
	began := time.Now()
	p, err := launch(what, command)
	s.started = p
	if err != nil {
		return 0, err
	}
	if s.OnLaunch != nil {
		s.OnLaunch(traceOf(p.cmd.Process.Pid))
	}
	for ; ctx.Err() == nil; time.Sleep(pauseAfter(time.Since(began))) {
		ended, death := p.done(), p.died()
		if ended && p.err != nil {
			return 0, p.failure(p.err)
		}
		ready := s.Ready(ctx)
		if ready && (wasDown || ended) {
			return time.Since(began), nil
		}
		if death != nil {
			return 0, p.failure(death)
		}
		wasDown = wasDown || !ready
	}
	return 0, p.failure(context.Cause(ctx))
}

// pauseAfter asks a server that takes minutes less often, and still times it to half a percent.
func pauseAfter(waited time.Duration) time.Duration {
	return min(max(pollEvery, waited/200), time.Second)
}

// Stop runs the command, if there is one, ends whatever the start command left, and waits until the
// server is down. It goes through with that even if ctx has ended.
func (s *Service) Stop(ctx context.Context, command string) error {
	ctx, cancel := context.WithTimeoutCause(context.WithoutCancel(ctx), stopWait, fmt.Errorf("it did not end within %v", stopWait))
	defer cancel()
	var err error
	if command != "" {
		var p *process
		if p, err = launch("stop", command); err == nil {
			err = p.wait(ctx)
			p.dismiss()
		}
	}
	if s.started != nil {
		s.started.end()
		s.started = nil
	}
	// A stop command's failure counts only if the server is still up, and then there is no use in waiting.
	for s.Ready(ctx) {
		if err != nil {
			return err
		}
		time.Sleep(pollEvery)
	}
	if ctx.Err() != nil {
		return errors.Join(err, fmt.Errorf("the server still answers %v after its stop command", stopWait))
	}
	return nil
}

// StopLeft stops the server that a killed process had started. It signals nothing unless that very command is
// still running, and runs the stop command only then or if a server answers.
func (s *Service) StopLeft(ctx context.Context, left Trace, command string) error {
	lives := left.Started != "" && traceOf(left.PID) == left
	if command != "" && (lives || s.Ready(ctx)) {
		if p, err := launch("stop", command); err == nil {
			limited, cancel := context.WithTimeout(ctx, stopWait)
			defer cancel()
			_ = p.wait(limited) // What counts is whether the server is down.
			p.dismiss()
		}
	}
	if lives && traceOf(left.PID) == left {
		endGroupOf(left.PID)
	}
	if !lives && command == "" && s.Ready(ctx) {
		return ErrAlreadyUp
	}
	return s.Stop(ctx, "")
}

// Close ends a command that is still in the foreground. A server that its command left in the
// background stays up, as the one that it replaced was.
func (s *Service) Close() {
	if s.started != nil {
		s.started.dismiss()
		s.started = nil
	}
}

// dismiss ends a command that is still in the foreground, and spares what one that has ended left behind.
func (p *process) dismiss() {
	if p.done() {
		p.release()
	} else {
		p.end()
	}
}
