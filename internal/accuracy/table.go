package main

import (
	"fmt"
	"slices"
	"strings"
)

const tableHead = "| Case | Requests | TTFT error p50 / p99 / max (ms) | CPU per token (µs) | Peak memory (MB) " +
	"| Rate seen / asked (1/s) | Streams seen / asked | Late (ms) | Server: CPU per token (µs) / behind (ms) | Status |\n" +
	"|---|---|---|---|---|---|---|---|---|---|\n"

const tableNotes = `
Error is each measured request's TTFT less the server's record of it, without sign. CPU is the whole process's, from start to
exit, over every token streamed to it. Rate and streams are what the server saw, from one request's life (2.08 s) after the
first measured arrival until the last. Late is the p99 less the p1 of arrival time against the schedule. Behind is the p99 of
how late the server wrote a request's last token: past a few milliseconds its core was not free, and the streams seen are its doing.
`

func row(c testCase, results []result) string {
	mid := func(figure func(result) float64) float64 {
		var values []float64
		for _, r := range results {
			values = append(values, figure(r))
		}
		return median(values)
	}
	seenRate := mid(func(r result) float64 { return r.rate })
	rate, late := fmt.Sprintf("%.1f", seenRate), "n/a"
	if c.rate > 0 {
		rate = against(seenRate, float64(c.rate))
		late = fmt.Sprintf("%.2f", mid(func(r result) float64 { return r.late }))
	}
	return fmt.Sprintf("| %s | %.0f | %.3f / %.3f / %.3f | %.1f | %.0f | %s | %s | %s | %.1f / %.1f | %s |\n",
		c.name(), mid(func(r result) float64 { return r.requests }),
		mid(func(r result) float64 { return r.errorP50 }),
		mid(func(r result) float64 { return r.errorP99 }),
		mid(func(r result) float64 { return r.errorMax }),
		mid(func(r result) float64 { return r.cpuPerToken }),
		mid(func(r result) float64 { return r.peakMB }),
		rate, against(mid(func(r result) float64 { return r.concurrency }), c.concurrency()), late,
		mid(func(r result) float64 { return r.serverPerToken }),
		mid(func(r result) float64 { return r.serverLate }), statuses(results))
}

func failedRow(c testCase) string {
	return "| " + c.name() + strings.Repeat(" |", 9) + " **failed** |\n"
}

func against(seen, asked float64) string {
	return fmt.Sprintf("%.1f / %.1f (%+.2f%%)", seen, asked, 100*(seen/asked-1))
}

// statuses gives one word where the runs agree, and otherwise each run's.
func statuses(results []result) string {
	var all []string
	for _, r := range results {
		all = append(all, r.status)
	}
	if len(slices.Compact(slices.Clone(all))) == 1 {
		return all[0]
	}
	return strings.Join(all, ", ")
}
