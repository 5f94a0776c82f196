package runview

import (
	"cmp"
	"slices"

	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/report"
)

// SweepsLoad reports whether a setting's steps are best read against the throughput that they gave.
func SweepsLoad(setting string) bool { return setting == "concurrency" || setting == "rate" }

// SettingValue names a step, as in "8 users".
func SettingValue(name string, v float64) string {
	unit := map[string]string{"concurrency": "user" + phrase.If(v != 1, "s"), "rate": "requests/s"}[name]
	return figure.Setting(v) + " " + cmp.Or(unit, SettingUnit(name))
}

// SettingUnit names what a setting counts.
func SettingUnit(name string) string {
	return cmp.Or(map[string]string{"concurrency": "users", "rate": "requests/s asked", "input_tokens": "tokens in",
		"output_tokens": "tokens out", "working_set": "tokens in the working set"}[name], InWords(name))
}

// Abandoned reports whether over a tenth of a phase's requests were never sent or were cut off. Its figures
// then describe its first moments.
func Abandoned(c report.Counts) bool { return 10*(c.Unsent+c.Cancelled-c.CancelledByPlan) > c.Planned }

// A TradeStep is one run's step of a sweep of the load.
type TradeStep struct {
	Run      string
	Value    float64
	Requests report.Counts
	Invalid  bool
	// TPOT is the median, in ms.
	TPOT, OutputTokens *float64
	Economics          *report.Economics

	// NewTrade fills these in. A step that is not Sound has no say in the frontier.
	PerUser, Output   float64
	Sound, OnFrontier bool
}

// A Trade sets the speed that each user sees against the work that the server does.
type Trade struct {
	Setting string
	Steps   []TradeStep
	// PerGPU is false unless the GPUs of every step are known. Output is then the server's total.
	PerGPU bool
}

// NewTrade keeps the steps that have both figures. It has none unless the sweep is of the load, and two steps are left.
func NewTrade(setting string, steps []TradeStep) Trade {
	steps = slices.DeleteFunc(slices.Clone(steps), func(s TradeStep) bool { return orZero(s.TPOT) <= 0 || orZero(s.OutputTokens) <= 0 })
	if !SweepsLoad(setting) || len(steps) < 2 {
		return Trade{}
	}
	t := Trade{setting, steps, !slices.ContainsFunc(steps, func(s TradeStep) bool { return s.Economics == nil || s.Economics.OutputTokensPerGPU == nil })}
	points := make([][2]float64, len(steps))
	for i := range steps {
		s := &steps[i]
		s.PerUser, s.Output = 1000 / *s.TPOT, *s.OutputTokens
		if t.PerGPU {
			s.Output = *s.Economics.OutputTokensPerGPU
		}
		if s.Sound = !s.Invalid && !Abandoned(s.Requests) && 100*s.Requests.Failed <= s.Requests.Sent; s.Sound {
			points[i] = [2]float64{s.PerUser, s.Output}
		}
	}
	for i, on := range stats.Frontier(points) {
		steps[i].OnFrontier = on && steps[i].Sound
	}
	return t
}

// TradeOf is NewTrade for the steps of one run. Chunks are not tokens, so a step without usage is left out.
func TradeOf(steps []*report.Phase) Trade {
	var all []TradeStep
	for _, p := range steps {
		if p.Tokens.OutputFromChunks == 0 {
			all = append(all, TradeStep{Value: p.Plan.Series.Value, Requests: p.Requests, Invalid: p.Timing.Invalid,
				TPOT: p.TPOT.P50, OutputTokens: p.Throughput.OutputTokens, Economics: p.Economics})
		}
	}
	return NewTrade(steps[0].Plan.Series.Setting, all)
}

// Unit is that of the steps' Output.
func (t Trade) Unit() string {
	if t.PerGPU {
		return "output tokens/s per GPU"
	}
	return "output tokens/s in total"
}

// Frontier returns its steps, from the most work to the quickest answers.
func (t Trade) Frontier() []TradeStep {
	on := slices.DeleteFunc(slices.Clone(t.Steps), func(s TradeStep) bool { return !s.OnFrontier })
	slices.SortStableFunc(on, func(a, b TradeStep) int { return cmp.Compare(a.PerUser, b.PerUser) })
	return on
}

// Blocks lists the frontier, and says how to read it.
func (t Trade) Blocks() doc.Blocks {
	table := doc.NewTable("On the Pareto frontier").WithFigures("tokens/s per user", t.Unit(), "cost per million")
	for _, s := range t.Frontier() {
		table.Add(phrase.Join(" at ", s.Run, SettingValue(t.Setting, s.Value)), words.Number(s.PerUser), words.Number(s.Output),
			figure.Number(cmp.Or(s.Economics, &report.Economics{}).CostPerMillionOutput))
	}
	return doc.Blocks{table.Known(), doc.Note(phrase.If(len(t.Steps) > 0, "No step beats one on the frontier in both ways. "+
		"Tokens/s per user is the inverse of the median TPOT, and leaves out the wait for the first token."+
		phrase.If(!t.PerGPU, " The number of GPUs is not known for every run, so these are the server's total tokens/s; --gpus N gives them per GPU.")))}
}
