package gate

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/evidence/setup"
	"github.com/assay/assay/report"
)

// admit checks the runs as wholes, and reports whether their figures may be judged.
func (j *judge) admit() bool {
	for i, r := range j.runs {
		j.checkStatus(r, j.nameOf(i))
		j.checkAge(r, j.nameOf(i))
		for k, earlier := range j.runs[:i] {
			if sameRun(earlier, r) {
				j.refuse("same-run", "", "One run was given twice, as %s and as %s. A run says nothing about itself: make another.", j.nameOf(k), j.nameOf(i))
			}
		}
		if s := r.Report.Run.Shard; s != nil {
			j.note("shard", "", "The run of %s is shard %s alone, with a part of the requests and of the throughput.", j.nameOf(i), s)
		}
		j.noteResumed(r.Report.Run.Resumed, j.nameOf(i))
		if r.Report.Run.Engine.Simulated {
			j.note("simulated", "", "Figures from a simulated engine say nothing of a real model.")
		}
	}
	j.checkExpected()
	for _, b := range j.baselines {
		j.compareRuns(&b.Report.Run, &j.candidate.Report.Run)
		for _, c := range setup.Changes(b.Config, j.candidate.Config) {
			j.verdict.Differences = appendNew(j.verdict.Differences, Difference{Name: c.Name, Baseline: c.Values[0], Candidate: c.Values[1]})
		}
	}
	if len(j.verdict.Reasons) > 0 {
		return false
	}
	j.noteDrift()
	return true
}

// nameOf names the i-th baseline, or past the last one the candidate.
func (j *judge) nameOf(i int) string {
	switch {
	case i >= len(j.baselines):
		return "the candidate"
	case j.anchored:
		return "the anchor"
	case len(j.baselines) == 1:
		return "the baseline"
	}
	return fmt.Sprintf("baseline %d", i+1)
}

func (j *judge) noteResumed(all []report.Resumption, name string) {
	var places []string
	var setAside, failed int64
	for _, at := range all {
		places, setAside, failed = append(places, at.Where), setAside+at.SetAside, failed+at.Failed
	}
	if len(all) > 0 {
		j.note("resumed", "", "The run of %s was resumed at %s, which set aside %s (%s failed).",
			name, words.List(places, "and"), words.Plural(setAside, "request"), words.Count(failed))
	}
}

func sameRun(a, b analysis.Run) bool {
	return a.Report == b.Report || a.Digest != "" && a.Digest == b.Digest || a.Report.Run.ID != "" && a.Report.Run.MeasuredAs() == b.Report.Run.MeasuredAs()
}

func (j *judge) checkStatus(r analysis.Run, name string) {
	switch r.Report.Status {
	case report.Complete:
	case report.Partial:
		j.refuse("partial-run", "", "The run of %s is partial (%s). Run it again to its end.", name, cmp.Or(r.Report.Stopped, "it stopped early"))
	default:
		j.refuse("invalid-run", "", "The run of %s is %s, so its figures do not describe the server. Its findings say why.", name, cmp.Or(r.Report.Status, "of unknown status"))
	}
}

// clockSkew is how far in the future a run may be dated before its age counts as unknown.
const clockSkew = time.Hour

func (j *judge) checkAge(r analysis.Run, name string) {
	limit, now := j.policy.MaxAge, j.options.Now
	if limit == 0 {
		return
	}
	started := r.Report.Run.Started.UTC()
	switch age := now.Sub(started); {
	case age > limit:
		j.refuse("too-old", "", "The run of %s began at %s, which is longer ago than the policy's max_age. Measure it again.", name, started.Format(time.RFC3339))
	case age < -clockSkew:
		j.refuse("too-old", "", "The run of %s is dated %s, in the future, so its age is unknown. Check the clocks.", name, started.Format(time.RFC3339))
	}
}

func (j *judge) checkExpected() {
	want, run := j.policy.Expect, &j.candidate.Report.Run
	check := func(what string, pattern policy.Pattern, got string) {
		switch {
		case pattern == "":
		case got == "":
			j.refuse("unexpected-candidate", "", "The policy expects the %s %q, and the candidate's run records none.", what, pattern)
		case !pattern.Matches(got):
			j.refuse("unexpected-candidate", "", "The policy expects the %s %q, but the candidate's is %q.", what, pattern, got)
		}
	}
	check("model", want.Model, run.Target.Model)
	check("engine", want.Engine, run.Engine.Name)
	check("engine version", want.EngineVersion, run.Engine.Version)
	for _, name := range slices.Sorted(maps.Keys(want.Labels)) {
		check("label "+name+" to be", want.Labels[name], run.Labels[name])
	}
}

