package compareview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/analysis/compare"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/group"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/internal/output/view/runview"
)

// mostNames is how many runs a sentence names.
const mostNames = 3

// ranked reports whether there is a winner, or a tie for first place.
func (v View) ranked() bool { return v.Goal != nil && len(v.Ranking) > 0 && v.Ranking[0].Value != nil }

func (v View) goal() *metric.Metric { return metric.Named(v.Goal.Metric) }

// goalName names what the runs are ranked by, as in "TTFT p95".
func (v View) goalName() string { return phrase.Join(" ", v.goal().Label, v.Goal.Statistic) }

func (v View) goalNumber(value float64) string {
	if v.goal() == metric.Capacity {
		return figure.Setting(value)
	}
	return words.Number(value)
}

// achieved says what a run gave, and at what load.
func (v View) achieved(r compare.Rank) string {
	value := v.goalNumber(*r.Value)
	switch m := v.goal(); {
	case m == metric.Capacity:
		return "a capacity of " + phrase.If(slices.Contains(r.Caveats, compare.LimitNotFound), "at least ") + value + " " + string(v.Goal.Unit)
	case m.IsTime():
		value = "a " + v.goalName() + " of " + value + " ms"
	case m.Unit == metric.Money:
		value = "a " + strings.Replace(m.Label, "cost", "cost of "+value, 1)
	default:
		value += " " + m.Label
	}
	if len(r.At) == 1 {
		return value + " at " + loadOf(r)
	}
	return value + " as the geometric mean over " + loadOf(r)
}

func loadOf(r compare.Rank) string {
	switch len(r.At) {
	case 0:
		return words.Unknown
	case 1:
		return placeInFull(r.At[0].Place)
	}
	phases := words.Plural(len(r.At), "phase")
	if loads := group.Names(r.At, func(at compare.RankedLoad) string { return runview.AskedLoad(at.Load) }); len(loads) == 1 {
		return phases + " at " + loads[0]
	}
	return phases
}

// placeInFull adds the swept value, where the load does not hold it.
func placeInFull(p compare.Place) string {
	if s := p.Series; s != nil && !runview.SweepsLoad(s.Setting) {
		return Place(p) + ", " + runview.SettingValue(s.Setting, s.Value)
	}
	return Place(p)
}

func rankNames(ranks []compare.Rank) []string {
	return words.Each(ranks, func(r compare.Rank) string { return r.Name })
}

// listed names a few, and counts the others.
func listed(names []string) string {
	if len(names) > mostNames {
		return phrase.Few(names, mostNames-1)
	}
	return words.List(names, "and")
}

// winner says which run is best, by how much, and at what load.
func (v View) winner() string {
	if v.Goal == nil || len(v.Ranking) == 0 {
		return ""
	}
	best := v.Ranking[0]
	if !v.ranked() {
		return "No run can be ranked by " + v.goalName() + "."
	}
	tied := 1
	for tied < len(v.Ranking) && v.Ranking[tied].Standing == compare.Tie {
		tied++
	}
	var next *compare.Rank
	if tied < len(v.Ranking) && v.Ranking[tied].Value != nil && v.Ranking[tied].Ratio != nil {
		next = &v.Ranking[tied]
	}
	switch {
	case tied > 1:
		text := fmt.Sprintf("%s tie%s: %s has %s", listed(rankNames(v.Ranking[:tied])), phrase.If(tied < len(v.Ranking), " for best"), best.Name, v.achieved(best))
		return phrase.Join(" ", text+".", phrase.Of("%s", next, v.margin), v.tieWidth(v.Ranking[1:tied]))
	case next == nil:
		return fmt.Sprintf("Only %s can be ranked, with %s.", best.Name, v.achieved(best))
	case next.Standing == compare.Unclear:
		return fmt.Sprintf("%s leads, with %s, but too little was measured to tell it from %s, with %s.", best.Name, v.achieved(best), next.Name, v.goalNumber(*next.Value))
	}
	return fmt.Sprintf("%s is best, with %s. %s", best.Name, v.achieved(best), v.margin(*next))
}

// unbounded names the runs that follow the best, though their searches found no limit.
func (v View) unbounded() string {
	open := slices.DeleteFunc(slices.Clone(v.Ranking), func(r compare.Rank) bool {
		return r.Rank < 2 || !slices.Contains(r.Caveats, compare.LimitNotFound)
	})
	return phrase.If(len(open) > 0, listed(rankNames(open))+" may be better, since no step missed the objectives there.")
}

