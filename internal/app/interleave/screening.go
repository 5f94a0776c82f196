package interleave

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"time"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/store/folder"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/scenarios"
)

const (
	// screeningFolder holds the runs of the heats, by heat and name.
	screeningFolder = "screening"
	// A heat keeps one in so many settings, until no more than mostLeaders are left.
	keepOneIn, mostLeaders = 3, 3
	// clearLoss is the factor behind the leader that no luck of a start is taken to explain.
	clearLoss = 1.25
	// heatPrecision is enough for a search that only chooses leaders.
	heatPrecision = 0.05
)

// ErrUnfinished means that a matrix was interrupted before there was anything to rank.
var ErrUnfinished = errors.New("the matrix has no ranking yet")

// A screening chooses the leaders among the settings of a matrix. In each heat every setting that is left gets
// one fresh start and one turn, as a run of its own. None of that enters a leader's figures.
type screening struct {
	work   *work
	plan   *scenarios.Plan
	dir    string
	goal   compare.Goal
	signer *keys.Signer
	// last has the latest run of each setting.
	last map[string]analysis.Run
	// others counts the targets that wait for the final turns.
	others int
	// starts counts the settings that this process has measured, in the time spent.
	starts int
	spent  time.Duration
}

// An entrant is a setting with its results so far.
type entrant struct {
	Target
	// flaws counts the heats in which it had no figure, or failed too often.
	flaws int
	// score sums the logarithms of its figures, with the sign that makes more better.
	score float64
}

// leaders returns the settings that go on to the final turns, best first, with aims for their searches.
func (s *screening) leaders(ctx context.Context, settings []Target) ([]Target, error) {
	var left []entrant
	for _, t := range settings {
		left = append(left, entrant{Target: t})
	}
	if len(s.searches()) > 0 {
		// In the file's order each setting may beat the last, and need a whole search. A resumed matrix keeps this order.
		rand.New(rand.NewPCG(1, 1)).Shuffle(len(left), func(a, b int) { left[a], left[b] = left[b], left[a] })
	}
	for heat := 1; len(left) > mostLeaders || heat == 1 && len(left) == mostLeaders; heat++ {
		var err error
		if left, err = s.runHeat(ctx, heat, left); err != nil {
			return nil, err
		}
		left = survivors(left, heat)
	}
	var leaders []Target
	for _, e := range left {
		e.Aims = s.aimsAfter(e.Endpoint.Name, 0)
		leaders = append(leaders, e.Target)
	}
	return leaders, nil
}

// survivors keeps the best third, less the clear losers. A runner-up stays, to show what the winner wins by.
func survivors(all []entrant, heats int) []entrant {
	slices.SortStableFunc(all, func(a, b entrant) int { return cmp.Or(a.flaws-b.flaws, cmp.Compare(b.score, a.score)) })
	all = all[:mostSurvivors(len(all))]
	for i, e := range all {
		if e.flaws > all[0].flaws || i >= 2 && (all[0].score-e.score)/float64(heats) > math.Log(clearLoss) {
			return all[:i]
		}
	}
	return all
}

func mostSurvivors(entrants int) int {
	return min(entrants, max((entrants+keepOneIn-1)/keepOneIn, mostLeaders))
}

// runHeat returns the entrants that started, with their scores.
func (s *screening) runHeat(ctx context.Context, heat int, entrants []entrant) (started []entrant, _ error) {
	var runs []analysis.Run
	for i, e := range entrants {
		name, t := e.Endpoint.Name, e.Target
		t.Dir = filepath.Join(s.dir, screeningFolder, fmt.Sprint(heat), name)
		if t.Aims = s.aimsAfter(name, heatPrecision); heat == 1 {
			t.Aims = s.aimsAgainst(runs)
		}
		if !s.work.checkpoint.Finished(t.Dir) && !s.work.passedOver(name) {
			t.Progress.Note("heat %d, setting %d of %d: %s%s", heat, i+1, len(entrants), name, s.timeLeft(i, len(entrants)))
			if err := s.measure(ctx, heat, t); err != nil {
				return nil, err
			}
		}
		if !s.work.checkpoint.Finished(t.Dir) {
			continue
		}
		run, err := folder.ReadRun(t.Dir)
		if err != nil {
			return nil, err
		}
		run.Name = name
		s.last[name], runs, started = run, append(runs, run), append(started, e)
	}
	if len(runs) == 0 {
		return nil, nil
	}
	return started, s.score(started, runs)
}

func (s *screening) measure(ctx context.Context, heat int, t Target) error {
	c, err := newSchedule(s.plan, []Target{t})
	if err != nil {
		return err
	}
	c.work, c.heat, c.passesOver = s.work, heat, true
	if err := c.newRunners(nil, false); err != nil {
		return err
	}
	began := time.Now()
	stopped := c.runTurns(ctx, 1)
	reports, err := c.finish(ctx, stopped, s.signer)
	switch {
	case ctx.Err() != nil && (stopped != nil || err != nil):
		return fmt.Errorf("%w: it was interrupted", ErrUnfinished)
	case stopped != nil || err != nil:
		return cmp.Or(stopped, err)
	case len(reports) > 0:
		s.starts, s.spent = s.starts+1, s.spent+time.Since(began)
		err = s.work.checkpoint.Finish(ctx, t.Dir)
	}
	s.work.checkpoint.Save()
	return err
}

