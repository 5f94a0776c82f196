package loadgen

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const longestRetryAfter = 24 * time.Hour

func retryAfter(h http.Header, now time.Time) time.Duration {
	return cmp.Or(span(h.Get("Retry-After-Ms"), time.Millisecond), timeLeft(h, h.Get("Retry-After"), now))
}

// limitReset returns when the rate limits that are used up start afresh, or else when the first of any does.
// Each provider names those headers in its own way, but all with the same words.
func limitReset(h http.Header, now time.Time) time.Duration {
	var usedUp, soonest time.Duration
	for name := range h {
		words := strings.ToLower(name)
		if !strings.Contains(strings.ReplaceAll(words, "-", ""), "ratelimit") || !strings.Contains(words, "reset") {
			continue
		}
		left := timeLeft(h, h.Get(name), now)
		if h.Get(strings.Replace(words, "reset", "remaining", 1)) == "0" {
			usedUp = max(usedUp, left)
		}
		if left > 0 && (soonest == 0 || left < soonest) {
			soonest = left
		}
	}
	return cmp.Or(usedUp, soonest)
}

// timeLeft reads seconds, a span such as 6m0s, a date, or a Unix time. The server's own date, if given, is
// the base, since its clock may differ from ours.
func timeLeft(h http.Header, text string, now time.Time) time.Duration {
	if date, err := http.ParseTime(h.Get("Date")); err == nil {
		now = date
	}
	left := span(text, time.Second)
	if when, ok := moment(text); ok {
		left = when.Sub(now)
	} else if d, err := time.ParseDuration(text); err == nil {
		left = d
	}
	return min(max(0, left), longestRetryAfter)
}

func moment(text string) (time.Time, bool) {
	const leastUnixSeconds, leastUnixMillis, mostUnixMillis = 1e9, 1e12, 1e15
	switch n, _ := strconv.ParseFloat(text, 64); {
	case n >= leastUnixMillis && n < mostUnixMillis:
		return time.UnixMilli(int64(n)), true
	case n >= leastUnixSeconds && n < leastUnixMillis:
		return time.UnixMilli(int64(n * 1000)), true
	}
	when, err := http.ParseTime(text)
	if err != nil {
		when, err = time.Parse(time.RFC3339, text)
	}
	return when, err == nil
}

func span(number string, unit time.Duration) time.Duration {
	if n, err := strconv.ParseFloat(number, 64); err == nil && n > 0 {
		return time.Duration(min(n*float64(unit), float64(longestRetryAfter)))
	}
	return 0
}
