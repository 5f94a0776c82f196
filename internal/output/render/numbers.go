package render

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/report"
)

const (
	unknown       = words.Unknown
	tooFewMark    = "*"
	estimatedMark = "~"
	shiftedMark   = "?"
	chunksMark    = "^"
)

// known formats a figure that may be missing.
func known[T any](v *T, format func(T) string) string {
	if v == nil {
		return unknown
	}
	return format(*v)
}

// phrase puts a figure into a pattern with one %s, and is empty if the figure is missing.
func phrase[T any](pattern string, v *T, format func(T) string) string {
	if v == nil {
		return ""
	}
	return fmt.Sprintf(pattern, format(*v))
}

// when returns the text if the condition holds.
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// join joins the parts that are not empty.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(s string) bool { return s == "" }), separator)
}

// setting writes a value that was chosen rather than measured, without trailing zeros.
func setting(v float64) string {
	if math.Abs(v) < 1e15 && (v == math.Trunc(v) || math.Abs(v) >= 1000) {
		return words.Count(int64(math.Round(v)))
	}
	return strconv.FormatFloat(v, 'g', 4, 64)
}

// factor writes a ratio.
func factor(v float64) string { return words.Number(v) + "x" }

// money writes an amount in the user's currency, which Assay does not know.
func money(v float64) string {
	if v != 0 && v < 0.1 {
		return strconv.FormatFloat(v, 'f', 1-int(math.Floor(math.Log10(math.Abs(v)))), 64)
	}
	return strconv.FormatFloat(v, 'f', 2, 64)
}

// A legend marks figures, and remembers which marks it has to explain.
type legend struct{ tooFew, estimated, shifted, chunks bool }

func (l *legend) mark(v *float64, tooFew, estimated bool) string {
	if v == nil {
		return unknown
	}
	return l.around(words.Number(*v), tooFew, estimated)
}

func (l *legend) around(figure string, tooFew, estimated bool) string {
	l.tooFew, l.estimated = l.tooFew || tooFew, l.estimated || estimated
	return when(estimated, estimatedMark) + figure + when(tooFew, tooFewMark)
}

// stat writes one statistic of a summary: mean, p50, p90, p95, p99 or max.
func (l *legend) stat(s report.Summary, name string) string {
	v := metric.Statistic(s, name)
	return l.mark(v, slices.Contains(s.TooFew, name), s.Estimated)
}

// timed writes a statistic of a phase, or of a part of it, and marks it if the client's lateness
// could have moved it in the phase as a whole.
func (l *legend) timed(p *report.Phase, m *metric.Metric, s report.Summary, name string) string {
	figure := l.stat(s, name)
	if figure == unknown || !slices.ContainsFunc(p.Timing.Shifts, func(s report.Shift) bool { return s.Metric == m.Name && s.Percentile == name }) {
		return figure
	}
	l.shifted = true
	return figure + shiftedMark
}

// latency writes a statistic of a whole phase.
func (l *legend) latency(p *report.Phase, m *metric.Metric, name string) string {
	return l.timed(p, m, m.In(p), name)
}

// output marks a figure of output tokens for which chunks were counted.
func (l *legend) output(figure string, fromChunks bool) string {
	if figure == unknown || !fromChunks {
		return figure
	}
	l.chunks = true
	return figure + chunksMark
}

func (l *legend) note() note {
	return note(join(" ",
		when(l.tooFew, tooFewMark+" Too few samples to carry this percentile."),
		when(l.estimated, estimatedMark+" Estimated: the server did not say how many tokens each chunk held."),
		when(l.shifted, shiftedMark+" The client's own lateness could have moved this figure: see the findings."),
		when(l.chunks, chunksMark+" Chunks, not tokens, where the server gave no usage. A chunk may hold several tokens.")))
}
