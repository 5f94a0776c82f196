package runview

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/assay/assay/internal/analysis/agreement"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/report"
)

// mostRows is how many phases or steps fit on one screen.
const mostRows = 8

// A Screen is what one screen says of a run beyond its report. Any of it may be missing.
type Screen struct {
	// Dir is the run's folder.
	Dir       string
	Telemetry *telemetry.Timeline
	Answers   *agreement.Summary
	// Unread says what of the evidence could not be read.
	Unread error
}

// Brief lays a run out on one screen: the answer, the main figures, the most telling findings, and where the rest is.
func (s Screen) Brief(r *report.Report) *doc.Document {
	var marks figure.Marks
	d := doc.New(phrase.Join(": ", "Assay report", r.Run.Scenario), SimulatedBanner(r.Run.Engine.Simulated), StatusBanner(r), Answer(r))
	groups := briefGroups(r.Phases)
	hidden, fromPlan := 0, false
	var keys []*report.Phase
	for _, phases := range groups {
		key := keyStep(phases, r.Capacities)
		shown := thin(phases, key, max(mostRows/len(groups), 2))
		d.Add(briefTable(shown, &marks))
		hidden += len(phases) - len(shown)
		fromPlan = fromPlan || slices.ContainsFunc(shown, func(p *report.Phase) bool { return p.Plan.Load.Scheduled() })
		if phases[0].Plan.Series == nil {
			keys = append(keys, answered(shown)...)
		} else if key != nil {
			keys = append(keys, key)
		}
	}
	d.Add(routeTable(keys, &marks), tellingFindings(r, Hindrance(s.Telemetry)), unreadBanner(s.Unread))

	facts := highlights(keys)
	if s.Answers != nil {
		facts = append(facts, answerFacts(*s.Answers)...)
	}
	facts.Add("Measured", measured(r))
	facts.Add("Cost", totalCost(r.Spent))
	facts.Add("Table", phrase.If(AnySuccess(r), phrase.Join(" ", "Times in ms"+phrase.If(fromPlan, ", at a rate from the planned send time")+".",
		phrase.If(hidden > 0, words.Plural(hidden, "more row")+" in the full report."), string(marks.Note()))))
	if s.Dir != "" {
		facts.Add("In full", words.Shell("assay", "show", s.Dir, "--full"))
		facts.Add("Charts", phrase.If(!slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Code == "no-report" }), filepath.Join(s.Dir, "report.html")))
	}
	d.Add(facts)
	return d
}

// highlighted are the figures that only some workloads have, each of which earns a line on the first screen.
// Its text is empty for a phase without it.
var highlighted = []struct {
	label string
	text  func(*report.Phase) string
}{
	{"Server", serverGist},
	{"Valid", validityGist},
	{"Schemas", schemasGist},
	{"Economics", economicsGist},
	{"Sessions", sessionsGist},
	{"Hit rate", reuseGist},
	{"Turns", turnsGist},
}

// highlights gives each such figure for the first phases that have it.
func highlights(phases []*report.Phase) (facts doc.Pairs) {
	const mostPhases = 2
	for _, h := range highlighted {
		label, shown := h.label, 0
		for _, p := range phases {
			if text := h.text(p); text != "" && shown < mostPhases {
				facts.Add(label, phrase.If(len(phases) > 1 || p.Plan.Series != nil, p.Name+": ")+text)
				label, shown = "", shown+1
			}
		}
	}
	return facts
}

// serverGist gives the server's own count of its load where that tells something: it has a queue, or more requests than were sent.
func serverGist(p *report.Phase) string {
	s := p.Plan.Server
	if s == nil || s.Waiting < 1 && s.Running <= float64(p.Concurrency.Peak+1) {
		return ""
	}
	return serverLoad(*s)
}

// turnsGist sets the last turn of the conversations against the first.
func turnsGist(p *report.Phase) string {
	if longSessions(p) {
		return depthGist(p)
	}
	turns := slices.DeleteFunc(slices.Clone(p.Groups), func(g report.Group) bool { return !isTurn(g) || g.TTFT.P50 == nil })
	if len(turns) < 2 {
		return ""
	}
	say := func(g report.Group) string { return words.SpanMS(*g.TTFT.P50) + " in " + g.Name }
	return "median TTFT " + say(turns[0]) + ", " + say(turns[len(turns)-1])
}

