package workfile

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"time"

	"github.com/assay/assay/internal/base/textfile"
)

// losses is told of the records that are left out, and of what joining sessions does to the others.
type losses struct {
	skip  func(reason string, n int)
	notes *Notes
}

// replay emits the file's rows in their final order. Rows that need no sorting are emitted as they are read.
func (f *File) replay(ctx context.Context, lost losses, emit func(Row) error) error {
	set := f.settings
	var bySession, byTime sorter
	defer bySession.close()
	defer byTime.close()
	var buf []byte
	// seq counts the records, to keep ties in file order.
	add := func(row Row, seq uint64) error {
		if !set.unsorted && !set.sessions {
			return emit(row)
		}
		buf = appendRow(binary.AppendUvarint(buf[:0], uint64(row.Line)), row)
		return byTime.add(sortKey{uint64(row.At), seq}, buf)
	}
	var seq uint64
	take := func(r *record) error {
		seq++
		switch {
		case set.sessions && r.session != "": // A session's turns may lie anywhere in the file.
			if err := set.sizeBlocks(r); err != nil {
				return err
			}
			buf = appendRecord(buf[:0], r)
			return set.sortBySession(&bySession, r, buf, seq)
		case r.skip != "":
			lost.skip(r.skip, 1)
			return nil
		}
		row, err := set.row(r)
		if err != nil {
			return err
		}
		return add(row, seq)
	}
	sum, _, err := f.source.scan(ctx, &builder{spelling: &spelling{locale: set.locale}, ignoreTimes: set.ignoreTimes, inputsAPI: set.inputsAPI, oneAPI: set.oneAPI, apart: set.apart, ignored: set.ignored, emit: take})
	if err != nil {
		return err
	}
	if sum != f.SHA256 {
		return errChanged
	}
	if err := set.joinSessions(ctx, &bySession, lost, add); err != nil {
		return err
	}
	origin := time.Duration(-1) // The first arrival may have gone with a skipped session.
	return byTime.each(ctx, func(_ sortKey, b []byte) error {
		d := decoder{b}
		line := int(d.uint())
		row := d.row()
		if origin < 0 {
			origin = row.At
		}
		row.Line = line
		row.At -= origin
		return emit(row)
	})
}

// row makes a row of a record that stands alone.
func (s *settings) row(r *record) (Row, error) {
	row := Row{Line: r.line, Turns: r.turns}
	if s.timed {
		var ok bool
		if row.At, ok = between(s.origin, r.at.decimal, s.unit); !ok {
			return row, errChanged
		}
	}
	row.Turns[0].Delay, row.Turns[0].Whole = 0, false // These have no meaning on a first turn.
	for i := 1; i < len(row.Turns) && !r.agents; i++ {
		row.Turns[i].Model = cmp.Or(row.Turns[i].Model, row.Turns[i-1].Model)
	}
	return row, s.sizeBlocks(r)
}

// sizeBlocks makes each turn's length and its ids agree.
func (s *settings) sizeBlocks(r *record) error {
	for i := range r.turns {
		t := &r.turns[i]
		switch {
		case t.Blocks == nil:
		case t.InputTokens == 0 && s.blockSize == 0:
			return errors.New("the block size is not yet known")
		case t.InputTokens == 0 && len(t.Blocks) > maxTokens/s.blockSize:
			return textfile.Errorf(r.line, "the hash_ids stand for more than the limit of %d tokens", maxTokens)
		case t.InputTokens == 0:
			t.InputTokens = len(t.Blocks) * s.blockSize
		case s.blockSize != 0:
			t.Blocks = t.Blocks[:min(len(t.Blocks), (t.InputTokens+s.blockSize-1)/s.blockSize)]
		}
	}
	return nil
}
