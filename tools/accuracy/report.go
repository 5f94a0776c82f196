package main

import (
	"context"
	"errors"
	"fmt"
	"io"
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
		fmt.Fprintf(progress, "%s, %s, run %d: off by %.3f and %.3f ms, %.1f µs a token, %.0f MB, %.2f ms late %s\n",
			c.name, e.name(), len(e.results), r.offP50, r.offP99, r.cpuPerToken, r.peakMB, r.late, r.status)
	}
}
