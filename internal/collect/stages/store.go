package stages

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/assay/assay/internal/collect/otlp"
	"github.com/assay/assay/report"
)

// A key stands for any of the forms that one request's identity takes. Zero is none.
type key uint64

var keySeed = maphash.MakeSeed()

// keyOf gives one key to a request's UUID, to the trace id made of it, and to a reply's id that holds it.
func keyOf(id string) key {
	id = strings.TrimPrefix(strings.TrimPrefix(id, "chatcmpl-"), "cmpl-")
	if len(id) == 36 && strings.Count(id, "-") == 4 {
		id = strings.ToLower(strings.ReplaceAll(id, "-", ""))
	}
	if id == "" {
		return 0
	}
	return key(maphash.String(keySeed, id))
}

// A part says which of a request's several spans a piece is.
type part uint8

const partWhole part = 0

// A piece is evidence that came apart from the reply. It holds no text.
type piece struct {
	Keys     [2]key
	US       [report.Unattributed]int64
	Measured uint8 // a bit for each stage
	Source   uint8
	Part     part
}

var pieceSize = binary.Size(piece{})

func whole(from *source, t report.StageTimes, id, otherID string) piece {
	p := piece{Source: from.number(), Keys: [2]key{keyOf(id), keyOf(otherID)}}
	for s := range report.Unattributed {
		if us := t.Of(s); us != nil {
			p.US[s] = *us
			p.Measured |= 1 << s
		}
	}
	return p
}

func (p *piece) times() (t report.StageTimes) {
	for s := range report.Unattributed {
		if p.Measured&(1<<s) != 0 {
			t.Set(s, p.US[s])
		}
	}
	return t
}

// maxStored bounds a Store, and with it the disk and the memory that a busy exporter can take.
const maxStored = 50_000_000

// A Store holds pieces in a temporary file, and in memory 16 bytes for each of their keys. The zero
// value is empty. Evidence may be added from any goroutine; all else is for one.
type Store struct {
	mu    sync.Mutex
	file  *os.File
	out   *bufio.Writer
	index []entry
	count uint32
	// arrived counts the pieces of each source, and those that were only counted.
	arrived   [16]int64
	stageless int
	err       error
}

type entry struct {
	key    key
	number uint32
	part   part
}

func (s *Store) add(p piece) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil && s.err == nil {
		if s.file, s.err = os.CreateTemp("", "assay-stages-"); s.err == nil {
			_ = os.Remove(s.file.Name()) // where an open file can be removed, not even kill -9 leaves it
			s.out = bufio.NewWriter(s.file)
		}
	}
	if s.count == maxStored {
		s.err = fmt.Errorf("there are more than %d pieces of evidence", maxStored)
	}
	if s.err != nil {
		return
	}
	s.err = binary.Write(s.out, binary.LittleEndian, &p)
	for _, k := range slices.Compact(p.Keys[:]) {
		if k != 0 {
			s.index = append(s.index, entry{k, s.count, p.Part})
		}
	}
	s.count++
	s.arrived[p.Source]++
}

func (s *Store) countOnly(from *source, n int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.arrived[from.number()] += n
}

func (s *Store) addSpan(span *otlp.Span) {
	if p, ok := fromVLLMSpan(span); ok {
		s.add(p)
	} else if p, ok := fromSGLangSpan(span); ok {
		s.add(p)
	} else {
		s.countOnly(otherSpans, 1)
	}
}

// Close removes the temporary file. A nil Store has none.
func (s *Store) Close() {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = errors.New("the evidence was discarded")
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}

// A view is what a Store held at one moment. It is valid until the next is taken.
type view struct {
	file    *os.File
	index   []entry
	count   uint32
	arrived [16]int64
}

// viewsOf skips the stores that are nil.
func viewsOf(stores ...*Store) (views []*view, _ error) {
	for _, s := range stores {
		if s != nil {
			v, err := s.view()
			if err != nil {
				return nil, err
			}
			views = append(views, v)
		}
	}
	return views, nil
}

func (s *Store) view() (*view, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.out != nil && s.err == nil {
		s.err = s.out.Flush()
	}
	slices.SortFunc(s.index, func(a, b entry) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.number, b.number)) })
	return &view{s.file, s.index, s.count, s.arrived}, s.err
}

// maxUnderKey is far beyond the spans of one request. A key with more, such as a trace id that a
// gateway gives to every request, names none.
const maxUnderKey = 256

// underAny returns the entries that bear one of a request's keys.
func (v *view) underAny(keys [2]key) []entry {
	return slices.Concat(v.under(keys[0]), v.under(keys[1]))
}

func (v *view) under(k key) []entry {
	from, _ := slices.BinarySearchFunc(v.index, k, func(e entry, k key) int { return cmp.Compare(e.key, k) })
	to := from
	for ; to < len(v.index) && v.index[to].key == k; to++ {
		if to-from == maxUnderKey {
			return nil
		}
	}
	return v.index[from:to]
}

func (v *view) read(number uint32) (p piece, err error) {
	data := make([]byte, pieceSize)
	if _, err = v.file.ReadAt(data, int64(number)*int64(pieceSize)); err == nil {
		_, err = binary.Decode(data, binary.LittleEndian, &p)
	}
	return p, err
}

// find returns the numbers of the pieces that bear one of a request's keys, and of those in the
// trace of a root span that does.
func (v *view) find(keys [2]key) (numbers []uint32, err error) {
	for _, e := range v.underAny(keys) {
		numbers = append(numbers, e.number)
		if e.part != partRoot {
			continue
		}
		root, err := v.read(e.number)
		if err != nil {
			return nil, err
		}
		for _, child := range v.under(root.Keys[0]) {
			numbers = append(numbers, child.number)
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers), nil
}
