package page

import (
	"cmp"
	"slices"

	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/html"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/internal/output/view/runview"
	"github.com/assay/assay/report"
)

// chartedLatencies are those that have a tile and a chart.
var chartedLatencies = []*metric.Metric{metric.TTFT, metric.ITL, metric.E2E}

// mostScores is the number of rows that leave room for the checks on the first screen.
const mostScores = 3

func runScores(r *report.Report, single []*report.Phase, series [][]*report.Phase, marks *figure.Marks) (rows html.Scores) {
	for _, steps := range series {
		rows = append(rows, seriesScores(steps, r.Capacities, marks)...)
	}
	for _, p := range withSuccess(single) {
		rows = append(rows, phaseScore(p.Name, p, marks))
	}
	if more := len(rows) - mostScores; more > 1 {
		rows = append(rows[:mostScores], html.ScoreRow{About: words.Count(more) + " more phases are below."})
	}
	return rows
}

// seriesScores shows the two steps that tell most: the lowest, and the best.
func seriesScores(steps []*report.Phase, capacities []report.Capacity, marks *figure.Marks) (rows html.Scores) {
	good := withSuccess(steps)
	if len(good) == 0 {
		return nil
	}
	best, why := bestStep(steps, capacities)
	if good[0] != best {
		rows = append(rows, phaseScore("Lowest step: "+stepName(good[0]), good[0], marks))
	}
	return append(rows, phaseScore(why+stepName(best), best, marks))
}

// bestStep returns the step that shows the outcome of a series, and the words to put before its name.
// Some step must have a success.
func bestStep(steps []*report.Phase, capacities []report.Capacity) (*report.Phase, string) {
	good := withSuccess(steps)
	for _, c := range capacities {
		value := orNaN(cmp.Or(c.Met, c.Missed))
		at := slices.IndexFunc(good, func(p *report.Phase) bool { return p.Plan.Series.Name == c.Name && p.Plan.Series.Value == value })
		if at >= 0 && good[at].Timing.Invalid {
			return good[at], "Capacity not known: the client could not keep up at "
		} else if at >= 0 && c.Met != nil {
			return good[at], "Capacity: " + phrase.If(c.Missed == nil || runview.InvalidAt(steps, c.Missed), "at least ")
		}
	}
	missed := slices.IndexFunc(steps, func(p *report.Phase) bool { return p.Goodput != nil && !p.Goodput.Met })
	if missed > 0 && steps[missed-1].Requests.OK > 0 {
		return steps[missed-1], "Last within the objective: "
	}
	highest := good[len(good)-1]
	if !runview.SweepsLoad(highest.Plan.Series.Setting) {
		return highest, "Highest step: "
	}
	rate := throughputOf(good)
	less := func(a, b *report.Phase) int {
		return cmp.Compare(orNaN(rate.Rate(&a.Throughput)), orNaN(rate.Rate(&b.Throughput)))
	}
	return slices.MaxFunc(good, less), "Most throughput: "
}

// countsTokens is false too where chunks were counted for want of usage, since a chunk may hold many tokens.
func countsTokens(p *report.Phase) bool {
	return p.Throughput.OutputTokens != nil && p.Tokens.OutputFromChunks == 0
}

func phaseScore(name string, p *report.Phase, marks *figure.Marks) html.ScoreRow {
	var tiles []html.Tile
	for _, m := range chartedLatencies {
		if !m.AppliesTo(p.Requests) {
			continue
		}
		m = m.Under(p.Plan.Load.Scheduled())
		tile := html.Tile{Label: "Median " + m.Label, Value: words.Unknown, Detail: "not measured"}
		if m.In(p).Count > 0 {
			tile.Value, tile.Unit = marks.Latency(p, m, "p50"), string(m.Unit)
			tile.Detail = cmp.Or(phrase.Each(" · ", []string{"p95", "p99"}, func(tail string) string {
				if slices.Contains(m.In(p).TooFew, tail) {
					return ""
				}
				return tail + " " + marks.Latency(p, m, tail)
			}), "too few for p95")
		}
		tiles = append(tiles, tile)
	}
	t := p.Throughput
	rate := html.Tile{Label: "Throughput", Value: figure.Number(t.OutputTokens), Unit: "tokens/s", Detail: phrase.Of("%s requests/s", t.Requests, words.Number)}
	if !countsTokens(p) {
		rate.Value, rate.Unit, rate.Detail = figure.Number(t.Requests), phrase.If(t.Requests != nil, "requests/s"), "tokens/s unknown"
	}
	if runview.OnlyInputs(p) {
		tiles = append(tiles, html.Tile{Label: "Requests", Value: figure.Number(t.Requests), Unit: "requests/s"})
		rate.Value, rate.Unit = figure.Number(t.Inputs), metric.InputRate.Label
		rate.Detail = cmp.Or(phrase.Of("%s input tokens/s", t.InputTokens, words.Number), rate.Detail)
	}
	output := runview.PerRequest("%s"+phrase.If(p.Tokens.Input == nil, " tokens")+" out", p.Tokens.Output, p.Requests)
	about := phrase.Join(" · ", phrase.If(p.Timing.Invalid, "INVALID"),
		phrase.If(p.Plan.Series == nil || p.Plan.Series.Setting != "concurrency", runview.AskedLoad(p.Plan.Load)),
		phrase.If(string(p.Cache.Intent) != name, string(p.Cache.Intent)),
		phrase.Join(", ", runview.PerRequest("%s tokens in", p.Tokens.Input, p.Requests), phrase.If(p.Tokens.OutputFromChunks == 0 && !runview.OnlyInputs(p), output)),
		phrase.Of("first token %s as fast as cold", p.Cache.Speedup, figure.Factor),
		phrase.Of("objective %s", p.Goodput, runview.MetOrMissed))
	return html.ScoreRow{Name: phrase.Shorten(name, longestTitle), About: about, Tiles: append(tiles, rate)}
}
