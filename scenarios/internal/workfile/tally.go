package workfile

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"maps"
	"slices"
	"strings"
	"time"
)

// tally sums and hashes rows in their final order.
type tally struct {
	hash                          hash.Hash
	buf                           []byte
	rows, requests, input, output int64
	longest                       int
	span                          time.Duration
	text, blocks                  bool
	skipped                       map[string]int64
}

func newTally() *tally { return &tally{hash: sha256.New(), skipped: map[string]int64{}} }

func (t *tally) skip(reason string, n int) { t.skipped[reason] += int64(n) }

func (t *tally) add(r Row) {
	t.rows++
	t.span = r.At
	for i := range r.Turns {
		turn := &r.Turns[i]
		t.requests++
		t.input += int64(turn.InputTokens)
		t.output += int64(turn.OutputTokens)
		t.longest = max(t.longest, turn.InputTokens)
		t.text = t.text || turn.Messages != nil
		t.blocks = t.blocks || turn.Blocks != nil
	}
	if t.buf = appendRow(t.buf, r); len(t.buf) > 32<<10 {
		t.hash.Write(t.buf)
		t.buf = t.buf[:0]
	}
}

func (t *tally) fill(f *File) error {
	if t.rows == 0 {
		return t.nothingLeft()
	}
	f.Rows, f.Requests, f.Span = t.rows, t.requests, t.span
	f.InputTokens, f.OutputTokens, f.LongestInput = t.input, t.output, t.longest
	f.HasText, f.HasSessions, f.Skipped = t.text, t.requests > t.rows, t.skips()
	if t.blocks {
		f.BlockSize = f.settings.blockSize
	}
	t.hash.Write(appendUints(t.buf, uint64(t.rows), uint64(f.BlockSize), bit(f.Timed)))
	f.ContentSHA256 = hex.EncodeToString(t.hash.Sum(nil))
	return nil
}

func (t *tally) skips() (skips []Skip) {
	for _, reason := range slices.Sorted(maps.Keys(t.skipped)) {
		skips = append(skips, Skip{reason, t.skipped[reason]})
	}
	return skips
}

func (t *tally) nothingLeft() error {
	if len(t.skipped) == 0 {
		return errors.New("the file has no requests in it")
	}
	var reasons []string
	for _, s := range t.skips() {
		reasons = append(reasons, fmt.Sprintf("%s: %d", s.Reason, s.Rows))
	}
	return fmt.Errorf("none of the file's rows can be sent (%s)", strings.Join(reasons, "; "))
}
