package render

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// signatureCheck is the same on every page, since a page can be edited as easily as read.
var signatureCheck = check{toneNone, "Signature not checked", "A page cannot vouch for itself. Run assay verify on its folder."}

func runChecks(r *report.Report) checks {
	all := checks{statusCheck(r), requestCheck(r.Phases), timingCheck(r), cacheCheck(r.Phases), sampleCheck(r.Phases), signatureCheck}
	return slices.DeleteFunc(all, func(c check) bool { return c.Title == "" })
}

// findingCodes lists the codes that pass a test, each once.
func findingCodes(r *report.Report, wanted func(code string) bool) []string {
	var codes []string
	for _, f := range r.Findings {
		if wanted(f.Code) && !slices.Contains(codes, f.Code) {
			codes = append(codes, f.Code)
		}
	}
	return codes
}

func anySuccess(r *report.Report) bool {
	return slices.ContainsFunc(r.Phases, func(p report.Phase) bool { return p.Requests.OK > 0 })
}

func seeFindings(codes []string) string {
	return when(len(codes) > 0, "See the findings: "+shorten(strings.Join(codes, ", "), longestTitle)+".")
}

// lateness reports whether a finding says that the client was late.
func lateness(code string) bool {
	return code == "client-lag" || code == "merged-reads" || code == "client-paused"
}

// invalidCauses lists the codes of the findings that make a run invalid.
func invalidCauses(r *report.Report) []string {
	var codes []string
	for _, f := range r.Findings {
		causes := func(p report.Phase) bool {
			return p.Name == f.Phase && (p.Timing.Invalid && lateness(f.Code) || f.Code == "late-start" && p.Plan.Shard != nil)
		}
		if (f.Code == "invalid" || f.Code == "shard-invalid" || slices.ContainsFunc(r.Phases, causes)) && !slices.Contains(codes, f.Code) {
			codes = append(codes, f.Code)
		}
	}
	return codes
}

func statusCheck(r *report.Report) check {
	// These have a check or a banner of their own, or cast no doubt on the figures.
	elsewhere := []string{"simulated", "partial", "invalid", "failures", "outage", "few-samples", "cache-refuted", "cache-unverified",
		"user-clock", "client-lag", "merged-reads", "client-paused", "resent", "tier-end", "queue-unmeasured", "no-server-timing"}
	see := seeFindings(findingCodes(r, func(code string) bool { return !slices.Contains(elsewhere, code) }))
	switch {
	case r.Status == report.Invalid:
		return check{toneBad, "Invalid run", join(" ", "The figures do not describe the server.", seeFindings(invalidCauses(r)))}
	case r.Status != report.Complete:
		return check{toneWarn, "Partial run", join(" ", "It stopped before its plan ended.", see)}
	case !anySuccess(r):
		return check{}
	case see != "":
		return check{toneWarn, "Complete, with remarks", see}
	}
	return check{toneGood, "Complete run", "It went on to the end of its plan."}
}

func requestCheck(phases []report.Phase) check {
	var sum report.Counts
	overloaded := 0
	for _, p := range phases {
		c := p.Requests
		if p.Plan.Overloaded && c.OK > 0 { // A search stops such a step on purpose.
			overloaded++
			c.Planned, c.Unsent, c.Cancelled = c.OK+c.Failed+c.CancelledByPlan, 0, c.CancelledByPlan
		}
		sum.Planned, sum.Sent, sum.OK, sum.Failed = sum.Planned+c.Planned, sum.Sent+c.Sent, sum.OK+c.OK, sum.Failed+c.Failed
		sum.Cancelled, sum.CancelledByPlan = sum.Cancelled+c.Cancelled, sum.CancelledByPlan+c.CancelledByPlan
		sum.Unsent, sum.NoText = sum.Unsent+c.Unsent, sum.NoText+c.NoText
	}
	switch {
	case sum.Sent == 0:
		return check{toneBad, "Nothing measured", "No measured request was sent."}
	case sum.OK == 0:
		return check{toneBad, "No request succeeded", requestCounts(sum) + "."}
	case sum.OK == sum.Planned:
		return check{toneGood, "No request failed", words.Plural(sum.OK, "measured request") + " succeeded" + noText(sum) +
			when(overloaded > 0, "; the search cut "+words.Plural(overloaded, "overloaded step")+" short") + "."}
	case sum.OK+sum.CancelledByPlan == sum.Planned:
		return check{toneGood, "No request failed", requestCounts(sum) + "."}
	case sum.Failed > 0:
		return check{toneBad, words.Percent(float64(sum.Failed)/float64(sum.Sent)) + " of requests failed", requestCounts(sum) + ". Latencies cover the successes only."}
	}
	return check{toneWarn, "Some requests are missing", requestCounts(sum) + "."}
}

func timingCheck(r *report.Report) check {
	late := findingCodes(r, lateness)
	switch {
	case r.Status == report.Invalid:
		return check{toneBad, "The client fell behind", "Its own delay is in these figures."}
	case !anySuccess(r):
		return check{}
	case len(late) > 0:
		return check{toneWarn, "The client was late at times", seeFindings(late)}
	case r.Run.Client.Clock != record.KernelClock || slices.ContainsFunc(r.Phases, func(p report.Phase) bool { return p.Timing.UserClock > 0 }):
		return check{toneWarn, "Timed in user space", "A busy client would read late, and blame the server."}
	}
	return check{toneGood, "Timed by the kernel", "The client kept within its own limits."}
}

