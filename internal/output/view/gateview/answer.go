package gateview

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/assay/assay/internal/analysis/diagnose"
	"github.com/assay/assay/internal/analysis/gate"
	"github.com/assay/assay/internal/analysis/gate/policy"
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
		rest = "assay show " + words.Shell(dir) + " --full"
	}
	also := caveats(v)
	if v.Verdict == gate.Fail { // It needs no more reasons.
		also = countWorse(also)
	}
	return doc.New(Title(v), headline(v), answer(v, also), doc.Note("For every rule and note: "+rest))
}

// Answer says what got worse or what was ruled out, why, and what to do.
func Answer(v *gate.Verdict) doc.Blocks { return answer(v, caveats(v)) }

func answer(v *gate.Verdict, also doc.Pairs) doc.Blocks {
	return doc.Blocks{SimulatedBanner(v), ruledOut(v), append(reasons(v), worst(v)...), slices.Concat(also, history(v), changed(v), advice(v), acceptStep(v), terms(v)), next(v)}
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
	return doc.Item{Label: placed(figureName(r), phaseOf(v, r.Phase), r.Group, against(r)), Text: inOneLine(r)}
}

// phaseOf is empty where the verdict has no other phase.
func phaseOf(v *gate.Verdict, phase string) string {
	return phrase.If(slices.ContainsFunc(v.Rules, func(r gate.Rule) bool { return r.Phase != phase }), phase)
}

// worstRules returns the worst of the rules that gave the verdict, as many as fit a few lines, and the rest.
// The figures of a disturbed run are none of the server's, so its reason speaks for its rules.
func worstRules(v *gate.Verdict) (shown, rest []gate.Rule) {
	const lineWidth = 74
	mostLines := max(6-2*len(caveats(v)), 4) // They make room for what may not be left out.
	rules := where(v.With(v.Verdict), func(r gate.Rule) bool { return r.Verdict != gate.Pass && r.Code != gate.CodeDisturbed })
	rules = eachMetricFirst(rules)
	count, lines := len(rules), 0
	for i, r := range rules {
		line := ruleLine(v, r)
		lines += 1 + utf8.RuneCountInString(line.Label+line.Text)/lineWidth
		// The last rule may have the line that would count the rest.
		if i > 0 && (lines > mostLines || lines == mostLines && i < len(rules)-1) {
			count = i
			break
		}
	}
	return slices.SortedStableFunc(slices.Values(rules[:count]), WorseFirst), rules[count:]
}

// eachMetricFirst puts the worst rule of each metric before the others, which mostly say the same again.
// The typical request speaks for its metric, unless a percentile is far worse.
func eachMetricFirst(rules []gate.Rule) []gate.Rule {
	var leads, others []gate.Rule
	slices.SortStableFunc(rules, WorseFirst)
	for _, same := range group.By(rules, func(r gate.Rule) string { return metric.Named(r.Metric).Heading }) {
		i := max(0, slices.IndexFunc(same, func(r gate.Rule) bool { return r.Statistic == policy.Typical && 2*excess(r) >= excess(same[0]) }))
		leads = append(leads, same[i])
		others = append(others, slices.Delete(same, i, i+1)...)
	}
	slices.SortStableFunc(leads, WorseFirst)
	slices.SortStableFunc(others, WorseFirst)
	return append(leads, others...)
}

func worst(v *gate.Verdict) (list doc.List) {
	shown, rest := worstRules(v)
	for _, r := range shown {
		line := ruleLine(v, r)
		// The first method asks more of a failure than the interval that it gives.
		if r.Code == "uncertain" && v.Method != policy.ByPairs && excess(r) > 1 {
			line.Text += ", but that may be noise"
		}
		line.Text = phrase.Join(". ", line.Text, widening(r))
		list = append(list, line)
	}
	if len(rest) > 0 {
		phases := group.Names(rest, func(r gate.Rule) string { return phaseOf(v, r.Phase) })
		list.Add("", phrase.Join(", in ", "and "+words.Count(len(rest))+" more", phrase.Few(phases, few)))
	}
	// More rounds are the cure for an uncertain rule. Any other that is open has to say what it lacks.
	lacking := where(shown, func(r gate.Rule) bool { return r.Verdict == gate.Inconclusive && r.Code != "uncertain" })
	for _, same := range group.By(lacking, func(r gate.Rule) string { return r.Code }) {
		list.Add(same[0].Code, same[0].Reason)
	}
	return list
}

// few is how many of a list's items the short form has room for.
const few = 3

