package compare

import (
	"slices"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// A loadKey is what phases must share to be set side by side. How long they ran is no part of it.
type loadKey struct {
	arrival                           record.Arrival
	concurrency                       int
	rate                              float64
	varying, thinking, newConnections bool
	idleUS                            int64
	cache                             record.Cache
	agreement                         bool
	// The swept setting, where the load does not already hold it.
	setting string
	value   float64
}

func keyOf(p *report.Phase) loadKey {
	l := p.Plan.Load
	k := loadKey{arrival: l.Arrival, concurrency: l.Concurrency, rate: l.Rate, varying: l.Varying, thinking: l.Thinking,
		newConnections: l.NewConnections, idleUS: p.Plan.IdleUS, cache: p.Plan.Cache, agreement: p.Plan.Agreement}
	if s := p.Plan.Series; s != nil && s.Setting != "concurrency" && s.Setting != "rate" {
		k.setting, k.value = s.Setting, s.Value
	}
	return k
}

func placeOf(p *report.Phase) Place {
	load := p.Plan.Load
	load.DurationUS, load.DrainUS, load.Rounds = 0, 0, 0
	return Place{load, p.Plan.Cache, p.Plan.Series}
}

// A group has a phase, or nil, for each run.
type group []*report.Phase

func (g group) first() *report.Phase {
	return g[slices.IndexFunc(g, func(p *report.Phase) bool { return p != nil })]
}

// matchPhases puts every phase into one group or among the unmatched, in the order of the runs.
func matchPhases(runs []analysis.Run) ([]group, []Unmatched) {
	alike := map[loadKey][][]*report.Phase{}
	each := func(visit func(run int, p *report.Phase)) {
		for r, run := range runs {
			for i := range run.Report.Phases {
				visit(r, &run.Report.Phases[i])
			}
		}
	}
	each(func(run int, p *report.Phase) {
		k := keyOf(p)
		if alike[k] == nil {
			alike[k] = make([][]*report.Phase, len(runs))
		}
		alike[k][run] = append(alike[k][run], p)
	})

	var groups []group
	unmatched := []Unmatched{}
	taken := map[runPhase]bool{}
	each(func(run int, p *report.Phase) {
		if taken[runPhase{run, p}] {
			return
		}
		byRun := alike[keyOf(p)]
		g := partners(runPhase{run, p}, byRun, taken)
		if count(g, func(p *report.Phase) bool { return p != nil }) < 2 {
			taken[runPhase{run, p}] = true
			others := len(slices.Concat(byRun...)) - len(byRun[run])
			unmatched = append(unmatched, Unmatched{runs[run].Name, p.Name, placeOf(p), others > 0})
			return
		}
		for r, member := range g {
			taken[runPhase{r, member}] = true
		}
		groups = append(groups, g)
	})
	return groups, unmatched
}

// A runPhase is a phase of one run. The phase alone would not do, since a run may be given twice.
type runPhase struct {
	run   int
	phase *report.Phase
}

// partners picks from each run the phase of the same name. Failing that it picks the only one at this
// load, provided that own is its run's only one too, and that the other has no namesake to go to.
func partners(own runPhase, byRun [][]*report.Phase, taken map[runPhase]bool) group {
	all := slices.Concat(byRun...)
	oneEach := !slices.ContainsFunc(byRun, func(phases []*report.Phase) bool { return len(phases) > 1 })
	g := make(group, len(byRun))
	for run, phases := range byRun {
		at := slices.IndexFunc(phases, named(own.phase.Name))
		if at < 0 && len(phases) == 1 && len(byRun[own.run]) == 1 && (oneEach || count(all, named(phases[0].Name)) == 1) {
			at = 0
		}
		if at >= 0 && !taken[runPhase{run, phases[at]}] {
			g[run] = phases[at]
		}
	}
	return g
}

func named(name string) func(*report.Phase) bool {
	return func(p *report.Phase) bool { return p.Name == name }
}

func count(phases []*report.Phase, test func(*report.Phase) bool) int {
	return len(phases) - len(slices.DeleteFunc(slices.Clone(phases), test))
}
