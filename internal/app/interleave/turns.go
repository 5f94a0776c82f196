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

	"github.com/google/uuid"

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
	turns  int
	// measured is set once any round has begun.
	measured bool
}

type side struct {
	Target
	runner  *app.Runner
	service service.Service
}

func newSchedule(plan *scenarios.Plan, targets []Target) (*schedule, error) {
	c := &schedule{plan: plan}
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

// newRunners checks each side's settings. Later sides get the first one's prompts as measure.SameText says.
func (c *schedule) newRunners(looks []int, oneModel bool) error {
	c.warnOfLoad(looks)
	id, paces := uuid.NewString(), measure.Paces{}
	for i, s := range c.sides {
		s.Paces, s.StartCommand = paces, s.Start
		s.Interleaving = &report.Interleaving{ID: id, Position: i, Restarted: c.restarted, Looks: looks}
		if i > 0 {
			s.SameText = measure.SameText{As: c.sides[0].runner.Runner, OneModel: oneModel}
		}
		var err error
		if s.runner, err = app.NewRunner(c.plan, s.Options); err != nil {
			return s.named(err)
		}
		s.service = service.Service{Ready: s.runner.Ready, Wait: s.WaitReady}
	}
	return nil
}

func (s *side) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %s", s.Endpoint.Name, s.redact(err.Error()))
}

func (s *side) redact(text string) string {
	if s.runner == nil {
		return text
	}
	return s.runner.Redact(text)
}

// begin tries every server that is always up, before any is measured. The first side goes first
// even if it has to be started, where others borrow its prompts.
func (c *schedule) begin(ctx context.Context) error {
	for _, s := range c.sides {
		if s.Start == "" && (s.SameText.As == nil || s.SameText.As.Opened()) {
			if err := s.runner.Open(ctx); err != nil {
				return s.named(err)
			}
			if s.accept != nil {
				if err := s.accept(s); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// runTurn gives each side a turn, in the opposite order to the last turn's.
func (c *schedule) runTurn(ctx context.Context) error {
	order := slices.Clone(c.sides)
	if c.turns%2 == 1 {
		slices.Reverse(order)
	}
	defer func() { c.turns++ }()
	if c.restarted {
		for _, s := range order {
			if err := c.runBlock(ctx, s); err != nil {
				return s.named(err)
			}
		}
		return nil
	}
	for phase := range c.plan.Phases {
		for _, s := range order {
			if err := c.runRounds(ctx, s, phase); err != nil {
				return s.named(err)
			}
		}
	}
	return nil
}

// runBlock starts a server, warms it up, measures every phase on it, and stops it come what may.
func (c *schedule) runBlock(ctx context.Context, s *side) (err error) {
	if s.Start != "" {
		s.Progress.Note("[%s] block %d: starting the server", s.Endpoint.Name, c.turns+1)
		_, err = s.service.Start(ctx, s.Start)
		if errors.Is(err, service.ErrAlreadyUp) {
			return err
		}
		defer func() { err = errors.Join(err, s.service.Stop(ctx, s.Stop)) }()
	}
	if err == nil && !s.runner.Opened() {
		err = s.runner.Open(ctx)
	}
	if err == nil {
		err = s.runner.WarmUp(ctx)
	}
	for phase := 0; err == nil && phase < len(c.plan.Phases); phase++ {
		err = c.runRounds(ctx, s, phase)
	}
	return err
}

func (c *schedule) runRounds(ctx context.Context, s *side, phase int) error {
	planned := s.runner.Rounds(phase)
	n := c.roundsAfter(c.turns+1, planned) - c.roundsAfter(c.turns, planned)
	if n == 0 {
		return nil
	}
	c.measured = true
	return s.runner.RunRounds(ctx, phase, n)
}

// finish signs the run of every side that began one. If the test was stopped, all are partial.
// The error is nil if every side has a signed run. A test that could not start leaves no run, so
// that the same command can be tried again.
func (c *schedule) finish(ctx context.Context, stopped error, signer *keys.Signer) (reports []*report.Report, err error) {
	for _, s := range c.sides {
		s.runner.Close()
		switch {
		case !s.runner.Opened():
			err = cmp.Or(err, stopped)
		case stopped != nil && !c.measured:
			err = cmp.Or(err, stopped)
			_ = os.RemoveAll(s.Dir) // It was empty or absent before.
		default:
			rep, saveErr := s.runner.Save(ctx, stopped, signer)
			reports = append(reports, rep)
			err = cmp.Or(err, saveErr)
		}
	}
	return reports, err
}
