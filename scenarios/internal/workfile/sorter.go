package workfile

import (
	"bufio"
	"cmp"
	"container/heap"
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

func (k *sortKey) compare(o *sortKey) int {
	for i := range k {
		if k[i] != o[i] {
			return cmp.Compare(k[i], o[i])
		}
	}
	return 0
}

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
	slices.SortFunc(s.entries, func(a, b sortEntry) int { return a.key.compare(&b.key) })
}

func (s *sorter) spill() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "assay-sort-"); err != nil {
			return err
		}
		// Where an open file can lose its name, not even a kill leaves it behind. Elsewhere close removes it.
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
	s.ends, s.entries, s.data = append(s.ends, end), s.entries[:0], s.data[:0]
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
	runs, err := s.openRuns()
	if err != nil {
		return spillError(err)
	}
	var buf []byte
	for len(runs) > 0 && ctx.Err() == nil {
		r := runs[0]
		buf = slices.Grow(buf[:0], int(r.size))[:r.size]
		if _, err := io.ReadFull(r.in, buf); err != nil {
			return spillError(err)
		}
		if err := visit(r.key, buf); err != nil {
			return err
		}
		if err := r.advance(); errors.Is(err, io.EOF) {
			heap.Pop(&runs)
		} else if err != nil {
			return spillError(err)
		} else {
			heap.Fix(&runs, 0)
		}
	}
	return ctx.Err()
}

func (s *sorter) openRuns() (runs runHeap, err error) {
	if err := s.spill(); err != nil {
		return nil, err
	}
	s.entries, s.data = nil, nil
	start := int64(0)
	for _, end := range s.ends {
		if end > start {
			r := &run{in: bufio.NewReaderSize(io.NewSectionReader(s.file, start, end-start), 16<<10)}
			if err := r.advance(); err != nil {
				return nil, err
			}
			runs = append(runs, r)
		}
		start = end
	}
	heap.Init(&runs)
	return runs, nil
}

// run reads one sorted run; in is at the string whose key and size it holds.
type run struct {
	in   *bufio.Reader
	key  sortKey
	size uint64
}

func (r *run) advance() (err error) {
	for i := range r.key {
		if r.key[i], err = binary.ReadUvarint(r.in); err != nil {
			return err
		}
	}
	r.size, err = binary.ReadUvarint(r.in)
	return err
}

type runHeap []*run

func (h runHeap) Len() int           { return len(h) }
func (h runHeap) Less(i, j int) bool { return h[i].key.compare(&h[j].key) < 0 }
func (h runHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *runHeap) Push(r any)        { *h = append(*h, r.(*run)) }
func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
