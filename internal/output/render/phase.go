package render

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

func phaseSection(p *report.Phase, marks *legend) []block {
	return section("Phase "+p.Name, phaseBlocks(p, marks, false)...)
}

// phaseBlocks lays a phase out in full. Folded says that text will not show it.
func phaseBlocks(p *report.Phase, marks *legend, folded bool) []block {
	if p.Requests.OK == 0 {
		return []block{phaseFacts(p), startTable(p), pageCacheNote(p)}
	}
	blocks := []block{phaseFacts(p), latencyTable(p, marks), groupTable(p, marks)}
	showRounds := len(p.Rounds) > 1 && !folded
	if showRounds && p.Plan.Load.Varying {
		blocks = append(blocks, roundTable(p, marks))
	}
	if len(p.Groups) > 0 || showRounds && p.Plan.Load.Varying {
		blocks = append(blocks, note(headlineNote(p.Plan.Load)))
	}
	blocks = append(blocks, startTable(p), pageCacheNote(p))
	if showRounds && !p.Plan.Load.Varying {
		var own legend // Text leaves the fold out, and so must not explain its marks.
		rounds := roundTable(p, &own)
		blocks = append(blocks, fold{summary: "Rounds", blocks: []block{rounds, note(headlineNote(p.Plan.Load)), own.note()}, pageOnly: true})
	}
	return blocks
}

func phaseFacts(p *report.Phase) pairs {
	var list pairs
	list.add("Requests", requestCounts(p.Requests))
	for _, f := range p.Failures {
		if f.Cause != record.Cancelled || f.Count > p.Requests.CancelledByPlan {
			list.add("", failure(f))
		}
	}
	if p.Requests.Sent == 0 {
		return list
	}
	list.add("Load", achievedLoad(p))
	list.add("Server", phrase("%s", p.Plan.Server, serverLoad))
	if p.Requests.OK > 0 {
		list.add("Throughput", throughput(p))
		list.add("Tokens", tokenCounts(p))
		list.add("Cache", join(": ", cacheState(p.Cache), p.Cache.Reason))
	}
	list.add("Goodput", goodput(p))
	return list
}

func requestCounts(c report.Counts) string {
	if c.OK == c.Planned && c.OK > 0 {
		return words.Count(c.OK) + " ok, none failed" + noText(c)
	}
	early := c.Cancelled - c.CancelledByPlan
	return join(", ", fmt.Sprintf("%s ok of %s", words.Count(c.OK), words.Count(c.Planned))+noText(c),
		when(c.Failed > 0, words.Count(c.Failed)+" failed"),
		when(c.CancelledByPlan > 0, words.Count(c.CancelledByPlan)+" cancelled on purpose"),
		when(early > 0, words.Count(early)+" cut off"),
		when(c.Unsent > 0, words.Count(c.Unsent)+" never sent"))
}

func noText(c report.Counts) string {
	return when(c.NoText > 0, " ("+words.Count(c.NoText)+" with no text, and so no TTFT)")
}

// longestMessage is how much of a server's message is shown. The records hold the rest.
const longestMessage = 200

func failure(f report.Failure) string {
	return join(": ", words.Count(f.Count)+" "+string(f.Cause), shorten(f.Message, longestMessage))
}

func shorten(s string, most int) string {
	if runes := []rune(s); len(runes) > most {
		return string(runes[:most]) + "..."
	}
	return s
}

// askedLoad describes a load as planned.
func askedLoad(l record.Load) string {
	if !l.Scheduled() {
		return when(l.Varying, "up to ") + words.Plural(l.Concurrency, "user") + when(l.Thinking, " with think time")
	}
	return join(", ", join(" ", when(l.Rate > 0, when(l.Varying, "a mean of ")+setting(l.Rate)+"/s"), string(l.Arrival)),
		when(l.Concurrency > 0, "at most "+words.Count(l.Concurrency)+" at once"))
}

