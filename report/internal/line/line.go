// Package line is the form of a record in requests.jsonl.
package line

import (
	"errors"
	"fmt"

	"github.com/assay/assay/loadgen/record"
)

// The bounds on a record, within which no sum or product of a report overflows.
const (
	maxTime   = 1 << 47 // µs, over four years
	MaxTokens = 1<<31 - 1
	maxName   = 64
)

// Shown holds the figures that a line repeats in milliseconds for people with jq.
type Shown struct {
	// TTFT is the first of chunks_us, and null unless the status is ok.
	TTFT *float64 `json:"ttft_ms"`
	// E2E is finish_us, and null unless the status is ok.
	E2E *float64 `json:"e2e_ms"`
	// SendLag runs from planned_us to sent_us, and is null where nothing was written.
	SendLag *float64 `json:"send_lag_ms"`
}

// TTFT returns the time to the first token of a request that succeeded.
func TTFT(r *record.Record) (us int64, known bool) {
	if r.Status != record.OK || len(r.ChunksUS) == 0 {
		return 0, false
	}
	return r.ChunksUS[0], true
}

// E2E returns the time to the finish reason of a request that succeeded.
func E2E(r *record.Record) (us int64, known bool) {
	if r.Status != record.OK || r.FinishUS == nil {
		return 0, false
	}
	return *r.FinishUS, true
}

// SendLag returns the time from the planned start to the first byte written.
func SendLag(r *record.Record) (us int64, known bool) {
	return max(r.SentUS-r.PlannedUS, 0), !r.Unwritten
}

// Validate refuses a record from which no true figure could come.
func Validate(r *record.Record) error {
	switch {
	case r.Status == "" || len(r.Status) > maxName:
		return errors.New("status is missing or too long")
	case r.Purpose != "" && r.Measured != (r.Purpose == record.Measure):
		return fmt.Errorf("measured is %t, but purpose is %.64q", r.Measured, r.Purpose)
	case r.Status == record.OK && (r.FinishUS == nil || r.Unwritten):
		return errors.New("status is ok, but the request is unwritten or has no finish_us")
	case r.Measured && (r.Seq < 0 || r.Round < 0 || r.Block < 0 || r.Turn < 0):
		return errors.New("a measured request has a negative seq, round, block or turn")
	}
	var c checker
	c.within("planned_us", r.PlannedUS, -maxTime, maxTime)
	c.within("sent_us", r.SentUS, -maxTime, maxTime)
	c.within("end_us", r.EndUS, 0, maxTime)
	c.within("linger_us", r.LingerUS, 0, maxTime)
	c.within("finish_us", value(r.FinishUS), 0, maxTime)
	c.within("answer_us", value(r.AnswerUS), 0, maxTime)
	for _, part := range [...]int64{r.Lag.CapUS, r.Lag.ThrottleUS, r.Lag.ConnectUS, r.Lag.ClientUS} {
		c.within("lag", part, -maxTime, maxTime)
	}
	c.count("input_tokens", value(r.InputTokens))
	c.count("cached_tokens", value(r.CachedTokens))
	c.count("cache_write_tokens", value(r.CacheWriteTokens))
	c.count("output_tokens", value(r.OutputTokens))
	c.count("hidden_tokens", r.HiddenTokens)
	c.count("billed_output_tokens", r.BilledOutput)
	c.count("billed_total_tokens", r.BilledTotal)
	c.within("unpaced_chunks", int64(r.UnpacedChunks), 0, int64(len(r.ChunksUS)))
	c.count("output_chars", r.OutputChars)
	c.count("prompt_chars", r.PromptChars)
	c.within("blank_chunks", int64(r.BlankChunks), 0, int64(len(r.ChunksUS)))
	c.count("asked_input_tokens", r.AskedInput)
	c.count("asked_output_tokens", r.AskedOutput)
	c.count("reusable_tokens", r.ReusableTokens)
	c.count("carried_tokens", r.CarriedTokens)
	c.count("turns", r.Turns)
	c.count("tool_call_count", r.ToolCallCount)
	c.count("inputs", r.Inputs)
	c.count("dimensions", r.Dimensions)
	for _, n := range [...]int{r.Media.Images, r.Media.Clips, r.Media.Repeated} {
		c.count("media", n)
	}
	c.within("media.audio_us", r.Media.AudioUS, 0, maxTime)
	c.count("in_flight", r.InFlight)
	c.count("merged_chunks", r.MergedChunks)
	c.count("batched_chunks", r.BatchedChunks)
	c.chunks(r)
	return c.err
}

func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

// A checker keeps the first fault that it finds.
type checker struct{ err error }

func (c *checker) within(name string, v, low, high int64) {
	if v < low || v > high {
		c.outside(name, v, low, high)
	}
}

func (c *checker) outside(name string, v, low, high int64) {
	if c.err == nil {
		c.err = fmt.Errorf("%s is %d, outside %d to %d", name, v, low, high)
	}
}

func (c *checker) count(name string, v int) { c.within(name, int64(v), 0, MaxTokens) }

func (c *checker) chunks(r *record.Record) {
	var last, tokens int64
	for _, t := range r.ChunksUS {
		if t < last || t > maxTime {
			c.outside("a time in chunks_us", t, last, maxTime)
		}
		last = t
	}
	n := int64(len(r.ChunksUS))
	if len(r.ChunkTokens) > 0 {
		c.within("the length of chunk_tokens", int64(len(r.ChunkTokens)), n, n)
	}
	for _, t := range r.ChunkTokens {
		c.count("a count in chunk_tokens", t)
		tokens += int64(t)
	}
	c.within("the sum of chunk_tokens", tokens, 0, MaxTokens)
	for _, d := range r.Doubts {
		c.within("a doubt's chunk", int64(d.Chunk), -1, n-1)
		c.within("a doubt's us", d.US, 0, maxTime)
	}
}