// block records a difference that stops the gate, and reports whether the user allowed it.
func (j *judge) block(d Difference) bool {
	d.Blocking, d.Allowed = true, slices.Contains(j.verdict.Allowed, d.Name)
	j.verdict.Differences = appendNew(j.verdict.Differences, d)
	return d.Allowed
}

func (j *judge) compareRuns(b, c *report.Run) {
	if b.Digest != c.Digest && !j.block(Difference{Name: policy.AllowPlan, Baseline: b.Digest, Candidate: c.Digest}) {
		j.refuse("plan-differs", "", "The runs differ in plan digest, so they did not send the same workload%s.%s Run both from one scenario, or pass --allow plan.",
			settingsApart(b.Settings, c.Settings), filesApart(b, c))
	}
	if b.Shard.String() != c.Shard.String() {
		j.refuse("shard", "", "The runs are not the same part of their plan: the baseline is %s and the candidate is %s. Join a run's shards with assay merge first.", b.Shard, c.Shard)
	}
	theirs := conditions(b)
	for i, own := range conditions(c) {
		if own.value != theirs[i].value {
			j.verdict.Differences = appendNew(j.verdict.Differences, Difference{Name: own.name, Baseline: theirs[i].value, Candidate: own.value})
		}
	}
}

type condition struct{ name, value string }

// conditions lists what may differ between runs without stopping the gate, since it is often the
// very thing being tested.
func conditions(r *report.Run) []condition {
	temperature := "not sent"
	if t := r.Target.Temperature; t != nil {
		temperature = fmt.Sprint(*t)
	}
	names := func(list []string) string { return strings.Join(slices.Sorted(slices.Values(list)), ", ") }
	return []condition{
		{"model", r.Target.Model},
		{"engine", r.Engine.Name},
		{"engine_version", r.Engine.Version},
		{"weights", r.Engine.Weights},
		{"slots", nonZero(r.Engine.Slots)},
		{"context_tokens", nonZero(r.Engine.ContextTokens)},
		{"simulated", strconv.FormatBool(r.Engine.Simulated)},
		{"api", string(r.Target.API)},
		{"routes", r.Target.RouteSummary()},
		{"session_header", r.Target.SessionHeader},
		{"protocol", r.Target.ProtocolSummary()},
		{"proxy", r.Target.Proxy},
		{"temperature", temperature},
		{"extra_body", compact(r.Target.ExtraBody)},
		{"optional_fields", names(r.Target.Fields)},
		{"headers", names(r.Target.Headers)},
		{"timeout", (time.Duration(r.Target.TimeoutUS) * time.Microsecond).String()},
		{"stall_timeout", (time.Duration(r.Target.StallUS) * time.Microsecond).String()},
		{"clock", string(r.Client.Clock)},
		{"assay_version", r.Client.Version},
	}
}

func nonZero(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

func compact(raw json.RawMessage) string {
	var out bytes.Buffer
	if json.Compact(&out, raw) != nil || out.String() == "null" {
		return ""
	}
	return out.String()
}

// settingsApart names the first few settings in which two plans differ, in brackets.
func settingsApart(baseline, candidate json.RawMessage) string {
	const most = 5
	differences, _ := compare.InJSON("", compare.Conditions, baseline, candidate) // Without them the refusal still stands.
	var parts []string
	for _, d := range differences {
		value := func(run int) string { return *cmp.Or(d.Values[run], new("unset")) }
		parts = append(parts, fmt.Sprintf("%s is %.40s against the baseline's %.40s", cmp.Or(strings.TrimPrefix(d.Setting, "."), "the scenario"), value(1), value(0)))
	}
	if len(parts) > most {
		parts = append(parts[:most], fmt.Sprintf("%d more", len(parts)-most))
	}
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, "; ") + ")"
}

func (j *judge) noteDrift() {
	switch {
	case len(j.baselines) != 1 || j.verdict.Evidence.Interleaved || j.verdict.History.showsDrift():
	case j.policy.RunNoise > 0:
		j.note("drift-unmeasured", "", "Drift between these two separate runs is unmeasured. The policy's run_noise of %s stands in for it.", words.Percent(j.policy.RunNoise))
	case j.verdict.Method != policy.ByIntervals:
		j.note("drift-unmeasured", "", "Drift between these two separate runs is unmeasured. The spread between their rounds stands in for it.")
	default:
		j.note("drift-unmeasured", "", "Drift between these two separate runs is unmeasured, and could pass for a change. A duel, several baselines or the policy's run_noise allows for it.")
	}
}