func cacheCheck(phases []report.Phase) check {
	by := map[report.Verdict][]string{}
	var intents []string
	for _, p := range phases {
		if p.Requests.OK > 0 {
			by[p.Cache.Verdict] = append(by[p.Cache.Verdict], p.Name)
			if !slices.Contains(intents, string(p.Cache.Intent)) {
				intents = append(intents, string(p.Cache.Intent))
			}
		}
	}
	where := func(names []string) string {
		if len(names) > 2 {
			return words.Plural(len(names), "phase")
		}
		return shorten(strings.Join(names, " and "), longestTitle)
	}
	switch {
	case len(by) == 0:
		return check{}
	case len(by[report.Refuted]) > 0:
		return check{toneBad, "Cache state refuted", "In " + where(by[report.Refuted]) + " the cache was not as planned."}
	case len(by) > 1 || len(by[report.Confirmed]) == 0:
		return check{toneWarn, "Cache state unproven", "The evidence does not settle it" + when(len(by) > 1, " in "+where(by[report.Unverified])) + "."}
	}
	return check{toneGood, "Cache state confirmed", "The evidence bears out " + strings.Join(intents, " and ") + "."}
}

func sampleCheck(phases []report.Phase) check {
	var fewest *report.Summary
	measured := 0
	for i := range phases {
		if s := &phases[i].E2E; s.Count > 0 {
			measured++
			if fewest == nil || s.Count < fewest.Count {
				fewest = s
			}
		}
	}
	if fewest == nil {
		return check{}
	}
	size := words.Plural(fewest.Count, "request") + when(measured > 1, " in the smallest phase")
	if len(fewest.TooFew) == 0 {
		return check{toneGood, "Enough samples", size + ": enough for p99."}
	}
	if slices.Equal(fewest.TooFew, []string{"p99"}) {
		return check{toneWarn, "Enough samples for p95", size + ": too few for p99."}
	}
	return check{toneWarn, "Few samples", size + ": too few for " + strings.Join(fewest.TooFew, ", ") + "."}
}

var plainWord = regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// quoted keeps text from a server or a user one word in a POSIX shell.
func quoted(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

func verifyCommand(what string) command {
	return command{"Check the signatures" + what + ". DIR is the folder of this page, and signer.pub a key that you got from the signer, not from that folder.",
		[]string{"assay verify DIR --key signer.pub"}}
}

// timingHeader is sent by --server-timing.
const timingHeader = "X-Trtllm-Return-Metrics"

// askedForTimes goes by the traces that --server-timing leaves, since a run does not record the flag.
func askedForTimes(r *report.Report) bool {
	t := r.Run.Target
	asks := func(name string) bool {
		return name == "return_progress" || name == "nvext.extra_fields" || name == timingHeader
	}
	return slices.ContainsFunc(slices.Concat(t.Fields, t.Refused, t.Headers), asks) ||
		slices.ContainsFunc(r.Findings, func(f report.Finding) bool { return f.Code == "no-server-timing" })
}

func shardNote(run *report.Run) note {
	switch n := len(run.Merged); {
	case n > 0:
		return note("This run was merged from " + words.Plural(n, "shard") + ", and the command sends the whole load from one client. To divide it again, " +
			"give each client --shard I/" + strconv.Itoa(run.Merged[0].Count) + " and the same --start-at, and join the runs with assay merge.")
	case run.Shard != nil:
		return note("This run is one shard, and the command sends the whole load. For the same part, add --shard " + run.Shard.String() + " and --start-at.")
	}
	return ""
}

func runCommands(r *report.Report) []block {
	t := r.Run.Target
	url := quoted(t.URL)
	if r.Run.Redacted {
		url = "URL"
	}
	run := join(" ", "assay run scenario.json --url", url, when(t.Model != "", "--model "+quoted(t.Model)), when(t.API != "", "--api "+quoted(string(t.API))),
		when(t.Protocol == "HTTP/2", "--http2"), when(compactJSON(t.ExtraBody) != "", "--extra-body "+quoted(compactJSON(t.ExtraBody))),
		when(askedForTimes(r), "--server-timing"), "--out again")
	headers := slices.DeleteFunc(slices.Clone(t.Headers), func(name string) bool { return name == timingHeader })
	settings := compactJSON(r.Run.Settings)
	needs := join("; ", when(len(headers) > 0, "the headers "+strings.Join(headers, ", ")),
		when(strings.Contains(settings, `"dataset":`) || strings.Contains(settings, `"trace":`), "the workload's files, beside scenario.json"),
		when(strings.Contains(settings, "(not recorded)"), "the engine's commands"))
	return []block{commands{
		verifyCommand(", and that every figure follows from the records"),
		{"Send the same plan again, and set the two side by side.", []string{"jq .settings DIR/run.json > scenario.json", run, "assay compare DIR again"}},
	}, note(when(needs != "", "Not recorded, and needed too: "+needs+".")), shardNote(&r.Run)}
}