func (s *screening) score(entrants []entrant, runs []analysis.Run) error {
	goal, ranks, err := compare.Ranking(runs, compare.Given{Goal: s.goal})
	if asked := goal; err == nil && !judgesAll(ranks) {
		for _, standIn := range standIns(asked) {
			if goal, ranks, err = compare.Ranking(runs, compare.Given{Goal: compare.Goal{Metric: standIn.Name}}); err != nil || judgesAll(ranks) {
				break
			}
		}
		entrants[0].Progress.Note("warning: this heat does not give each setting a figure for the goal %s, so they are screened by %s", asked, goal)
	}
	for i, score := range scores(goal, ranks) {
		rank := ranks[i]
		e := &entrants[slices.IndexFunc(runs, func(r analysis.Run) bool { return r.Name == rank.Name })]
		if rank.Value == nil || slices.Contains(rank.Caveats, compare.ManyFailed) {
			e.flaws++
		}
		e.score += score
	}
	return err
}

// scores returns the logarithm of each rank's figure, with the sign that makes more better.
func scores(goal compare.Goal, ranks []compare.Rank) []float64 {
	all, best := make([]float64, len(ranks)), math.Inf(-1)
	for i, rank := range ranks {
		if rank.Value == nil {
			continue
		}
		all[i] = math.Log(*rank.Value)
		if in := rank.Interval; in != nil && goal.Metric == metric.Capacity.Name {
			all[i] = math.Log(in.Low*in.High) / 2 // A capacity is the low end of its bracket.
		}
		if !metric.Named(goal.Metric).HigherIsBetter {
			all[i] = -all[i]
		}
		best = max(best, all[i])
	}
	for i, rank := range ranks {
		// A search that the client ended before any step missed shows no loss.
		if rank.Value != nil && slices.Contains(rank.Caveats, compare.LimitNotFound) && slices.Contains(rank.Caveats, compare.ClientLate) {
			all[i] = best
		}
	}
	return all
}

// judgesAll is false if no setting has a figure, or one lacks it through no fault of its own. The fastest, for one,
// may be through a heat before there are enough readings of its power.
func judgesAll(ranks []compare.Rank) bool {
	return ranks[0].Value != nil && !slices.ContainsFunc(ranks, func(r compare.Rank) bool {
		return r.Value == nil && !slices.ContainsFunc(r.Caveats, func(c compare.Caveat) bool {
			return c == compare.LoadNotReached || c == compare.ObjectivesMissed || c == compare.ManyFailed
		})
	})
}

// standIns lists the metrics that can take a goal's place in a heat, the nearest first.
func standIns(goal compare.Goal) []*metric.Metric {
	if metric.Named(goal.Metric).Economy != nil {
		return []*metric.Metric{metric.TotalPerGPU, metric.RequestRate}
	}
	return []*metric.Metric{metric.RequestRate}
}

func (s *screening) searches() []*scenarios.Phase {
	return slices.DeleteFunc(slices.Clone(s.plan.Phases), func(p *scenarios.Phase) bool { return p.Search == nil })
}

// aimsAgainst starts a first search at the runner-up's capacity so far: a setting that misses it has lost, and needs
// no fine figure. Where capacity is not the whole goal, a low one loses nothing.
func (s *screening) aimsAgainst(earlier []analysis.Run) map[string]measure.Aim {
	aims := map[string]measure.Aim{}
	for _, p := range s.searches() {
		var best, second float64
		for _, run := range earlier {
			found := capacityIn(run, p.Name)
			best, second = max(best, found), max(second, min(best, found))
		}
		aim := measure.Aim{Near: best / clearLoss, Stride: clearLoss, Precision: heatPrecision}
		if cmp.Or(s.goal.Metric, metric.Capacity.Name) == metric.Capacity.Name && len(s.searches()) == 1 && second > 0 {
			aim = measure.NearTo(second, heatPrecision)
			aim.Floor, aim.Stride = second, max(aim.Stride, best/second)
		}
		aims[p.Name] = aim
	}
	return aims
}

// aimsAfter starts a setting's searches where its last ones ended.
func (s *screening) aimsAfter(name string, precision float64) map[string]measure.Aim {
	aims := map[string]measure.Aim{}
	if run, ok := s.last[name]; ok {
		for _, p := range s.searches() {
			aims[p.Name] = measure.NearTo(capacityIn(run, p.Name), max(p.Search.Precision, precision))
		}
	}
	return aims
}

func capacityIn(run analysis.Run, search string) float64 {
	for _, c := range run.Report.Capacities {
		if c.Name == search && c.Met != nil {
			return *c.Met
		}
	}
	return 0
}
