package runview

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// Phase lays a phase out in full. A steady load's rounds are folded away.
func Phase(p *report.Phase, marks *figure.Marks) doc.Blocks {
	showRounds := p.Requests.OK > 0 && len(p.Rounds) > 1
	blocks := phaseBlocks(p, marks, showRounds && p.Plan.Load.Varying)
	if showRounds && !p.Plan.Load.Varying {
		var own figure.Marks // Text leaves the fold out, and so must not explain its marks.
		blocks = append(blocks, doc.Optional("Rounds", roundTable(p, &own), phaseNote(p), own.Note()))
	}
	return doc.Section("Phase "+p.Name, blocks)
}

func phaseBlocks(p *report.Phase, marks *figure.Marks, withRounds bool) doc.Blocks {
	blocks := doc.Blocks{phaseFacts(p)}
	if p.Requests.OK > 0 {
		parts := doc.Blocks{groupTable(p, marks)}
		if withRounds {
			parts = append(parts, roundTable(p, marks))
		}
		blocks = append(blocks, latencyTable(p, marks), depthTable(p, marks), parts)
		if !parts.Empty() {
			blocks = append(blocks, phaseNote(p))
		}
	}
	return append(blocks, startTable(p), pageCacheNote(p))
}

func phaseFacts(p *report.Phase) (list doc.Pairs) {
	list.Add("Requests", RequestCounts(p.Requests))
	for _, f := range p.Failures {
		if f.Cause != record.Cancelled || f.Count > p.Requests.CancelledByPlan {
			list.Add("", failure(f))
		}
	}
	if p.Requests.Sent == 0 {
		return list
	}
	if len(p.Finishes) > 1 {
		list.Add("Finished by", strings.Join(words.Each(p.Finishes, func(f report.Finish) string { return words.Count(f.Count) + " " + f.Reason }), ", "))
	}
	list.Add("Sessions", sessionsGist(p))
	list.Add("Load", achievedLoad(p))
	list.Add("Server", phrase.Of("%s", p.Plan.Server, serverLoad))
	if p.Requests.OK > 0 {
		list.Add("Throughput", throughput(p))
		list.Add("Tokens", tokenCounts(p))
		list.Add("Valid", validityGist(p))
		list.Add("Cache", phrase.Join(": ", cacheState(p), p.Cache.Reason))
		list.Add("Hit rate", reuseGist(p))
	}
	if g := p.Goodput; g != nil {
		list.Add("Goodput", fmt.Sprintf("%s good of %s%s%s; %s", words.Count(g.Good), words.Count(g.Judged), phrase.Of(" (%s)", g.Share, words.Percent),
			phrase.Of(", %s/s", g.PerSecond, words.Number), phrase.Join(" the objective of ", MetOrMissed(*g), Objectives(p.Plan.Objectives))))
	}
	return list
}

// RequestCounts says how the requests ended.
func RequestCounts(c report.Counts) string {
	if c.OK == c.Planned && c.OK > 0 {
		return words.Count(c.OK) + " ok, none failed" + NoText(c)
	}
	return phrase.Join(", ", words.Count(c.OK)+" ok of "+words.Count(c.Planned)+NoText(c),
		phrase.Some(c.Failed, "failed"),
		phrase.Some(c.CancelledByPlan, "cancelled on purpose"),
		phrase.Some(c.Cancelled-c.CancelledByPlan, "cut off"),
		phrase.Some(c.Unsent, "never sent"))
}

// NoText is a remark on the successes that had no text, if there were any.
func NoText(c report.Counts) string {
	return phrase.If(c.NoText > 0, " ("+words.Count(c.NoText)+" with no text, and so no TTFT)")
}

func failure(f report.Failure) string {
	return phrase.Join(": ", words.Count(f.Count)+" "+string(f.Cause), phrase.Shorten(f.Message, phrase.LongestMessage))
}

// AskedLoad describes a load as planned.
func AskedLoad(l record.Load) string {
	if !l.Scheduled() {
		return phrase.If(l.Varying, "up to ") + words.Plural(l.Concurrency, "user") + phrase.If(l.Thinking, " with think time")
	}
	rate := phrase.If(l.Rate > 0, phrase.If(l.Varying, "a mean of ")+figure.Setting(l.Rate)+"/s")
	return phrase.Join(", ", phrase.Join(" ", rate, string(l.Arrival)), phrase.If(l.Concurrency > 0, "at most "+words.Count(l.Concurrency)+" at once"))
}

// atLoad opens a sentence with the load.
func atLoad(l record.Load) string {
	if rest, traced := strings.CutPrefix(AskedLoad(l), string(record.Trace)); traced {
		return "At the trace's pace" + rest
	}
	return "At " + AskedLoad(l)
}

