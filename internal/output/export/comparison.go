package export

import (
	"cmp"
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// A figureRow is one figure of one run.
type figureRow struct {
	// section is ranking, phase or step.
	section, run, phase string
	place               *compare.Place
	metric, statistic   string
	value, ratio        *compare.Estimate
	ratioTo             string
	tooFew              bool
	requests            report.Counts
}

// Columns may be added at the end, and are never moved.
var comparisonColumns = strings.Fields(`section run model engine engine_version rank standing phase users rate cache setting setting_value
	metric statistic value low high ratio_to ratio ratio_low ratio_high too_few ok failed planned caveats start`)

// ComparisonCSV writes a row for each figure of each run: its rank, its phases, and the steps of its sweeps.
// What is unknown is an empty cell.
func ComparisonCSV(w io.Writer, c *compare.Comparison) error {
	all := [][]string{comparisonColumns}
	for _, r := range slices.Concat(rankRows(c), phaseRows(c), stepRows(c)) {
		all = append(all, r.cells(c))
	}
	return csv.NewWriter(w).WriteAll(all)
}

func rankRows(c *compare.Comparison) (rows []figureRow) {
	if c.Goal == nil {
		return nil
	}
	for _, rank := range c.Ranking {
		r := figureRow{section: "ranking", run: rank.Name, metric: c.Goal.Metric, statistic: c.Goal.Statistic, ratio: rank.Ratio, ratioTo: c.Ranking[0].Name,
			tooFew: slices.Contains(rank.Caveats, compare.TooFewSamples), requests: rank.Requests}
		if rank.Value != nil {
			r.value = &compare.Estimate{Value: *rank.Value, Interval: rank.Interval}
		}
		if len(rank.At) == 1 {
			r.phase, r.place = rank.At[0].Phase, &rank.At[0].Place
		}
		rows = append(rows, r)
	}
	return rows
}

func phaseRows(c *compare.Comparison) (rows []figureRow) {
	for _, m := range c.Matches {
		for run, p := range m.Phases {
			if p == nil {
				continue
			}
			r := figureRow{section: "phase", run: c.Runs[run].Name, phase: p.Phase, place: &m.Place, ratioTo: c.Runs[0].Name, requests: p.Requests}
			for _, f := range m.Figures {
				if v := f.Values[run]; v != nil {
					own := r
					own.metric, own.statistic, own.value, own.ratio, own.tooFew = f.Metric, f.Statistic, &v.Estimate, v.Ratio, v.TooFew
					rows = append(rows, own)
				}
			}
			r.metric, r.value = metric.ErrorRate.Name, p.ErrorRate
			rows = append(rows, r)
		}
	}
	return rows
}

// stepRows has the curves, with the steps that no other run has.
func stepRows(c *compare.Comparison) (rows []figureRow) {
	for _, s := range c.Sweeps {
		for _, p := range s.Points {
			add := func(m *metric.Metric, statistic string, value *float64, tooFew []string) {
				if value != nil {
					rows = append(rows, figureRow{section: "step", run: p.Run, phase: p.Phase, metric: m.Under(p.FromPlan).Name, statistic: statistic,
						place: &compare.Place{Series: &record.Series{Setting: s.Setting, Value: p.Value}},
						value: &compare.Estimate{Value: *value}, tooFew: slices.Contains(tooFew, statistic), requests: p.Requests})
				}
			}
			add(metric.TokenRate, "", p.OutputTokens, nil)
			add(metric.CharRate, "", p.OutputChars, nil)
			add(metric.TPOT, "p50", p.TPOT, p.E2E.TooFew)
			for i, m := range []*metric.Metric{metric.TTFT, metric.ITL, metric.E2E} {
				l := []compare.Latency{p.TTFT, p.ITL, p.E2E}[i]
				add(m, "p50", l.P50, l.TooFew)
				add(m, "p95", l.P95, l.TooFew)
			}
			for _, m := range metric.Economics {
				if p.Economics != nil {
					add(m, "", m.Economy(p.Economics), nil)
				}
			}
		}
	}
	return rows
}

func (r figureRow) cells(c *compare.Comparison) []string {
	var side compare.Side
	if at := slices.IndexFunc(c.Runs, func(s compare.Side) bool { return s.Name == r.run }); at >= 0 {
		side = c.Runs[at]
	}
	var rank compare.Rank
	if at := slices.IndexFunc(c.Ranking, func(own compare.Rank) bool { return own.Name == r.run }); at >= 0 {
		rank = c.Ranking[at]
	}
	place := *cmp.Or(r.place, &compare.Place{})
	step := *cmp.Or(place.Series, &record.Series{})
	if r.ratio == nil {
		r.ratioTo = ""
	}
	if r.section != "ranking" {
		rank.Caveats, rank.Start = nil, ""
	}
	return slices.Concat(
		[]string{r.section, text(r.run), text(side.Model), text(side.Engine), text(side.Version), positive(float64(rank.Rank)), text(rank.Standing), text(r.phase),
			positive(float64(place.Load.Concurrency)), positive(place.Load.Rate), text(place.Cache), text(step.Setting), positive(step.Value), text(r.metric), text(r.statistic)},
		estimateCells(r.value), []string{text(r.ratioTo)}, estimateCells(r.ratio),
		[]string{strconv.FormatBool(r.tooFew), whole(&r.requests.OK), whole(&r.requests.Failed), whole(&r.requests.Planned),
			strings.Join(words.Each(rank.Caveats, text), " "), text(rank.Start)})
}

func number(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

func positive(v float64) string { return phrase.If(v > 0, number(v)) }

func estimateCells(e *compare.Estimate) []string {
	if e == nil {
		return make([]string, 3)
	}
	return []string{number(e.Value), phrase.Of("%s", e.Interval, func(in stats.Interval) string { return number(in.Low) }),
		phrase.Of("%s", e.Interval, func(in stats.Interval) string { return number(in.High) })}
}
