package report

import (
	"fmt"
	"strings"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/loadgen/record"
)

const moreClient = "Give the client a core of its own, or lower the load."

func (t *phaseTally) clientFindings(n *notes, p *Phase) {
	if p.Timing.Invalid {
		_, passed := t.timing()
		n.add("invalid", "The client disturbed its own measurement: %s. Do not use these figures. %s", strings.Join(passed[:min(len(passed), 3)], "; "), moreClient)
	}
	var reads, sends []string
	for _, s := range p.Timing.Shifts {
		text := fmt.Sprintf("%s %s is %s and could have been %s", s.Metric, s.Percentile, words.SpanMS(s.Reported), words.SpanMS(s.Punctual))
		if p.Timing.MergedChunks == 0 || strings.Contains(s.Metric, "from_plan") && t.clientLag.Max > notable.us {
			sends = append(sends, text)
		} else {
			reads = append(reads, text)
		}
	}
	if len(sends) > 0 {
		n.add("client-lag", "The client ran late: %s. %s", words.List(sends[:min(len(sends), 3)], "and"), moreClient)
	}
	if merged := p.Timing.MergedChunks; len(reads) > 0 || merged*20 > p.Timing.Chunks {
		effect := "single gaps between tokens are distorted"
		if len(reads) > 0 {
			effect = words.List(reads[:min(len(reads), 3)], "and")
		}
		n.add("merged-reads", "The client read %s of the chunks too late to time them apart: %s. %s", words.Percent(shareOf(merged, p.Timing.Chunks)), effect, moreClient)
	}
	if p.Timing.Resent > 0 {
		n.add("resent", "%s were written again, because the server had closed a connection that it offered to keep. The time lost is in the send lag, not in TTFT. The server may have read them twice.", outOf(p.Timing.Resent, p.Requests.Sent))
	}
}

var advice = map[record.Status]string{
	record.RateLimited: "Lower the load, or set limits that match the quota.",
	record.Unavailable: "The server is shedding load: lower it.",
	record.Stalled:     "If the server is only slow, raise the time-out.",
	record.Timeout:     "If the server is only slow, raise --timeout.",
	record.NoConnect:   "Check that the server stayed up.",
	record.CutStream:   "Look in the logs of the server, and of any proxy before it.",
	record.BadResults:  "Look in the server's log, and at any gateway that splits or joins batches.",
	record.ErrorFrame:  "Look in the server's log.",
	record.NotStream:   "Check that the server, and any proxy before it, streams, or give --no-stream.",
}

func (t *phaseTally) outcomeFindings(n *notes, p *Phase) {
	c := p.Requests
	t.failed.findings(n)
	for _, f := range p.Failures {
		said := ""
		if f.Message != "" {
			said = fmt.Sprintf(": %.300q", f.Message)
		}
		switch f.Cause {
		case record.Cancelled:
		case record.ClientLimit:
			n.add("client-limit", "%s failed because the client ran out of files, ports or memory%s. That is the client's fault, not the server's: raise the hard limit on files (ulimit -Hn), give more ports with --source-address, or lower the concurrency.", outOf(f.Count, c.Sent), said)
		default:
			n.add("failures", "%s", strings.TrimSpace(fmt.Sprintf("%s failed as %s%s. That was %s. The latencies leave them out. %s",
				outOf(f.Count, c.Sent), f.Cause, said, n.when(t.failed.byCause[f.Cause]), advice[f.Cause])))
		}
	}
	if t.drained > 0 {
		n.add("drain-cancelled", "%s were still running when the drain ended, and were cancelled. The latencies leave out these slowest requests: lengthen the drain, or lower the load.", outOf(t.drained, c.Sent))
	}
	if c.Unsent > 0 && !p.Plan.Overloaded {
		why := "the run ended first"
		switch {
		case t.interrupted():
		case t.drained > 0:
			why = "the drain ended first"
		case t.groups.conversations() && c.OK < c.Sent:
			why = "a turn that does not succeed ends its conversation"
		default:
			why = "the phase's time ended first"
		}
		n.add("unsent", "%s were never sent: %s.", outOf(c.Unsent, c.Planned), why)
	}
	if p.Throttled {
		n.add("throttled", "A rate limit, the server's or one that was set, held back or refused %d requests, unmeasured ones included, for up to %s. Throughput shows that limit, not what the server can do.", t.throttled, words.Span(t.throttleLag.Max))
	}
	if t.groups.tagsDropped {
		n.add("groups-dropped", "The requests have more than %d tags. Only the first %d by name are shown apart.", maxTags, maxTags)
	}
}

// slowConnectUS is how long TCP waits before it asks again for a connection that got no answer.
const slowConnectUS = 1_000_000

