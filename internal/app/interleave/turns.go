// Package interleave runs one plan against several servers in turns, so that whatever drifts during the
// test bears on all of them alike.
package interleave

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/assay/assay/internal/app"
	"github.com/assay/assay/internal/measure"
	"github.com/assay/assay/internal/store/keys"
	"github.com/assay/assay/internal/target/service"
	"github.com/assay/assay/report"
	"github.com/assay/assay/scenarios"
)

// Where servers are started for each turn, the planned rounds take this many turns: A B B A, twice.
const plannedBlocks = 4

// A Target is one of the servers that take turns.
type Target struct {
	// gpus is the number as it was written, which may be a name of the matrix.
	gpus string
	measure.Options
	// Start and Stop are shell commands. With Start, the server is up only during its turns.
	Start, Stop string
	// accept, if set, may call the test off once a server that is always up has been tried.
	accept func(*side) error
}

// A schedule takes the sides through their turns. In a turn, every side has one round of each phase,
// or a block of rounds where servers are started for it.
type schedule struct {
	plan      *scenarios.Plan
	sides     []*side
	restarted bool
	// rounds is the most that a phase plans, of those that can be taken in parts. It is 0 with none.
	rounds int
	// budget, if set, has every phase take as many rounds as the longest, and go on up to this many.
	budget int
	// searches is how often a search is made, if more than once.
	searches int
	// heat is the number of the heat, where one setting of a matrix is being screened.
	heat int
	// passesOver lets a setting of a matrix fail to start. A duel cannot do without either side.
	passesOver bool
	// wholeTurns has a turn that was interrupted taken again by every side, so that no round's twin is from another time.
	wholeTurns bool
	// timeSaid is set once a turn has shown how long the others will take.
	timeSaid bool
	work     *work
}

type side struct {
	Target
	runner  *app.Runner
	service service.Service
}

func newSchedule(plan *scenarios.Plan, targets []Target) (*schedule, error) {
	c := &schedule{plan: plan, work: newWork()}
	for _, p := range plan.Phases {
		if p.Engine != nil && (p.Engine.Restart != "" || p.Engine.Start != "") {
			return nil, fmt.Errorf("phase %s has commands that restart one server, and there are several\nhint: run it against each, and give those runs to gate or compare", p.Name)
		}
		if p.Search == nil && !p.Agreement {
			c.rounds = max(c.rounds, p.Load.Rounds)
		}
	}
	for _, t := range targets {
		if t.Start != "" && !t.AllowCommands {
			return nil, fmt.Errorf("target %s has shell commands, which a file may not run unasked\nhint: read them, then add --allow-commands", t.Endpoint.Name)
		}
		c.restarted = c.restarted || t.Start != ""
		c.sides = append(c.sides, &side{Target: t})
	}
	return c, nil
}

// turnsFor returns the number of turns over which some planned rounds are spread.
func (c *schedule) turnsFor(planned int) int {
	if c.restarted {
		planned = min(planned, plannedBlocks)
	}
	return max(planned, 1)
}

// roundsAfter returns how many rounds a phase has had after some turns. Blocks are equal to within a round.
func (c *schedule) roundsAfter(turns, planned int) int {
	most := planned
	if c.budget > 0 {
		planned, most = max(c.rounds, 1), c.budget
	}
	per := c.turnsFor(planned)
	return min((turns*planned+per-1)/per, most)
}

// planFinals has a matrix's leaders take enough turns for an interval, searches too, and returns their number.
func (c *schedule) planFinals() (turns int) {
	c.searches = plannedBlocks
	if c.rounds < plannedBlocks {
		c.budget = plannedBlocks
	}
	return max(c.turnsFor(c.rounds), plannedBlocks)
}

// newRunners checks each side's settings. Later sides get the first one's prompts as measure.SameText says.
func (c *schedule) newRunners(looks []int, oneModel bool) error {
	w := c.work
	where := fmt.Sprintf("heat %d, with %s", c.heat, c.sides[0].Endpoint.Name)
	if c.heat > 0 {
		w.enter(where)
	} else {
		c.warnOfLoad(looks)
		w.enter("turns")
		where = fmt.Sprint("turn ", w.Turns+1)
	}
	w.takeUp(where)
	for i, s := range c.sides {
		s.Paces, s.StartCommand = w.Paces, s.Start
		s.Interleaving = &report.Interleaving{ID: w.ID, Position: i, Restarted: c.restarted, Looks: looks, Screening: c.heat > 0}
		if i > 0 {
			s.SameText = measure.SameText{As: c.sides[0].runner.Runner, OneModel: oneModel}
		}
		if c.heat == 0 {
			s.Resumed = w.Resumed
		}
		if !c.wholeTurns {
			s.OnProgress = func() { c.mark(s) }
		}
		err := w.checkpoint.Attach(&s.Options, where)
		if err == nil {
			s.runner, err = app.NewRunner(c.plan, s.Options)
		}
		if err != nil {
			return s.named(err)
		}
		s.service = service.Service{Ready: s.runner.Ready, Wait: s.WaitReady, OnLaunch: func(trace service.Trace) {
			w.Up = &startedServer{s.Endpoint.Name, trace}
			w.checkpoint.Save()
		}}
	}
	return nil
}

// mark saves how far some sides have got.
func (c *schedule) mark(sides ...*side) {
	for _, s := range sides {
		if s.runner.Opened() {
			c.work.checkpoint.Mark(s.Dir, s.runner.Runner)
		}
	}
	c.work.checkpoint.Save()
}

