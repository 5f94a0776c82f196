package workfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/internal/protocol"
)

// A tally counts and hashes rows in their final order.
type tally struct {
	Contents
	hash, lengths, models, apis hash.Hash
	buf                         []byte
	blocks                      bool
}

func newTally() *tally {
	return &tally{Contents: Contents{Skipped: map[string]int{}}, hash: sha256.New(), lengths: sha256.New(), models: sha256.New(), apis: sha256.New()}
}

func (t *tally) skip(reason string, n int) { t.Skipped[reason] += n }

func (t *tally) add(r Row) error {
	t.Rows++
	t.HasSessions = t.HasSessions || len(r.Turns) > 1
	for i := range r.Turns {
		turn := &r.Turns[i]
		t.addRequest(turn)
		t.HasText = t.HasText || turn.Messages != nil
		t.HasOutputLengths = t.HasOutputLengths || turn.OutputTokens > 0
		t.HasDelays = t.HasDelays || turn.Delay > 0
		t.blocks = t.blocks || turn.Blocks != nil
	}
	t.buf = appendContent(t.buf[:0], r)
	for i := range r.Turns {
		t.buf = appendMediaContent(t.buf, i, &r.Turns[i])
	}
	_, err := t.hash.Write(t.buf)
	return err
}

func (t *tally) addRequest(turn *Turn) {
	t.Requests++
	if turn.CapOnly || turn.Recorded > 0 || turn.Estimated > 0 {
		_, capOnly := turn.Length(true)
		t.Capped += int64(bit(capOnly))
		t.Recorded += int64(bit(turn.Recorded > 0))
		t.Estimated += int64(bit(turn.Estimated > 0))
		t.buf = appendLengths(appendUints(t.buf[:0], uint64(t.Requests)), turn)
		t.lengths.Write(t.buf)
	}
	if turn.Model != "" {
		t.Models.add(turn.Model, 1)
		t.buf = appendText(appendUints(t.buf[:0], uint64(t.Requests)), turn.Model)
		t.models.Write(t.buf)
	}
	if turn.API != "" {
		t.APIs.add(turn.API, 1)
		t.buf = appendText(appendUints(t.buf[:0], uint64(t.Requests)), turn.API)
		t.apis.Write(t.buf)
	}
	if turn.API != "" || turn.Model != "" {
		t.Uses.add(turn.API+" "+turn.Model, 1)
	}
	t.Carried += int64(bit(turn.Carried > 0))
	t.Delays += int64(bit(turn.Delay > 0))
	t.MessageFields += int64(bit(slices.ContainsFunc(turn.Messages, func(m Message) bool { return m.Extra != nil })))
	t.WithMedia += int64(bit(turn.AllMedia() != nil))
	t.TokenPrompts += int64(bit(turn.Tokens != nil))
	if turn.Extra == nil {
		return
	}
	if field := protocol.Grammar(turn.Extra); field != "" {
		t.Grammars.add(field, 1)
	}
	var own struct{ Temperature *float64 }
	if bytes.Contains(turn.Extra, []byte(`"temperature"`)) && decodeLoosely(turn.Extra, &own) && own.Temperature != nil {
		t.Temperatures++
		t.Sampled += int64(bit(*own.Temperature != 0))
	}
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
	f.LengthsSHA256, f.ModelsSHA256 = hex.EncodeToString(t.lengths.Sum(nil)), hex.EncodeToString(t.models.Sum(nil))
	f.APIsSHA256 = hex.EncodeToString(t.apis.Sum(nil))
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
