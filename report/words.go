package report

import (
	"fmt"
	"strings"
)

// span puts microseconds in words.
func span(us int64) string { return spanMS(ms(us)) }

func spanMS(v float64) string {
	if v >= 1000 {
		return figure(v/1000) + " s"
	}
	return figure(v) + " ms"
}

// figure gives about three digits, and never an exponent.
func figure(v float64) string {
	switch {
	case v >= 100:
		return fmt.Sprintf("%.0f", v)
	case v >= 0.001:
		return fmt.Sprintf("%.3g", v)
	}
	return "0"
}

func percent(n, of int64) string { return figure(100*float64(n)/float64(max(of, 1))) + "%" }

func part(n, of int64) string {
	if of == 1 {
		return fmt.Sprintf("%d of 1 request", n)
	}
	return fmt.Sprintf("%d of %d requests", n, of)
}

func list(items []string) string {
	if n := len(items) - 1; n > 0 {
		return strings.Join(items[:n], ", ") + " and " + items[n]
	}
	return strings.Join(items, "")
}
