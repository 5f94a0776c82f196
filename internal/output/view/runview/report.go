// Package runview lays out what belongs to one run as a document: its plan, its report, its evidence,
// its diagnosis and a simulator's prediction of it. The parts that are exported recur in the other
// views and in the pages.
package runview

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/agreement"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// Report lays out a run's report.
func Report(r *report.Report) *doc.Document {
	var marks figure.Marks
	found := Findings(r)
	d := doc.New(phrase.Join(": ", "Assay report", r.Run.Scenario), SimulatedBanner(r.Run.Engine.Simulated), StatusBanner(r), Answer(r), Overview(r, len(found)))
	for _, phases := range BySeries(r.Phases) {
		if phases[0].Plan.Series == nil {
			d.Add(Phase(phases[0], &marks))
		} else {
			d.Add(SeriesFacts(phases, r.Capacities), StepTable(phases, &marks), StepNotes(phases), TradeOf(phases).Blocks())
		}
	}
	configuration := Configuration(&r.Run)
	configuration.Add("Settings", CompactJSON(r.Run.Settings))
	d.Add(Stages(r, &marks, slowestShown),
		doc.Section("Cold and warm", CacheTable(r.Phases, &marks)),
		marks.Note(),
		doc.Section("Economics", Economics(r)),
		doc.Section("Findings", found),
		doc.Optional("Configuration", configuration),
		doc.Optional(GlossaryTitle, Glossary(Streamed(r))))
	return d
}

// GlossaryTitle heads the Glossary.
const GlossaryTitle = "What the figures mean"

// Glossary explains the latencies that replies have, with a stream or without.
func Glossary(streamed bool) (p doc.Pairs) {
	p.Add(metric.TTFT.Label, phrase.If(streamed, "From the first byte of the request to the first token."))
	p.Add(metric.ITL.Label, phrase.If(streamed, "The gap before each later token."))
	p.Add(metric.TPOT.Label, phrase.If(streamed, "A request's mean time per output token after the first."))
	p.Add(metric.E2E.Label, "From the first byte of the request to the "+cmp.Or(phrase.If(streamed, "finish reason."), "end of the reply."))
	p.Add("From plan", "Counted from when the request was due, so that a wait to be sent shows too.")
	p.Add("Latencies", "Taken over the measured requests that succeeded. A dash means unknown.")
	return p
}

// Streamed is false for a run whose replies all came in one piece.
func Streamed(r *report.Report) bool {
	return !slices.ContainsFunc(r.Phases, func(p report.Phase) bool { return p.Requests.NoneStreamed() }) ||
		slices.ContainsFunc(r.Phases, func(p report.Phase) bool { return p.TTFT.Count > 0 })
}

// SimulatedBanner is empty for a real engine.
func SimulatedBanner(simulated bool) doc.Banner {
	return doc.Warn.Banner(phrase.If(simulated, "SIMULATED: these figures come from a simulated engine, not from a real model."))
}

// StatusBanner is empty for a sound run.
func StatusBanner(r *report.Report) doc.Banner {
	switch r.Status {
	case report.Invalid:
		return doc.Bad.Banner("INVALID: the client disturbed its own measurement, so these figures do not describe the server. See the findings.")
	case report.Partial:
		return doc.Warn.Banner("PARTIAL: the run stopped before its plan ended" + phrase.If(r.Stopped != "", " ("+r.Stopped+")") + ".")
	}
	sent := slices.ContainsFunc(r.Phases, func(p report.Phase) bool { return p.Requests.Sent > 0 })
	return doc.Bad.Banner(phrase.If(sent && !AnySuccess(r), "No measured request succeeded."))
}

// AnySuccess reports whether any measured request succeeded.
func AnySuccess(r *report.Report) bool {
	return slices.ContainsFunc(r.Phases, func(p report.Phase) bool { return p.Requests.OK > 0 })
}

// Overview says what was run, and that so many findings follow.
func Overview(r *report.Report, findings int) (p doc.Pairs) {
	run, target := &r.Run, &r.Run.Target
	p.Add("Model", phrase.Join(" on ", target.Model, Engine(run.Engine.Name, run.Engine.Version)))
	p.Add("Endpoint", phrase.Join(", ", target.Name, target.URL, string(target.API), target.ProtocolSummary(), phrase.If(target.Proxy != "", "through "+target.Proxy)))
	p = append(p, routes(target)...)
	p.Add("Run", phrase.Join(", ", run.ID, figure.Date(run.Started)))
	if old := run.AttachedTo; old != nil {
		p.Add("Made from", "run "+old.ID+", with further evidence")
	}
	p.Add("Labels", Labels(run.Labels))
	p.Add("Status", phrase.Join(", ", string(r.Status), clock(r), phrase.If(findings > 0, words.Plural(findings, "finding")+" below"),
		phrase.If(run.Redacted, "host names and server messages left out")))
	p.Add("Spent", spent(r.Spent))
	return p
}

