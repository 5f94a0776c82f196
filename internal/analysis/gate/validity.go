package gate

import (
	"slices"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// This file holds what the gate makes of answers that have a schema or tools, and of their lengths.

func checksAnswers(p *stats.Phase) bool { return p.Validity != nil && p.Validity.Checked > 0 }

func callsTools(p *stats.Phase) bool { return p.Validity != nil && p.Validity.WithToolCalls > 0 }

// endsFreely reports whether some run could not force its answers' length, whatever its plan asked.
func (j *judge) endsFreely(m *match) bool {
	return slices.ContainsFunc(m.all(), checksAnswers) || slices.ContainsFunc(j.runs, func(r analysis.Run) bool {
		t := &r.Report.Run.Target
		return t.API == record.Messages || slices.ContainsFunc(t.Routes, func(r report.Route) bool { return r.API == record.Messages })
	})
}

// validity is judged in a phase whose speed is not, since invalid answers often have other lengths too.
func (j *judge) validity(m *match, w want, r *Rule) {
	sides := m.all()
	if w.objective != nil {
		sides = []*stats.Phase{m.candidate}
	} else {
		r.Kind = Absolute
	}
	r.Unit, r.Units = metric.Share, m.candidate.Units()
	if !slices.ContainsFunc(sides, checksAnswers) {
		r.settle(Skipped, "absent", "No answer of this phase was held against a schema or tools.")
		return
	}
	j.used(w)
	var shares []*stats.Share
	for i, p := range sides {
		if !checksAnswers(p) {
			outcome := Inconclusive
			if !w.written && p != m.candidate { // It may be from before answers were checked.
				outcome = Skipped
			}
			r.settle(outcome, "one-sided", "The run of %s lacks this figure, and another has it.", j.nameOf(i))
			return
		}
		count := p.Validity.Valid
		if w.metric == metric.ToolCalls {
			count = p.Validity.WithToolCalls
		}
		shares = append(shares, &stats.Share{Count: count, Total: p.Validity.Checked})
	}
	own := shares[len(shares)-1]
	t := shareTest(r, own, own.Count == own.Total, "No answer fell short.")
	if w.objective == nil {
		excuse := t.excuse
		t = j.gapTest(r, shares, w.tolerance)
		t.higherIsBetter, t.limit, t.excuse = true, -w.tolerance, excuse
	}
	j.tests = append(j.tests, t)
}