// tieWidth says how large a difference a tie may hide.
func (v View) tieWidth(ties []compare.Rank) string {
	reach := 1.0
	for _, r := range ties {
		if r.Ratio == nil || r.Ratio.Interval == nil {
			return ""
		}
		reach = max(reach, r.Ratio.Interval.High, 1/r.Ratio.Interval.Low)
	}
	if reach > 1.1 {
		return "So little was measured that the tie could hide a factor of " + words.Number(reach) + "."
	}
	return "The tie holds to within " + words.Percent(max(reach-1, 0.001)) + "."
}

// margin sets the best against a run that follows it.
func (v View) margin(r compare.Rank) string {
	ratio, value := *r.Ratio, v.goalNumber(*r.Value)+phrase.If(v.goal().IsTime(), " ms")
	if v.goal().HigherIsBetter {
		ratio = inverse(ratio)
	}
	interval := phrase.Of(" (%s)", ratio.Interval, span)
	if tooWide(ratio.Interval) {
		interval = " (at least " + digits(ratio.Interval.Low) + ")"
	}
	switch {
	case slices.Contains(r.Caveats, compare.ManyFailed):
		return r.Name + " has " + value + ", but over 1% of its requests failed."
	case slices.Contains(r.Caveats, compare.FailedRestart):
		return r.Name + " has " + value + ", but did not start every time."
	case r.Standing == compare.Unclear:
		return r.Name + ", with " + value + ", cannot be told from it."
	case v.goal().HigherIsBetter:
		return fmt.Sprintf("That is %s times%s the %s of %s.", digits(ratio.Value), interval, value, r.Name)
	}
	return fmt.Sprintf("%s, with %s, has %s times that%s.", r.Name, value, digits(ratio.Value), interval)
}

func span(in stats.Interval) string { return digits(in.Low) + " to " + digits(in.High) }

// standing sets a run against the best, in few words.
func (v View) standing(r compare.Rank) (string, doc.Tone) {
	switch {
	case r.Standing == compare.Best && len(v.Ranking) > 1 && v.Ranking[1].Standing == compare.Tie, r.Standing == compare.Tie:
		return "tie", doc.Even
	case r.Standing == compare.Best && len(v.Ranking) > 1 && v.Ranking[1].Standing == compare.Unclear:
		return "leads", doc.Neutral
	case r.Standing == compare.Best:
		return "best", doc.Good
	case r.Standing == compare.Unclear:
		return "unclear", doc.Neutral
	case slices.Contains(r.Caveats, compare.NotStarted):
		return "did not start", doc.Bad
	case r.Ratio == nil:
		return "no figure", doc.Bad
	case slices.Contains(r.Caveats, compare.ManyFailed) || slices.Contains(r.Caveats, compare.FailedRestart):
		return "failures", doc.Bad
	case v.goal() == metric.Capacity && slices.Contains(r.Caveats, compare.ScreenedOut) && r.Ratio.Interval != nil:
		// Its search ended once it had lost, so its figure may be far below the truth.
		return "at least " + figure.Factor(factor(r.Ratio.Interval.High)) + " worse", doc.Bad
	}
	return figure.Factor(factor(r.Ratio.Value)) + " worse", doc.Bad
}

// rankTable has the first so many of the ranking. It has a column for the load only where that differs.
func (v View) rankTable(ranks []compare.Rank) doc.Table {
	heading := v.goalName() + phrase.If(v.goal().IsTime() || v.goal() == metric.Capacity, ", "+string(v.Goal.Unit))
	t := doc.NewTable("Rank").WithFigures(heading).WithText("standing")
	withLoad := v.goal() != metric.Capacity && len(group.Names(ranks, func(r compare.Rank) string { return phrase.If(r.Value != nil, loadOf(r)) })) > 1
	if withLoad {
		t = t.WithText("at")
	}
	economics := []*metric.Metric{metric.OutputPerGPU, metric.OutputCost, metric.OutputEnergy}
	if v.Throughput() == metric.RequestRate {
		economics = []*metric.Metric{metric.TotalPerGPU, metric.TotalCost, metric.TotalEnergy}
	}
	economics = slices.DeleteFunc(economics, func(m *metric.Metric) bool { return m == v.goal() })
	t = t.WithFigures(words.Each(economics, func(m *metric.Metric) string { return strings.Replace(m.Heading, "/GPU", " per GPU", 1) })...)
	for row, r := range ranks {
		value := figure.OrDash(r.Value, v.goalNumber)
		if in := r.Interval; in != nil && !tooWide(in) && v.goalNumber(in.Low) != v.goalNumber(in.High) {
			value += Interval(compare.Estimate{Interval: in}, v.goalNumber)
		}
		standing, tone := v.standing(r)
		cells := []string{phrase.If(r.Rank > 0, words.Count(r.Rank)+". ") + r.Name, value, standing}
		if withLoad {
			cells = append(cells, loadOf(r))
		}
		t.Add(append(cells, words.Each(economics, func(m *metric.Metric) string { return economy(r, m) })...)...)
		t.SetTone(row, 2, tone)
	}
	return t.Known()
}

