package interleave

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/analysis/overhead"
	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/internal/target/endpoint"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

// Overhead compares a server with instrumentation, in turns, with itself without, or against the twin at a
// second URL, and stores their comparison in the folder that o names.
func Overhead(ctx context.Context, plan *scenarios.Plan, o measure.Options, twin string, signer *keys.Signer) (*overhead.Result, []*report.Report, error) {
	setup := overhead.Setup{Twin: twin != "", Spans: o.Timing.Collector.WantsSpans()}
	without, with := Target{Options: o}, Target{Options: o}
	without.Endpoint.Name, without.Endpoint.URL, without.Timing = "without", cmp.Or(twin, o.Endpoint.URL), measure.Timing{Off: true}
	if setup.Twin && len(o.Endpoint.MoreURLs) > 0 {
		return nil, nil, errors.New("a twin stands for one server, and the target has several URLs\nhint: give one --url")
	}
	with.Endpoint.Name, with.Timing.Ask = "with", o.Timing.Ask || !setup.Twin && !setup.Spans
	if err := checkOverhead(plan, without, with, setup.Twin); err != nil {
		return nil, nil, err
	}
	var scope overhead.Scope
	without.accept = func(s *side) (err error) {
		setup.Without, err = timingFields(s.Dir)
		return err
	}
	with.accept = func(s *side) error {
		rep, err := s.runner.Summary()
		if err != nil {
			return err
		}
		setup.Engine = rep.Run.Engine.Name
		if setup.With, err = timingFields(s.Dir); err == nil {
			scope, err = setup.Scope()
		}
		return err
	}
	c, reports, err := Compare(ctx, plan, []Target{without, with}, app.CompareOptions{Out: o.Dir, Signer: signer})
	if err != nil {
		return nil, nil, err
	}
	return overhead.Of(c, reports[1], scope), reports, nil
}

func checkOverhead(plan *scenarios.Plan, without, with Target, twin bool) error {
	for _, p := range plan.Phases {
		if p.Search != nil {
			return fmt.Errorf("phase %s is a search, which cannot be taken in matched rounds\nhint: give a fixed load", p.Name)
		}
	}
	b, err := endpoint.New(with.Endpoint)
	if err != nil {
		return err
	}
	a, err := endpoint.New(without.Endpoint)
	if err != nil {
		return fmt.Errorf("--twin: %w", err)
	}
	if twin && a.Describe().URL == b.Describe().URL {
		return errors.New("--twin is the same as --url\nhint: leave it out, to switch per-request timing on one server")
	}
	return nil
}

// timingFields names the server's own times in the replies that a run has had so far.
func timingFields(dir string) (fields []string, err error) {
	for rec, err := range report.Records(dir) {
		if err != nil {
			return nil, err
		}
		for _, t := range rec.ServerTimings {
			fields = append(fields, t.Field)
		}
	}
	slices.Sort(fields)
	return slices.Compact(fields), nil
}
