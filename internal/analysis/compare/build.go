package compare

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/agreement"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// sideBySide is the first method.
func sideBySide(runs []analysis.Run) (*Comparison, error) {
	c := &Comparison{Confidence: 1 - 2*alpha,
		Matches: []Match{}, Sweeps: sweeps(runs), Capacities: capacities(runs), Agreement: agreements(runs)}
	for i, run := range runs {
		c.Runs = append(c.Runs, side(run, i > 0 && interleaved(runs[0], run)))
	}
	var err error
	if c.Differences, err = runDifferences(runs); err != nil {
		return nil, err
	}
	var groups []group
	groups, c.Unmatched = matchPhases(runs)
	for _, g := range groups {
		m, err := measure(runs, g)
		if err != nil {
			return nil, err
		}
		c.Matches = append(c.Matches, m)
		c.Differences = append(c.Differences, matchDifferences(&m)...)
	}
	return c, nil
}

func validate(runs []analysis.Run, unstarted int) error {
	if len(runs)+min(unstarted, 1) < 2 {
		return fmt.Errorf("a comparison needs at least two runs, and has %d", len(runs))
	}
	named := map[string]bool{}
	for i, run := range runs {
		switch {
		case run.Name == "":
			return fmt.Errorf("run %d has no name", i+1)
		case named[run.Name]:
			return fmt.Errorf("two runs are named %q: give each a name of its own", run.Name)
		case run.Report == nil:
			return fmt.Errorf("run %q has no report", run.Name)
		}
		named[run.Name] = true
	}
	return nil
}

func interleaved(a, b analysis.Run) bool {
	x, y := a.Report.Run.Interleaving, b.Report.Run.Interleaving
	return x != nil && y != nil && x.ID != "" && x.ID == y.ID
}

func side(run analysis.Run, interleaved bool) Side {
	r := &run.Report.Run
	s := Side{Name: run.Name, Digest: run.Digest, ID: r.ID, URL: r.Target.URL, Model: r.Target.Model,
		Engine: r.Engine.Name, Version: r.Engine.Version, Simulated: r.Engine.Simulated, Redacted: r.Redacted,
		Status: run.Report.Status, Interleaved: interleaved, RoundTripUS: r.Target.RoundTripUS, Findings: []string{}}
	for _, f := range run.Report.Findings {
		if !slices.Contains(s.Findings, f.Code) {
			s.Findings = append(s.Findings, f.Code)
		}
	}
	return s
}

func sweeps(runs []analysis.Run) []Sweep {
	all := []Sweep{}
	for _, run := range runs {
		for i := range run.Report.Phases {
			p := &run.Report.Phases[i]
			s := p.Plan.Series
			if s == nil {
				continue
			}
			at := slices.IndexFunc(all, func(w Sweep) bool { return w.Name == s.Name && w.Setting == s.Setting })
			if at < 0 {
				at = len(all)
				all = append(all, Sweep{Name: s.Name, Setting: s.Setting})
			}
			all[at].Points = append(all[at].Points, point(run.Name, p))
		}
	}
	for _, s := range all {
		slices.SortStableFunc(s.Points, func(a, b Point) int { return cmp.Compare(a.Value, b.Value) })
	}
	return all
}

func point(run string, p *report.Phase) Point {
	scheduled := p.Plan.Load.Scheduled()
	brief := func(m *metric.Metric) Latency {
		s := m.Under(scheduled).In(p)
		return Latency{s.P50, s.P95, append([]string{}, s.TooFew...), s.Estimated}
	}
	return Point{Run: run, Phase: p.Name, Value: p.Plan.Series.Value, Requests: p.Requests,
		OutputTokens: p.Throughput.OutputTokens, OutputChars: p.Throughput.OutputChars, Inputs: p.Throughput.Inputs, HitRate: p.Cache.HitRate,
		FromPlan: scheduled, TTFT: brief(metric.TTFT), ITL: brief(metric.ITL), E2E: brief(metric.E2E)}
}

func capacities(runs []analysis.Run) []Capacity {
	all := []Capacity{}
	for _, run := range runs {
		for _, c := range run.Report.Capacities {
			all = append(all, Capacity{run.Name, c, searchObjectives(run.Report, c.Name)})
		}
	}
	return all
}

func searchObjectives(r *report.Report, search string) *record.Objectives {
	for i := range r.Phases {
		if plan := &r.Phases[i].Plan; plan.Series != nil && plan.Series.Name == search {
			return plan.Objectives
		}
	}
	return nil
}

func agreements(runs []analysis.Run) []Agreement {
	all := []Agreement{}
	for _, run := range runs[1:] {
		if runs[0].Answers.Len()+run.Answers.Len() > 0 {
			all = append(all, Agreement{run.Name, agreement.Compare(runs[0].Answers, run.Answers)})
		}
	}
	return all
}
