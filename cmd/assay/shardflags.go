package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

const defaultPhaseGap = 30 * time.Second

// shardFlags divide a plan among machines.
type shardFlags struct {
	start measure.Start
	gap   time.Duration
}

func (f *shardFlags) register(fs *pflag.FlagSet) {
	fs.Var(setter{"I/N", func(text string) error {
		i, n, _ := strings.Cut(text, "/")
		index, badIndex := strconv.Atoi(i)
		count, badCount := strconv.Atoi(n)
		if badIndex != nil || badCount != nil {
			return errors.New("write I/N, counting from 0, as in 0/4")
		}
		f.start.Shard = &report.Shard{Index: index, Count: count}
		return nil
	}}, "shard", "send only part I of N, counting from 0; assay merge joins the parts")
	fs.Var(setter{"TIME", func(text string) (err error) {
		f.start.At, err = parseStart(text)
		return err
	}}, "start-at", "start the load then, given in RFC 3339 or Unix seconds; the trial, sizing and priming come first")
	durationFlag(fs, &f.gap, "phase-gap", "time for shards to end one phase and prime the next (default 30s)")
}

func parseStart(text string) (time.Time, error) {
	at, err := time.Parse(time.RFC3339, text)
	if err != nil && strings.Trim(text, "0123456789.") == "" {
		var since time.Duration
		since, err = time.ParseDuration(text + "s")
		at = time.Unix(0, 0).Add(since)
	}
	if err != nil || at.IsZero() {
		return at, errors.New("give RFC 3339 with its zone, such as 2030-01-31T12:00:00Z, or Unix seconds")
	}
	return at, nil
}

// narrow returns the shard's part of a plan, or without --shard the plan.
func (f *shardFlags) narrow(ctx context.Context, plan *scenarios.Plan) (*scenarios.Plan, error) {
	s := f.start.Shard
	if s == nil && f.gap > 0 {
		return nil, errors.New("--phase-gap is for a run with --shard")
	} else if s == nil {
		return plan, nil
	}
	s.PhaseGapUS = cmp.Or(f.gap, defaultPhaseGap).Microseconds()
	part, err := plan.Shard(ctx, s.Index, s.Count)
	if err != nil {
		return nil, fmt.Errorf("--shard %s: %w", s, err)
	}
	return part, nil
}
