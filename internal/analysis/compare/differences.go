package compare

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/base/jsonfile"
	"github.com/assay/assay/internal/evidence/setup"
	"github.com/assay/assay/report"
)

// tokenTolerance is the ratio beyond which mean token counts differ.
const tokenTolerance = 1.01

// runSettings are compared as text. An empty value means that the run has none.
var runSettings = []struct {
	name string
	kind Kind
	of   func(*report.Report) string
}{
	{"model", Subject, func(r *report.Report) string { return r.Run.Target.Model }},
	{"engine", Subject, func(r *report.Report) string { return r.Run.Engine.Name }},
	{"engine_version", Subject, func(r *report.Report) string { return r.Run.Engine.Version }},
	{"weights", Subject, func(r *report.Report) string { return r.Run.Engine.Weights }},
	{"slots", Subject, func(r *report.Report) string { return positive(int64(r.Run.Engine.Slots)) }},
	{"context_tokens", Subject, func(r *report.Report) string { return positive(int64(r.Run.Engine.ContextTokens)) }},
	{"routes", Subject, func(r *report.Report) string { return r.Run.Target.RouteSummary() }},
	{"session_header", Subject, func(r *report.Report) string { return r.Run.Target.SessionHeader }},
	{"assay_version", Subject, func(r *report.Report) string { return r.Run.Client.Version }},
	{"status", Conditions, func(r *report.Report) string { return string(r.Status) }},
	{"api", Conditions, func(r *report.Report) string { return string(r.Run.Target.API) }},
	{"streamed", Conditions, func(r *report.Report) string { return strconv.FormatBool(!r.Run.Target.Unstreamed) }},
	{"protocol", Conditions, func(r *report.Report) string { return r.Run.Target.ProtocolSummary() }},
	{"proxy", Conditions, func(r *report.Report) string { return r.Run.Target.Proxy }},
	{"temperature", Conditions, func(r *report.Report) string { return decimal(r.Run.Target.Temperature, -1) }},
	{"optional_fields", Subject, func(r *report.Report) string { return set(r.Run.Target.Fields) }},
	{"refused_fields", Conditions, func(r *report.Report) string { return set(r.Run.Target.Refused) }},
	{"timeout_us", Conditions, func(r *report.Report) string { return positive(r.Run.Target.TimeoutUS) }},
	{"stall_timeout_us", Conditions, func(r *report.Report) string { return positive(r.Run.Target.StallUS) }},
	{"clock", Conditions, func(r *report.Report) string { return string(r.Run.Client.Clock) }},
	{"shard", Conditions, func(r *report.Report) string { return strings.TrimPrefix(r.Run.Shard.String(), "whole") }},
	{"plan_digest", Conditions, func(r *report.Report) string { return r.Run.Digest }},
}

func positive(n int64) string {
	if n <= 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}

func decimal(v *float64, places int) string {
	if v == nil {
		return ""
	}
	return strconv.FormatFloat(*v, 'f', places, 64)
}

func set(names []string) string { return strings.Join(slices.Sorted(slices.Values(names)), ", ") }

func mapped[T, U any](all []T, f func(T) U) []U {
	out := make([]U, len(all))
	for i, v := range all {
		out[i] = f(v)
	}
	return out
}

func allSame(values []string) bool { return len(slices.Compact(slices.Clone(values))) <= 1 }

type differences []Difference

func (d *differences) add(setting string, kind Kind, phase string, values []string) {
	*d = append(*d, Difference{setting, kind, phase, mapped(values, func(v string) *string {
		if v == "" {
			return nil
		}
		return &v
	})})
}

func (d *differences) addIfAny(setting string, kind Kind, values []string) {
	if !allSame(values) {
		d.add(setting, kind, "", values)
	}
}

