package merge

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// A timeline has what one shard's records cannot say: how many requests of all were in flight at a
// time, and when each shard was measuring. It is all that a merge holds, at 16 bytes a request.
type timeline struct {
	sends, ends []int64
	// measuring holds, by phase and shard, the time from the first measured request to the end of the last.
	measuring map[string][]interval
}

type interval struct {
	from, to int64
	set      bool
}

func (v *interval) cover(from, to int64) {
	if !v.set {
		*v = interval{from, to, true}
	}
	v.from, v.to = min(v.from, from), max(v.to, to)
}

func survey(ctx context.Context, shards []*shard) (*timeline, error) {
	t := &timeline{measuring: map[string][]interval{}}
	err := interleave(ctx, shards, func(i int, r *record.Record) error {
		if !r.Unwritten {
			t.sends, t.ends = append(t.sends, r.SentUS), append(t.ends, r.SentUS+max(r.EndUS, 1))
		}
		if r.Measured {
			if t.measuring[r.Phase] == nil {
				t.measuring[r.Phase] = make([]interval, len(shards))
			}
			t.measuring[r.Phase][i].cover(r.SentUS, r.SentUS+r.EndUS)
		}
		return nil
	})
	slices.Sort(t.sends)
	slices.Sort(t.ends)
	return t, err
}

func (t *timeline) inFlight(at int64) int {
	sent, _ := slices.BinarySearch(t.sends, at+1)
	ended, _ := slices.BinarySearch(t.ends, at+1)
	return sent - ended
}

func (t *timeline) copyRecords(ctx context.Context, w *report.Writer, shards []*shard) error {
	return interleave(ctx, shards, func(i int, r *record.Record) error {
		if !r.Unwritten {
			r.InFlight = t.inFlight(r.SentUS)
		}
		if !r.Measured { // every shard numbers these down from -1
			apart := func(n int64) int64 { return (n+1)*int64(len(shards)) - 1 - int64(i) }
			r.Seq, r.Session = apart(r.Seq), apart(r.Session)
		}
		return w.Append(r)
	})
}

// A cursor looks one item ahead in a file.
type cursor[T any] struct {
	item T
	more bool
	next func() (T, error, bool)
	stop func()
}

func newCursor[T any](items iter.Seq2[T, error]) *cursor[T] {
	c := new(cursor[T])
	c.next, c.stop = iter.Pull2(items)
	return c
}

func (c *cursor[T]) advance() (err error) {
	c.item, err, c.more = c.next()
	return err
}

// interleave hands on every record, moved to the merged timeline, with its shard's index. They come in
// the order of their ending, as far as each shard's own order allows, and in the same order every time.
func interleave(ctx context.Context, shards []*shard, each func(int, *record.Record) error) error {
	cursors := make([]*cursor[*record.Record], len(shards))
	for i, s := range shards {
		cursors[i] = newCursor(report.Records(s.dir))
		defer cursors[i].stop()
		if err := cursors[i].advance(); err != nil {
			return err
		}
	}
	end := func(i int) int64 { return shards[i].shiftUS + cursors[i].item.SentUS + cursors[i].item.EndUS }
	for ctx.Err() == nil {
		first := -1
		for i, c := range cursors {
			if c.more && (first < 0 || end(i) < end(first)) {
				first = i
			}
		}
		if first < 0 {
			return nil
		}
		r, shift := cursors[first].item, shards[first].shiftUS
		r.PlannedUS, r.SentUS = r.PlannedUS+shift, r.SentUS+shift
		if err := each(first, r); err != nil {
			return err
		}
		if err := cursors[first].advance(); err != nil {
			return err
		}
	}
	return errors.New("interrupted")
}

// copyStages puts the shards' stage evidence into the order of the merged records.
func copyStages(ctx context.Context, w *report.Writer, shards []*shard) error {
	sources, err := stageSources(shards)
	if err != nil || len(sources) == 0 {
		return err
	}
	return w.WriteStages(func(add func(report.StageEvidence) error) ([]report.StageSource, error) {
		cursors := make([]*cursor[report.StageEvidence], len(shards))
		for i, s := range shards {
			cursors[i] = newCursor(report.StageLines(s.dir))
			defer cursors[i].stop()
			if err := cursors[i].advance(); err != nil {
				return nil, err
			}
		}
		return sources, interleave(ctx, shards, func(i int, r *record.Record) (err error) {
			for c := cursors[i]; err == nil && c.more && c.item.ID == r.ID; {
				err = errors.Join(add(c.item), c.advance())
			}
			return err
		})
	})
}

func stageSources(shards []*shard) (all []report.StageSource, err error) {
	for _, s := range shards {
		sources, err := report.StageSources(s.dir)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s, err)
		}
		for _, own := range sources {
			i := slices.IndexFunc(all, func(known report.StageSource) bool { return known.Name == own.Name })
			if i < 0 {
				all = append(all, own)
				continue
			}
			all[i].Unmatched += own.Unmatched
			if all[i].Clocks == nil {
				all[i].Clocks = own.Clocks
			}
			maps.Copy(all[i].Clocks, own.Clocks)
		}
	}
	return all, nil
}
