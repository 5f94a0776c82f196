package interleave

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/app/resume"
	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
	"github.com/assay/assay/signing"
)

// VerdictFolder is where a duel's verdict goes, beside its runs.
const VerdictFolder = "verdict"

// A Duel sets a candidate against a baseline.
type Duel struct {
	Plan                *scenarios.Plan
	Baseline, Candidate Target
	Gate                app.Gate
	// MaxRounds, and MaxTime if set, are the budget. The planned rounds run whatever the time.
	MaxRounds int
	MaxTime   time.Duration
	Signer    *keys.Signer
	Resume    resume.Mode
	// Args, if set, are the words of the command that runs the duel, after the program's name.
	Args []string
}

// SetTargets sets the two targets, from their URLs, which share all other options, or from a targets file.
// Their runs go into the folder that common names.
func (d *Duel) SetTargets(common measure.Options, baselineURLs, candidateURLs []string, file string) (err error) {
	targets := []Target{{Options: common}, {Options: common}}
	for i, urls := range [][]string{baselineURLs, candidateURLs} {
		for _, url := range urls {
			if err := targets[i].Endpoint.AddURL(url); err != nil {
				return fmt.Errorf("a further URL: %w", err)
			}
		}
	}
	baselineURL, candidateURL := targets[0].Endpoint.URL, targets[1].Endpoint.URL
	switch {
	case d.MaxRounds < 0 || d.MaxRounds > gate.MostRounds:
		return fmt.Errorf("--max-rounds is %d: give 1 to %d", d.MaxRounds, gate.MostRounds)
	case file != "" && baselineURL == common.Endpoint.URL && candidateURL == common.Endpoint.URL:
		if targets, err = LoadTargets(file, common, d.Plan.Limits); err != nil {
			return err
		} else if len(targets) != 2 {
			return fmt.Errorf("%s has %d targets, and a duel takes two\nhint: assay compare takes any number", file, len(targets))
		}
		if targets[0].Endpoint.Name == "candidate" || targets[1].Endpoint.Name == "baseline" {
			slices.Reverse(targets)
		}
	case file == "" && baselineURL != "" && candidateURL != "" && common.Endpoint.URL == "":
		targets[0].Endpoint.Name, targets[1].Endpoint.Name = "baseline", "candidate"
	default:
		return errors.New("a duel needs either --baseline URL and --candidate URL, or --targets FILE")
	}
	d.Baseline, d.Candidate = targets[0], targets[1]
	d.Baseline.Dir, d.Candidate.Dir = filepath.Join(common.Dir, "baseline"), filepath.Join(common.Dir, "candidate")
	return nil
}

// Check finds what is wrong with the targets' settings, and reaches no server.
func (d Duel) Check() error {
	c, err := newSchedule(d.Plan, []Target{d.Baseline, d.Candidate})
	if err == nil {
		err = c.newRunners(nil, true)
	}
	if err != nil {
		return err
	}
	for _, s := range c.sides {
		s.runner.Close()
	}
	return nil
}

// Decide runs the duel and judges it.
func (d Duel) Decide(ctx context.Context) (*gate.Verdict, error) {
	reports, err := d.Run(ctx)
	if err != nil {
		return nil, err
	}
	// A candidate that answered nothing fails the gate. Without a baseline there is nothing to judge by.
	if err := app.CheckAnswered(reports[0]); err != nil {
		return nil, err
	}
	return d.Judge(ctx)
}

// Run adds rounds until the gate can decide or the budget ends, and signs both runs. It looks for a
// verdict only at a few numbers of rounds that are fixed beforehand, since every look is another
// chance to be fooled by noise.
func (d Duel) Run(ctx context.Context) ([]*report.Report, error) {
	c, err := newSchedule(d.Plan, []Target{d.Baseline, d.Candidate})
	if err != nil {
		return nil, err
	}
	looks := c.setBudget(d.MaxRounds, gate.ScheduleOf(d.Gate.Policy))
	dir := filepath.Dir(d.Baseline.Dir)
	if c.work, err = openWork(ctx, resume.Options{Dir: dir, Mode: d.Resume, Work: d.work(), Signer: d.Signer}, []Target{d.Baseline, d.Candidate}); err != nil {
		return nil, err
	}
	checkpoint := c.work.checkpoint
	defer checkpoint.Close()
	checkpoint.Outdates(filepath.Join(dir, VerdictFolder))
	c.wholeTurns = c.rounds > 0
	// Sized by its own count, a candidate that counts more tokens to a word would be sent fewer words.
	if err := c.newRunners(looks, true); err != nil {
		return nil, err
	}
	d.warnOfSigners()
	if err = c.begin(ctx); err == nil {
		err = d.runTurns(ctx, c, looks)
	}
	stopped := err
	reports, err := c.finish(ctx, stopped, d.Signer)
	if stopped == nil && err == nil || !c.work.Measured && !checkpoint.Resumed() {
		err = cmp.Or(err, checkpoint.Remove())
	} else if checkpoint.Kept() {
		d.Baseline.Progress.Note("the same command with --resume goes on from what is finished in %s", dir)
	}
	return reports, err
}