func runDifferences(runs []analysis.Run) ([]Difference, error) {
	d := differences{}
	for _, s := range runSettings {
		d.addIfAny(s.name, s.kind, mapped(runs, func(r analysis.Run) string { return s.of(r.Report) }))
	}
	// Under one digest, settings differ only in what leaves the requests as they are, such as a price.
	kind := Conditions
	if allSame(mapped(runs, func(r analysis.Run) string { return r.Report.Run.Digest })) {
		kind = Subject
	}
	settings, settingsErr := InJSON("settings", kind, mapped(runs, func(r analysis.Run) json.RawMessage { return r.Report.Run.Settings })...)
	bodies, bodiesErr := InJSON("extra_body", Conditions, mapped(runs, func(r analysis.Run) json.RawMessage { return r.Report.Run.Target.ExtraBody })...)
	d = append(append(d, settings...), bodies...)
	labels := map[string]string{}
	for _, run := range runs {
		maps.Copy(labels, run.Report.Run.Labels)
	}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		d.addIfAny("labels."+key, Subject, mapped(runs, func(r analysis.Run) string { return r.Report.Run.Labels[key] }))
	}
	for _, c := range setup.Changes(mapped(runs, func(r analysis.Run) *setup.Config { return r.Config })...) {
		d.add(c.Name, Subject, "", c.Values)
	}
	return d, errors.Join(settingsErr, bodiesErr)
}

// InJSON lists where the runs' JSON documents differ, by paths that start with root.
func InJSON(root string, kind Kind, byRun ...json.RawMessage) (_ []Difference, err error) {
	trees := make([]any, len(byRun))
	for i, raw := range byRun {
		if trees[i], err = jsonfile.Tree(raw); err != nil {
			return nil, fmt.Errorf("%s of run %d: %w", root, i+1, err)
		}
	}
	var d differences
	d.addTree(root, kind, trees)
	return d, nil
}

// addTree descends as long as every run has an object, or a list of objects, so that each difference
// is named by its own key.
func (d *differences) addTree(path string, kind Kind, nodes []any) {
	keys := map[string]any{}
	var objects, lists, longest int
	for _, node := range nodes {
		if object, ok := node.(map[string]any); ok {
			objects++
			maps.Copy(keys, object)
		} else if list, ok := node.([]any); ok && len(list) > 0 && isObject(list[0]) {
			lists++
			longest = max(longest, len(list))
		}
	}
	switch len(nodes) {
	case objects:
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			d.addTree(path+"."+key, kind, mapped(nodes, func(n any) any { return n.(map[string]any)[key] }))
		}
	case lists:
		for i := range longest {
			d.addTree(fmt.Sprintf("%s[%d]", path, i), kind, mapped(nodes, func(n any) any { return element(n.([]any), i) }))
		}
	default:
		d.addIfAny(path, kind, mapped(nodes, leafText))
	}
}

func isObject(node any) bool {
	_, ok := node.(map[string]any)
	return ok
}

func element(list []any, i int) any {
	if i < len(list) {
		return list[i]
	}
	return nil
}

// leafText writes a node as JSON with sorted keys, but a string bare and null as nothing.
func leafText(node any) string {
	if s, ok := node.(string); ok || node == nil {
		return s
	}
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(node) // What was decoded can be encoded.
	return strings.TrimSuffix(b.String(), "\n")
}

// matchDifferences finds where the servers were in fact given, or did, different work. Runs in which
// nothing succeeded have no say.
func matchDifferences(m *Match) []Difference {
	var d differences
	present := slices.DeleteFunc(slices.Clone(m.Phases), func(p *Population) bool { return p == nil || p.Requests.OK == 0 })
	add := func(setting string, differ bool, of func(*Population) string) {
		if differ && !allSame(mapped(present, of)) {
			d.add(setting, Conditions, m.Name, mapped(m.Phases, func(p *Population) string {
				if p == nil {
					return ""
				}
				return of(p)
			}))
		}
	}
	lengths := func(setting string, of func(*Population) *float64) {
		add(setting, beyondTolerance(mapped(present, of)), func(p *Population) string { return decimal(of(p), 2) })
	}
	lengths("input_tokens", func(p *Population) *float64 { return p.InputTokens })
	lengths("output_tokens", func(p *Population) *float64 { return p.OutputTokens })
	add("cache_verdict", true, func(p *Population) string { return string(p.CacheVerdict) })
	add("throttled", true, func(p *Population) string { return strconv.FormatBool(p.Throttled) })
	return d
}

// beyondTolerance is also true where a count is unknown, since it cannot then be shown to match.
func beyondTolerance(means []*float64) bool {
	if len(means) == 0 || slices.Contains(means, nil) {
		return true
	}
	values := mapped(means, func(v *float64) float64 { return *v })
	return slices.Max(values) > slices.Min(values)*tokenTolerance
}
