package page

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/group"
	"github.com/assay/assay/internal/output/html"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/internal/output/view/runview"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

func check(tone doc.Tone, title, text string) html.Check {
	return html.Check{Tone: tone, Title: title, Text: text}
}

// signatureCheck is the same on every page, since a page can be edited as easily as read.
var signatureCheck = check(doc.Neutral, "Signature not checked", "A page cannot vouch for itself. Run assay verify on its folder.")

func runChecks(r *report.Report) html.Checks {
	all := html.Checks{statusCheck(r), requestCheck(r.Phases), timingCheck(r), cacheCheck(r.Phases), sampleCheck(r.Phases), signatureCheck}
	return slices.DeleteFunc(all, func(c html.Check) bool { return c.Title == "" })
}

// seeFindings points to the findings that pass a test, if any do.
func seeFindings(r *report.Report, wanted func(report.Finding) bool) string {
	codes := group.Names(r.Findings, func(f report.Finding) string { return phrase.If(wanted(f), f.Code) })
	slices.SortStableFunc(codes, runview.ByWeight)
	return phrase.If(len(codes) > 0, "See the findings: "+phrase.Shorten(phrase.Few(words.Each(codes, runview.FindingTitle), 2), phrase.LongestMessage)+".")
}

// invalidates reports whether a finding is among those that make a run invalid.
func invalidates(r *report.Report, f report.Finding) bool {
	return f.Code == "invalid" || f.Code == "shard-invalid" || slices.ContainsFunc(r.Phases, func(p report.Phase) bool {
		return p.Name == f.Phase && (p.Timing.Invalid && runview.IsLateness(f.Code) || f.Code == "late-start" && p.Plan.Shard != nil)
	})
}

func statusCheck(r *report.Report) html.Check {
	// These have a check or a banner of their own, or cast no doubt on the figures.
	elsewhere := []string{"simulated", "partial", "invalid", "failures", "outage", "few-samples", "cache-refuted", "cache-unverified",
		"user-clock", "client-lag", "merged-reads", "client-paused", "resent", "tier-end", "queue-unmeasured", "no-server-timing"}
	see := seeFindings(r, func(f report.Finding) bool { return !slices.Contains(elsewhere, f.Code) })
	switch {
	case r.Status == report.Invalid:
		causes := seeFindings(r, func(f report.Finding) bool { return invalidates(r, f) })
		return check(doc.Bad, "Invalid run", phrase.Join(" ", "The figures do not describe the server.", causes))
	case r.Status != report.Complete:
		return check(doc.Warn, "Partial run", phrase.Join(" ", "It stopped before its plan ended.", see))
	case !runview.AnySuccess(r):
		return html.Check{}
	case see != "":
		return check(doc.Warn, "Complete, with remarks", see)
	}
	return check(doc.Good, "Complete run", "It went on to the end of its plan.")
}

func requestCheck(phases []report.Phase) html.Check {
	var sum report.Counts
	overloaded := 0
	for _, p := range phases {
		c := p.Requests
		if p.Plan.Overloaded && c.OK > 0 { // A search stops such a step on purpose.
			overloaded++
			c.Unsent, c.Cancelled = 0, c.CancelledByPlan
			c.Planned = c.OK + c.Failed + c.Cancelled
		}
		sum.Planned, sum.Sent, sum.OK, sum.Failed = sum.Planned+c.Planned, sum.Sent+c.Sent, sum.OK+c.OK, sum.Failed+c.Failed
		sum.Cancelled, sum.CancelledByPlan = sum.Cancelled+c.Cancelled, sum.CancelledByPlan+c.CancelledByPlan
		sum.Unsent, sum.NoText = sum.Unsent+c.Unsent, sum.NoText+c.NoText
	}
	switch {
	case sum.Sent == 0:
		return check(doc.Bad, "Nothing measured", "No measured request was sent.")
	case sum.OK == 0:
		return check(doc.Bad, "No request succeeded", runview.RequestCounts(sum)+".")
	case sum.OK == sum.Planned:
		return check(doc.Good, "No request failed", words.Plural(sum.OK, "measured request")+" succeeded"+runview.NoText(sum)+
			phrase.If(overloaded > 0, "; the search cut "+words.Plural(overloaded, "overloaded step")+" short")+".")
	case sum.OK+sum.CancelledByPlan == sum.Planned:
		return check(doc.Good, "No request failed", runview.RequestCounts(sum)+".")
	case sum.Failed > 0:
		return check(doc.Bad, words.Percent(float64(sum.Failed)/float64(sum.Sent))+" of requests failed",
			runview.RequestCounts(sum)+". Latencies cover the successes only.")
	}
	return check(doc.Warn, "Some requests are missing", runview.RequestCounts(sum)+".")
}

func timingCheck(r *report.Report) html.Check {
	late := seeFindings(r, func(f report.Finding) bool { return runview.IsLateness(f.Code) })
	switch {
	case r.Status == report.Invalid:
		return check(doc.Bad, "The client fell behind", "Its own delay is in these figures.")
	case !runview.AnySuccess(r):
		return html.Check{}
	case late != "":
		return check(doc.Warn, "The client was late at times", late)
	case r.Run.Client.Clock != record.KernelClock || slices.ContainsFunc(r.Phases, func(p report.Phase) bool { return p.Timing.UserClock > 0 }):
		return check(doc.Warn, "Timed in user space", "A busy client would read late, and blame the server.")
	}
	return check(doc.Good, "Timed by the kernel", "The client kept within its own limits.")
}

func cacheCheck(phases []report.Phase) html.Check {
	by := map[report.Verdict][]string{}
	for _, p := range phases {
		if p.Requests.OK > 0 {
			by[p.Cache.Verdict] = append(by[p.Cache.Verdict], p.Name)
		}
	}
	where := func(names []string) string {
		if len(names) > 2 {
			return words.Plural(len(names), "phase")
		}
		return phrase.Shorten(strings.Join(names, " and "), longestTitle)
	}
	switch {
	case len(by) == 0:
		return html.Check{}
	case len(by[report.Refuted]) > 0:
		return check(doc.Bad, "Cache state refuted", "In "+where(by[report.Refuted])+" the cache was not as planned.")
	case len(by) > 1 || len(by[report.Confirmed]) == 0:
		return check(doc.Warn, "Cache state unproven", "The evidence does not settle it"+phrase.If(len(by) > 1, " in "+where(by[report.Unverified]))+".")
	}
	intents := group.Names(phases, func(p report.Phase) string { return phrase.If(p.Requests.OK > 0, string(p.Cache.Intent)) })
	return check(doc.Good, "Cache state confirmed", "The evidence bears out "+strings.Join(intents, " and ")+".")
}

func sampleCheck(phases []report.Phase) html.Check {
	measured := slices.DeleteFunc(slices.Clone(phases), func(p report.Phase) bool { return p.E2E.Count == 0 })
	if len(measured) == 0 {
		return html.Check{}
	}
	fewest := slices.MinFunc(measured, func(a, b report.Phase) int { return cmp.Compare(a.E2E.Count, b.E2E.Count) }).E2E
	size := words.Plural(fewest.Count, "request") + phrase.If(len(measured) > 1, " in the smallest phase")
	if len(fewest.TooFew) == 0 {
		return check(doc.Good, "Enough samples", size+": enough for p99.")
	}
	if slices.Equal(fewest.TooFew, []string{"p99"}) {
		return check(doc.Warn, "Enough samples for p95", size+": too few for p99.")
	}
	return check(doc.Warn, "Few samples", size+": too few for "+strings.Join(fewest.TooFew, ", ")+".")
}