func (t *phaseTally) loadFindings(n *notes, p *Phase) {
	load := p.Plan.Load
	if load.Scheduled() && t.capLag.Max > notable.us {
		n.add("cap-wait", "Requests waited under the cap of %d, for %s on average and up to %s. The from-plan latencies include that wait; raise the cap to send on schedule.",
			load.Concurrency, words.SpanMS(*p.CapLag.Mean), words.Span(t.capLag.Max))
	}
	if t.connectLag.Max >= slowConnectUS {
		n.add("connect-wait", "Requests waited up to %s for a connection. That is in the send lag and the from-plan latencies, not in TTFT. Look for a full accept queue at the server, or for lost packets.",
			words.Span(t.connectLag.Max))
	}
	if p.Plan.Overloaded {
		n.add("overload", "The step was stopped early, once it could no longer meet the objectives.")
		return
	}
	if p.Throttled || t.interrupted() {
		return
	}
	// A lone user whose requests are short spends a fair share of its time between them, and is no fault.
	asked, mean := p.Concurrency.Planned, p.Concurrency.Mean
	steady := !load.Thinking && !load.Varying && p.Requests.Failed*10 < p.Requests.Sent
	if asked != nil && mean != nil && steady && *mean < 0.9*float64(*asked) && (p.Concurrency.Peak < *asked || float64(*asked)-*mean > 0.5) {
		n.add("concurrency-not-held", "On average %s of the %d requests asked for were in flight, and at most %d. Send several times as many requests as there are users, and look at the send lag.",
			words.Short(*mean), *asked, p.Concurrency.Peak)
	}
	planned, achieved := p.Rate.Planned, p.Rate.Achieved
	if planned == nil || achieved == nil {
		return
	}
	if *achieved < 0.95**planned && t.sendLag.Max > 10*notable.us {
		n.add("rate-not-held", "Requests left at %s a second, against %s planned. %s", words.Short(*achieved), words.Short(*planned), t.heldBack(p))
	}
	if done := p.Throughput.Requests; done != nil && !load.Varying && *done < 0.9**planned && (t.drained*20 > p.Requests.Sent && drainWasAmple(p) || backlogGrew(p.Rounds)) {
		n.add("overload", "Arrivals outran completions: %s a second were due and %s completed. The queue grew, so latency depends on how long the phase ran. Lower the rate for a steady figure.", words.Short(*planned), words.Short(*done))
	}
}

// heldBack says why requests did not leave as planned.
func (t *phaseTally) heldBack(p *Phase) string {
	if unwritten := p.Requests.Sent - p.SendLag.Count; unwritten*20 > p.Requests.Sent {
		return outOf(unwritten, p.Requests.Sent) + " never got a connection, and do not count."
	}
	return fmt.Sprintf("One left %s late; the parts of the send lag show what held them back.", words.Span(t.sendLag.Max))
}

// drainWasAmple reports whether a request that met no queue would have ended well within the drain.
func drainWasAmple(p *Phase) bool {
	return len(p.Rounds) > 0 && p.Rounds[0].E2E.P50 != nil && ms(p.Plan.Load.DrainUS) >= *p.Rounds[0].E2E.P50
}

// backlogGrew reports whether latency rose steadily through the first block.
func backlogGrew(rounds []Round) bool {
	var medians []float64
	var samples int64
	for _, r := range rounds {
		if r.Block == rounds[0].Block && r.E2EFromPlan.P50 != nil {
			medians = append(medians, *r.E2EFromPlan.P50)
			samples += r.E2EFromPlan.Count
		}
	}
	if len(medians) < 2 || samples < 10 {
		return false
	}
	rises := 0
	for i := 1; i < len(medians); i++ {
		rises += int(one(medians[i] > medians[i-1]))
	}
	return medians[len(medians)-1] > 1.5*medians[0] && rises*4 >= (len(medians)-1)*3
}

func (t *phaseTally) lengthFindings(n *notes, p *Phase) {
	k, ok := p.Tokens, p.Requests.OK
	means := func(got, of, asked int64) string {
		return fmt.Sprintf("%s tokens on average, against %s asked for", words.Short(float64(got)/float64(max(of, 1))), words.Short(float64(asked)/float64(max(ok, 1))))
	}
	input, output := means(t.tokens.input, t.tokens.withInput, t.askedInput), means(t.tokens.output, ok, t.askedOutput)
	if k.InputCut > 0 {
		n.add("prompt-cut", "In %s the server counted far less than was sent (%s). It may be cutting prompts to its context without saying so: raise the context, or shorten them.", outOf(k.InputCut, ok), input)
	}
	if k.InputOff > k.InputCut {
		n.add("prompt-length", "In %s the prompt missed its length by more than 1%% and 2 tokens (%s). Compare runs by their token counts.", outOf(k.InputOff-k.InputCut, ok), input)
	}
	if k.OutputShort > 0 {
		n.add("output-short", "In %s the answer was shorter than asked (%s). The server ignores ignore_eos, or ran out of context. Shorter answers end sooner, so compare ITL rather than E2E.", outOf(k.OutputShort, ok), output)
	}
	if k.OutputLong > 0 {
		n.add("output-long", "In %s the answer went beyond its cap (%s). The server ignores the limit, or counts reasoning apart from it.", outOf(k.OutputLong, ok), output)
	}
	if lost := p.Plan.Input; lost != nil && lost.Clipped > 0 {
		n.add("prompts-clipped", "%d of the prompts were beyond the model's context and were clipped, so the load is lighter than the file's.", lost.Clipped)
	}
	if lost := p.Plan.Input; lost != nil && lost.Skipped > 0 {
		n.add("prompts-skipped", "%d of the prompts were beyond the model's context and were skipped, so the load is lighter than the file's.", lost.Skipped)
	}
}

