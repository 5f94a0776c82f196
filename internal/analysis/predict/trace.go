// Package predict sets a run beside a serving simulator's prediction of it, request by request.
// It fits nothing. It holds a few hundred bytes for each request of one phase.
package predict

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// A Trace is the work that one phase gave the server, in the order in which it was sent. A request's
// place in it is its identity in a simulator, so the export and the comparison both start from here.
type Trace struct {
	run    *report.Run
	status report.Status
	phase  *report.Phase
	rows   []row
	// leftOut counts the measured requests that the server never took up.
	leftOut int
}

// A row's times are in microseconds. sentUS counts from the first row's, and the others from sentUS.
type row struct {
	id           string
	seq          int64
	measured, ok bool
	sentUS       int64
	// firstUS is nil where no token came. endUS is the finish reason, or else when the client left.
	firstUS *int64
	endUS   int64
	stages  *report.StageTimes

	input, output int
	// counted is set where input is the server's own count.
	counted bool
	// cached is nil where the server gave no count that can be believed, and planned then stands in.
	cached  *int
	planned int
}

func (r *row) reuse() int { return min(*cmp.Or(r.cached, &r.planned), r.input) }

// NewTrace gathers a phase, which need not be named if it is the only one. Priming, the lead-in and
// the tail belong to it, since they shape the cache and the batches.
func NewTrace(rep *report.Report, phase string, splits iter.Seq2[report.Split, error]) (*Trace, error) {
	p, err := Choose(rep.Phases, phase)
	if err != nil {
		return nil, err
	}
	t := &Trace{run: &rep.Run, status: rep.Status, phase: p}
	for s, err := range splits {
		switch r := s.Record; {
		case err != nil:
			return nil, err
		case r.Phase != p.Name || r.Purpose == record.Trial || r.Purpose == record.Sizing:
		case takenUp(r):
			t.rows = append(t.rows, rowOf(s))
		case r.Measured:
			t.leftOut++
		}
	}
	if len(t.rows) == 0 {
		return nil, fmt.Errorf("the server took up no request of phase %s", p.Name)
	}
	slices.SortStableFunc(t.rows, func(a, b row) int { return cmp.Or(cmp.Compare(a.sentUS, b.sentUS), cmp.Compare(a.seq, b.seq)) })
	origin := t.rows[0].sentUS
	for i := range t.rows {
		t.rows[i].sentUS -= origin
	}
	t.doubtCounts()
	return t, t.fillInputs()
}

// Choose returns the phase of a name, or without one the only phase.
func Choose(phases []report.Phase, name string) (*report.Phase, error) {
	names := words.Each(phases, func(p report.Phase) string { return p.Name })
	switch i := slices.Index(names, name); {
	case i >= 0 || name == "" && len(phases) == 1:
		return &phases[max(i, 0)], nil
	case name != "":
		return nil, fmt.Errorf("the run has no phase %q\nhint: its phases are %s", name, strings.Join(names, ", "))
	}
	return nil, fmt.Errorf("a trace holds one phase, and the run has %d\nhint: give --phase with one of %s", len(phases), strings.Join(names, ", "))
}

// takenUp is false for a request that never reached the server, or that was turned away.
func takenUp(r *record.Record) bool {
	return !r.Unwritten && (len(r.ChunksUS) > 0 ||
		slices.Contains([]record.Status{record.OK, record.Cancelled, record.Timeout, record.Stalled}, r.Status))
}

func rowOf(s report.Split) row {
	r := s.Record
	w := row{id: r.ID, seq: r.Seq, measured: r.Measured, sentUS: r.SentUS, endUS: *cmp.Or(r.FinishUS, &r.EndUS),
		stages: s.Stages, input: r.AskedInput, output: len(r.ChunksUS), planned: r.ReusableTokens}
	if len(r.ChunksUS) > 0 {
		w.firstUS, w.ok = new(r.ChunksUS[0]), r.Status == record.OK
	}
	if r.InputTokens != nil && *r.InputTokens > 0 {
		w.input, w.counted = *r.InputTokens, true
	}
	if r.CachedTokens != nil {
		w.cached = new(*r.CachedTokens)
	}
	// No simulator takes a request without output, such as one that was cancelled in prefill.
	w.output = max(*cmp.Or(r.OutputTokens, &w.output), 1)
	return w
}

// doubtCounts forgets cached-token counts that say nothing, as a run's cache verdict does.
func (t *Trace) doubtCounts() {
	moved := slices.ContainsFunc(t.rows, func(r row) bool { return r.cached != nil && *r.cached > 0 })
	if counts := t.run.Engine.CacheCounts; counts == report.CountsFalse || counts != report.CountsTrue && !moved {
		for i := range t.rows {
			t.rows[i].cached = nil
		}
	}
}

// maxTokens bounds a prompt, whose blocks are listed one by one.
const maxTokens = 1 << 24

// fillInputs gives the mean length to a prompt whose own is known neither from the server nor the plan.
func (t *Trace) fillInputs() error {
	var sum, n int
	for _, r := range t.rows {
		if r.input > maxTokens {
			return fmt.Errorf("request %.64q has %d input tokens, and a trace takes %d at most", r.id, r.input, maxTokens)
		} else if r.input > 0 {
			sum += r.input
			n++
		}
	}
	if n == 0 {
		return errors.New("no prompt's length is known, since the server reported no usage")
	}
	for i := range t.rows {
		if t.rows[i].input <= 0 {
			t.rows[i].input = sum / n
		}
	}
	return nil
}