// terms spells out the abbreviations in the rules that are named.
func terms(v *gate.Verdict) (p doc.Pairs) {
	shown, _ := worstRules(v)
	names := phrase.Each(" ", append(shown, worseButPassed(v)...), figureName)
	p.Add("Terms", phrase.Each(" ", []*metric.Metric{metric.TTFT, metric.ITL, metric.TPOT, metric.E2E}, func(m *metric.Metric) string {
		return phrase.If(strings.Contains(names, m.Label), m.Label+": "+strings.ToLower(m.Title)+".")
	}))
	return p
}

// worseButPassed returns the rules that are beyond their limits, and do not stop a pass.
func worseButPassed(v *gate.Verdict) []gate.Rule {
	rules := where(v.Rules, func(r gate.Rule) bool {
		return r.Code == gate.CodeWorseByChance || r.Advisory && r.Verdict == gate.Fail
	})
	slices.SortStableFunc(rules, WorseFirst)
	return rules
}

// caveats lists what is worse or unlike, and did not bear on the verdict.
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
	for _, same := range group.By(worse, gist) {
		phases := phrase.Each(", ", same, func(n gate.Note) string { return phaseOf(v, n.Phase) })
		p.Add("Worse", phrase.If(phases != "", "In "+phases+": ")+gist(same[0]))
	}
	for _, d := range v.Differences {
		if d.Allowed {
			p.Add("Allowed", difference(d))
		}
	}
	return p
}

// countWorse puts their number in the place of the caveats on what is worse, where there are over two.
func countWorse(all doc.Pairs) doc.Pairs {
	rest := slices.DeleteFunc(slices.Clone(all), func(item doc.Item) bool { return item.Label == "Worse" })
	if count := len(all) - len(rest); count > 2 {
		rest.Add("Worse", words.Count(count)+" further figures, which did not bear on the verdict")
		return rest
	}
	return all
}

// firstSentence passes over the full stops in what a server is quoted as saying.
var firstSentence = regexp.MustCompile(`^((?:[^"]|"(?:[^"\\]|\\.)*")*?\.) [A-Z]`)

// gist returns a note's first sentence. A finding goes on to explain itself, which is left to the notes.
func gist(n gate.Note) string {
	if found := firstSentence.FindStringSubmatch(n.Message); found != nil {
		return found[1]
	}
	return n.Message
}

// changed gives the first few settings in which the runs differ, and names the next few.
func changed(v *gate.Verdict) (p doc.Pairs) {
	differences := v.Differences
	// A diagnosis lists each change once, and the likeliest first.
	if lead := v.Diagnosis; lead != nil && len(lead.Changes) > 0 {
		differences = nil
		for _, c := range lead.Changes {
			differences = append(differences, gate.Difference{Name: c.Name, Baseline: c.Baseline, Candidate: c.Run})
		}
	}
	var first, others []string
	for _, d := range differences {
		d.Name = strings.TrimPrefix(d.Name, "server.process.") // What follows is a flag or a variable.
		switch {
		case d.Blocking:
		case len(first) < few:
			first = append(first, difference(d))
		default:
			others = append(others, d.Name)
		}
	}
	p.Add("Changed", phrase.Join("; also ", strings.Join(first, "; "), phrase.Few(others, few)))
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
		// Which percentile stood in for which is left to the full form, beside the rules.
		notes := notesOf(slices.DeleteFunc(slices.Clone(v.Notes), func(n gate.Note) bool { return n.Worse || n.Code == "fallback" }))
		for _, n := range notes[:min(len(notes), few)] {
			p.Add("Note", n.Label+": "+n.Text)
		}
		p.Add("Note", phrase.If(len(notes) > few, fmt.Sprintf("and %d more", len(notes)-few)))
	case lead != nil && lead.Cause != nil:
		p.Add("Why", phrase.Join(" ", lead.Summary, first(lead.Cause.Evidence)))
		step(cmp.Or(first(lead.Cause.Remedies), lead.Cause.Check, explainStep(v)))
	case lead != nil:
		p.Add("Why", lead.Summary)
		step(explainStep(v))
	case v.Verdict == gate.Fail:
		step(showStep(v))
	}
	return p
}

func showStep(v *gate.Verdict) string {
	return "Run `assay show " + pathOf(v.Candidate) + "` for the candidate's own report."
}

func explainStep(v *gate.Verdict) string {
	if strings.HasSuffix(v.Diagnosis.Summary, diagnose.NeedsStream) {
		return showStep(v)
	}
	command := "assay explain " + pathOf(v.Candidate)
	if reference := v.Reference(); reference != nil {
		command += " --baseline " + pathOf(*reference)
	}
	return "Run `" + command + "`."
}

func pathOf(r gate.RunRef) string { return words.Shell(cmp.Or(r.Path, r.ID)) }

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
