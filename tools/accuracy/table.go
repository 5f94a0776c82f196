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
Error is each measured request's TTFT less the server's record of it, without sign. CPU is the whole process's, from the first
arrival to the last token, over every token streamed to it. Rate and streams are what the server saw, from one request's life
after the first measured arrival until the last. Late is the p99 less the p1 of arrival time against the schedule. Behind is the p99 of
how late the server wrote a request's last token: past a few milliseconds its core was not free, and the streams seen are its doing.
`

const peerHead = "| Case | Tool | Runs | Reported TTFT off by, p50 / p99 (ms) | Late (ms) | CPU per token (µs) | Peak memory (MB) | Load held |\n" +
	"|---|---|---|---|---|---|---|---|\n"

const peerNotes = `
Off by is the percentile that the tool reports, less the server's, without sign. CPU and memory sum a tool's processes. Load held is the
rate that the server saw, or in a burst the streams that were open together, against what was asked.
`

func (e *entrant) mid(figure func(result) float64) float64 {
	var values []float64
	for _, r := range e.results {
		values = append(values, figure(r))
	}
	return median(values)
}

func (e *entrant) late(c testCase) string {
	if c.rate == 0 {
		return "n/a"
	}
	return fmt.Sprintf("%.2f", e.mid(func(r result) float64 { return r.late }))
}

func row(c testCase, e *entrant) string {
	if e.err != nil {
		return "| " + c.name + strings.Repeat(" |", 9) + " **failed** |\n"
	}
	mid, rate := e.mid, "n/a"
	seen := mid(func(r result) float64 { return r.rate })
	if c.rate > 0 {
		rate = against(seen, float64(c.rate))
	} else if !c.burst {
		rate = fmt.Sprintf("%.1f", seen)
	}
	return fmt.Sprintf("| %s | %.0f | %.3f / %.3f / %.3f | %.1f | %.0f | %s | %s | %s | %.1f / %.1f | %s |\n",
		c.name, mid(func(r result) float64 { return r.requests }),
		mid(func(r result) float64 { return r.errorP50 }),
		mid(func(r result) float64 { return r.errorP99 }),
		mid(func(r result) float64 { return r.errorMax }),
		mid(func(r result) float64 { return r.cpuPerToken }),
		mid(func(r result) float64 { return r.peakMB }),
		rate, against(mid(func(r result) float64 { return r.concurrency }), c.concurrency()), e.late(c),
		mid(func(r result) float64 { return r.serverPerToken }),
		mid(func(r result) float64 { return r.serverLate }), statuses(e.results))
}

func peerRow(c testCase, e *entrant) string {
	if e.err != nil {
		return "| " + c.name + " | " + e.name() + strings.Repeat(" |", 6) + " **failed** |\n"
	}
	held, late := e.mid(func(r result) float64 { return r.rate })/float64(c.rate), e.late(c)
	if c.burst {
		held = e.mid(func(r result) float64 { return r.concurrency }) / float64(c.streams)
	}
	if c.streams > 0 {
		late = "" // the cases that are made for it show it
	}
	return fmt.Sprintf("| %s | %s | %d | %.3f / %.3f | %s | %.1f | %.0f | %.0f%% |\n", c.name, e.name(), len(e.results),
		e.mid(func(r result) float64 { return r.offP50 }), e.mid(func(r result) float64 { return r.offP99 }), late,
		e.mid(func(r result) float64 { return r.cpuPerToken }), e.mid(func(r result) float64 { return r.peakMB }), 100*held)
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
