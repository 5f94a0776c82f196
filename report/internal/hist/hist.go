// Package hist counts microseconds in the buckets of a three-digit HDR histogram.
//
// A report keeps thousands of histograms and fills some with a hundred million samples.
// hdrhistogram-go's dense form is too large for the one and its packed form too slow for the other,
// so samples are counted here, and the library encodes and decodes them.
package hist

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/assay/assay/report/internal/exact"
)

// MaxValue is the largest value that a histogram takes: 35 years, beyond any time in a valid record.
const MaxValue = 1<<50 - 1

const (
	// Each doubling of the value is divided into 1,024 buckets, and values under 2,048 are exact.
	subBits  = 10
	pageSize = 128
	// fewLimit is the number of samples up to which a plain list is smaller than pages.
	fewLimit = 1024
)

// An H is a histogram with an exact sum and maximum. The zero value is empty.
type H struct {
	Count int64
	Max   int64
	Sum   exact.Sum

	few   []uint16            // bucket numbers, one for each sample, until there are pages
	pages []*[pageSize]uint16 // the low 16 bits of each bucket's count
	carry map[int]int64       // the rest of the count
}

func bucketOf(v int64) int {
	shift := max(bits.Len64(uint64(v))-subBits-1, 0)
	return shift<<subBits + int(v>>shift)
}

func bounds(bucket int) (low, high int64) {
	shift := max(bucket>>subBits-1, 0)
	low = int64(bucket-shift<<subBits) << shift
	return low, low + 1<<shift - 1
}

// Top returns the highest value that shares a bucket with v.
func Top(v int64) int64 {
	_, high := bounds(bucketOf(v))
	return high
}

// Add counts v, n times. A negative value counts as 0.
func (h *H) Add(v, n int64) {
	v = min(max(v, 0), MaxValue)
	h.Count += n
	h.Max = max(h.Max, v)
	h.Sum.Add(v, n)
	h.count(bucketOf(v), n)
}

func (h *H) count(bucket int, n int64) {
	if h.pages == nil {
		if n == 1 && len(h.few) < fewLimit {
			h.few = append(h.few, uint16(bucket))
			return
		}
		h.pages = make([]*[pageSize]uint16, 0, 64)
		for _, b := range h.few {
			h.count(int(b), 1)
		}
		h.few = nil
	}
	p := bucket / pageSize
	for len(h.pages) <= p {
		h.pages = append(h.pages, nil)
	}
	if h.pages[p] == nil {
		h.pages[p] = new([pageSize]uint16)
	}
	cell := &h.pages[p][uint(bucket)%pageSize]
	n += int64(*cell)
	*cell = uint16(n)
	if n > 0xffff {
		if h.carry == nil {
			h.carry = map[int]int64{}
		}
		h.carry[bucket] += n &^ 0xffff
	}
}

// Merge adds the samples of o.
func (h *H) Merge(o *H) {
	h.Count += o.Count
	h.Max = max(h.Max, o.Max)
	h.Sum.Merge(o.Sum)
	for low, n := range o.Buckets() {
		h.count(bucketOf(low), n)
	}
}

// Buckets yields the lowest value and the count of each bucket that has samples, in rising order.
func (h *H) Buckets() iter.Seq2[int64, int64] {
	return func(yield func(low, n int64) bool) {
		slices.Sort(h.few)
		for rest := h.few; len(rest) > 0; {
			n := 1
			for n < len(rest) && rest[n] == rest[0] {
				n++
			}
			if low, _ := bounds(int(rest[0])); !yield(low, int64(n)) {
				return
			}
			rest = rest[n:]
		}
		for p, page := range h.pages {
			for i := 0; page != nil && i < pageSize; i++ {
				bucket := p*pageSize + i
				n := int64(page[i]) + h.carry[bucket]
				if low, _ := bounds(bucket); n > 0 && !yield(low, n) {
					return
				}
			}
		}
	}
}

// Million is the unit of At's argument.
const Million = 1_000_000

// At returns the sample at rank ⌈pn⌉, for p in parts per million: the middle of its bucket, which
// errs to neither side, or the maximum if that is in the same bucket. An empty histogram gives 0.
func (h *H) At(ppm int64) int64 {
	rank := h.Count - exact.Share(h.Count, Million-ppm, Million)
	for low, n := range h.Buckets() {
		rank -= n
		if rank <= 0 {
			if Top(low) >= h.Max {
				return h.Max
			}
			return low + (Top(low)-low)/2
		}
	}
	return 0
}

// Median is At(50%).
func (h *H) Median() int64 { return h.At(Million / 2) }