// work has all that decides when the duel ends. Were that chosen anew in the light of the figures so far, the gate would err more often.
func (d Duel) work() resume.Work {
	flags := map[string]string{"max-rounds": fmt.Sprint(d.MaxRounds), "max-time": d.MaxTime.String(), "allow": strings.Join(d.Gate.Options.Allow, ",")}
	if p := d.Gate.Policy; p != nil {
		flags["policy"], flags["failed-in"] = p.Digest, fmt.Sprint(len(p.Only))
	}
	return resume.Work{Command: "duel", Plan: d.Plan, Flags: flags}
}

// setBudget sets the budget, and returns the numbers of turns after which to look for a verdict.
func (c *schedule) setBudget(most int, method gate.Schedule) (looks []int) {
	if c.rounds == 0 {
		c.budget = 1 // Searches and agreement phases are over after one turn.
		return []int{1}
	}
	c.budget = cmp.Or(most, max(method.Budget(c.smallestRound()), c.rounds))
	turns := 1
	for c.roundsAfter(turns, c.rounds) < c.budget {
		turns++
	}
	return method.Looks(c.turnsFor(c.rounds), turns)
}

// smallestRound returns the fewest requests that a round of any phase plans, or 0 if time bounds them all.
func (c *schedule) smallestRound() (fewest int) {
	for _, p := range c.plan.Phases {
		if p.Search == nil && !p.Agreement && p.Requests != nil {
			each := max(int(*p.Requests)/max(p.Load.Rounds, 1), 1)
			fewest = min(each, cmp.Or(fewest, each))
		}
	}
	return fewest
}

// runTurns looks before each turn, so that a duel which is resumed takes the look that was due.
func (d Duel) runTurns(ctx context.Context, c *schedule, looks []int) error {
	w, notes := c.work, d.Baseline.Progress
	done := func() int { return c.roundsAfter(w.Turns, c.rounds) }
	for w.Turns < looks[len(looks)-1] {
		if slices.Contains(looks, w.Turns) {
			v, err := d.look(c)
			if err != nil || !v.Open() {
				return err
			}
			if v.Hopeless(w.Turns, d.affordable(w, looks)) {
				notes.Note("no verdict is within the budget, so the duel ends after %d rounds", done())
				break
			}
			notes.Note("no verdict after %d rounds, so the duel goes on", done())
		}
		if d.MaxTime > 0 && w.Turns >= looks[0] && w.Elapsed >= d.MaxTime {
			notes.Note("the time budget has ended after %d rounds", done())
			break
		}
		notes.Status("round %d of at most %d, %v", done()+1, c.budget, w.Elapsed.Round(time.Second))
		if err := c.runTurn(ctx); err != nil {
			return err
		}
		c.sayTimeLeft(looks[0], d.affordable(w, looks))
	}
	return nil
}

// affordable returns the turns that the budget holds, at the pace so far.
func (d Duel) affordable(w *work, looks []int) int {
	turns := looks[len(looks)-1]
	if d.MaxTime > 0 {
		turns = min(turns, int(float64(w.Turns)*float64(d.MaxTime)/float64(max(w.Elapsed, 1))))
	}
	return turns
}

// warnOfSigners says before any load that the duel's own signature will not satisfy the policy.
func (d Duel) warnOfSigners() {
	own := d.Signer.Fingerprint()
	for _, p := range d.Gate.Trust {
		named := own == "" && len(p.Identities) > 0 ||
			slices.ContainsFunc(p.Keys, func(k *signing.PublicKey) bool { return k.Fingerprint() == own })
		if !named || cmp.Or(p.Threshold, len(p.Keys)+len(p.Identities)) > 1 {
			d.Baseline.Progress.Note("warning: the policy requires other signers, so there will be no verdict until they have signed both runs")
		}
	}
}

// Judge gives the verdict on the two signed runs, as the gate does.
func (d Duel) Judge(ctx context.Context) (*gate.Verdict, error) {
	g := d.Gate
	if len(g.Trust) == 0 && d.Signer.Fingerprint() != "" {
		g.Trust = []signing.Policy{d.Signer.Policy()}
	}
	v, err := g.Judge(context.WithoutCancel(ctx), d.Baseline.Dir, d.Candidate.Dir)
	if len(d.Gate.Trust) > 0 && errors.Is(err, signing.ErrNotTrusted) {
		err = fmt.Errorf("%w\nhint: the runs are kept; have both signed with assay sign, and give them to assay gate", err)
	}
	if err == nil && v.Next != nil && d.Args != nil {
		v.Next.Command = d.longerCommand(v.Next.MaxRounds)
	}
	return v, err
}

func (d Duel) look(c *schedule) (*gate.Verdict, error) {
	var runs [2]analysis.Run
	for i, s := range c.sides {
		rep, err := s.runner.Summary()
		if err != nil {
			return nil, err
		}
		runs[i] = folder.RunOf(s.Dir, rep)
		runs[i].Answers, err = folder.Answers(runs[i])
		if err != nil {
			return nil, err
		}
	}
	return gate.Judge(runs[:1], runs[1], d.Gate.Policy, d.Gate.Options)
}
