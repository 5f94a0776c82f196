package runview

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/group"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/report"
)

// slowestShown is how many of a phase's slowest requests a report lists. report.json has more.
const slowestShown = 3

// StageName is a stage as tables and charts call it.
func StageName(s report.Stage) string {
	if s == report.Undivided {
		return "queue or prefill"
	}
	return s.String()
}

// Stages shows where each phase's TTFT went, and lists so many of its slowest requests. A series has
// a row for each step, and only its last step in full.
func Stages(r *report.Report, marks *figure.Marks, slowest int) (blocks doc.Blocks) {
	for _, phases := range BySeries(r.Phases) {
		last := phases[len(phases)-1]
		if last.Plan.Series != nil {
			blocks = append(blocks, doc.Section("Stages of TTFT in "+last.Plan.Series.Name, stageSteps(phases)))
		}
		if last.Plan.Series == nil || last.Stages != nil {
			blocks = append(blocks, doc.Section("Stages of TTFT in "+last.Name, stageBlocks(last, r.StageSources, marks, slowest)))
		}
	}
	return blocks
}

// stageBlocks falls back on the server's aggregate where no request has stages of its own.
func stageBlocks(p *report.Phase, sources []report.StageSource, marks *figure.Marks, slowest int) doc.Blocks {
	s := p.Stages
	if s == nil {
		return doc.Blocks{aggregateFacts(p.Aggregate)}
	}
	var facts doc.Pairs
	facts.Add("Coverage", phrase.Join("; ",
		fmt.Sprintf("%s, %s of %s", words.Percent(s.Coverage), words.Count(s.Join.Joined), words.Plural(s.Join.Requests, "request")),
		phrase.Some(s.Join.Duplicate, "with duplicate evidence"), phrase.Some(s.Join.Failed, "more failed or were cancelled")))
	facts.Add("Left out", leftOut(s.Join))
	unmatched := phrase.Each(", ", sources, func(source report.StageSource) string { return phrase.Some(source.Unmatched, "of "+source.Name) })
	facts.Add("Evidence", s.Source+phrase.If(unmatched != "", "; unmatched in the whole run: "+unmatched))
	if s.Join.Joined == 0 {
		return doc.Blocks{facts, aggregateFacts(p.Aggregate)}
	}
	var clocks map[string]string
	if i := slices.IndexFunc(sources, func(source report.StageSource) bool { return source.Name == s.Source }); i >= 0 {
		clocks = sources[i].Clocks
	}
	facts.Add("Clocks", phrase.If(clocks != nil, stagesByClock(s, clocks)))
	return doc.Blocks{stageTable(s, marks), doc.Note(stageNote(s, clocks)), facts, slowRequests(s.Worst[:min(len(s.Worst), slowest)])}
}

// StagesWhere returns the stages that pass a test, in their order.
func StagesWhere(wanted func(report.Stage) bool) (stages []report.Stage) {
	for stage := range report.StageCount {
		if wanted(stage) {
			stages = append(stages, stage)
		}
	}
	return stages
}

func stageSteps(steps []*report.Phase) doc.Table {
	steps = slices.DeleteFunc(slices.Clone(steps), func(p *report.Phase) bool { return p.Stages == nil })
	shown := StagesWhere(func(stage report.Stage) bool {
		return slices.ContainsFunc(steps, func(p *report.Phase) bool { return p.Stages.Of(stage).Count > 0 })
	})
	t := doc.NewTable("Mean, ms").WithFigures("coverage").WithFigures(words.Each(shown, StageName)...)
	for _, p := range steps {
		cells := []string{p.Name, words.Percent(p.Stages.Coverage)}
		for _, stage := range shown {
			cells = append(cells, figure.Number(p.Stages.Of(stage).Mean))
		}
		t.Add(cells...)
	}
	return t
}

func stageTable(s *report.Stages, marks *figure.Marks) doc.Table {
	t := doc.NewTable("Stage, ms").WithFigures("mean", "share", "p50", "p95", "p99", "max", "slowest")
	row := func(name string, all, slowest report.Summary) {
		share := words.Unknown
		if whole := s.Join.JoinedTTFT.Mean; all.Mean != nil && whole != nil && *whole > 0 {
			share = words.Percent(*all.Mean / *whole)
		}
		t.Add(name, marks.Stat(all, "mean"), share, marks.Stat(all, "p50"), marks.Stat(all, "p95"), marks.Stat(all, "p99"),
			marks.Stat(all, "max"), marks.Stat(slowest, "mean"))
	}
	for stage := range report.StageCount {
		// Queue and prefill are what a reader looks for, so they are shown even as unknown.
		if s.Of(stage).Count > 0 || (stage == report.Queue || stage == report.Prefill) && s.Undivided.Count == 0 {
			name := StageName(stage)
			if stage == report.Unattributed && QueueUnknown(s) {
				name = "waiting and unattributed"
			}
			row(name, *s.Of(stage), *s.Slowest.Of(stage))
		}
	}
	row(metric.TTFT.Label, s.Join.JoinedTTFT, s.Slowest.TTFT)
	return t
}