// economy is a figure at the load by which a run is ranked, or its range over several.
func economy(r compare.Rank, m *metric.Metric) string {
	var all []float64
	for _, at := range r.At {
		if at.Economics != nil && at.Figure != nil && m.Economy(at.Economics) != nil {
			all = append(all, *m.Economy(at.Economics))
		}
	}
	if len(all) == 0 {
		return words.Unknown
	}
	least, most := words.Number(slices.Min(all)), words.Number(slices.Max(all))
	return least + phrase.If(most != least, " to "+most)
}

// rankNotes gives each caveat once, with the runs that have it, and why settings did not start.
func (v View) rankNotes() (list doc.List) {
	var all []compare.Caveat
	for _, r := range v.Ranking {
		all = append(all, r.Caveats...)
	}
	for _, same := range group.By(all, func(c compare.Caveat) compare.Caveat { return c }) {
		if c := same[0]; c != compare.NotStarted && c != compare.StoppedEarly && c != compare.ClientLate { // Those two have banners.
			having := slices.DeleteFunc(slices.Clone(v.Ranking), func(r compare.Rank) bool { return !slices.Contains(r.Caveats, c) })
			list.Add(listed(rankNames(having)), v.meaning(c)+".")
		}
	}
	if failed := v.Unstarted; len(failed) > 0 && (!v.published() || len(v.Ranking) > briefRows) { // Otherwise the table says as much.
		names := words.Each(failed, func(u compare.Unstarted) string { return u.Name })
		list.Add(listed(names), "did not start"+cmp.Or(phrase.If(v.published(), "."),
			phrase.If(len(failed) > 1, "; the first")+": "+phrase.Shorten(failed[0].Cause, phrase.LongestMessage)))
	}
	return list
}

// meaning names what a figure per GPU needs, where a run has none.
func (v View) meaning(c compare.Caveat) string {
	switch {
	case c != compare.NothingShared || v.goal().Economy == nil:
		return c.Meaning()
	case v.goal().Unit == metric.Joules:
		return "it lacks this figure, which needs enough samples of its GPUs' power"
	}
	return "it lacks this figure, which needs the number of its GPUs" + phrase.If(v.Goal.NeedsPrice(), " and their price")
}

// rankBlocks has the ranked table, cut to so many rows, and the command that starts the best.
func (v View) rankBlocks(most int) doc.Blocks {
	if v.Goal == nil || len(v.Ranking) == 0 {
		return nil
	}
	shown := v.Ranking[:min(len(v.Ranking), most)]
	blocks := doc.Blocks{v.rankTable(shown), doc.Note(phrase.If(len(shown) < len(v.Ranking), words.Count(len(v.Ranking)-len(shown))+" more follow in the whole ranking."))}
	if best := v.Ranking[0]; v.ranked() && best.Start != "" {
		blocks = append(blocks, doc.Paragraph("To start "+best.Name+phrase.If(v.published(), ", but for hosts and paths")+":"), doc.Command(best.Start))
	}
	return blocks
}

// WholeRanking has every run, with its start command, where the first screen has room for only so many.
func (v View) WholeRanking(shown int) doc.Blocks {
	var starts, causes doc.Pairs
	for _, r := range v.Ranking {
		starts.Add(r.Name, r.Start)
	}
	for _, u := range v.Unstarted {
		causes.Add(u.Name, cmp.Or(u.Cause, words.Unknown))
	}
	blocks := doc.Blocks{doc.Section("Settings that did not start", causes), doc.Optional("Start commands", starts)}
	if v.Goal != nil && len(v.Ranking) > shown {
		return doc.Blocks{doc.Section("The whole ranking", v.rankTable(v.Ranking)), blocks}
	}
	return blocks
}
