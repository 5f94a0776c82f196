package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// A tool is Assay or a peer, with its runs of one case.
type tool struct {
	peer    *peer // nil for Assay
	results []result
	err     error
}

func (e *tool) name() string {
	if e.peer == nil {
		return "Assay"
	}
	return e.peer.name
}

// report prints Assay's row as each case ends, and the tools side by side at the end. A tool with a
// failed run gets no figures, since a median of the runs that went well would flatter.
func (b *bench) report(ctx context.Context, cases []testCase, peers []peer, runs, slowRuns int, stdout, stderr io.Writer) error {
	fmt.Fprintf(stdout, "%s. The server is on core %d and the client on core %d. Each figure is a median; runs of each case: %d.\n\n%s",
		hardware(), b.serverCore, b.clientCore, runs, tableHead)
	var failures []error
	var sideBySide strings.Builder
	for _, c := range cases {
		tools := []*tool{{}}
		for i, p := range peers {
			if c.shared && p.kind.args(c, "", "") != nil {
				tools = append(tools, &tool{peer: &peers[i]})
			}
		}
		// The tools take turns, so that a change in the machine bears on all of them.
		for run := range runs {
			for _, e := range tools {
				if e.err == nil && (e.peer == nil || !e.peer.kind.slow || run < slowRuns) {
					b.runOnce(ctx, c, e, stderr)
				}
			}
		}
		if ctx.Err() != nil {
			return errors.New("interrupted")
		}
		for _, e := range tools {
			if e.err != nil {
				failures = append(failures, fmt.Errorf("%s, %s: %w", c.name, e.name(), e.err))
			}
			if len(tools) > 1 {
				sideBySide.WriteString(peerRow(c, e))
			}
		}
		fmt.Fprint(stdout, row(c, tools[0]))
	}
	fmt.Fprint(stdout, tableNotes)
	if sideBySide.Len() > 0 {
		fmt.Fprint(stdout, "\n"+peerHead+sideBySide.String()+peerNotes)
	}
	return errors.Join(failures...)
}

func (b *bench) runOnce(ctx context.Context, c testCase, e *tool, progress io.Writer) {
	var r result
	if r, e.err = b.once(ctx, c, e.peer); e.err == nil {
		e.results = append(e.results, r)
		fmt.Fprintf(progress, "%s, %s, run %d: off by %.3f and %.3f ms, %.1f µs a token, %.0f MB, %.2f ms late, chunks %.3f / %.3f ms %s\n",
			c.name, e.name(), len(e.results), r.offP50, r.offP99, r.cpuPerToken, r.peakMB, r.late, r.chunkP99, r.chunkP999, r.status)
	}
}

const tableHead = "| Case | Requests | TTFT error p50 / p99 / max (ms) | Chunk error p50 / p99 / p99.9 (ms) | CPU per token (µs) " +
	"| Peak memory (MB) | Rate seen / asked (1/s) | Streams seen / asked | Late (ms) | Server: CPU per token (µs) / behind (ms) | Status |\n" +
	"|---|---|---|---|---|---|---|---|---|---|---|\n"

const tableNotes = `
Error is each measured request's TTFT, or each chunk's time, less the server's record of it, without sign. CPU is the whole
process's, from the first arrival to the last token, over every token streamed to it. Rate and streams are what the server saw,
from one request's life after the first measured arrival until the last. Late is the p99 less the p1 of arrival time against the
schedule. Behind is the p99 of how late the server wrote a request's last token: past a few milliseconds its core was not free, and
the streams seen are its doing. In the embed cases the error is that of E2E, and CPU is for each request.
In record-256 the errors are the delay that assay record adds, and CPU is the recorder's.
`

const peerHead = "| Case | Tool | Runs | Reported TTFT off by, p50 / p99 (ms) | Late (ms) | CPU per token (µs) | Peak memory (MB) | Load held |\n" +
	"|---|---|---|---|---|---|---|---|\n"

const peerNotes = `
Off by is the percentile that the tool reports, less the server's, without sign. CPU and memory sum a tool's processes. Load held is the
rate that the server saw, or in a burst the streams that were open together, against what was asked.
`

// medians returns the median of each figure over the runs.
func (e *tool) medians() (m result) {
	for i, figure := range m.figures() {
		var values []float64
		for _, r := range e.results {
			values = append(values, *r.figures()[i])
		}
		*figure = median(values)
	}
	return m
}

func (r *result) figures() []*float64 {
	return []*float64{
		&r.requests, &r.errorP50, &r.errorP99, &r.errorMax, &r.rate, &r.concurrency, &r.late,
		&r.cpuPerToken, &r.peakMB, &r.serverPerToken, &r.serverLate, &r.offP50, &r.offP99, &r.chunkP50, &r.chunkP99, &r.chunkP999,
	}
}

func row(c testCase, e *tool) string {
	if e.err != nil {
		return "| " + c.name + strings.Repeat(" |", 10) + " **failed** |\n"
	}
	m := e.medians()
	rate, late, chunks := "n/a", "n/a", "n/a"
	if c.vectors == "" {
		chunks = fmt.Sprintf("%.3f / %.3f / %.3f", m.chunkP50, m.chunkP99, m.chunkP999)
	}
	if c.rate > 0 {
		rate, late = against(m.rate, float64(c.rate)), fmt.Sprintf("%.2f", m.late)
	} else if !c.burst {
		rate = fmt.Sprintf("%.1f", m.rate)
	}
	return fmt.Sprintf("| %s | %.0f | %.3f / %.3f / %.3f | %s | %.1f | %.0f | %s | %s | %s | %.1f / %.1f | %s |\n",
		c.name, m.requests, m.errorP50, m.errorP99, m.errorMax, chunks, m.cpuPerToken, m.peakMB,
		rate, against(m.concurrency, c.concurrency()), late, m.serverPerToken, m.serverLate, statuses(e.results))
}

func peerRow(c testCase, e *tool) string {
	if e.err != nil {
		return "| " + c.name + " | " + e.name() + strings.Repeat(" |", 6) + " **failed** |\n"
	}
	m := e.medians()
	held := m.rate / float64(c.rate)
	if c.burst {
		held = m.concurrency / float64(c.streams)
	}
	late := ""
	if c.streams == 0 { // only the cases that are made to show lateness
		late = fmt.Sprintf("%.2f", m.late)
	}
	return fmt.Sprintf("| %s | %s | %d | %.3f / %.3f | %s | %.1f | %.0f | %.0f%% |\n",
		c.name, e.name(), len(e.results), m.offP50, m.offP99, late, m.cpuPerToken, m.peakMB, 100*held)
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
