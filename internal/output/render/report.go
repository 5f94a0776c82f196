package render

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// Report writes a run's report. As JSON it has the content of report.json.
func Report(w io.Writer, format Format, r *report.Report) error {
	if format == HTML {
		return RunPage(w, r, PageEvidence{})
	}
	return write(w, format, r, func() *document { return reportDocument(r) })
}

func reportDocument(r *report.Report) *document {
	d := &document{title: join(": ", "Assay report", r.Run.Scenario)}
	var marks legend
	found := findingList(slices.DeleteFunc(slices.Clone(r.Findings), func(f report.Finding) bool { return saidAbove(r, f) }))
	d.add(simulatedBanner(r.Run.Engine.Simulated), statusBanner(r), overview(r, len(found)))
	for _, group := range bySeries(r.Phases) {
		if group[0].Plan.Series == nil {
			d.add(phaseSection(group[0], &marks)...)
		} else {
			d.add(seriesSection(group, r.Capacities, &marks)...)
		}
	}
	d.add(stageSections(r, &marks)...)
	d.add(section("Cold and warm", cacheTable(r.Phases, &marks))...)
	d.add(marks.note())
	d.add(section("Findings", found)...)
	d.add(fold{summary: "Configuration", blocks: []block{configuration(&r.Run)}, pageOnly: true})
	d.add(fold{summary: "What the figures mean", blocks: []block{glossary}, pageOnly: true})
	return d
}

var glossary = pairs{
	{"TTFT", "From the first byte of the request to the first token."},
	{"ITL", "The gap before each later token."},
	{"TPOT", "A request's mean time per output token after the first."},
	{"E2E", "From the first byte of the request to the finish reason."},
	{"From plan", "Counted from when the request was due, so that a wait to be sent shows too."},
	{"Latencies", "Taken over the measured requests that succeeded. A dash means unknown."},
}

func simulatedBanner(simulated bool) banner {
	return banner{toneWarn, when(simulated, "SIMULATED: these figures come from a simulated engine, not from a real model.")}
}

func statusBanner(r *report.Report) banner {
	var sent, ok int64
	for _, p := range r.Phases {
		sent, ok = sent+p.Requests.Sent, ok+p.Requests.OK
	}
	switch {
	case r.Status == report.Invalid:
		return banner{toneBad, "INVALID: the client disturbed its own measurement, so these figures do not describe the server. See the findings."}
	case r.Status == report.Partial:
		return banner{toneWarn, "PARTIAL: " + join(" ", "the run stopped before its plan ended", when(r.Stopped != "", "("+r.Stopped+")")) + "."}
	case sent > 0 && ok == 0:
		return banner{toneBad, "No measured request succeeded."}
	}
	return banner{}
}

func overview(r *report.Report, found int) pairs {
	run := &r.Run
	var p pairs
	p.add("Model", join(" on ", run.Target.Model, engineName(run.Engine)))
	p.add("Endpoint", join(", ", run.Target.Name, run.Target.URL, string(run.Target.API), run.Target.Protocol,
		when(run.Target.Proxy != "", "through "+run.Target.Proxy)))
	p.add("Run", join(", ", run.ID, when(!run.Started.IsZero(), run.Started.UTC().Format("2006-01-02 15:04 UTC"))))
	if old := run.AttachedTo; old != nil {
		p.add("Made from", "run "+old.ID+", with further evidence")
	}
	p.add("Labels", labelList(run.Labels))
	p.add("Status", join(", ", string(r.Status), clock(r), when(found > 0, words.Plural(found, "finding")+" below"),
		when(run.Redacted, "host names and server messages left out")))
	p.add("Spent", spent(r.Spent))
	return p
}

func engineName(e report.Engine) string {
	if e.Name == "" || e.Name == "unknown" {
		return "an unidentified engine"
	}
	return join(" ", e.Name, e.Version)
}

func labelList(labels map[string]string) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		parts = append(parts, key+"="+labels[key])
	}
	return join(", ", parts...)
}

func clock(r *report.Report) string {
	var user int64
	for _, p := range r.Phases {
		user += p.Timing.UserClock
	}
	switch r.Run.Client.Clock {
	case record.KernelClock:
		return "timed by the kernel" + when(user > 0, " ("+words.Plural(user, "request")+" in user space)")
	case record.UserClock:
		return "timed in user space"
	}
	return ""
}

func spent(s report.Spent) string {
	if s.Requests == 0 {
		return ""
	}
	if s.Uncounted >= s.Requests {
		return words.Plural(s.Requests, "request") + " in all; the server gave no usage"
	}
	return join("; ",
		fmt.Sprintf("%s in all, %s tokens in, %s out", words.Plural(s.Requests, "request"), words.Count(s.InputTokens), words.Count(s.OutputTokens)),
		phrase("cost %s", s.Cost, money),
		when(s.Uncounted > 0, "not counting "+words.Plural(s.Uncounted, "request")+" without usage"))
}

// saidAbove reports whether a banner or a phase already says what a finding does.
func saidAbove(r *report.Report, f report.Finding) bool {
	switch f.Code {
	case "simulated":
		return r.Run.Engine.Simulated
	case "partial":
		return r.Status == report.Partial
	case "weights-in-page-cache":
		return slices.ContainsFunc(r.Phases, func(p report.Phase) bool { return p.Name == f.Phase && p.Plan.Series == nil && len(p.Starts) > 0 })
	}
	return false
}

// findingList says once what several phases have in common, as the steps of a sweep often do.
func findingList(all []report.Finding) findings {
	var order []report.Finding
	phases := map[report.Finding][]string{}
	for _, f := range all {
		key := report.Finding{Code: f.Code, Message: f.Message}
		if _, seen := phases[key]; !seen {
			order = append(order, key)
		}
		phases[key] = append(phases[key], f.Phase)
	}
	var list findings
	for _, f := range order {
		list = append(list, finding{join(" in ", f.Code, join(", ", phases[f]...)), f.Message})
	}
	return list
}

func configuration(run *report.Run) pairs {
	t, e, c := run.Target, run.Engine, run.Client
	var p pairs
	p.add("Plan digest", run.Digest)
	p.add("Temperature", cmp.Or(phrase("%s", t.Temperature, setting), "the server's default"))
	p.add("Optional fields", strings.Join(t.Fields, ", "))
	p.add("Refused fields", strings.Join(t.Refused, ", "))
	p.add("Headers", strings.Join(t.Headers, ", "))
	p.add("Extra body", compactJSON(t.ExtraBody))
	p.add("Time-outs", join(", ", when(t.TimeoutUS > 0, words.Span(t.TimeoutUS)+" a request"), when(t.StallUS > 0, words.Span(t.StallUS)+" of silence")))
	p.add("Round trip", phrase("%s", t.RoundTripUS, words.Span))
	p.add("Engine", join(", ", engineName(e), e.Weights,
		when(e.ContextTokens > 0, words.Count(e.ContextTokens)+" tokens of context"), when(e.Slots > 0, words.Plural(e.Slots, "slot"))))
	p.add("Client", join(", ", join(" ", "Assay", c.Version), c.Go, join("/", c.OS, c.Arch), when(c.CPUs > 0, words.Plural(c.CPUs, "CPU"))))
	p.add("Settings", compactJSON(run.Settings))
	return p
}
