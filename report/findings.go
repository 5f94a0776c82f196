package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/base/words"
)

// notes collects findings. They are wording, and no part of the frozen method.
type notes struct {
	all     []Finding
	phase   string
	started time.Time
}

func (n *notes) add(code, format string, args ...any) {
	n.all = append(n.all, Finding{Code: code, Phase: n.phase, Message: fmt.Sprintf(format, args...)})
}

// shareOf is n out of a total that may be 0.
func shareOf(n, total int64) float64 { return float64(n) / float64(max(total, 1)) }

func outOf(n, requests int64) string {
	return words.Count(n) + " of " + words.Plural(requests, "request")
}

func (t *runTally) findings(rep *Report) []Finding {
	n := &notes{all: []Finding{}, started: t.run.Started}
	t.runFindings(n, rep)
	t.shardFindings(n)
	for i := range rep.Phases {
		p := &rep.Phases[i]
		tally := t.byName[p.Name]
		n.phase = p.Name
		tally.clientFindings(n, p)
		tally.outcomeFindings(n, p)
		sessionFindings(n, p)
		tally.loadFindings(n, p)
		tally.lengthFindings(n, p)
		tally.streamFindings(n, p)
		t.cacheCase(tally).findings(n, p)
		stageFindings(n, p)
	}
	for _, p := range t.phases {
		if p.skipped() {
			n.phase = p.plan.Name
			n.add("phase-skipped", "The phase was left out: %s.", strings.TrimSuffix(p.plan.Skipped, "."))
		}
	}
	n.phase = ""
	sampleFindings(n, rep.Phases)
	capacityFindings(n, rep)
	tierFindings(n, rep.Phases)
	return n.all
}

func (t *runTally) runFindings(n *notes, rep *Report) {
	if rep.Stopped != "" {
		n.add("partial", "The run ended early: %s. The figures cover only the requests that had finished.", strings.TrimSuffix(rep.Stopped, "."))
	}
	if t.torn {
		n.add("torn-line", "The last line of %s or %s was cut short, and is left out.", requestsFile, phasesFile)
	}
	if t.run.Engine.Simulated {
		n.add("simulated", "The engine is simulated. These figures say nothing about any real model or hardware.")
	}
	if refused := t.run.Target.Refused; len(refused) > 0 {
		n.add("refused-fields", "The server refused %s, so requests were sent without, and its own defaults applied.", words.List(refused, "and"))
	}
	var user, sent int64
	for _, p := range rep.Phases {
		user += p.Timing.UserClock
		sent += p.Requests.Sent
	}
	if user > 0 {
		n.add("user-clock", "%s were timed in user space, where a busy client reads late. Kernel receive times need Linux, and a connection for each stream.", outOf(user, sent))
	}
}

// sampleFindings speaks once for the run, since the phases of a sweep would all say the same.
// Summary.TooFew marks every percentile; a finding is kept for p95 and below.
func sampleFindings(n *notes, phases []Phase) {
	var names []string
	forP95 := percentiles[2].least
	fewest := forP95
	for _, p := range phases {
		if ok := p.Requests.OK; ok > 0 && ok < forP95 {
			names = append(names, p.Name)
			fewest = min(fewest, ok)
		}
	}
	if len(names) == 0 {
		return
	}
	var weak []string
	for _, p := range percentiles {
		if fewest < p.least {
			weak = append(weak, fmt.Sprintf("%s needs %d", p.name, p.least))
		}
	}
	subject := fmt.Sprintf("In %d phases as few as %d", len(names), fewest)
	if len(names) == 1 {
		n.phase = names[0]
		subject = fmt.Sprintf("Only %d", fewest)
	}
	n.add("few-samples", "%s of the measured requests succeeded, too few to carry a tail: %s. Send more before relying on those.", subject, words.List(weak, "and"))
	n.phase = ""
}

func capacityFindings(n *notes, rep *Report) {
	for _, c := range rep.Capacities {
		switch {
		case slices.ContainsFunc(rep.Phases, func(p Phase) bool { return p.Timing.Invalid && p.Plan.Series != nil && p.Plan.Series.Name == c.Name }):
			// The client ended the search, which says nothing of the search's limits.
		case c.Met == nil && c.Missed != nil:
			n.add("capacity-not-met", "Search %q missed the objectives even at %s %s, its lowest step. Start lower, or relax the objectives.", c.Name, c.Setting, words.Short(*c.Missed))
		case c.Met != nil && c.Missed == nil:
			n.add("capacity-not-reached", "Search %q still met the objectives at %s %s, its highest step, so the capacity is at least that. Raise the search's limit.", c.Name, c.Setting, words.Short(*c.Met))
		}
	}
}

func tierFindings(n *notes, phases []Phase) {
	for _, steps := range series(phases, func(p *Phase) bool { return p.Plan.Series.Setting == "working_set" && p.TTFT.P50 != nil }) {
		found := len(n.all)
		for i := 1; i < len(steps); i++ {
			a, b := steps[i-1], steps[i]
			var signs []string
			if x, y := *a.TTFT.P50, *b.TTFT.P50; y > 1.25*x && y-x > ms(clearly.us) {
				signs = append(signs, fmt.Sprintf("median TTFT rose from %s to %s", words.SpanMS(x), words.SpanMS(y)))
			}
			if x, y := a.Cache.HitRate, b.Cache.HitRate; x != nil && y != nil && *x-*y > 0.25 {
				signs = append(signs, fmt.Sprintf("the hit rate fell from %s%% to %s%%", words.Short(*x*100), words.Short(*y*100)))
			}
			if len(signs) > 0 {
				n.add("tier-end", "A cache tier ends between working sets of %.0f and %.0f tokens: %s.", a.Plan.Series.Value, b.Plan.Series.Value, words.List(signs, "and"))
			}
		}
		first, last := steps[0].Plan.Series, steps[len(steps)-1].Plan.Series
		if found == len(n.all) && len(steps) > 1 {
			n.add("no-tier-end", "Neither median TTFT nor the hit rate stepped between working sets of %.0f and %.0f tokens. Widen the sweep to find where a tier ends.", first.Value, last.Value)
		}
	}
}
