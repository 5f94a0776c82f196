package interleave

import (
	"context"
	"errors"

	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/base/secret"
	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/target/service"
)

// withServer starts a side's server if it has a command, does something with it, and stops it come what may.
func (c *schedule) withServer(ctx context.Context, s *side, do func() error) (err error) {
	if c.isOut(s) {
		return nil
	}
	if s.Start != "" {
		if c.heat == 0 {
			s.Progress.Note("[%s] block %d: starting the server", s.Endpoint.Name, c.work.Turns+1)
		}
		_, err = s.service.Start(ctx, s.Start)
		if errors.Is(err, service.ErrAlreadyUp) {
			return err
		}
		defer func() { err = errors.Join(err, c.stop(ctx, s)) }()
		if err != nil {
			return c.passOver(ctx, s, err)
		}
	}
	if err := c.open(ctx, s); err != nil || c.isOut(s) {
		return err
	}
	return do()
}

func (c *schedule) stop(ctx context.Context, s *side) error {
	err := s.service.Stop(ctx, s.Stop)
	if err == nil {
		c.work.Up = nil
		c.work.checkpoint.Save()
	}
	return err
}

// open tries a side's server, the first time that it is up.
func (c *schedule) open(ctx context.Context, s *side) error {
	if s.runner.Met() || c.isOut(s) {
		return nil
	}
	err := s.runner.Open(ctx)
	if err == nil {
		c.mark(s)
	} else if s.runner.WriteErr() == nil && !errors.Is(err, measure.ErrOtherServer) {
		err = c.passOver(ctx, s, err)
	}
	return err
}

// passOver records that a setting of a matrix did not start, and lets the others go on. For another target that is the end.
func (c *schedule) passOver(ctx context.Context, s *side, cause error) error {
	if !c.passesOver || !isSetting(s.Target) || ctx.Err() != nil {
		return cause
	}
	u := compare.Unstarted{Name: s.Endpoint.Name, URL: s.runner.ShownURL(), Cause: secret.Scrub(s.redact(cause.Error()))}
	u.Start, u.Matrix = s.runner.ShownStart()
	c.work.Unstarted = append(c.work.Unstarted, u)
	s.runner.Note("warning: it is passed over, since it did not start: %s", u.Cause)
	return nil
}

func (c *schedule) isOut(s *side) bool { return c.work.passedOver(s.Endpoint.Name) }
