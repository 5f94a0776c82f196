package predict

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
)

const (
	// BlockTokens is the number of tokens for which a hash id stands. Mooncake's own 512 would lose
	// the reuse of short prompts.
	BlockTokens = 16
	// sessionPrefix and a place from 1 is the name that AISim itself gives to a row without one.
	sessionPrefix = "request_"
	// donorWindow is how many requests back a prefix to share is looked for.
	donorWindow = 256
)

// WriteVidur writes the trace as Vidur's CSV, which cannot express cache reuse.
func (t *Trace) WriteVidur(w io.Writer) error {
	out := bufio.NewWriter(w)
	fmt.Fprintln(out, "arrived_at,num_prefill_tokens,num_decode_tokens")
	for _, r := range t.rows {
		fmt.Fprintf(out, "%d.%06d,%d,%d\n", r.sentUS/1e6, r.sentUS%1e6, r.input, r.output)
	}
	return out.Flush()
}

type mooncakeRow struct {
	Session   string  `json:"session_id"`
	Timestamp float64 `json:"timestamp"`
	Input     int     `json:"input_length"`
	Output    int     `json:"output_length"`
	Hashes    []int64 `json:"hash_ids"`
}

// WriteAISim writes the trace as Mooncake JSONL. Every request is a session of its own, or AISim would
// time a later turn by its own prediction of the one before.
func (t *Trace) WriteAISim(w io.Writer) error {
	out := bufio.NewWriter(w)
	encoder := json.NewEncoder(out)
	var blocks hasher
	for i := range t.rows {
		r := &t.rows[i]
		if err := encoder.Encode(mooncakeRow{fmt.Sprint(sessionPrefix, i+1), millis(r.sentUS), r.input, r.output, blocks.ids(r)}); err != nil {
			return err
		}
	}
	return out.Flush()
}

func millis(us int64) float64 { return float64(us) / 1000 }

// A hasher makes up block ids. Records say how much of a prompt was reused, and not from which, so
// each prompt borrows that much from a recent one, and the rest of it is new.
type hasher struct {
	next    int64
	recent  []donor
	longest donor
}

type donor struct {
	whole []int64 // the ids of its full blocks
	// readyUS is when they were in the server's cache.
	readyUS int64
}

func (h *hasher) ids(r *row) []int64 {
	ids := append([]int64(nil), h.prefix(r.reuse()/BlockTokens, r.sentUS)...)
	for len(ids)*BlockTokens < r.input {
		ids = append(ids, h.next)
		h.next++
	}
	if r.firstUS != nil {
		d := donor{ids[:r.input/BlockTokens], r.sentUS + *r.firstUS}
		h.recent = append(h.recent[max(len(h.recent)-donorWindow+1, 0):], d)
		if len(d.whole) > len(h.longest.whole) {
			h.longest = d
		}
	}
	return ids
}

// prefix is shorter than asked where no earlier prompt was as long.
func (h *hasher) prefix(blocks int, nowUS int64) []int64 {
	for i := len(h.recent) - 1; i >= 0; i-- {
		if d := h.recent[i]; len(d.whole) >= blocks && d.readyUS <= nowUS {
			return d.whole[:max(blocks, 0)]
		}
	}
	return h.longest.whole[:max(min(blocks, len(h.longest.whole)), 0)]
}
