package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/report"
)

// worstShown is how many of the worst requests are laid out. report.json has more.
const worstShown = 3

// stageName is a stage as tables call it.
func stageName(s report.Stage) string {
	if s == report.Undivided {
		return "queue or prefill"
	}
	return s.String()
}

// stageBlocks shows where a phase's TTFT went: for each request where the server gave that, and else in the aggregate.
func stageBlocks(p *report.Phase, sources []report.StageSource, marks *legend) []block {
	s := p.Stages
	if s == nil {
		return []block{aggregateFacts(p.Aggregate)}
	}
	var facts pairs
	facts.add("Coverage", coverage(s))
	facts.add("Left out", leftOut(s.Join))
	facts.add("Evidence", stageEvidence(s, sources))
	if s.Join.Joined == 0 {
		return []block{facts, aggregateFacts(p.Aggregate)}
	}
	facts.add("Clocks", clocks(s, sources))
	return []block{stageTable(s, marks), note(stageNote(s, sources)), facts, worstList(s.Worst)}
}

// stageSections has a section for each phase with stages. Of a series, text shows a row for each step,
// and only the last in full.
func stageSections(r *report.Report, marks *legend) (blocks []block) {
	for _, group := range bySeries(r.Phases) {
		last := group[len(group)-1]
		if last.Plan.Series != nil {
			blocks = append(blocks, section("Stages of TTFT in "+last.Plan.Series.Name, stageSteps(group))...)
		}
		if last.Plan.Series == nil || last.Stages != nil {
			blocks = append(blocks, section("Stages of TTFT in "+last.Name, stageBlocks(last, r.StageSources, marks)...)...)
		}
	}
	return blocks
}

func stageSteps(steps []*report.Phase) table {
	t := figures("Mean, ms", "coverage")
	var shown []report.Stage
	for stage := range report.StageCount {
		if slices.ContainsFunc(steps, func(p *report.Phase) bool { return p.Stages != nil && p.Stages.Of(stage).Count > 0 }) {
			shown, t.columns = append(shown, stage), append(t.columns, column{stageName(stage), true})
		}
	}
	for _, p := range steps {
		if p.Stages != nil {
			cells := []string{p.Name, words.Percent(p.Stages.Coverage)}
			for _, stage := range shown {
				cells = append(cells, known(p.Stages.Of(stage).Mean, words.Number))
			}
			t.add(cells...)
		}
	}
	return t
}

func stageTable(s *report.Stages, marks *legend) table {
	t := figures("Stage, ms", "mean", "share", "p50", "p95", "p99", "max", "slowest")
	row := func(name string, all, slowest report.Summary) {
		share := unknown
		if whole := s.Join.JoinedTTFT.Mean; all.Mean != nil && whole != nil && *whole > 0 {
			share = words.Percent(*all.Mean / *whole)
		}
		t.add(name, marks.stat(all, "mean"), share, marks.stat(all, "p50"), marks.stat(all, "p95"), marks.stat(all, "p99"),
			marks.stat(all, "max"), marks.stat(slowest, "mean"))
	}
	for stage := range report.StageCount {
		// Queue and prefill are what a reader looks for, so they are shown even as unknown.
		if s.Of(stage).Count > 0 || (stage == report.Queue || stage == report.Prefill) && s.Undivided.Count == 0 {
			name := stageName(stage)
			if stage == report.Unattributed && queueUnknown(s) {
				name = "waiting and unattributed"
			}
			row(name, *s.Of(stage), *s.Slowest.Of(stage))
		}
	}
	row("TTFT", s.Join.JoinedTTFT, s.Slowest.TTFT)
	return t
}

func queueUnknown(s *report.Stages) bool { return s.Queue.Count == 0 && s.Undivided.Count == 0 }

func stageNote(s *report.Stages, sources []report.StageSource) string {
	slowest := fmt.Sprintf("Slowest: the mean of the %s at or above p95.", words.Plural(s.Slowest.TTFT.Count, "joined request"))
	if s.Slowest.TTFT.Count == 0 {
		slowest = "Slowest: unknown, since no request at or above p95 was joined."
	}
	if s.Queue.Count > 0 && clocksOf(s, sources)[report.Queue.String()] == "client" {
		return slowest + " Queue: timed by the client, so it also holds tokenizing, the network and proxies. Unattributed: the rest."
	}
	return slowest + " Unattributed: what the server did not time, such as the network and proxies" + when(queueUnknown(s), ", and here any wait for a slot") + "."
}

