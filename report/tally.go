package report

import (
	"cmp"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report/internal/exact"
	"github.com/assay/assay/report/internal/hist"
)

func (c *Counts) add(r *record.Record) {
	c.Planned++
	c.Sent++
	c.Unstreamed += one(r.Unstreamed)
	switch r.Status {
	case record.OK:
		c.OK++
		c.NoText += one(!r.HasOutput())
	case record.Cancelled:
		c.Cancelled++
		c.CancelledByPlan += one(r.CancelledBy == record.ByPlan)
	default:
		c.Failed++
	}
}

// one counts a condition.
func one(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// A latencyTally gathers the latencies of requests that succeeded.
type latencyTally struct {
	ttft, ttftFromPlan, itl, tpot, e2e, e2eFromPlan hist.H
	itlEstimated, tpotEstimated                     bool
}

func (t *latencyTally) add(r *record.Record, s *sample) {
	t.e2e.Add(s.e2e, 1)
	t.e2eFromPlan.Add(s.e2e+s.lag, 1)
	if s.hasTTFT {
		t.ttft.Add(s.ttft, 1)
		t.ttftFromPlan.Add(s.ttft+s.lag, 1)
	}
	if s.hasTPOT {
		t.tpot.Add(s.tpot, 1)
		t.tpotEstimated = t.tpotEstimated || !hasUsage(r)
	}
	paced, tokens := r.Paced()
	addGaps(&t.itl, paced, tokens)
	t.itlEstimated = t.itlEstimated || gapsEstimated(r)
}

func hasUsage(r *record.Record) bool {
	return r.OutputTokens != nil && r.OutputSource != record.FromChunks
}

func gapsEstimated(r *record.Record) bool {
	return len(r.ChunksUS)-r.UnpacedChunks > 1 && (r.ChunkSource == record.FromEstimate || r.ChunkSource == record.FromChunks)
}

func (t *latencyTally) merge(o *latencyTally) {
	t.ttft.Merge(&o.ttft)
	t.ttftFromPlan.Merge(&o.ttftFromPlan)
	t.itl.Merge(&o.itl)
	t.tpot.Merge(&o.tpot)
	t.e2e.Merge(&o.e2e)
	t.e2eFromPlan.Merge(&o.e2eFromPlan)
	t.itlEstimated = t.itlEstimated || o.itlEstimated
	t.tpotEstimated = t.tpotEstimated || o.tpotEstimated
}

func (t *latencyTally) result(z *summarizer) Latencies {
	return Latencies{
		TTFT:         z.summary(&t.ttft, false),
		TTFTFromPlan: z.summary(&t.ttftFromPlan, false),
		ITL:          z.summary(&t.itl, t.itlEstimated),
		TPOT:         z.summary(&t.tpot, t.tpotEstimated),
		E2E:          z.summary(&t.e2e, false),
		E2EFromPlan:  z.summary(&t.e2eFromPlan, false),
	}
}

// A tokenTally gathers the token counts of requests that succeeded.
type tokenTally struct {
	Tokens
	requests              int64
	input, output, cached int64
	withInput, withOutput int64
	// stated counts the requests that have counts of both input and cached tokens, and the next two sum those.
	stated, statedInput, statedCached int64
	withCached                        int64
	// aside counts the requests for embeddings or scores that have no count of cached tokens, which on their routes means no miss.
	aside struct{ requests, withInput, input int64 }
}

func (t *tokenTally) add(r *record.Record, s *sample) {
	t.requests++
	t.Hidden += int64(r.HiddenTokens)
	t.OutputChars += int64(r.OutputChars)
	t.OutputFromChunks += one(!hasUsage(r) && !r.Unstreamed)
	t.Inputs, t.Dimensions = t.Inputs+int64(r.Inputs), max(t.Dimensions, r.Dimensions)
	t.output += s.output
	t.withOutput += one(r.OutputTokens != nil)
	if r.CachedTokens != nil {
		t.withCached++
		t.cached += int64(*r.CachedTokens)
	} else if r.Inputs > 0 {
		t.aside.requests++
		t.aside.withInput += one(r.InputTokens != nil)
		t.aside.input += int64(*cmp.Or(r.InputTokens, new(0)))
	}
	if r.InputTokens != nil {
		t.addInput(r, int64(*r.InputTokens))
	}
	if asked := int64(r.AskedOutput); asked > 0 {
		// A count of chunks may be too low, so there only the finish reason can show a shortfall.
		t.OutputShort += one(s.output < asked && !r.NaturalStop && (hasUsage(r) || r.FinishReason == "stop" && !r.Unstreamed))
		t.OutputLong += one(s.output > asked && hasUsage(r))
	}
}

func (t *tokenTally) addInput(r *record.Record, input int64) {
	t.withInput++
	t.input += input
	if r.CachedTokens != nil {
		t.stated++
		t.statedInput += input
		t.statedCached += min(int64(*r.CachedTokens), input)
	}
	if asked := int64(r.AskedInput); asked > 0 {
		short := asked - input
		off := max(short, -short)
		texts := int64(max(r.Inputs, 1))
		t.InputOff += one(off > 2*texts && off*100 > asked)
		t.InputCut += one(short > 8*texts && short*20 > asked)
	}
}

func (t *tokenTally) result(b belief) Tokens {
	out := t.Tokens
	if t.withInput == t.requests {
		out.Input = new(t.input)
	}
	if t.withOutput == t.requests {
		out.Output = new(t.output)
	}
	if b.stated && (t.withCached == t.requests || b.omitted && t.withInput == t.requests) {
		out.Cached = new(t.cached)
	}
	return out
}

// hitRate is nil unless at least half of the requests have a count that is believed.
func (t *tokenTally) hitRate(b belief) *float64 {
	switch requests := t.requests - t.aside.requests; {
	case b.omitted && (t.withInput-t.aside.withInput)*2 >= requests:
		return exact.Ratio(t.statedCached, t.input-t.aside.input)
	case b.stated && t.stated*2 >= requests:
		return exact.Ratio(t.statedCached, t.statedInput)
	}
	return nil
}

// A rateTally gathers the arrivals of one block's measured sessions.
type rateTally struct {
	sessions      int64
	planned, sent interval
}

type interval struct{ first, last int64 }

func (t *rateTally) add(r *record.Record) {
	t.sessions++
	if t.sessions == 1 {
		t.planned, t.sent = interval{r.PlannedUS, r.PlannedUS}, interval{r.SentUS, r.SentUS}
	}
	t.planned = interval{min(t.planned.first, r.PlannedUS), max(t.planned.last, r.PlannedUS)}
	t.sent = interval{min(t.sent.first, r.SentUS), max(t.sent.last, r.SentUS)}
}
