package workfile

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay/internal/base/textfile"
)

// Open reads the whole file as a stream and checks every row. Errors in the file read "path:line: cause".
func Open(ctx context.Context, path string, o Options) (*File, error) {
	src, err := newSource(path, o.Encoding)
	if err != nil {
		return nil, err
	}
	f, err := openAnyLocale(ctx, src, o)
	return f, textfile.InFile(path, err)
}

// openAnyLocale reads the file under each locale that could matter to it. The file is ambiguous
// only if two of them read it without fault and to different rows.
func openAnyLocale(ctx context.Context, src source, o Options) (*File, error) {
	var found *File
	var failure, doubt error
	locales := []locale{{}}
	for i := 0; i < len(locales); i++ {
		sp := &spelling{locale: locales[i]}
		f, err := openAs(ctx, src, o, sp)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil:
			if failure == nil || progress(err) > progress(failure) {
				failure = err
			}
		case found == nil:
			found, doubt = f, sp.doubt()
		case found.ContentSHA256 != f.ContentSHA256:
			return nil, doubt
		}
		for _, l := range sp.alternatives() {
			if !slices.Contains(locales, l) {
				locales = append(locales, l)
			}
		}
	}
	if found == nil {
		return nil, failure
	}
	return found, nil
}

// progress ranks failures: the reading that got furthest is the likeliest to be the one meant.
func progress(err error) int {
	if at, ok := errors.AsType[*textfile.LineError](err); ok {
		return at.Line
	}
	return math.MaxInt
}

// openAs surveys the file, and tallies it in the same pass under the settings that its first record
// suggests. Only where the whole file proves those wrong is it read again.
func openAs(ctx context.Context, src source, o Options, sp *spelling) (*File, error) {
	s := newSurvey(o)
	t := newTally()
	var guess settings
	add := func(r *record) error {
		if err := s.add(r); err != nil {
			return err
		}
		if r.skip != "" {
			t.skip(r.skip, 1)
			return nil
		}
		if s.records == 1 {
			guess = s.guess()
		}
		if row, err := guess.row(r); err == nil {
			return t.add(row)
		}
		s.guessFailed = true
		return nil
	}
	sum, undecoded, err := src.scan(ctx, &builder{spelling: sp, ignoreTimes: o.IgnoreTimes, emit: add})
	if err != nil {
		return nil, err
	}
	if s.records == 0 {
		return nil, t.nothingLeft()
	}
	set, err := s.settle()
	if err != nil {
		return nil, err
	}
	set.locale = sp.locale
	f := &File{Path: src.path, Format: s.format, API: s.api, SHA256: sum, Undecoded: undecoded, Timed: set.timed, source: src, settings: set}
	if s.guessFailed || !set.sameRows(guess) {
		t = newTally()
		if err := f.replay(ctx, t.skip, t.add); err != nil {
			return nil, err
		}
	}
	return f, t.finish(f)
}

// All yields the rows: by arrival time if the file is Timed, with ties in file order, and otherwise
// in file order. It reads the file afresh on each call, may be called concurrently, and the caller may
// keep what it yields. An error, such as a file that changed since Open, ends the sequence.
func (f *File) All() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		stopped := errors.New("stopped")
		err := f.source.unchanged(f.SHA256)
		if err == nil {
			err = f.replay(context.Background(), func(string, int) {}, func(r Row) error {
				if !yield(r, nil) {
					return stopped
				}
				return nil
			})
		}
		if err != nil && !errors.Is(err, stopped) {
			yield(Row{}, textfile.InFile(f.Path, err))
		}
	}
}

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
