package diagnose

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// figure writes a measurement to about three digits.
func figure(v float64) string {
	if !known(v) || math.IsInf(v, 0) {
		return "unknown"
	}
	decimals := 0
	if size := math.Abs(v); size < 10 {
		decimals = 2
	} else if size < 100 {
		decimals = 1
	}
	text := strconv.FormatFloat(v, 'f', decimals, 64)
	if decimals > 0 {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return text
}

func withUnit(v float64, unit string) string {
	if !known(v) || math.IsInf(v, 0) {
		return "unknown"
	}
	return figure(v) + unit
}

func span(ms float64) string {
	if ms >= 1000 {
		return withUnit(ms/1000, " s")
	}
	return withUnit(ms, " ms")
}

func percent(share float64) string { return withUnit(math.Round(1000*share)/10, "%") }
func tokens(n float64) string      { return withUnit(math.Round(n), " tokens") }
func cores(n float64) string       { return withUnit(n, " cores") }
func perSecond(n float64) string   { return withUnit(n, " a second") }
func byteRate(n float64) string    { return size(n) + "/s" }

func size(bytes float64) string {
	if bytes >= 1e9 {
		return withUnit(bytes/1e9, " GB")
	}
	return withUnit(bytes/1e6, " MB")
}

func outOf(n, all int) string { return fmt.Sprintf("%d of %d requests", n, all) }

func uncapitalise(sentence string) string { return strings.ToLower(sentence[:1]) + sentence[1:] }
