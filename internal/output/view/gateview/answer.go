package gateview

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/group"
	"github.com/assay/assay/internal/output/phrase"
)

// Short lays out a verdict in about 25 lines. dir is where it is stored, if it is.
func Short(v *gate.Verdict, dir string) *doc.Document {
	rest := "add --full to assay gate or assay show."
	if dir != "" {
		rest = "assay show " + phrase.Quoted(dir) + " --full"
	}
	return doc.New(Title(v), headline(v), Answer(v), doc.Note(phrase.Join(" ", abbreviations(v), "For every rule and note: "+rest)))
}

// Answer says what got worse or what was ruled out, why, and what to do.
func Answer(v *gate.Verdict) doc.Blocks {
	return doc.Blocks{SimulatedBanner(v), ruledOut(v), append(reasons(v), worst(v)...), slices.Concat(caveats(v), changed(v), advice(v)), next(v)}
}

func ruledOut(v *gate.Verdict) doc.Paragraph {
	if v.Verdict == gate.Pass || v.RuledOut == "" {
		return doc.Paragraph(v.RuledOut)
	}
	return doc.Paragraph("Shown so far: " + strings.ToLower(v.RuledOut[:1]) + v.RuledOut[1:])
}

// reasons lists those that do more than sum the rules up.
func reasons(v *gate.Verdict) (list doc.List) {
	own := slices.DeleteFunc(slices.Clone(v.Reasons), gate.Reason.SumsUp)
	for _, same := range group.By(own, func(r gate.Reason) [2]string { return [2]string{r.Code, r.Message} }) {
		list.Add(phrase.Join(" in ", same[0].Code, phrase.Each(", ", same, func(r gate.Reason) string { return r.Phase })), same[0].Message)
	}
	return list
}

// ruleLine names a rule and gives its figures.
func ruleLine(v *gate.Verdict, r gate.Rule) doc.Item {
	return doc.Item{Label: placed(figureName(r), phaseOf(v, r.Phase), r.Group), Text: inOneLine(r)}
}

// phaseOf is empty where the verdict has no other phase.
func phaseOf(v *gate.Verdict, phase string) string {
	return phrase.If(slices.ContainsFunc(v.Rules, func(r gate.Rule) bool { return r.Phase != phase }), phase)
}

// worstRules returns the worst of the rules that gave the verdict, as many as fit a few lines, and the rest.
// The figures of a disturbed run are none of the server's, so its reason speaks for its rules.
func worstRules(v *gate.Verdict) (shown, rest []gate.Rule) {
	const mostLines, lineWidth = 6, 74
	rules := where(v.With(v.Verdict), func(r gate.Rule) bool { return r.Verdict != gate.Pass && r.Code != gate.CodeDisturbed })
	slices.SortStableFunc(rules, WorseFirst)
	lines := 0
	for i, r := range rules {
		line := ruleLine(v, r)
		lines += 1 + utf8.RuneCountInString(line.Label+line.Text)/lineWidth
		// The last rule may have the line that would count the rest.
		if i > 0 && (lines > mostLines || lines == mostLines && i < len(rules)-1) {
			return rules[:i], rules[i:]
		}
	}
	return rules, nil
}

func worst(v *gate.Verdict) (list doc.List) {
	shown, rest := worstRules(v)
	for _, r := range shown {
		line := ruleLine(v, r)
		if r.Verdict == gate.Inconclusive {
			line.Text = phrase.Join(", ", line.Text, phrase.If(excess(r) > 1 && r.Code == "uncertain", "but that may be noise"))
		}
		line.Text = phrase.Join(". ", line.Text, widening(r))
		list = append(list, line)
	}
	if len(rest) > 0 {
		phases := group.Names(rest, func(r gate.Rule) string { return phaseOf(v, r.Phase) })
		list.Add("", phrase.Join(", in ", "and "+words.Count(len(rest))+" more", firstFew(phases, ", ")))
	}
	// More rounds are the cure for an uncertain rule. Any other that is open has to say what it lacks.
	lacking := where(shown, func(r gate.Rule) bool { return r.Verdict == gate.Inconclusive && r.Code != "uncertain" })
	for _, same := range group.By(lacking, func(r gate.Rule) string { return r.Code }) {
		list.Add(same[0].Code, same[0].Reason)
	}
	return list
}

// firstFew joins the first few items, and counts the others.
func firstFew(items []string, separator string) string {
	const most = 3
	if len(items) > most {
		return strings.Join(items[:most], separator) + separator + "and " + words.Plural(len(items)-most, "other")
	}
	return strings.Join(items, separator)
}

// abbreviations spells out those that the short form's rules have.
func abbreviations(v *gate.Verdict) string {
	shown, _ := worstRules(v)
	names := phrase.Each(" ", append(shown, worseButPassed(v)...), figureName)
	return phrase.Each(" ", []*metric.Metric{metric.TTFT, metric.ITL, metric.TPOT, metric.E2E}, func(m *metric.Metric) string {
		return phrase.If(strings.Contains(names, m.Label), m.Label+": "+strings.ToLower(m.Title)+".")
	})
}