// briefGroups has the steps of each series, and then all other phases as one group.
func briefGroups(phases []report.Phase) (groups [][]*report.Phase) {
	var single []*report.Phase
	for _, same := range BySeries(phases) {
		if same[0].Plan.Series != nil {
			groups = append(groups, same)
		} else if same[0].Requests.Planned > 0 {
			single = append(single, same[0])
		}
	}
	if len(single) > 0 {
		groups = append(groups, single)
	}
	return groups
}

// thin keeps so many phases: the key one, the one after it, the ends, and others evenly between.
func thin(phases []*report.Phase, key *report.Phase, most int) []*report.Phase {
	if len(phases) <= most {
		return phases
	}
	at, last := slices.Index(phases, key), len(phases)-1
	wanted := []int{max(at, 0), min(at+1, last), 0, last}
	for i := 1; i < most; i++ {
		wanted = append(wanted, i*last/most)
	}
	kept := map[*report.Phase]bool{}
	for _, i := range wanted {
		if len(kept) < most {
			kept[phases[i]] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(phases), func(p *report.Phase) bool { return !kept[p] })
}

// briefTable has only the columns that say something: a tail that the samples cannot carry is left out.
func briefTable(phases []*report.Phase, marks *figure.Marks) doc.Table {
	first := "Phase"
	if s := phases[0].Plan.Series; s != nil {
		first = SettingColumn(s.Setting)
	}
	t := doc.NewTable(first).WithFigures("ok", "req/s", "audio s/s", "tok/s", "inputs/s", "input tok/s", "TTFT p50", "TTFT p95", "ITL p50", "E2E p50", "E2E p95", "cached", "good")
	cached := slices.ContainsFunc(phases, func(p *report.Phase) bool { return p.Cache.Speedup != nil || orZero(p.Cache.HitRate) >= 0.25 })
	tokens := !slices.ContainsFunc(answered(phases), func(p *report.Phase) bool { return orZero(p.Throughput.OutputTokens) == 0 })
	for _, p := range phases {
		name := p.Name
		if s := p.Plan.Series; s != nil {
			name = figure.Setting(s.Value)
		}
		latency := func(m *metric.Metric, stat string) string {
			m = m.Under(p.Plan.Load.Scheduled())
			if stat != "p50" && slices.Contains(m.In(p).TooFew, stat) {
				return words.Unknown
			}
			return marks.Latency(p, m, stat)
		}
		only := func(shown bool, cell string) string { return cmp.Or(phrase.If(shown, cell), words.Unknown) }
		good := words.Unknown
		if p.Goodput != nil {
			good = figure.Percent(p.Goodput.Share)
		}
		t.Add(name, figure.Successes(p.Requests), only(!tokens, figure.Number(p.Throughput.Requests)), figure.Number(p.Throughput.AudioSeconds),
			marks.Output(only(orZero(p.Throughput.OutputTokens) > 0, figure.Number(p.Throughput.OutputTokens)), p.Tokens.OutputFromChunks > 0),
			figure.Number(p.Throughput.Inputs), only(OnlyInputs(p), figure.Number(p.Throughput.InputTokens)),
			latency(metric.TTFT, "p50"), latency(metric.TTFT, "p95"), latency(metric.ITL, "p50"), latency(metric.E2E, "p50"), latency(metric.E2E, "p95"),
			only(cached, figure.Percent(p.Cache.HitRate)), good)
	}
	return t.Known()
}

// measured names the server, and what all phases have in common.
func measured(r *report.Report) string {
	var all []*report.Phase
	for i := range r.Phases {
		all = append(all, &r.Phases[i])
	}
	lengths := func(p *report.Phase) string {
		return phrase.Join(", ", PerRequest("%s tokens in", p.Tokens.Input, p.Requests),
			phrase.If(orZero(p.Throughput.OutputTokens) > 0, PerRequest("%s out", p.Tokens.Output, p.Requests)), phrase.If(OnlyInputs(p), inputCounts(p)), mediaCounts(p))
	}
	return phrase.Join("; ", phrase.Join(" on ", modelsOf(r), Engine(r.Run.Engine.Name, r.Run.Engine.Version)),
		common(all, func(p *report.Phase) string { return AskedLoad(p.Plan.Load) }), common(all, lengths))
}