// QueueUnknown reports whether no stage holds the wait for a slot, which is then unattributed.
func QueueUnknown(s *report.Stages) bool { return s.Queue.Count == 0 && s.Undivided.Count == 0 }

func stageNote(s *report.Stages, clocks map[string]string) string {
	slowest := fmt.Sprintf("Slowest: the mean of the %s at or above p95.", words.Plural(s.Slowest.TTFT.Count, "joined request"))
	if s.Slowest.TTFT.Count == 0 {
		slowest = "Slowest: unknown, since no request at or above p95 was joined."
	}
	if s.Queue.Count > 0 && clocks[report.Queue.String()] == "client" {
		return slowest + " Queue: timed by the client, so it also holds tokenizing, the network and proxies. Unattributed: the rest."
	}
	return slowest + " Unattributed: what the server did not time, such as the network and proxies" +
		phrase.If(QueueUnknown(s), ", and here any wait for a slot") + "."
}

func leftOut(j report.Join) string {
	why := phrase.Join(", ", phrase.Some(j.Missing, "without evidence"), phrase.Some(j.Incomplete, "incomplete"),
		phrase.Some(j.Inconsistent, "inconsistent"), phrase.Some(j.Conflicting, "conflicting"))
	return phrase.If(j.Joined != j.Requests, why+phrase.Of("; their mean TTFT is %s ms", j.UnjoinedTTFT.Mean, words.Number)+
		phrase.Of(", against %s for the joined", j.JoinedTTFT.Mean, words.Number))
}

func stagesByClock(s *report.Stages, clocks map[string]string) (text string) {
	clockOf := func(stage report.Stage) string { return clocks[stage.String()] }
	timed := StagesWhere(func(stage report.Stage) bool { return clockOf(stage) != "" && s.Of(stage).Count > 0 })
	for _, same := range group.By(timed, clockOf) {
		text += clockOf(same[0]) + ": " + phrase.Each(", ", same, StageName) + "; "
	}
	return text + "client: TTFT"
}

func slowRequests(worst []report.SlowRequest) (list doc.List) {
	for _, w := range worst {
		split := "not joined"
		if w.Stages != nil {
			timed := StagesWhere(func(stage report.Stage) bool { return w.Stages.Of(stage) != nil })
			split = phrase.Each(", ", timed, func(stage report.Stage) string { return StageName(stage) + " " + figure.Millis(*w.Stages.Of(stage)) })
		}
		o := w.Others
		others := phrase.Join(", ", words.Count(o.Waiting)+" waiting", words.Count(o.Prefill)+" in prefill", words.Count(o.Decode)+" in decode",
			phrase.Some(o.Unknown, "waiting or in prefill"))
		list.Add("Slow request "+w.ID, fmt.Sprintf("TTFT %s ms: %s. Others when it was sent: %s.", figure.Millis(w.TTFTUS), split, others))
	}
	return list
}

func aggregateFacts(a *report.Aggregate) (facts doc.Pairs) {
	if a == nil {
		return nil
	}
	facts.Add("Aggregate", "means from the server's own histograms, joined to no request")
	facts.Add("Server", phrase.Join(", ", phrase.Of("TTFT %s ms", a.ServerTTFT, words.Number)+" over "+words.Plural(a.ServerRequests, "request"),
		phrase.Of("queue %s ms", a.Queue, words.Number), phrase.Of("prefill %s ms", a.Prefill, words.Number)))
	facts.Add("Client", phrase.Of("TTFT %s ms", a.ClientTTFT, words.Number)+" over "+words.Plural(a.ClientRequests, "request")+", unmeasured ones too")
	facts.Add("Difference", cmp.Or(phrase.Of("%s ms between the means, of unknown cause", a.Difference, words.Number),
		"unknown, since the two did not count the same requests"))
	return facts
}
