package scenarios

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/assay/assay/loadgen/record"
)

type design struct{}

// Load plans a scenario file, a shipped scenario, or with "" a single phase of defaults.
func Load(ctx context.Context, nameOrPath string, overrides ...Override) (*Plan, error) {
	return nil, errors.New("planning is not built yet")
}

// Step returns one step of a search.
func (p *Phase) Step(value float64) *Phase { return p }

// A Binding is what a plan needs to know of one server.
type Binding struct {
	Nonce         uint64
	Count         func(context.Context, []record.Message) (int, error)
	CountIsCheap  bool
	ContextTokens int
}

// A Binder makes a plan's workloads for one server.
type Binder struct{}

// Bind ties the plan to one server.
func (p *Plan) Bind(b Binding) *Binder { return &Binder{} }

// Workload sizes a phase's prompts.
func (b *Binder) Workload(ctx context.Context, p *Phase) (*Workload, error) {
	return nil, errors.New("planning is not built yet")
}

// A Workload is a phase that is ready to be sent to one server.
type Workload struct {
	Phase            record.Phase
	TemplateTokens   *int
	Probes           int
	Clipped, Skipped int64
}

// A Block is a run of consecutive rounds.
type Block struct {
	Index, FirstRound, Rounds int
	Pace                      time.Duration
}

// A Stage is one stretch of continuous load.
type Stage struct {
	Load     record.Load
	Joins    []time.Duration
	Sessions iter.Seq[record.Session]
	Requests *int64
}

// Err returns the error that ended an iterator early.
func (w *Workload) Err() error { return nil }

// Sample returns a fresh cold prompt.
func (w *Workload) Sample() record.Request { return record.Request{} }

// Prepare returns what precedes a block.
func (w *Workload) Prepare(Block) []Stage { return nil }

// Measure returns a block's load.
func (w *Workload) Measure(Block) Stage { return Stage{} }

// Shipped lists the scenarios that Load knows by name.
func Shipped() []struct{ Name, Description string } { return nil }

// Source returns the YAML of a shipped scenario, and whether there is one of that name.
func Source(name string) ([]byte, bool) { return nil, false }

// Schema returns the JSON Schema of scenario files.
func Schema() []byte { return nil }
