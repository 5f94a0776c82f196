package report

import (
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report/internal/hist"
	"github.com/assay/assay/report/internal/line"
)

// A sample holds what follows from one record, in microseconds and tokens.
type sample struct {
	ttft, e2e, tpot, lag int64
	hasTTFT, hasTPOT     bool
	// streamed counts the tokens of the chunks, and output all that were generated.
	streamed, output int64
}

func sampleOf(r *record.Record) sample {
	var s sample
	s.ttft, s.hasTTFT = line.TTFT(r)
	s.e2e, _ = line.E2E(r)
	s.lag, _ = line.SendLag(r)
	s.streamed = streamedTokens(r, len(r.ChunksUS))
	s.output = s.streamed
	if r.OutputTokens != nil {
		s.output = int64(*r.OutputTokens)
	}
	// An answer in one chunk says nothing of the pace.
	paced, _ := r.Paced()
	if gaps := s.output - int64(r.HiddenTokens) - 1; s.hasTTFT && gaps > 0 && len(paced) > 1 {
		s.tpot, s.hasTPOT = rounded(max(s.e2e-paced[0], 0), gaps), true
	}
	return s
}

func rounded(a, b int64) int64 { return (a + b/2) / b }

// streamedTokens counts the tokens of r's first n chunks.
func streamedTokens(r *record.Record, n int) int64 {
	if len(r.ChunkTokens) == 0 {
		return int64(n)
	}
	var sum int64
	for _, tokens := range r.ChunkTokens[:min(n, len(r.ChunkTokens))] {
		sum += int64(tokens)
	}
	return sum
}

// addGaps shares each gap between times among the tokens that end it. A chunk with no token of its
// own ends no gap.
func addGaps(h *hist.H, times []int64, tokens []int) {
	if len(times) == 0 {
		return
	}
	last := times[0]
	for i := 1; i < len(times); i++ {
		switch {
		case len(tokens) == 0 || tokens[i] == 1:
			h.Add(times[i]-last, 1)
		case tokens[i] == 0:
			continue
		default:
			h.Add(rounded(times[i]-last, int64(tokens[i])), int64(tokens[i]))
		}
		last = times[i]
	}
}

// Judge holds one request, sent under load, against the objectives, as Goodput does. A request that
// did not succeed is a miss, except that one which the plan cancelled is not judged.
func Judge(r *record.Record, load record.Load, o record.Objectives) (good, judged bool) {
	if r.Status != record.OK {
		return false, !cancelledBy(r, record.ByPlan)
	}
	s := sampleOf(r)
	if !load.Scheduled() {
		s.lag = 0
	}
	if !s.hasTTFT {
		s.ttft = s.e2e // its tokens had come by then
	}
	within := func(us, limit int64) bool { return limit <= 0 || us <= limit }
	return within(s.ttft+s.lag, o.TTFTUS) && within(s.e2e+s.lag, o.E2EUS) && within(s.tpot, o.ITLUS), true
}

func cancelledBy(r *record.Record, by record.Canceller) bool {
	return r.Status == record.Cancelled && r.CancelledBy == by
}
