package report

import (
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report/internal/exact"
)

// Validity counts the successful requests that had a schema or tools: Checked is the sum of Valid, CutByCap and the faults.
type Validity struct {
	// Share is Valid over Checked.
	Share   *float64 `json:"share"`
	Checked int64    `json:"checked"`
	Valid   int64    `json:"valid"`
	// CutByCap counts the answers that the length cap ended before they were valid.
	CutByCap       int64 `json:"cut_by_cap"`
	NotJSON        int64 `json:"not_json"`
	SchemaMismatch int64 `json:"schema_mismatch"`
	NoToolCall     int64 `json:"no_tool_call"`
	WrongTool      int64 `json:"wrong_tool"`
	BadArguments   int64 `json:"bad_arguments"`
	// WithToolCalls is the part of Checked that called a tool.
	WithToolCalls int64 `json:"with_tool_calls"`
	// Unchecked counts further answers, whose request had a schema that could not be used.
	Unchecked int64 `json:"unchecked"`
}

type validityTally struct{ Validity }

func newValidityTally(*Run, *PhaseLog) statistic { return new(validityTally) }

func (t *validityTally) add(r *record.Record, _ *sample) {
	if !r.Measured || r.Status != record.OK || r.Validity == "" {
		return
	}
	switch r.Validity {
	case record.Valid:
		t.Valid++
	case record.CutByCap:
		t.CutByCap++
	case record.NotJSON:
		t.NotJSON++
	case record.SchemaMismatch:
		t.SchemaMismatch++
	case record.NoToolCall:
		t.NoToolCall++
	case record.WrongTool:
		t.WrongTool++
	case record.BadArguments:
		t.BadArguments++
	default:
		t.Unchecked++
		return
	}
	t.Checked++
	t.WithToolCalls += one(r.ToolCallCount > 0)
}

func (t *validityTally) fill(p *Phase, _ *summarizer) {
	if t.Checked+t.Unchecked > 0 {
		t.Share = exact.Ratio(t.Valid, t.Checked)
		p.Validity = new(t.Validity)
	}
}
