// Package words puts numbers, counts and lists into the words of messages and tables, so that a
// figure is rounded alike wherever it is shown.
package words

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Unknown stands for a figure that nobody measured. It is never written as 0.
const Unknown = "-"

// Count writes a whole number with its thousands set apart.
func Count[T int | int64](n T) string {
	digits := strconv.FormatInt(int64(n), 10)
	for at := len(digits) - 3; at > 0 && digits[at-1] != '-'; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// Plural counts a noun whose plural takes an s.
func Plural[T int | int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Number writes a measurement to three digits, as far as the histograms go, or as a whole number.
func Number(v float64) string {
	size := math.Abs(v)
	switch {
	case math.IsNaN(v) || math.IsInf(v, 0):
		return Unknown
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
	return Count(int64(math.Round(v)))
}

// Short is Number without trailing zeros, for a sentence, where digits need not line up.
func Short(v float64) string {
	s := Number(v)
	if strings.Contains(s, ".") && !strings.Contains(s, "e") {
		s = strings.TrimSuffix(strings.TrimRight(s, "0"), ".")
	}
	return s
}

// Percent writes a share. Only all is 100%, and only nothing is 0%.
func Percent(share float64) string {
	switch {
	case share > 0 && share < 0.0005:
		return "<0.1%"
	case share >= 0.9995 && share < 1:
		return ">99.9%"
	}
	return strings.TrimSuffix(strconv.FormatFloat(100*share, 'f', 1, 64), ".0") + "%"
}

// Span writes microseconds in the unit that suits them.
func Span(us int64) string {
	switch d := time.Duration(us) * time.Microsecond; {
	case d < time.Second:
		return Short(float64(us)/1e3) + " ms"
	case d < 2*time.Minute:
		return Short(d.Seconds()) + " s"
	case d < 2*time.Hour:
		return Short(d.Minutes()) + " min"
	default:
		return Short(d.Hours()) + " h"
	}
}

// SpanMS is Span for milliseconds.
func SpanMS(ms float64) string { return Span(int64(math.Round(1e3 * ms))) }

// Roughly writes a forecast of some seconds.
func Roughly(seconds float64) string {
	switch {
	case seconds < 90:
		return fmt.Sprintf("%.0f s", max(seconds, 1))
	case seconds < 90*60:
		return fmt.Sprintf("%.0f min", seconds/60)
	}
	return fmt.Sprintf("%.1f h", seconds/3600)
}
