// Package figure writes the figures of tables and charts: those that may be unknown, and the marks
// that cast doubt on them. Package words has the rounding.
package figure

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/report"
)

// OrDash formats a figure that may be unknown.
func OrDash[T any](v *T, format func(T) string) string {
	if v == nil {
		return words.Unknown
	}
	return format(*v)
}

// Number writes a measurement that may be unknown.
func Number(v *float64) string { return OrDash(v, words.Number) }

// Percent writes a share that may be unknown.
func Percent(share *float64) string { return OrDash(share, words.Percent) }

// Setting writes a value that was chosen rather than measured, without trailing zeros.
func Setting(v float64) string {
	if math.Abs(v) < 1e15 && (v == math.Trunc(v) || math.Abs(v) >= 1000) {
		return words.Count(int64(math.Round(v)))
	}
	return strconv.FormatFloat(v, 'g', 4, 64)
}

// MeanCount writes a mean of counts, without a fraction if it has none.
func MeanCount(v float64) string {
	if v == float64(int64(v)) {
		return words.Count(int64(v))
	}
	return words.Number(v)
}

// Millis writes microseconds as milliseconds, without the unit.
func Millis(us int64) string { return words.Number(float64(us) / 1000) }

// Factor writes a ratio.
func Factor(v float64) string { return words.Number(v) + "x" }

// Change writes a share in percent, with its sign and without the %.
func Change(share float64) string {
	switch v := 100 * share; {
	case v >= 1e5:
		return ">99999"
	case v >= 99.95:
		return fmt.Sprintf("%+.0f", v)
	case v > -0.05 && v < 0.05:
		return "0.0"
	default:
		return fmt.Sprintf("%+.1f", v)
	}
}

// Money writes an amount in the user's currency, which Assay does not know.
func Money(v float64) string {
	if v != 0 && v < 0.1 {
		return strconv.FormatFloat(v, 'f', 1-int(math.Floor(math.Log10(math.Abs(v)))), 64)
	}
	return strconv.FormatFloat(v, 'f', 2, 64)
}

// Date writes a time to the minute. It is empty for the zero time.
func Date(t time.Time) string { return phrase.If(!t.IsZero(), t.UTC().Format("2006-01-02 15:04 UTC")) }

// Successes counts the requests that succeeded, over the planned ones if there were more of those.
func Successes(c report.Counts) string {
	return words.Count(c.OK) + phrase.If(c.OK != c.Planned, "/"+words.Count(c.Planned))
}

// EstimatedMark stands before a figure that is an estimate.
const EstimatedMark = "~"

const shiftedMark, chunksMark = "?", "^"

// Marks marks doubtful figures, and remembers which marks its Note has to explain.
type Marks struct{ TooFew, Estimated, Shifted, Chunks bool }

// Mark marks a figure, unless it is unknown.
func (m *Marks) Mark(figure string, tooFew, estimated bool) string {
	if figure == words.Unknown {
		return figure
	}
	m.TooFew = m.TooFew || tooFew
	m.Estimated = m.Estimated || estimated
	return phrase.If(estimated, EstimatedMark) + figure + phrase.If(tooFew, doc.TooFewMark)
}

// Stat writes one statistic of a summary: mean, p50, p90, p95, p99 or max.
func (m *Marks) Stat(s report.Summary, stat string) string {
	return m.Mark(Number(metric.Statistic(s, stat)), slices.Contains(s.TooFew, stat), s.Estimated)
}

// Latency writes a statistic of a whole phase.
func (m *Marks) Latency(p *report.Phase, of *metric.Metric, stat string) string {
	return m.PartLatency(p, of, of.In(p), stat)
}

// PartLatency writes a statistic of a part of a phase, such as a round. It is marked if the client's
// lateness could have moved that statistic of the whole phase.
func (m *Marks) PartLatency(p *report.Phase, of *metric.Metric, part report.Summary, stat string) string {
	figure := m.Stat(part, stat)
	shifted := slices.ContainsFunc(p.Timing.Shifts, func(s report.Shift) bool { return s.Metric == of.Name && s.Percentile == stat })
	if figure == words.Unknown || !shifted {
		return figure
	}
	m.Shifted = true
	return figure + shiftedMark
}

// Output marks a figure of output tokens if chunks were counted in their place.
func (m *Marks) Output(figure string, fromChunks bool) string {
	if figure == words.Unknown || !fromChunks {
		return figure
	}
	m.Chunks = true
	return figure + chunksMark
}

// Note explains the marks that have been used so far.
func (m *Marks) Note() doc.Note {
	return doc.Note(phrase.Join(" ",
		phrase.If(m.TooFew, doc.TooFewMark+" Too few samples to carry this percentile."),
		phrase.If(m.Estimated, EstimatedMark+" Estimated: the server did not say how many tokens each chunk held."),
		phrase.If(m.Shifted, shiftedMark+" The client's own lateness could have moved this figure: see the findings."),
		phrase.If(m.Chunks, chunksMark+" Chunks, not tokens, where the server gave no usage. A chunk may hold several tokens.")))
}