func clocksOf(s *report.Stages, sources []report.StageSource) map[string]string {
	for _, source := range sources {
		if source.Name == s.Source {
			return source.Clocks
		}
	}
	return nil
}

func coverage(s *report.Stages) string {
	j := s.Join
	return join("; ", fmt.Sprintf("%s, %s of %s", words.Percent(s.Coverage), words.Count(j.Joined), words.Plural(j.Requests, "request")),
		when(j.Duplicate > 0, words.Count(j.Duplicate)+" with duplicate evidence"), when(j.Failed > 0, words.Count(j.Failed)+" more failed or were cancelled"))
}

func leftOut(j report.Join) string {
	if j.Joined == j.Requests {
		return ""
	}
	some := func(n int64, why string) string { return when(n > 0, words.Count(n)+" "+why) }
	return join(", ", some(j.Missing, "without evidence"), some(j.Incomplete, "incomplete"), some(j.Inconsistent, "inconsistent"), some(j.Conflicting, "conflicting")) +
		phrase("; their mean TTFT is %s ms", j.UnjoinedTTFT.Mean, words.Number) + phrase(", against %s for the joined", j.JoinedTTFT.Mean, words.Number)
}

func stageEvidence(s *report.Stages, sources []report.StageSource) string {
	var unmatched []string
	for _, source := range sources {
		if source.Unmatched > 0 {
			unmatched = append(unmatched, words.Count(source.Unmatched)+" of "+source.Name)
		}
	}
	return s.Source + when(len(unmatched) > 0, "; unmatched in the whole run: "+strings.Join(unmatched, ", "))
}

// clocks groups the stages by what timed them.
func clocks(s *report.Stages, sources []report.StageSource) string {
	named := clocksOf(s, sources)
	if named == nil {
		return ""
	}
	var order []string
	timed := map[string][]string{}
	for stage := range report.StageCount {
		if clock := named[stage.String()]; clock != "" && s.Of(stage).Count > 0 {
			if timed[clock] = append(timed[clock], stageName(stage)); len(timed[clock]) == 1 {
				order = append(order, clock)
			}
		}
	}
	for i, clock := range order {
		order[i] = clock + ": " + strings.Join(timed[clock], ", ")
	}
	return join("; ", append(order, "client: TTFT")...)
}

func worstList(worst []report.SlowRequest) (list findings) {
	for _, w := range worst[:min(len(worst), worstShown)] {
		split := "not joined"
		if w.Stages != nil {
			var parts []string
			for stage := range report.StageCount {
				parts = append(parts, phrase(stageName(stage)+" %s", w.Stages.Of(stage), inMillis))
			}
			split = join(", ", parts...)
		}
		o := w.Others
		list = append(list, finding{"Slow request " + w.ID, fmt.Sprintf("TTFT %s ms: %s. Others when it was sent: %s.", inMillis(w.TTFTUS), split,
			join(", ", words.Count(o.Waiting)+" waiting", words.Count(o.Prefill)+" in prefill", words.Count(o.Decode)+" in decode", when(o.Unknown > 0, words.Count(o.Unknown)+" waiting or in prefill")))})
	}
	return list
}

func inMillis(us int64) string { return words.Number(float64(us) / 1000) }

func aggregateFacts(a *report.Aggregate) (facts pairs) {
	if a == nil {
		return nil
	}
	facts.add("Aggregate", "means from the server's own histograms, joined to no request")
	facts.add("Server", join(", ", phrase("TTFT %s ms", a.ServerTTFT, words.Number)+" over "+words.Plural(a.ServerRequests, "request"),
		phrase("queue %s ms", a.Queue, words.Number), phrase("prefill %s ms", a.Prefill, words.Number)))
	facts.add("Client", phrase("TTFT %s ms", a.ClientTTFT, words.Number)+" over "+words.Plural(a.ClientRequests, "request")+", unmeasured ones too")
	if a.Difference == nil {
		facts.add("Difference", "unknown, since the two did not count the same requests")
	}
	facts.add("Difference", phrase("%s ms between the means, of unknown cause", a.Difference, words.Number))
	return facts
}