// Engine names an engine with its version.
func Engine(name, version string) string {
	if name == "" || name == "unknown" {
		return "an unidentified engine"
	}
	return phrase.Join(" ", name, version)
}

// Labels lists a run's labels.
func Labels(labels map[string]string) string {
	return phrase.Each(", ", slices.Sorted(maps.Keys(labels)), func(key string) string { return key + "=" + labels[key] })
}

func clock(r *report.Report) string {
	var user int64
	for _, p := range r.Phases {
		user += p.Timing.UserClock
	}
	switch r.Run.Client.Clock {
	case record.KernelClock:
		return "timed by the kernel" + phrase.If(user > 0, " ("+words.Plural(user, "request")+" in user space)")
	case record.UserClock:
		return "timed in user space"
	}
	return ""
}

func totalCost(s report.Spent) string {
	switch {
	case s.Cost == nil || s.Uncounted == 0:
		return phrase.Of("%s in all", s.Cost, figure.Money)
	case s.Uncounted >= s.Requests:
		return "unknown: the server gave no usage"
	}
	return figure.Money(*s.Cost) + ", not counting " + words.Plural(s.Uncounted, "request") + " without usage"
}

func spent(s report.Spent) string {
	requests := words.Plural(s.Requests, "request") + " in all"
	if s.Uncounted >= s.Requests {
		return phrase.If(s.Requests > 0, requests+"; the server gave no usage")
	}
	return phrase.Join("; ",
		fmt.Sprintf("%s, %s tokens in, %s out", requests, words.Count(s.InputTokens), words.Count(s.OutputTokens)),
		phrase.Some(s.CacheWriteTokens, "of those in written to the cache"),
		phrase.Of("cost %s", s.Cost, figure.Money),
		phrase.If(s.Uncounted > 0, "not counting "+words.Plural(s.Uncounted, "request")+" without usage"))
}

// Configuration lists how a run's requests were sent, but for the scenario's settings.
func Configuration(run *report.Run) (p doc.Pairs) {
	t, e, c := run.Target, run.Engine, run.Client
	p.Add("Plan digest", run.Digest)
	for _, f := range run.Files {
		p.Add("File", fmt.Sprintf("%s (%s, %s); outside agreement phases, a nonce precedes each prompt", f.Name, f.Format, words.Plural(f.Requests, "request")))
	}
	p.Add("Temperature", cmp.Or(phrase.Of("%s", t.Temperature, figure.Setting), "the server's default"))
	p.Add("Optional fields", strings.Join(t.Fields, ", "))
	p.Add("Refused fields", strings.Join(t.Refused, ", "))
	p.Add("Headers", strings.Join(t.Headers, ", "))
	p.Add("Extra body", CompactJSON(t.ExtraBody))
	p.Add("Time-outs", phrase.Join(", ", phrase.If(t.TimeoutUS > 0, words.Span(t.TimeoutUS)+" a request"),
		phrase.If(t.StallUS > 0, words.Span(t.StallUS)+" of silence")))
	p.Add("Round trip", phrase.Of("%s", t.RoundTripUS, words.Span))
	p.Add("Engine", phrase.Join(", ", Engine(e.Name, e.Version), e.Weights, phrase.Some(e.ContextTokens, "tokens of context"),
		phrase.If(e.Slots > 0, words.Plural(e.Slots, "slot"))))
	p.Add("Client", phrase.Join(", ", phrase.Join(" ", "Assay", c.Version), c.Go, phrase.Join("/", c.OS, c.Arch),
		phrase.If(c.CPUs > 0, words.Plural(c.CPUs, "CPU"))))
	return p
}

// CompactJSON puts stored JSON on one line. It is empty for nothing and for null.
func CompactJSON(raw json.RawMessage) string {
	var out bytes.Buffer
	if json.Compact(&out, raw) != nil {
		return string(raw)
	}
	return phrase.If(out.String() != "null", out.String())
}

// Answers lays out what one run's kept answers show alone.
func Answers(s agreement.Summary) *doc.Document { return doc.New("Answers", answerFacts(s)) }

func answerFacts(s agreement.Summary) (facts doc.Pairs) {
	facts.Add("Kept", phrase.If(s.Answers > 0, words.Plural(s.Answers, "answer")+" to "+words.Plural(s.Prompts, "prompt")))
	if a := s.Self; a != nil {
		facts.Add("Repeats", words.Percent(a.Exact)+" identical; on average "+words.Percent(a.MeanShare)+" of the text comes before they first part")
	}
	facts.Add("Correct", phrase.Of("%s of "+words.Plural(s.Scored, "prompt"), s.Score, words.Percent))
	return facts
}
