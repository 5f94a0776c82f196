package workfile

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

// sortMemory bounds the bytes that a sorter holds before it writes them out as a sorted run.
const sortMemory = 12 << 20

type sortKey [3]uint64

type sortEntry struct {
	key        sortKey
	start, end uint32
}

const entrySize = 32

// sorter is an external merge sort of byte strings by distinct keys. The zero value is ready.
type sorter struct {
	memory  int // 0 for sortMemory
	entries []sortEntry
	data    []byte
	file    *os.File
	ends    []int64 // of the runs in file
}

func (s *sorter) add(key sortKey, b []byte) error {
	s.entries = append(s.entries, sortEntry{key, uint32(len(s.data)), uint32(len(s.data) + len(b))})
	s.data = append(s.data, b...)
	if len(s.data)+len(s.entries)*entrySize < cmp.Or(s.memory, sortMemory) {
		return nil
	}
	return spillError(s.spill())
}

func spillError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("sorting the rows in %s: %w; set TMPDIR (TMP on Windows) to a folder with room", os.TempDir(), err)
}

func (s *sorter) sort() {
	slices.SortFunc(s.entries, func(a, b sortEntry) int { return slices.Compare(a.key[:], b.key[:]) })
}

func (s *sorter) spill() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "assay-sort-"); err != nil {
			return err
		}
		// On Unix an open file can be removed, so that not even a kill leaves it behind. On Windows close removes it.
		_ = os.Remove(s.file.Name())
	}
	s.sort()
	w := bufio.NewWriterSize(s.file, 256<<10)
	for _, e := range s.entries {
		b := w.AvailableBuffer()
		for _, n := range [...]uint64{e.key[0], e.key[1], e.key[2], uint64(e.end - e.start)} {
			b = binary.AppendUvarint(b, n)
		}
		if _, err := w.Write(append(b, s.data[e.start:e.end]...)); err != nil {
			return err
		}
	}
	if err := w.Flush(); err != nil {
		return err
	}
	end, err := s.file.Seek(0, io.SeekCurrent)
	s.ends = append(s.ends, end)
	s.entries, s.data = s.entries[:0], s.data[:0]
	return err
}

func (s *sorter) close() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}

// each visits the strings in key order. A string is valid only during its visit.
func (s *sorter) each(ctx context.Context, visit func(sortKey, []byte) error) error {
	if s.file == nil {
		s.sort()
		for _, e := range s.entries {
			if err := visit(e.key, s.data[e.start:e.end]); err != nil {
				return err
			}
		}
		return nil
	}
	if err := s.spill(); err != nil {
		return spillError(err)
	}
	s.entries, s.data = nil, nil
	var queue []*run // by the key that each is at
	advance := func(r *run) error {
		if err := r.next(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return spillError(err)
		}
		i, _ := slices.BinarySearchFunc(queue, r, func(a, b *run) int { return slices.Compare(a.key[:], b.key[:]) })
		queue = slices.Insert(queue, i, r)
		return nil
	}
	var start int64
	for _, end := range s.ends {
		if err := advance(&run{in: bufio.NewReaderSize(io.NewSectionReader(s.file, start, end-start), 16<<10)}); err != nil {
			return err
		}
		start = end
	}
	var buf []byte
	for len(queue) > 0 && ctx.Err() == nil {
		r := queue[0]
		queue = slices.Delete(queue, 0, 1)
		buf = slices.Grow(buf[:0], int(r.size))[:r.size]
		if _, err := io.ReadFull(r.in, buf); err != nil {
			return spillError(err)
		}
		if err := cmp.Or(visit(r.key, buf), advance(r)); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// run reads one sorted run; in is at the string whose key and size it holds.
type run struct {
	in   *bufio.Reader
	key  sortKey
	size uint64
}

func (r *run) next() (err error) {
	for i := range r.key {
		if r.key[i], err = binary.ReadUvarint(r.in); err != nil {
			return err
		}
	}
	r.size, err = binary.ReadUvarint(r.in)
	return err
}
