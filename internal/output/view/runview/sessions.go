package runview

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/report"
)

// sessionsGist says how many sessions finished, and in what time.
func sessionsGist(p *report.Phase) string {
	s := p.Sessions
	if s == nil {
		return ""
	}
	return phrase.Join("; ", words.Count(s.Finished)+" finished"+phrase.Of(", in a median of %s", p.Session.P50, words.SpanMS)+
		phrase.Of(" and at most %s", p.Session.Max, words.SpanMS), phrase.Some(s.Failed, "failed"), phrase.Some(s.CutOff, "cut off"))
}

// reuseGist sets the hit rate against the most that the workload allows.
func reuseGist(p *report.Phase) string {
	if p.Sessions == nil || p.Sessions.PossibleHitRate == nil {
		return ""
	}
	return cmp.Or(phrase.Of("%s", p.Cache.HitRate, words.Percent), "unknown") + ", of a possible " + words.Percent(*p.Sessions.PossibleHitRate)
}

func depthName(d report.Depth) string {
	return words.Count(d.FromTokens) + " to " + words.Count(d.ToTokens)
}

// depthGist sets the longest contexts against the shortest.
func depthGist(p *report.Phase) string {
	if p.Sessions == nil {
		return ""
	}
	depths := slices.DeleteFunc(slices.Clone(p.Sessions.Depths), func(d report.Depth) bool { return d.TTFT.P50 == nil })
	if len(depths) < 2 {
		return ""
	}
	first, last := depths[0], depths[len(depths)-1]
	return "median TTFT " + words.SpanMS(*first.TTFT.P50) + " under " + words.Count(first.ToTokens) + " tokens, " +
		words.SpanMS(*last.TTFT.P50) + " from " + words.Count(last.FromTokens)
}

func depthTable(p *report.Phase, marks *figure.Marks) doc.Table {
	t := doc.NewTable("Context, tokens").WithFigures("ok", "hit rate", "possible", "TTFT p50, ms", "TTFT p95, ms")
	if p.Sessions == nil {
		return t
	}
	for _, d := range p.Sessions.Depths {
		t.Add(depthName(d), words.Count(d.Requests), figure.Percent(d.HitRate), figure.Percent(d.PossibleHitRate),
			marks.PartLatency(p, metric.TTFT, d.TTFT, "p50"), marks.PartLatency(p, metric.TTFT, d.TTFT, "p95"))
	}
	return t
}

// longSessions reports whether the sessions have so many turns that the depth of their context says more than a row for each.
func longSessions(p *report.Phase) bool {
	const mostTurns = 8
	return p.Sessions != nil && len(p.Sessions.Depths) > 0 && len(p.Groups) > mostTurns && isTurn(p.Groups[mostTurns])
}

func isTurn(g report.Group) bool { return strings.HasPrefix(g.Name, "turn ") }
