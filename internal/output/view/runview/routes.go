package runview

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/report"
)

// groupsOf returns those of a phase's groups whose names start with one of some words.
func groupsOf(p *report.Phase, kinds ...string) []report.Group {
	return slices.DeleteFunc(slices.Clone(p.Groups), func(g report.Group) bool {
		kind, _, named := strings.Cut(g.Name, " ")
		return !named || !slices.Contains(kinds, kind)
	})
}

// modelsOf names the models that were measured. The run's own is not among them if every request named another.
func modelsOf(r *report.Report) string {
	const most = 4
	var names []string
	for i := range r.Phases {
		unnamed := r.Phases[i].Requests.OK
		for _, g := range groupsOf(&r.Phases[i], "model") {
			names, unnamed = append(names, strings.TrimPrefix(g.Name, "model ")), unnamed-g.Requests.OK
		}
		if unnamed > 0 {
			names = append(names, r.Run.Target.Model)
		}
	}
	if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) > most {
		return words.Plural(len(names), "model")
	}
	return cmp.Or(words.List(names, "and"), r.Run.Target.Model)
}

// routesAnswer is empty unless the phase has several routes, whose requests have no median in common.
func routesAnswer(p *report.Phase) string {
	var medians []string
	for _, g := range groupsOf(p, "route") {
		if ms := metric.E2E.Under(p.Plan.Load.Scheduled()).Latency(&g.Latencies).P50; ms != nil {
			medians = append(medians, words.SpanMS(*ms)+" for "+strings.TrimPrefix(g.Name, "route "))
		}
	}
	return phrase.If(len(medians) > 1, atLoad(p.Plan.Load)+", the median request took "+words.List(medians, "and")+".")
}

// routeTable sets apart the routes, models and URLs of the last phase that has several.
func routeTable(phases []*report.Phase, marks *figure.Marks) doc.Block {
	for _, p := range slices.Backward(phases) {
		groups := groupsOf(p, "route", "model", "url")
		if len(groups) < 2 {
			continue
		}
		shown := groups[:min(len(groups), mostRows+1)]
		t := doc.NewTable("In "+p.Name+phrase.If(len(shown) < len(groups), fmt.Sprintf(", %d of %d", len(shown), len(groups)))).
			WithFigures("ok", "TTFT p50", "ITL p50", "E2E p50", "cached")
		for _, g := range shown {
			median := func(m *metric.Metric) string {
				m = m.Under(p.Plan.Load.Scheduled())
				return marks.PartLatency(p, m, m.Latency(&g.Latencies), "p50")
			}
			t.Add(g.Name, figure.Successes(g.Requests), median(metric.TTFT), median(metric.ITL), median(metric.E2E), figure.Percent(g.HitRate))
		}
		return t.Known()
	}
	return nil
}

// routes names each URL, and what it serves.
func routes(t *report.Target) (p doc.Pairs) {
	for _, r := range t.Routes {
		p.Add("URL "+strconv.Itoa(r.Place), phrase.Join(", ", r.URL, string(r.API), r.Model))
	}
	p.Add("Session header", t.SessionHeader)
	return p
}