func achievedLoad(p *report.Phase) string {
	asked, peak := AskedLoad(p.Plan.Load), words.Count(p.Concurrency.Peak)
	achieved := cmp.Or(phrase.Of("%s in flight (peak "+peak+")", p.Concurrency.Mean, words.Number), "a peak of "+peak+" in flight")
	if p.Plan.Load.Scheduled() {
		asked += phrase.Of(" (%s/s as drawn)", p.Rate.Planned, words.Number)
		achieved = phrase.Of("%s/s, ", p.Rate.Achieved, words.Number) + achieved
	}
	return phrase.Join("; ", "asked "+asked, "achieved "+achieved,
		phrase.If(p.Plan.Load.NewConnections, "a new connection for each request"),
		phrase.If(p.Plan.IdleUS > 0, "each round after "+words.Span(p.Plan.IdleUS)+" idle"),
		phrase.If(p.Throttled, "THROTTLED by a limit"))
}

func serverLoad(s report.ServerLoad) string {
	const enoughReadings = 5 // for the mean of a gauge
	return words.Number(s.Running) + " running and " + words.Number(s.Waiting) + " waiting, by its own count" +
		phrase.If(0 < s.Samples && s.Samples < enoughReadings, " in only "+words.Plural(s.Samples, "reading"))
}

func outputUnit(p *report.Phase) string {
	if chunked := p.Tokens.OutputFromChunks; chunked > 0 {
		return phrase.If(chunked < p.Requests.OK, "tokens or ") + "chunks/s"
	}
	return "tokens/s"
}

func throughput(p *report.Phase) string {
	t, unit := p.Throughput, outputUnit(p)
	return cmp.Or(phrase.Join(", ",
		phrase.Of("%s requests/s", t.Requests, words.Number),
		phrase.Of("%s audio seconds/s", t.AudioSeconds, words.Number),
		phrase.Of("%s inputs/s", t.Inputs, words.Number),
		phrase.Of("%s output "+unit, t.OutputTokens, words.Number),
		phrase.Of("%s input tokens/s", t.InputTokens, words.Number)), "unknown")
}

// PerRequest puts the mean of a sum of tokens, over the requests that succeeded, into a pattern with
// one %s. It is empty where that is unknown.
func PerRequest(pattern string, sum *int64, c report.Counts) string {
	return phrase.If(c.OK > 0, phrase.Of(pattern, sum, func(n int64) string { return figure.MeanCount(float64(n) / float64(c.OK)) }))
}

func tokenCounts(p *report.Phase) string {
	t := p.Tokens
	in := cmp.Or(PerRequest("%s in", t.Input, p.Requests), "unknown in") + PerRequest(" (%s cached)", t.Cached, p.Requests)
	out := cmp.Or(PerRequest("%s out", t.Output, p.Requests), "unknown out")
	if OnlyInputs(p) {
		return in + " and " + inputCounts(p) + " per request"
	}
	return phrase.Join("; ", phrase.Join(", ", in, out, mediaCounts(p))+" per request",
		phrase.If(t.Hidden > 0, PerRequest("%s of those out were reasoning that was never streamed", &t.Hidden, p.Requests)),
		phrase.If(t.OutputFromChunks > 0, "output counted in chunks for "+words.Plural(t.OutputFromChunks, "request")))
}

func inputCounts(p *report.Phase) string {
	t := p.Tokens
	unit := "%s input" + phrase.If(t.Inputs != p.Requests.OK, "s")
	return phrase.If(t.Inputs > 0, PerRequest(unit, &t.Inputs, p.Requests)+phrase.If(t.Dimensions > 0, " of "+words.Plural(t.Dimensions, "dimension")))
}

// mediaCounts gives a request's mean share of the images and audio.
func mediaCounts(p *report.Phase) string {
	m := cmp.Or(p.Media, &report.Media{})
	return phrase.Join(", ", phrase.If(m.Images > 0, PerRequest("%s image"+phrase.If(m.Images != p.Requests.OK, "s"), &m.Images, p.Requests)),
		phrase.If(m.AudioClips > 0, words.Number(m.AudioSeconds/float64(max(p.Requests.OK, 1)))+" s of audio"))
}

// CacheVerdict puts in capitals the one verdict that spoils a phase.
func CacheVerdict(v report.Verdict) string {
	if v == report.Refuted {
		return strings.ToUpper(string(v))
	}
	return string(v)
}

func cacheState(p *report.Phase) string {
	return phrase.Join(", ", string(p.Cache.Intent), CacheVerdict(p.Cache.Verdict))
}

// Objectives is empty for none.
func Objectives(o *record.Objectives) string {
	if o == nil {
		return ""
	}
	limit := func(m *metric.Metric, us int64) string { return phrase.If(us > 0, m.Label+" "+words.Span(us)) }
	return words.Percent(o.Share) + " within " + phrase.Join(", ", limit(metric.TTFT, o.TTFTUS), limit(metric.ITL, o.ITLUS), limit(metric.E2E, o.E2EUS))
}

// MetOrMissed says what became of a phase's objectives.
func MetOrMissed(g report.Goodput) string {
	if g.Met {
		return "met"
	}
	return "MISSED"
}
