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
)

// A tally counts and hashes rows in their final order.
type tally struct {
	Contents
	hash   hash.Hash
	buf    []byte
	blocks bool
}

func newTally() *tally {
	return &tally{Contents: Contents{Skipped: map[string]int{}}, hash: sha256.New()}
}

func (t *tally) skip(reason string, n int) { t.Skipped[reason] += n }

func (t *tally) add(r Row) error {
	t.Rows++
	t.HasSessions = t.HasSessions || len(r.Turns) > 1
	for _, turn := range r.Turns {
		t.HasText = t.HasText || turn.Messages != nil
		t.HasOutputLengths = t.HasOutputLengths || turn.OutputTokens > 0
		t.HasDelays = t.HasDelays || turn.Delay > 0
		t.blocks = t.blocks || turn.Blocks != nil
	}
	t.buf = appendRow(t.buf[:0], r)
	_, err := t.hash.Write(t.buf)
	return err
}

// finish completes f, which has its settings, with what was tallied.
func (t *tally) finish(f *File) error {
	if t.Rows == 0 {
		return t.nothingLeft()
	}
	f.Contents = t.Contents
	if t.blocks {
		f.BlockSize = f.settings.blockSize
	}
	t.hash.Write(appendUints(nil, uint64(f.Rows), uint64(f.BlockSize), bit(f.Timed)))
	f.ContentSHA256 = hex.EncodeToString(t.hash.Sum(nil))
	return nil
}

func (t *tally) nothingLeft() error {
	var reasons []string
	for _, reason := range slices.Sorted(maps.Keys(t.Skipped)) {
		reasons = append(reasons, fmt.Sprintf("%s: %d", reason, t.Skipped[reason]))
	}
	if reasons == nil {
		return errors.New("the file has no requests in it")
	}
	return fmt.Errorf("none of the file's rows can be sent (%s)", strings.Join(reasons, "; "))
}
