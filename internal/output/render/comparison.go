package render

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/report"
)

// Comparison writes runs side by side. As JSON it is the content of comparison.json.
func Comparison(w io.Writer, format Format, c *compare.Comparison) error {
	if format == HTML {
		return ComparisonPage(w, c, nil)
	}
	return write(w, format, c, func() *document { return (&comparisonView{Comparison: c}).document() })
}

type comparisonView struct {
	*compare.Comparison
	marks legend
}

func (v *comparisonView) document() *document {
	d := &document{title: "Assay comparison"}
	d.add(v.banners()...)
	d.add(v.runList(), note(v.methodNote()))
	d.add(section("What differs", v.differenceTable())...)
	for i := range v.Matches {
		if m := &v.Matches[i]; !v.inSweep(m) {
			d.add(v.matchSection(m, &v.marks)...)
		}
	}
	for _, s := range v.Sweeps {
		d.add(v.sweepSection(s)...)
	}
	d.add(v.marks.note())
	d.add(section("Capacity", v.capacityList())...)
	d.add(section("Not compared", v.unmatchedList())...)
	for i := range v.Agreement {
		d.add(agreementSection(&v.Agreement[i].Result, v.Runs[0].Name, v.Agreement[i].Run)...)
	}
	d.add(section("Findings of the runs", v.findingCodes())...)
	d.add(fold{summary: "Run identities", blocks: []block{v.identities()}, pageOnly: true})
	d.add(fold{summary: "What the figures mean", blocks: []block{glossary}, pageOnly: true})
	return d
}

// names lists the runs for which a condition holds.
func (v *comparisonView) names(holds func(compare.Side) bool) string {
	var names []string
	for _, s := range v.Runs {
		names = append(names, when(holds(s), s.Name))
	}
	return join(", ", names...)
}

func (v *comparisonView) modelsDiffer() bool {
	return slices.ContainsFunc(v.Runs, func(s compare.Side) bool { return s.Model != v.Runs[0].Model })
}

// fromChunks reports whether a run's output was counted in chunks anywhere, for want of usage.
func fromChunks(s compare.Side) bool { return slices.Contains(s.Findings, "no-usage") }

// byChars reports whether characters are the better measure of output.
func (v *comparisonView) byChars() bool {
	return v.modelsDiffer() || slices.ContainsFunc(v.Runs, fromChunks)
}

// chunked reports whether a figure counts chunks as tokens in any of the runs given.
func (v *comparisonView) chunked(f compare.Figure, runs ...int) bool {
	return f.Metric == metric.TokenRate.Name && slices.ContainsFunc(runs, func(run int) bool { return fromChunks(v.Runs[run]) })
}

func (v *comparisonView) banners() []block {
	var all []block
	say := func(t tone, before, names string) {
		all = append(all, banner{t, when(names != "", before+names+".")})
	}
	say(toneWarn, "SIMULATED, not a real model: ", v.names(func(s compare.Side) bool { return s.Simulated }))
	say(toneBad, "INVALID, since the client disturbed its own measurement: ", v.names(func(s compare.Side) bool { return s.Status == report.Invalid }))
	say(toneWarn, "The client was late at times, which may have moved the latencies. See the findings of: ", v.names(func(s compare.Side) bool {
		return s.Status != report.Invalid && slices.ContainsFunc(s.Findings, lateness)
	}))
	say(toneWarn, "Compare characters a second, since chunks stand in for tokens where the server gave no usage: ", v.names(fromChunks))
	say(toneWarn, "PARTIAL, stopped before the plan ended: ", v.names(func(s compare.Side) bool { return s.Status == report.Partial }))
	say(toneBad, "The same run appears more than once: ", v.names(func(s compare.Side) bool {
		return s.ID != "" && slices.ContainsFunc(v.Runs, func(o compare.Side) bool { return o.ID == s.ID && o.Name != s.Name })
	}))
	var conditions []string
	for _, d := range v.Differences {
		name, _, _ := strings.Cut(d.Setting, ".")
		if name = settingName(name); d.Kind == compare.Conditions && !slices.Contains(conditions, name) {
			conditions = append(conditions, name)
		}
	}
	say(toneWarn, "NOT LIKE FOR LIKE. The runs differ in: ", join(", ", conditions...))
	return append(all,
		banner{toneWarn, when(v.modelsDiffer(), "The models differ, and so may their tokens: compare characters a second, not tokens a second or ITL.")},
		banner{toneBad, when(len(v.Matches) == 0, "No phases had the same load and cache state, so there are no ratios.")})
}

func (v *comparisonView) runList() pairs {
	var list pairs
	for _, s := range v.Runs {
		list.add(s.Name, join(", ", join(" on ", s.Model, engineName(report.Engine{Name: s.Engine, Version: s.Version})),
			s.URL, phrase("round trip %s", s.RoundTripUS, words.Span)))
	}
	return list
}

func (v *comparisonView) methodNote() string {
	first := v.Runs[0].Name
	apart := v.names(func(s compare.Side) bool { return !s.Interleaved && s.Name != first })
	return join(" ", "Ratios are to "+first+", with "+words.Percent(v.Confidence)+" intervals in brackets.",
		when(apart == "", "The runs took turns."),
		when(apart != "", "Drift between runs is unmeasured for "+apart+", which did not take turns with "+first+"."),
		when(v.names(func(s compare.Side) bool { return s.Redacted }) != "", "Host names and server messages were left out."))
}

func (v *comparisonView) differenceTable() table {
	const longestValue, digestChars = 120, 12
	t := table{columns: []column{{name: "Setting"}}}
	for _, s := range v.Runs {
		t.columns = append(t.columns, column{name: s.Name})
	}
	for _, d := range v.Differences {
		row := []string{join(" in ", strings.TrimPrefix(d.Setting, "settings."), d.Phase)}
		for _, value := range d.Values {
			row = append(row, known(value, func(s string) string {
				if d.Setting == "plan_digest" {
					return shorten(s, digestChars)
				}
				return shorten(s, longestValue)
			}))
		}
		t.add(row...)
	}
	return t
}

func (v *comparisonView) capacityList() pairs {
	var list pairs
	for _, c := range v.Capacities {
		found := capacity(c.Capacity, nil)
		// A comparison does not say which of a run's steps are invalid.
		if slices.ContainsFunc(v.Runs, func(s compare.Side) bool { return s.Name == c.Run && s.Status == report.Invalid }) {
			found = "not known: the run is invalid"
		}
		list.add(c.Run, c.Name+": "+found+when(c.Objectives != nil, " ("+objectives(c.Objectives)+")"))
	}
	return list
}

func (v *comparisonView) unmatchedList() findings {
	var list findings
	for _, u := range v.Unmatched {
		why := "no other run has this load and cache state"
		if u.Ambiguous {
			why = "other phases have this load and cache state, but none that is surely its counterpart"
		}
		list = append(list, finding{u.Run, u.Phase + " (" + place(u.Place) + "): " + why + "."})
	}
	return list
}

func place(p compare.Place) string {
	return join(", ", askedLoad(p.Load), when(p.Load.NewConnections, "new connections"), string(p.Cache))
}

func (v *comparisonView) findingCodes() pairs {
	var list pairs
	for _, s := range v.Runs {
		list.add(s.Name, join(", ", slices.DeleteFunc(slices.Clone(s.Findings), func(code string) bool { return code == "simulated" })...))
	}
	return list
}

func (v *comparisonView) identities() pairs {
	var list pairs
	for _, s := range v.Runs {
		list.add(s.Name, cmp.Or(join(", ", s.ID, s.Digest), unknown))
	}
	return list
}
