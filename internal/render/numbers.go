package render

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/internal/stats"
	"github.com/assay/assay/report"
)

const (
	// unknown stands for a figure that nobody measured. It is never written as 0.
	unknown       = "-"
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

// count writes a whole number with its thousands set apart.
func count[T int | int64](n T) string {
	digits := strconv.FormatInt(int64(n), 10)
	for at := len(digits) - 3; at > 0 && digits[at-1] != '-'; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// plural counts a noun whose plural takes an s.
func plural[T int | int64](n T, noun string) string {
	return count(n) + " " + noun + when(n != 1, "s")
}

// number writes a measurement to three digits, as far as the histograms go, or as a whole number.
func number(v float64) string {
	size := math.Abs(v)
	switch {
	case math.IsNaN(v) || math.IsInf(v, 0):
		return unknown
	case v == 0:
		return "0"
	case size < 0.001 || size >= 1e15:
		return strconv.FormatFloat(v, 'g', 2, 64)
	case size < 0.9995:
		return strconv.FormatFloat(v, 'f', 3, 64)
	case size < 9.995:
		return strconv.FormatFloat(v, 'f', 2, 64)
	case size < 99.95:
		return strconv.FormatFloat(v, 'f', 1, 64)
	}
	return count(int64(math.Round(v)))
}

// setting writes a value that was chosen rather than measured, without trailing zeros.
func setting(v float64) string {
	if math.Abs(v) < 1e15 && (v == math.Trunc(v) || math.Abs(v) >= 1000) {
		return count(int64(math.Round(v)))
	}
	return strconv.FormatFloat(v, 'g', 4, 64)
}

// percent writes a share. Only all is 100%, and only nothing is 0%.
func percent(share float64) string {
	switch {
	case share > 0 && share < 0.0005:
		return "<0.1%"
	case share >= 0.9995 && share < 1:
		return ">99.9%"
	}
	return strings.TrimSuffix(strconv.FormatFloat(100*share, 'f', 1, 64), ".0") + "%"
}

// factor writes a ratio.
func factor(v float64) string { return number(v) + "x" }

// money writes an amount in the user's currency, which Assay does not know.
func money(v float64) string {
	if v != 0 && v < 0.1 {
		return strconv.FormatFloat(v, 'f', 1-int(math.Floor(math.Log10(math.Abs(v)))), 64)
	}
	return strconv.FormatFloat(v, 'f', 2, 64)
}

// span writes microseconds in the unit that suits them.
func span(us int64) string {
	trim := func(v float64) string {
		s := number(v)
		if strings.Contains(s, ".") {
			s = strings.TrimSuffix(strings.TrimRight(s, "0"), ".")
		}
		return s
	}
	switch d := time.Duration(us) * time.Microsecond; {
	case d < time.Second:
		return trim(float64(us)/1e3) + " ms"
	case d < 2*time.Minute:
		return trim(d.Seconds()) + " s"
	case d < 2*time.Hour:
		return trim(d.Minutes()) + " min"
	default:
		return trim(d.Hours()) + " h"
	}
}

// A legend marks figures, and remembers which marks it has to explain.
type legend struct{ tooFew, estimated, shifted, chunks bool }

func (l *legend) mark(v *float64, tooFew, estimated bool) string {
	if v == nil {
		return unknown
	}
	return l.around(number(*v), tooFew, estimated)
}

func (l *legend) around(figure string, tooFew, estimated bool) string {
	l.tooFew, l.estimated = l.tooFew || tooFew, l.estimated || estimated
	return when(estimated, estimatedMark) + figure + when(tooFew, tooFewMark)
}

// stat writes one statistic of a summary: mean, p50, p90, p95, p99 or max.
func (l *legend) stat(s report.Summary, name string) string {
	v := map[string]*float64{"mean": s.Mean, "p50": s.P50, "p90": s.P90, "p95": s.P95, "p99": s.P99, "max": s.Max}[name]
	return l.mark(v, slices.Contains(s.TooFew, name), s.Estimated)
}

// timed writes a statistic of a phase, or of a part of it, and marks it if the client's lateness
// could have moved it in the phase as a whole.
func (l *legend) timed(p *report.Phase, metric stats.Metric, s report.Summary, name string) string {
	figure := l.stat(s, name)
	if figure == unknown || !slices.ContainsFunc(p.Timing.Shifts, func(s report.Shift) bool { return s.Metric == string(metric) && s.Percentile == name }) {
		return figure
	}
	l.shifted = true
	return figure + shiftedMark
}

// latency writes a statistic of a whole phase.
func (l *legend) latency(p *report.Phase, metric stats.Metric, name string) string {
	return l.timed(p, metric, metric.In(&p.Latencies), name)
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
