package runview

import (
	"cmp"
	"slices"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios"
)

// A PlanSummary says what a plan would send, how long that would take and the most that it could
// cost. It is also the JSON form of a plan.
type PlanSummary struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Digest      string `json:"digest"`
	planAmounts
	// MaxCost is nil without a price, and where nothing bounds it.
	MaxCost  *float64    `json:"max_cost"`
	Warnings []string    `json:"warnings"`
	Phases   []planPhase `json:"phases"`
	// Gate is nil where no phase has latencies to compare, or only the server can settle their number.
	Gate *gate.Forecast `json:"gate"`

	plan *scenarios.Plan
}

// planAmounts has the measured requests, then the bounds on all that is sent. Nil means unknown.
type planAmounts struct {
	Requests        *int64   `json:"requests"`
	Span            *float64 `json:"span_s"`
	InputTokens     *int64   `json:"input_tokens"`
	OutputTokens    *int64   `json:"output_tokens"`
	MaxRequests     *int64   `json:"max_requests"`
	MaxInputTokens  *int64   `json:"max_input_tokens"`
	MaxOutputTokens *int64   `json:"max_output_tokens"`
}

type planPhase struct {
	Name    string         `json:"name"`
	Summary string         `json:"summary"`
	Load    record.Load    `json:"load"`
	Cache   record.Cache   `json:"cache"`
	Series  *record.Series `json:"series,omitempty"`
	planAmounts
}

// SummarisePlan adds up the phases of a plan.
func SummarisePlan(p *scenarios.Plan) *PlanSummary {
	s := &PlanSummary{Name: p.Name, Description: p.Description, Digest: p.Digest, plan: p,
		Warnings: append([]string{}, p.Warnings...), Phases: []planPhase{}}
	zero := new(int64(0))
	total := planAmounts{zero, new(0.0), zero, zero, zero, zero, zero}
	for _, phase := range p.Phases {
		e := phase.Estimate
		a := planAmounts{e.Requests, nil, e.InputTokens, e.OutputTokens, e.MaxRequests, e.MaxInputTokens, e.MaxOutputTokens}
		if e.Span != nil {
			a.Span = new(e.Span.Seconds())
		}
		s.Phases = append(s.Phases, planPhase{phase.Name, phase.Summary, phase.Load, phase.Cache, phase.Series, a})
		total = planAmounts{sum(total.Requests, a.Requests), sum(total.Span, a.Span),
			sum(total.InputTokens, a.InputTokens), sum(total.OutputTokens, a.OutputTokens), sum(total.MaxRequests, a.MaxRequests),
			sum(total.MaxInputTokens, a.MaxInputTokens), sum(total.MaxOutputTokens, a.MaxOutputTokens)}
	}
	total.MaxInputTokens = capped(total.MaxInputTokens, p.Limits.TotalTokens)
	total.MaxOutputTokens = capped(total.MaxOutputTokens, p.Limits.TotalTokens)
	s.planAmounts = total
	s.MaxCost = maxCost(p, total)
	s.Gate = forecast(p)
	return s
}

// sum is unknown if either part is, or if it overflows.
func sum[T int64 | float64](a, b *T) *T {
	if a == nil || b == nil || *a+*b < *a {
		return nil
	}
	return new(*a + *b)
}

// capped lowers a bound to a limit. A limit of zero is none.
func capped[T int64 | float64](bound *T, limit T) *T {
	if limit > 0 && (bound == nil || *bound > limit) {
		return &limit
	}
	return bound
}

// maxCost takes every token at the dearest price that it could have.
func maxCost(p *scenarios.Plan, total planAmounts) *float64 {
	if p.Price == nil {
		return nil
	}
	in, out := max(p.Price.Input, p.Price.CachedInput, p.Price.CacheWrite)/1e6, p.Price.Output/1e6
	var cost *float64
	if total.MaxInputTokens != nil && total.MaxOutputTokens != nil {
		cost = new(float64(*total.MaxInputTokens)*in + float64(*total.MaxOutputTokens)*out)
	}
	return capped(capped(cost, float64(p.Limits.TotalTokens)*max(in, out)), p.Limits.TotalCost)
}

// Plan lays out a plan.
func Plan(s *PlanSummary) *doc.Document {
	t := doc.NewTable("Phase").WithFigures("requests", "tokens in", "tokens out", "time")
	var phases doc.Pairs
	anyUnknown := false
	row := func(name string, a planAmounts) {
		cells := []string{figure.OrDash(a.Requests, words.Count), figure.OrDash(a.InputTokens, words.Count), figure.OrDash(a.OutputTokens, words.Count),
			figure.OrDash(a.Span, func(seconds float64) string { return words.Span(int64(seconds * 1e6)) })}
		anyUnknown = anyUnknown || slices.Contains(cells, words.Unknown)
		t.Add(append([]string{name}, cells...)...)
	}
	for _, phase := range s.Phases {
		phases.Add(phase.Name, phase.Summary)
		row(phase.Name, phase.planAmounts)
	}
	if len(s.Phases) > 1 {
		row("Total", s.planAmounts)
	}
	var warnings doc.List
	warnings.Add("", s.Warnings...)
	return doc.New(phrase.Join(": ", "Assay plan", s.Name), doc.Paragraph(s.Description), phases,
		doc.Section("Measured", t, doc.Note(phrase.If(anyUnknown, "A dash stands for what only the server can settle."))),
		doc.Section("In all, with warm-up, sizing and priming", planBounds(s)),
		forecastSection(s.Gate),
		doc.Section("Warnings", warnings))
}

func planBounds(s *PlanSummary) (list doc.Pairs) {
	const unbounded = "no bound: it depends on the server's speed"
	list.Add("Requests", cmp.Or(phrase.Of("at most %s", s.MaxRequests, words.Count), unbounded))
	tokens := phrase.Join(", ", phrase.Of("at most %s in", s.MaxInputTokens, words.Count), phrase.Of("at most %s out", s.MaxOutputTokens, words.Count))
	list.Add("Tokens", cmp.Or(tokens, unbounded))
	if s.plan.Price != nil {
		list.Add("Cost", cmp.Or(phrase.Of("at most %s", s.MaxCost, figure.Money), "no bound: set limits.total_cost"))
	} else {
		list.Add("Cost", "unknown: the scenario gives no price")
	}
	l := s.plan.Limits
	list.Add("Limits", phrase.Join(", ", phrase.Some(l.RequestsPerMinute, "requests a minute"), phrase.Some(l.TokensPerMinute, "tokens a minute"),
		phrase.Some(l.TotalTokens, "tokens"), phrase.If(l.TotalCost > 0, "a cost of "+figure.Money(l.TotalCost))))
	for _, phase := range s.plan.Phases {
		list.Add("Effects", phrase.If(effects(phase) != "", phase.Name+" "+effects(phase)))
	}
	list.Add("Digest", s.Digest)
	return list
}

// effects says what a phase does beyond sending requests.
func effects(p *scenarios.Phase) string {
	parts := []string{phrase.If(p.Reset, "resets the server's cache"), phrase.If(p.Idle > 0, "waits "+words.Span(p.Idle.Microseconds())+" before each round")}
	if e := p.Engine; e != nil {
		parts = append(parts, phrase.If(e.Unload, "unloads the model"), phrase.If(e.DropPageCache, "drops the weights from the page cache"),
			phrase.If(e.Restart+e.Stop+e.Start != "", "runs: "+phrase.Join(", then: ", e.Restart, e.Stop, e.Start)))
	}
	return phrase.Join("; ", parts...)
}