func (s *side) named(err error) error {
	if err == nil {
		return nil
	}
	return sideError{s.Endpoint.Name + ": " + s.redact(err.Error()), err}
}

// A sideError has its cause's words without their secrets.
type sideError struct {
	text  string
	cause error
}

func (e sideError) Error() string { return e.text }
func (e sideError) Unwrap() error { return e.cause }

func (s *side) redact(text string) string {
	if s.runner == nil {
		return text
	}
	return s.runner.Redact(text)
}

// begin tries every server that is always up, before any is measured. The first side goes first
// even if it has to be started, where others borrow its prompts.
func (c *schedule) begin(ctx context.Context) error {
	w := c.work
	for i, s := range c.sides {
		var err error
		switch othersFirst := w.Turns%2 == 1 || len(w.Turned) > 0; {
		case s.Start == "" && (i == 0 || c.sides[0].runner.Met()):
			if err = c.open(ctx, s); err == nil && s.accept != nil {
				if err := s.accept(s); err != nil {
					return err
				}
			}
		case i == 0 && len(c.sides) > 1 && othersFirst:
			err = c.withServer(ctx, s, func() error { return nil })
		}
		if err != nil {
			return s.named(err)
		}
	}
	return nil
}

// runTurns takes the sides through their turns, up to so many.
func (c *schedule) runTurns(ctx context.Context, turns int) (err error) {
	if c.work.Turns < turns {
		err = c.begin(ctx)
	}
	for err == nil && c.work.Turns < turns {
		if c.heat == 0 {
			c.sides[0].Progress.Status("turn %d of %d", c.work.Turns+1, turns)
		}
		if err = c.runTurn(ctx); err == nil {
			c.sayTimeLeft(turns, turns)
		}
	}
	return err
}

// runTurn gives each side a turn, in the opposite order to the last turn's.
func (c *schedule) runTurn(ctx context.Context) error {
	w, began := c.work, time.Now()
	order := slices.Clone(c.sides)
	if w.Turns%2 == 1 {
		slices.Reverse(order)
	}
	take := c.takeRounds
	if c.restarted {
		take = c.takeBlocks
	}
	if err := take(ctx, order); err != nil {
		return err
	}
	w.Turns, w.Turned, w.Elapsed = w.Turns+1, nil, w.Elapsed+time.Since(began)
	c.mark(c.sides...)
	return nil
}

func (c *schedule) takeRounds(ctx context.Context, order []*side) error {
	for phase := range c.plan.Phases {
		for _, s := range order {
			if err := c.open(ctx, s); err != nil {
				return s.named(err)
			}
			if err := c.runRounds(ctx, s, phase); err != nil {
				return s.named(err)
			}
		}
	}
	return nil
}

// takeBlocks has each server in turn started, warmed up, and measured in every phase.
func (c *schedule) takeBlocks(ctx context.Context, order []*side) error {
	w := c.work
	for _, s := range order {
		if slices.Contains(w.Turned, s.Endpoint.Name) {
			continue
		}
		err := c.withServer(ctx, s, func() (err error) {
			err = s.runner.WarmUp(ctx)
			for phase := 0; err == nil && phase < len(c.plan.Phases); phase++ {
				err = c.runRounds(ctx, s, phase)
			}
			if err == nil && !c.wholeTurns {
				w.Turned = append(w.Turned, s.Endpoint.Name)
				c.mark(s)
			}
			return err
		})
		if err != nil {
			return s.named(err)
		}
	}
	return nil
}

func (c *schedule) runRounds(ctx context.Context, s *side, phase int) error {
	if c.isOut(s) {
		return nil
	}
	turn, planned := c.work.Turns+1, s.runner.Rounds(phase)
	if c.plan.Phases[phase].Search != nil {
		c.work.Measured = true
		return s.runner.Search(ctx, phase, min(turn, max(c.searches, 1)))
	}
	due := c.roundsAfter(turn, planned)
	if c.heat > 0 {
		due = max(planned/plannedBlocks, 1)
	}
	n := due - s.runner.RoundsDone(phase)
	c.work.Measured = c.work.Measured || n > 0
	return s.runner.RunRounds(ctx, phase, n)
}

// finish signs the run of every side that began one. If the test was stopped, all are partial.
// The error is nil if every side has a signed run, or was passed over. A test that could not start
// leaves no run, so that the same command can be tried again.
func (c *schedule) finish(ctx context.Context, stopped error, signer *keys.Signer) (reports []*report.Report, err error) {
	for _, s := range c.sides {
		s.runner.Close()
		// A run that is resumed stays as it is until there is something to add, or to end.
		switch begun := s.runner.Opened() || s.Resume != nil && stopped == nil; {
		case !begun && c.isOut(s):
		case !begun:
			err = cmp.Or(err, stopped)
		case stopped != nil && !c.work.Measured && s.Resume == nil:
			err = cmp.Or(err, stopped)
			c.work.checkpoint.Forget(s.Dir)
			_ = os.RemoveAll(s.Dir) // It was empty or absent before.
		default:
			cause := stopped
			if c.isOut(s) {
				cause = errors.New("its server did not start again")
			}
			rep, saveErr := s.runner.Save(ctx, cause, signer)
			reports = append(reports, rep)
			err = cmp.Or(err, saveErr)
		}
	}
	return reports, err
}