// worseButPassed returns the rules that are beyond their limits, and do not stop a pass.
func worseButPassed(v *gate.Verdict) []gate.Rule {
	rules := where(v.Rules, func(r gate.Rule) bool {
		return r.Code == gate.CodeWorseByChance || r.Advisory && r.Verdict == gate.Fail
	})
	slices.SortStableFunc(rules, WorseFirst)
	return rules
}

// caveats lists what is worse or unlike, and did not bear on the verdict. No form leaves any of it out.
func caveats(v *gate.Verdict) (p doc.Pairs) {
	for _, r := range worseButPassed(v) {
		line := ruleLine(v, r)
		if r.Verdict == gate.Fail {
			p.Add("Advisory", line.Label+": "+line.Text+". It failed, and does not count.")
		} else {
			p.Add("Worse", line.Label+": "+line.Text+". It may be chance.")
		}
	}
	worse := slices.DeleteFunc(slices.Clone(v.Notes), func(n gate.Note) bool { return !n.Worse })
	for _, same := range group.By(worse, func(n gate.Note) string { return n.Message }) {
		phases := phrase.Each(", ", same, func(n gate.Note) string { return phaseOf(v, n.Phase) })
		p.Add("Worse", phrase.If(phases != "", "In "+phases+": ")+same[0].Message)
	}
	for _, d := range v.Differences {
		if d.Allowed {
			p.Add("Allowed", difference(d))
		}
	}
	return p
}

// changed names the settings in which the runs differ.
func changed(v *gate.Verdict) (p doc.Pairs) {
	var all []string
	for _, d := range v.Differences {
		if !d.Blocking {
			all = append(all, difference(d))
		}
	}
	p.Add("Changed", firstFew(all, "; "))
	return p
}

// difference gives a setting's two values. Long ones are cut to the part in which they differ.
func difference(d gate.Difference) string {
	const longest, context = 32, 8
	before, after := []rune(cmp.Or(d.Baseline, "unset")), []rune(cmp.Or(d.Candidate, "unset"))
	shared := 0
	for shared < min(len(before), len(after)) && before[shared] == after[shared] {
		shared++
	}
	brief := func(value []rune) string {
		if max(len(before), len(after)) > longest && shared > 2*context {
			return "..." + phrase.Shorten(string(value[shared-context:]), longest)
		}
		return phrase.Shorten(string(value), longest)
	}
	return placed(d.Name, d.Phase) + ": " + brief(before) + " → " + brief(after)
}

// advice gives a failure's cause and what to do about it, and a pass the first of its notes.
func advice(v *gate.Verdict) (p doc.Pairs) {
	step := func(text string) { p = append(p, doc.Item{Label: "Next", Text: text, HasCommands: true}) }
	first := func(all []string) string { return cmp.Or(all...) }
	switch lead := v.Diagnosis; {
	case v.Verdict == gate.Pass:
		const most = 3
		notes := Notes(v)
		for _, n := range notes[:min(len(notes), most)] {
			p.Add("Note", n.Label+": "+n.Text)
		}
		p.Add("Note", phrase.If(len(notes) > most, fmt.Sprintf("and %d more", len(notes)-most)))
	case lead != nil && lead.Cause != nil:
		p.Add("Why", phrase.Join(" ", lead.Summary, first(lead.Cause.Evidence)))
		step(cmp.Or(first(lead.Cause.Remedies), lead.Cause.Check, explainStep(v)))
	case lead != nil:
		p.Add("Why", lead.Summary)
		step(explainStep(v))
	case v.Verdict == gate.Fail:
		step("See what the candidate's run recorded: `assay show " + pathOf(v.Candidate) + "`")
	}
	return p
}

// explainStep takes the latest baseline, as the gate's own diagnosis does.
func explainStep(v *gate.Verdict) string {
	command := "assay explain " + pathOf(v.Candidate)
	if len(v.Baselines) > 0 {
		command += " --baseline " + pathOf(slices.MaxFunc(v.Baselines, func(a, b gate.RunRef) int { return a.Started.Compare(b.Started) }))
	}
	return "For the whole diagnosis: `" + command + "`"
}

func pathOf(r gate.RunRef) string { return phrase.Quoted(cmp.Or(r.Path, r.ID)) }

// next says what would decide an open verdict.
func next(v *gate.Verdict) doc.Blocks {
	if v.Next == nil {
		return nil
	}
	return doc.Blocks{doc.Paragraph(nextDuel(v.Next)), doc.Command(v.Next.Command)}
}

func nextDuel(n *gate.Next) string {
	size := fmt.Sprintf("A duel would probably decide in about %s (%s)", words.Plural(int(max(math.Ceil(n.Minutes), 1)), "minute"), words.Plural(n.Rounds, "round"))
	if n.Command == "" {
		return fmt.Sprintf("%s. Run assay duel with --max-rounds %d.", size, n.MaxRounds)
	}
	return size + ":"
}
