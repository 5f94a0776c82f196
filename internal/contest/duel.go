package contest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/assay/assay/internal/bench"
	"github.com/assay/assay/internal/folder"
	"github.com/assay/assay/internal/gate"
	"github.com/assay/assay/internal/keys"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

// DefaultMaxRounds is the budget for which the gate's error rates are stated.
const DefaultMaxRounds = 60

// A Duel sets a candidate against a baseline.
type Duel struct {
	Plan                *scenarios.Plan
	Baseline, Candidate Target
	Policy              *gate.Policy
	Gate                gate.Options
	// MaxRounds, and MaxTime if set, are the budget. The planned rounds run whatever the time.
	MaxRounds int
	MaxTime   time.Duration
	Signer    *keys.Signer
}

// maxRounds is the most that a report holds.
const maxRounds = 1000

// Enter sets the two targets, from two URLs that share all other options, or from a targets file.
// Their runs go into the folder that common names.
func (d *Duel) Enter(common bench.Options, baselineURL, candidateURL, file string) (err error) {
	targets := []Target{{Options: common}, {Options: common}}
	switch {
	case d.MaxRounds < 0 || d.MaxRounds > maxRounds:
		return fmt.Errorf("--max-rounds is %d: give 1 to %d", d.MaxRounds, maxRounds)
	case file != "" && baselineURL+candidateURL == "":
		if targets, err = LoadTargets(file, common, d.Plan.Limits); err != nil {
			return err
		} else if len(targets) != 2 {
			return fmt.Errorf("%s has %d targets, and a duel takes two\nhint: assay compare takes any number", file, len(targets))
		}
		if targets[0].Endpoint.Name == "candidate" || targets[1].Endpoint.Name == "baseline" {
			slices.Reverse(targets)
		}
	case file == "" && baselineURL != "" && candidateURL != "" && common.Endpoint.URL == "":
		targets[0].Endpoint.Name, targets[0].Endpoint.URL = "baseline", baselineURL
		targets[1].Endpoint.Name, targets[1].Endpoint.URL = "candidate", candidateURL
	default:
		return errors.New("a duel needs either --baseline URL and --candidate URL, or --targets FILE")
	}
	d.Baseline, d.Candidate = targets[0], targets[1]
	d.Baseline.Dir, d.Candidate.Dir = filepath.Join(common.Dir, "baseline"), filepath.Join(common.Dir, "candidate")
	return nil
}

// Run adds rounds until the gate can decide or the budget ends, and signs both runs. It looks for a
// verdict only at a few numbers of rounds that are fixed beforehand, since every look is another
// chance to be fooled by noise.
func (d Duel) Run(ctx context.Context) ([]*report.Report, error) {
	c, err := newContest(d.Plan, []Target{d.Baseline, d.Candidate})
	if err != nil {
		return nil, err
	}
	c.open = true
	planned := ceilDiv(c.rounds, c.perUnit)
	looks := gate.Looks(planned, ceilDiv(cmp.Or(d.MaxRounds, max(DefaultMaxRounds, c.rounds)), c.perUnit))
	if err := c.enlist(looks, false); err != nil {
		return nil, err
	}
	began, notes := time.Now(), d.Baseline.Progress
	for err = c.begin(ctx); err == nil && c.units < looks[len(looks)-1]; {
		if d.MaxTime > 0 && c.units >= planned && time.Since(began) >= d.MaxTime {
			notes.Note("the time budget has ended after %d rounds", c.units*c.perUnit)
			break
		}
		notes.Status("round %d of at most %d, %v", c.units*c.perUnit+1, looks[len(looks)-1]*c.perUnit, time.Since(began).Round(time.Second))
		if err = c.playUnit(ctx); err != nil || !slices.Contains(looks, c.units) {
			continue
		}
		var v *gate.Verdict
		if v, err = d.look(c); err == nil {
			if notes.Note("after %d rounds: %s", c.units*c.perUnit, v.Verdict); !v.Open() {
				break
			}
		}
	}
	return c.finish(ctx, err, d.Signer)
}

func (d Duel) look(c *contest) (_ *gate.Verdict, err error) {
	var runs [2]gate.Run
	for i, s := range c.sides {
		if runs[i].Report, err = s.runner.Summary(); err == nil {
			runs[i].Answers, err = folder.Answers(s.Dir, runs[i].Report)
		}
		if err != nil {
			return nil, err
		}
	}
	return gate.Judge(runs[:1], runs[1], d.Policy, d.Gate)
}
