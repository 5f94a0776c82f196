package compareview

import (
	"slices"

	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/internal/output/view/runview"
	"github.com/assay/assay/report"
)

// A View lays out the parts of a comparison.
type View struct {
	*compare.Comparison
	// thinned is set where something was left out that the samples cannot carry.
	thinned bool
}

// New returns the view of a copy of c, which holds only what the samples can carry.
func New(c *compare.Comparison) View {
	v := View{Comparison: new(*c)}
	v.Differences = compare.TellUnknowns(c.Differences, func(run int) bool { return fromChunks(c.Runs[run]) })
	v.Matches = slices.Clone(c.Matches)
	for i, m := range v.Matches {
		v.Matches[i].Figures = nil
		for _, f := range m.Figures {
			if f = v.carried(&m, f); slices.ContainsFunc(f.Values, func(value *compare.Value) bool { return value != nil }) {
				v.Matches[i].Figures = append(v.Matches[i].Figures, f)
			}
		}
	}
	v.Sweeps = slices.Clone(c.Sweeps)
	for i, s := range v.Sweeps {
		points := slices.Clone(s.Points)
		for k := range points {
			for _, l := range []*compare.Latency{&points[k].TTFT, &points[k].ITL, &points[k].E2E} {
				if l.P95 != nil && slices.Contains(l.TooFew, "p95") {
					l.P95, v.thinned = nil, true
				}
			}
		}
		v.Sweeps[i].Points = points
	}
	return v
}

func (v *View) carried(m *compare.Match, f compare.Figure) compare.Figure {
	all := f.Values
	f.Values = make([]*compare.Value, len(all))
	for run, value := range all {
		if value == nil {
			continue
		}
		if value.TooFew || m.Phases[run] == nil || runview.Abandoned(m.Phases[run].Requests) {
			v.thinned = true
			continue
		}
		kept := *value
		if tooWide(kept.Interval) {
			kept.Interval, v.thinned = nil, true
		}
		if r := kept.Ratio; f.Values[0] == nil {
			kept.Ratio = nil
		} else if r != nil && tooWide(r.Interval) && r.Interval.Low < 1 && r.Interval.High > 1 {
			kept.Ratio, v.thinned = &compare.Estimate{Value: r.Value}, true
		}
		f.Values[run] = &kept
	}
	return f
}

// tooWide reports whether an interval tells of how few the rounds were, and no longer of the server.
func tooWide(in *stats.Interval) bool { return in != nil && in.High > 4*in.Low }

// ThinnedNote says what New left out, if anything.
func (v View) ThinnedNote() doc.Note {
	return doc.Note(phrase.If(v.thinned,
		"Left out: percentiles with too few samples, intervals that span over a factor of 4, and the ratios of abandoned phases. The JSON has them."))
}

// shortOf says why a run has no figures in a match, and is empty if it has.
func shortOf(p *compare.Population) string {
	var c report.Counts
	if p != nil {
		c = p.Requests
	}
	switch {
	case c.Sent == 0:
		return "not reached"
	case runview.Abandoned(c):
		return "abandoned"
	case c.OK == 0:
		return "no answers"
	}
	return ""
}

// A Reading is what a ratio says of a run, in one word.
type Reading struct {
	Word string
	Tone doc.Tone
}

// The readings.
var (
	Better  = Reading{"better", doc.Good}
	Worse   = Reading{"worse", doc.Bad}
	Same    = Reading{"same", doc.Even}
	Unclear = Reading{"unclear", doc.Neutral}
)

// Read tells a tie, whose interval is tight about 1, from a ratio whose interval leaves it open.
func Read(ratio compare.Estimate, of *metric.Metric) Reading {
	const negligible, tight = 1.015, 1.05
	in := ratio.Interval
	if in == nil {
		return Unclear
	}
	reach := max(in.High, 1/in.Low)
	switch holdsOne := in.Low <= 1 && in.High >= 1; {
	case reach <= negligible, holdsOne && reach <= tight:
		return Same
	case holdsOne:
		return Unclear
	case of.HigherIsBetter == (in.Low > 1):
		return Better
	}
	return Worse
}

// factor is a ratio or its inverse, whichever is above 1.
func factor(ratio float64) float64 { return max(ratio, 1/ratio) }

func inverse(e compare.Estimate) compare.Estimate {
	if e.Interval == nil {
		return compare.Estimate{Value: 1 / e.Value}
	}
	return compare.Estimate{Value: 1 / e.Value, Interval: &stats.Interval{Low: 1 / e.Interval.High, High: 1 / e.Interval.Low}}
}

// between returns one run's figure over another's. A comparison holds ratios to its first run. Between
// two others, the interval runs from one end of their own to the other, and so is on the wide side.
func between(f compare.Figure, run, base int) *compare.Estimate {
	a, b := f.Values[run], f.Values[base]
	switch {
	case a == nil || b == nil || a.Value <= 0 || b.Value <= 0:
		return nil
	case base == 0:
		return a.Ratio
	case run == 0 && b.Ratio != nil:
		return new(inverse(*b.Ratio))
	case a.Interval == nil || b.Interval == nil:
		return &compare.Estimate{Value: a.Value / b.Value}
	}
	return &compare.Estimate{Value: a.Value / b.Value, Interval: &stats.Interval{Low: a.Interval.Low / b.Interval.High, High: a.Interval.High / b.Interval.Low}}
}