func achievedLoad(p *report.Phase) string {
	inFlight := join(" ", phrase("%s in flight", p.Concurrency.Mean, words.Number), "(peak "+words.Count(p.Concurrency.Peak)+")")
	if p.Concurrency.Mean == nil {
		inFlight = "a peak of " + words.Count(p.Concurrency.Peak) + " in flight"
	}
	scheduled := p.Plan.Load.Scheduled()
	return join("; ",
		"asked "+askedLoad(p.Plan.Load)+when(scheduled, phrase(" (%s/s as drawn)", p.Rate.Planned, words.Number)),
		"achieved "+join(", ", when(scheduled, phrase("%s/s", p.Rate.Achieved, words.Number)), inFlight),
		when(p.Plan.Load.NewConnections, "a new connection for each request"),
		when(p.Plan.IdleUS > 0, "each round after "+words.Span(p.Plan.IdleUS)+" idle"),
		when(p.Throttled, "THROTTLED by a limit"))
}

// fewReadings of a gauge say little of its mean.
const fewReadings = 5

func serverLoad(s report.ServerLoad) string {
	return words.Number(s.Running) + " running and " + words.Number(s.Waiting) + " waiting, by its own count" +
		when(0 < s.Samples && s.Samples < fewReadings, " in only "+words.Plural(s.Samples, "reading"))
}

func throughput(p *report.Phase) string {
	t, unit := p.Throughput, "tokens/s"
	if chunked := p.Tokens.OutputFromChunks; chunked > 0 {
		unit = when(chunked < p.Requests.OK, "tokens or ") + "chunks/s"
	}
	return cmp.Or(join(", ",
		phrase("%s requests/s", t.Requests, words.Number),
		phrase("%s output "+unit, t.OutputTokens, words.Number),
		phrase("%s input tokens/s", t.InputTokens, words.Number)), "unknown")
}

// perRequest returns the mean of a sum over the requests that succeeded.
func perRequest(sum *int64, c report.Counts) *float64 {
	if sum == nil || c.OK == 0 {
		return nil
	}
	return new(float64(*sum) / float64(c.OK))
}

// tokens writes a mean count, without a fraction if it has none.
func tokens(v float64) string {
	if v == float64(int64(v)) {
		return words.Count(int64(v))
	}
	return words.Number(v)
}

func tokenCounts(p *report.Phase) string {
	t := p.Tokens
	in := cmp.Or(phrase("%s in", perRequest(t.Input, p.Requests), tokens), "unknown in")
	out := cmp.Or(phrase("%s out", perRequest(t.Output, p.Requests), tokens), "unknown out")
	return join("; ",
		in+phrase(" (%s cached)", perRequest(t.Cached, p.Requests), tokens)+", "+out+" per request",
		when(t.Hidden > 0, phrase("%s of those out were reasoning that was never streamed", perRequest(&t.Hidden, p.Requests), tokens)),
		when(t.OutputFromChunks > 0, "output counted in chunks for "+words.Plural(t.OutputFromChunks, "request")))
}

// verdictWord shouts the one verdict that spoils a phase.
func verdictWord(v report.Verdict) string {
	if v == report.Refuted {
		return strings.ToUpper(string(v))
	}
	return string(v)
}

func cacheState(c report.Cache) string { return join(", ", string(c.Intent), verdictWord(c.Verdict)) }

func objectives(o *record.Objectives) string {
	if o == nil {
		return ""
	}
	return words.Percent(o.Share) + " within " + join(", ",
		when(o.TTFTUS > 0, "TTFT "+words.Span(o.TTFTUS)), when(o.ITLUS > 0, "ITL "+words.Span(o.ITLUS)), when(o.E2EUS > 0, "E2E "+words.Span(o.E2EUS)))
}

func outcome(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}

func goodput(p *report.Phase) string {
	g := p.Goodput
	if g == nil {
		return ""
	}
	return join(", ", fmt.Sprintf("%s good of %s%s", words.Count(g.Good), words.Count(g.Judged), phrase(" (%s)", g.Share, words.Percent)),
		phrase("%s/s", g.PerSecond, words.Number)) +
		"; " + join(" the objective of ", outcome(g.Met), objectives(p.Plan.Objectives))
}
