package metric

import (
	"math"

	"github.com/assay/assay/loadgen/record"
)

// The functions here give a metric for one request that succeeded, and NaN where it has none.

func ms(us int64) float64 { return float64(us) / 1000 }

func ttftOf(r *record.Record) float64 {
	if len(r.ChunksUS) == 0 {
		return math.NaN()
	}
	return ms(r.ChunksUS[0])
}

func e2eOf(r *record.Record) float64 { return ms(*r.FinishUS) }

// fromPlanOf counts a latency from when the request was due.
func fromPlanOf(latency func(*record.Record) float64) func(*record.Record) float64 {
	return func(r *record.Record) float64 { return latency(r) + ms(max(r.SentUS-r.PlannedUS, 0)) }
}

// Streamed counts the tokens that a request's chunks are said to hold.
func Streamed(r *record.Record) int {
	if r.OutputTokens == nil {
		return len(r.ChunksUS)
	}
	return *r.OutputTokens - r.HiddenTokens
}

func tpotOf(r *record.Record) float64 {
	paced, _ := r.Paced()
	if len(paced) < 2 || Streamed(r) < 2 {
		return math.NaN()
	}
	return max(e2eOf(r)-ms(paced[0]), 0) / float64(Streamed(r)-1)
}

// firstWordOf is unknown in a record without prompt_chars, which is from before blank chunks were
// counted. A reader waits for the whole of an answer that is all blank.
func firstWordOf(r *record.Record) float64 {
	switch {
	case r.PromptChars == 0 || r.Unstreamed:
		return math.NaN()
	case r.BlankChunks >= len(r.ChunksUS):
		return e2eOf(r)
	}
	return ms(r.ChunksUS[r.BlankChunks])
}

// firstAnswerOf is the whole wait where reasoning used up the answer.
func firstAnswerOf(r *record.Record) float64 {
	switch {
	case r.Unstreamed:
		return math.NaN()
	case r.AnswerUS == nil:
		return e2eOf(r)
	}
	return ms(*r.AnswerUS)
}

func ttftWithConnectOf(r *record.Record) float64 { return ttftOf(r) + ms(r.Lag.ConnectUS) }

// deliveryOf is the time per token at which an even stream would keep its reader waiting as long, on
// average over the tokens. It equals TPOT for an even stream, and is twice that for one sent all at its end.
func deliveryOf(r *record.Record) float64 {
	var waited, tokens float64
	paced, each := r.Paced()
	for i := 1; i < len(paced); i++ {
		n := 1.0
		if len(each) > 0 {
			n = float64(each[i])
		}
		waited += n * ms(paced[i]-paced[0])
		tokens += n
	}
	return waited / (tokens * (tokens + 1) / 2)
}

// longestPauseOf counts the wait for the finish reason too.
func longestPauseOf(r *record.Record) float64 {
	if len(r.ChunksUS) == 0 {
		return math.NaN()
	}
	longest := *r.FinishUS - r.ChunksUS[len(r.ChunksUS)-1]
	for i := 1; i < len(r.ChunksUS); i++ {
		longest = max(longest, r.ChunksUS[i]-r.ChunksUS[i-1])
	}
	return ms(max(longest, 0))
}

func charsPerTokenOf(r *record.Record) float64 {
	if !r.HasOutput() || Streamed(r) < 1 {
		return math.NaN()
	}
	return float64(r.OutputChars) / float64(Streamed(r))
}
