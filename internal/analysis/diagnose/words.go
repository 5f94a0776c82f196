package diagnose

import (
	"fmt"
	"math"
	"strings"

	"github.com/assay/assay/internal/base/words"
)

func size(bytes float64) string {
	if bytes >= 1e9 {
		return withUnit(bytes/1e9, " GB")
	}
	return withUnit(bytes/1e6, " MB")
}

func outOf(n, all int) string { return fmt.Sprintf("%d of %d requests", n, all) }

func uncapitalise(sentence string) string { return strings.ToLower(sentence[:1]) + sentence[1:] }

// ifKnown formats a value, or says that it is not known.
func ifKnown(v float64, format func(float64) string) string {
	if !known(v) || math.IsInf(v, 0) {
		return "unknown"
	}
	return format(v)
}

func withUnit(v float64, unit string) string {
	return ifKnown(v, func(v float64) string { return words.Short(v) + unit })
}

func figure(v float64) string      { return withUnit(v, "") }
func asTime(ms float64) string     { return ifKnown(ms, words.SpanMS) }
func asShare(share float64) string { return ifKnown(share, words.Percent) }
func cores(n float64) string       { return withUnit(n, " cores") }
func perSecond(n float64) string   { return withUnit(n, " a second") }
func byteRate(n float64) string    { return size(n) + "/s" }

func tokens(n float64) string {
	if math.Round(n) == 1 {
		return "1 token"
	}
	return withUnit(math.Round(n), " tokens")
}