func (t *phaseTally) streamFindings(n *notes, p *Phase) {
	k, ok := p.Tokens, p.Requests.OK
	t.replies.findings(n, p)
	if t.asksForStream() {
		n.add("objectives-unjudged", "The objectives limit TTFT or ITL, which replies that are not streamed do not have. No request is judged: limit e2e in their place.")
	}
	if missing := max(k.OutputFromChunks-t.replies.recounted, ok-t.tokens.withInput); missing > 0 && p.Requests.NoneStreamed() {
		n.add("no-usage", "The server gave no usage for %s, so their tokens are unknown.", outOf(missing, ok))
	} else if missing > 0 {
		n.add("no-usage", "The server gave no usage for %s. Their input is unknown, and their output is a count of chunks, which may be too low.", outOf(missing, ok))
	}
	if t.estimated > k.OutputFromChunks {
		n.add("itl-estimated", "In %s the server gave only a total of tokens, which was shared among the chunks, so itl_ms is an estimate. chunk_gap_ms and tpot_ms are exact.", outOf(t.estimated, ok))
	}
	if k.Hidden > 0 {
		n.add("hidden-reasoning", "%d of the %d output tokens were reasoning that was billed and never streamed. Their time is in first_answer_ms, and they stay out of itl_ms and tpot_ms.", k.Hidden, t.tokens.output)
	}
	if p.Requests.NoText > 0 {
		n.add("no-text", "%s succeeded with tokens that had no text, and so have no TTFT. Ask for longer answers.", outOf(p.Requests.NoText, ok))
	}
	if t.oneChunk*10 > ok {
		n.add("one-chunk", "In %s the whole answer came in one chunk, so TTFT is the time to all of it, and there is no ITL or TPOT. Look for a proxy that buffers the stream.", outOf(t.oneChunk, ok))
	}
	t.paused.findings(n, p)
	if p.Timing.BatchedChunks*20 > p.Timing.Chunks && !t.replies.buffered(p) {
		n.add("batched-chunks", "The server, or a proxy, sent %s of the chunks together with another. Users get them so too; for the engine's own pace read tpot_ms.", words.Percent(shareOf(p.Timing.BatchedChunks, p.Timing.Chunks)))
	}
}

// stageFindings says where a phase's stages do not stand for all of its requests.
func stageFindings(n *notes, p *Phase) {
	s := p.Stages
	if s == nil {
		return
	}
	j := s.Join
	if s.Coverage < 0.99 && j.Joined > 0 {
		compared := "Those left out had much the same TTFT"
		if ratio := *j.UnjoinedTTFT.Mean / *j.JoinedTTFT.Mean; ratio > 1.1 {
			compared = "Those left out were slower, so the stages understate the wait"
		} else if ratio < 1/1.1 {
			compared = "Those left out were faster, so the stages overstate the wait"
		}
		n.add("stage-coverage", "The stages cover %s. %s: a mean of %s against %s.",
			outOf(j.Joined, j.Requests), compared, words.SpanMS(*j.UnjoinedTTFT.Mean), words.SpanMS(*j.JoinedTTFT.Mean))
	}
	if j.Inconsistent > 0 {
		n.add("stages-inconsistent", "For %s the server's times are negative, overlap, or add up to more than the client's TTFT. They are left out of the stages. "+
			"Check the unit, and that no two stages overlap.", outOf(j.Inconsistent, j.Requests))
	}
	if j.Conflicting > 0 {
		n.add("stages-conflicting", "For %s the evidence came twice and differed, as when a gateway tries a request again. They are left out of the stages.",
			outOf(j.Conflicting, j.Requests))
	}
	if j.Joined > 0 && s.Queue.Count == 0 && s.Undivided.Count == 0 && *s.Unattributed.Mean > *j.JoinedTTFT.Mean/5 {
		n.add("queue-unmeasured", "The server gave no queue time, so any waiting for a slot is in the unattributed %s of a mean TTFT of %s. "+
			"On llama.cpp, --server-timing measures it.", words.SpanMS(*s.Unattributed.Mean), words.SpanMS(*j.JoinedTTFT.Mean))
	}
}
