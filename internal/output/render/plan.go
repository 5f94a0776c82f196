package render

import (
	"cmp"
	"io"
	"time"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/scenarios"
)

// Plan writes what a plan would send, how long that would take and the most that it could cost.
func Plan(w io.Writer, format Format, p *scenarios.Plan) error {
	summary := summarisePlan(p)
	return write(w, format, summary, func() *document { return planDocument(p, summary) })
}

// A planSummary is the JSON form of a plan.
type planSummary struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Digest      string `json:"digest"`
	planAmounts
	// MaxCost is nil without a price, and where nothing bounds it.
	MaxCost  *float64    `json:"max_cost"`
	Warnings []string    `json:"warnings"`
	Phases   []planPhase `json:"phases"`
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

func summarisePlan(p *scenarios.Plan) *planSummary {
	s := &planSummary{Name: p.Name, Description: p.Description, Digest: p.Digest,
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
	s.planAmounts, s.MaxCost = total, maxCost(p, total)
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
	in, out := max(p.Price.Input, p.Price.CachedInput)/1e6, p.Price.Output/1e6
	var cost *float64
	if total.MaxInputTokens != nil && total.MaxOutputTokens != nil {
		cost = new(float64(*total.MaxInputTokens)*in + float64(*total.MaxOutputTokens)*out)
	}
	return capped(capped(cost, float64(p.Limits.TotalTokens)*max(in, out)), p.Limits.TotalCost)
}

func planDocument(p *scenarios.Plan, s *planSummary) *document {
	d := &document{title: join(": ", "Assay plan", p.Name)}
	t := figures("Phase", "requests", "tokens in", "tokens out", "time")
	var phases pairs
	open := false
	row := func(name string, a planAmounts) {
		open = open || a.Requests == nil || a.InputTokens == nil || a.OutputTokens == nil || a.Span == nil
		t.add(name, known(a.Requests, words.Count), known(a.InputTokens, words.Count), known(a.OutputTokens, words.Count), known(a.Span, seconds))
	}
	for _, phase := range s.Phases {
		phases.add(phase.Name, phase.Summary)
		row(phase.Name, phase.planAmounts)
	}
	if len(s.Phases) > 1 {
		row("Total", s.planAmounts)
	}
	var warnings findings
	for _, w := range p.Warnings {
		warnings = append(warnings, finding{text: w})
	}
	d.add(paragraph(p.Description), phases)
	d.add(section("Measured", t, note(when(open, "A dash stands for what only the server can settle.")))...)
	d.add(section("In all, with warm-up, sizing and priming", planBounds(p, s))...)
	d.add(section("Warnings", warnings)...)
	return d
}

func seconds(s float64) string { return words.Span(int64(s * 1e6)) }

func planBounds(p *scenarios.Plan, s *planSummary) pairs {
	const open = "no bound: it depends on the server's speed"
	var list pairs
	list.add("Requests", cmp.Or(phrase("at most %s", s.MaxRequests, words.Count), open))
	list.add("Tokens", cmp.Or(join(", ", phrase("at most %s in", s.MaxInputTokens, words.Count), phrase("at most %s out", s.MaxOutputTokens, words.Count)), open))
	if p.Price != nil {
		list.add("Cost", cmp.Or(phrase("at most %s", s.MaxCost, money), "no bound: set limits.total_cost"))
	} else {
		list.add("Cost", "unknown: the scenario gives no price")
	}
	l := p.Limits
	list.add("Limits", join(", ", when(l.RequestsPerMinute > 0, words.Count(l.RequestsPerMinute)+" requests a minute"),
		when(l.TokensPerMinute > 0, words.Count(l.TokensPerMinute)+" tokens a minute"),
		when(l.TotalTokens > 0, words.Count(l.TotalTokens)+" tokens"), when(l.TotalCost > 0, "a cost of "+money(l.TotalCost))))
	for _, phase := range p.Phases {
		list.add("Effects", when(effects(phase) != "", phase.Name+" "+effects(phase)))
	}
	list.add("Digest", p.Digest)
	return list
}

// effects says what a phase does beyond sending requests.
func effects(p *scenarios.Phase) string {
	parts := []string{when(p.Reset, "resets the server's cache"), when(p.Idle > 0, "waits "+words.Span(int64(p.Idle/time.Microsecond))+" before each round")}
	if e := p.Engine; e != nil {
		parts = append(parts, when(e.Unload, "unloads the model"), when(e.DropPageCache, "drops the weights from the page cache"),
			when(e.Restart+e.Stop+e.Start != "", "runs: "+join(", then: ", e.Restart, e.Stop, e.Start)))
	}
	return join("; ", parts...)
}
