package gate

import (
	"math"
	"slices"

	"github.com/assay/assay/internal/analysis/stats"
)

// A duel's default budget is leastBudget rounds, or more if that gives each side fewer than budgetRequests.
const (
	leastBudget    = 60
	budgetRequests = 1000
	mostBudget     = 200
)

// MostRounds is the most that a report holds.
const MostRounds = 1000

// DefaultBudget returns the most rounds that a duel takes, unless it is told, where each has so many
// requests. That is 0 where time bounds a round.
func DefaultBudget(requestsInRound int) int {
	if requestsInRound <= 0 {
		return leastBudget
	}
	return min(max(leastBudget, (budgetRequests+requestsInRound-1)/requestsInRound), mostBudget)
}

// A Schedule is how a policy's method has a duel look for a verdict.
type Schedule struct {
	// Looks returns the numbers of rounds, or of blocks, after which to look: from least up to the
	// budget. It is empty for a budget below 1.
	Looks func(least, budget int) []int
	// Budget is as DefaultBudget.
	Budget func(requestsInRound int) int
}

// ScheduleOf returns the schedule under which a policy's error rates hold.
func ScheduleOf(p *Policy) Schedule { return methodOf(p).schedule }

// Hopeless reports whether an open verdict, at the given number of rounds or blocks, is far beyond the
// most that a duel can afford. The estimate is rough, and rougher still from a few rounds.
func (v *Verdict) Hopeless(units, affordable int) bool {
	return units >= 20 && v.fewestUnits > 4*affordable || units >= 10 && v.fewestUnits > 16*affordable
}

// looksGrowingBy spaces at most so many looks in nearly equal ratios, of about growth where there is room.
func looksGrowingBy(growth float64, most int, grain func(at float64) float64) func(least, budget int) []int {
	return func(least, budget int) []int {
		if budget < 1 {
			return nil
		}
		first := max(least, 2)
		whole := float64(budget) / float64(first)
		if whole <= 1 {
			return []int{budget}
		}
		steps := min(int(math.Ceil(math.Log2(whole)/math.Log2(growth))), most-1)
		looks := []int{first}
		for i := 1; i < steps; i++ {
			at := float64(first) * math.Pow(whole, float64(i)/float64(steps))
			if n := int(grain(at) * math.Round(at/grain(at))); n > looks[len(looks)-1] && n < budget {
				looks = append(looks, n)
			}
		}
		return append(looks, budget)
	}
}

var (
	// fewLooks gives 10, 20, 35 and 60.
	fewLooks = looksGrowingBy(2, 4, func(at float64) float64 {
		if at > 15 {
			return 5
		}
		return 2
	})
	// manyLooks gives 10, 14, 20, 26, 38, 52, 72 and 100. Even numbers keep the turns A B B A whole.
	manyLooks = looksGrowingBy(1.4, 8, func(float64) float64 { return 2 })
)

// A look is the moment at which the second method judges: one of a duel's, or the only one.
type look struct {
	// passAlpha is the chance of a false pass that it may take, and lastPassAlpha that of the last look.
	passAlpha, lastPassAlpha float64
	// toCome is the evidence that the last look will have, over this one's.
	toCome float64
}

// The looks of a duel share most of their evidence, so their chances of a false pass overlap. With
// these, which a test holds by simulation, they come to less than falsePass together.
const lastLookShare, earlinessPower = 0.55, 1.5

func (j *judge) currentLook() look {
	run := j.candidate.Report
	if j.verdict.Evidence.Looks == 1 {
		return look{falsePass, falsePass, 1}
	}
	units := 1
	for i := range run.Phases {
		units = max(units, stats.Of(&run.Run, &run.Phases[i]).Units())
	}
	return lookAt(units, slices.Max(run.Run.Interleaving.Looks))
}

func lookAt(units, budget int) look {
	done := min(float64(units)/float64(max(budget, 1)), 1)
	last := falsePass * lastLookShare
	return look{last * math.Pow(done, earlinessPower), last, 1 / done}
}
