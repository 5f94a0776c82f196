package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/report"
)

// A Goal is the figure by which runs are ranked. The zero value asks for the most goodput.
type Goal struct {
	// Metric is a name of package metric, and Statistic is set for a latency.
	Metric    string `json:"metric"`
	Statistic string `json:"statistic,omitempty"`
	// Unit is filled in by a comparison, since that of a capacity depends on its search.
	Unit metric.Unit `json:"unit"`
}

var goalStatistics = []string{"mean", "p50", "p90", "p95", "p99"}

func canRank(m *metric.Metric) bool {
	return m == metric.Capacity || m == metric.GoodRate || m.Latency != nil || m.Rate != nil || m.Economy != nil
}

// ParseGoal reads a goal as a user writes it, such as throughput or ttft.p95.
func ParseGoal(text string) (Goal, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	if name == metric.Goodput.Word {
		return Goal{}, nil
	}
	var statistic string
	if at := strings.LastIndexAny(name, "._:- "); at >= 0 && slices.Contains(goalStatistics, name[at+1:]) {
		name, statistic = name[:at], name[at+1:]
	}
	known := []string{metric.Goodput.Word}
	for _, m := range metric.All {
		switch {
		case !canRank(m):
		case name != m.Name && name != m.String():
			known = append(known, m.String())
		case m.PerRequest():
			return Goal{Metric: m.Name, Statistic: cmp.Or(statistic, "p50")}, nil
		case statistic != "":
			return Goal{}, fmt.Errorf("%s has no %s: only a latency has one", m, statistic)
		default:
			return Goal{Metric: m.Name}, nil
		}
	}
	return Goal{}, fmt.Errorf("give one of %s; a latency may end in .%s", strings.Join(known, ", "), strings.Join(goalStatistics, ", ."))
}

// String writes the goal as a user does.
func (g Goal) String() string {
	if g.Metric == "" {
		return metric.Goodput.Word
	}
	return strings.TrimSuffix(metric.Named(g.Metric).String()+"."+g.Statistic, ".")
}

// NeedsPrice reports whether the goal is a cost.
func (g Goal) NeedsPrice() bool {
	return g.Metric == metric.OutputCost.Name || g.Metric == metric.TotalCost.Name
}

// Within returns the goal for a plan that has, or lacks, a search and objectives, or says why the plan cannot give it.
func (g Goal) Within(search, objectives bool) (Goal, error) {
	switch {
	case g.Metric == "" && search:
		g.Metric = metric.Capacity.Name
	case g.Metric == "" && objectives:
		g.Metric = metric.GoodRate.Name
	case g.Metric == "":
		g.Metric = metric.TokenRate.Name
	case g.Metric == metric.Capacity.Name && !search:
		return g, fmt.Errorf("the goal %s needs a search\nhint: run the scenario capacity, or give another --goal", g)
	case g.Metric == metric.GoodRate.Name && !objectives:
		return g, fmt.Errorf("the goal %s needs objectives\nhint: add --slo, or give another --goal", g)
	case !canRank(metric.Named(g.Metric)):
		return g, fmt.Errorf("runs cannot be ranked by %.64q", g.Metric)
	}
	return g, nil
}

// among settles the goal for some runs. A search or objectives count where two of them have any.
func (g Goal) among(runs []analysis.Run) (Goal, error) {
	shared := func(test func(report.Phase) bool) bool {
		having := slices.DeleteFunc(slices.Clone(runs), func(r analysis.Run) bool { return !slices.ContainsFunc(r.Report.Phases, test) })
		return len(having) >= min(2, len(runs)) || g.Metric != "" && len(having) > 0
	}
	settled, err := g.Within(
		shared(func(p report.Phase) bool { return p.Plan.Series != nil && p.Plan.Series.Search }),
		shared(func(p report.Phase) bool { return p.Plan.Objectives != nil }),
	)
	// Embeddings, for one, have no output to count.
	writes := slices.ContainsFunc(runs, func(r analysis.Run) bool { return slices.ContainsFunc(r.Report.Phases, hasOutput) })
	if g.Metric == "" && settled.Metric == metric.TokenRate.Name && !writes {
		settled.Metric = metric.RequestRate.Name
	}
	// Other models have other tokens, and a server without usage only chunks.
	unlike := slices.ContainsFunc(runs, func(r analysis.Run) bool {
		return r.Report.Run.Target.Model != runs[0].Report.Run.Target.Model || countsChunks(r)
	})
	if g.Metric == "" && settled.Metric == metric.TokenRate.Name && unlike {
		settled.Metric = metric.CharRate.Name
	}
	hears := func(r analysis.Run) bool {
		return slices.ContainsFunc(r.Report.Phases, func(p report.Phase) bool { return p.AllAudio() })
	}
	if g.Metric == "" && metric.Named(settled.Metric).Rate != nil && slices.ContainsFunc(runs, hears) {
		settled.Metric = metric.AudioRate.Name
	}
	settled.Unit = metric.Named(settled.Metric).Unit
	for _, run := range runs {
		if all := run.Report.Capacities; settled.Metric == metric.Capacity.Name && len(all) > 0 {
			settled.Unit = map[string]metric.Unit{"concurrency": metric.Users, "rate": metric.RequestsPerSecond}[all[0].Setting]
		}
	}
	return settled, err
}

func hasOutput(p report.Phase) bool {
	return p.Throughput.OutputTokens != nil && *p.Throughput.OutputTokens > 0
}

func countsChunks(r analysis.Run) bool {
	return slices.ContainsFunc(r.Report.Phases, func(p report.Phase) bool { return p.Tokens.OutputFromChunks > 0 })
}
