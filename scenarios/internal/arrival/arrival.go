// Package arrival draws the times at which sessions start. Gaps are drawn at random and then scaled,
// so that a schedule has exactly the mean rate that was asked for, however short it is.
package arrival

import (
	"iter"
	"math"
	"time"

	"github.com/assay/assay/scenarios/internal/draw"
)

// A Stretch spreads Count arrivals over its Length, the first at its start.
type Stretch struct {
	Length time.Duration
	Count  int64
	// From and To give the rate at each end, in any unit. Where they are equal it is steady.
	From, To float64
	// Pinned puts the last arrival one mean gap before the end.
	Pinned bool
	Tag    string
}

// Counted returns the stretch of n arrivals at a rate, whose first and last are (n-1)/rate apart.
func Counted(n int64, rate float64) Stretch {
	return Stretch{Length: time.Duration(math.Round(float64(n) / rate * 1e9)), Count: n, Pinned: true}
}

// Timed returns the stretch in which the rate goes evenly from one value to another.
func Timed(length time.Duration, from, to float64) Stretch {
	n := math.Round((from + to) / 2 * length.Seconds())
	return Stretch{Length: length, Count: max(1, int64(n)), From: from, To: to}
}

// Bursts are Count arrivals, Size at a time, the first burst at time 0.
type Bursts struct {
	Size, Count int64
	Every       time.Duration
	Tag         string
}

// Among returns how many of the first n arrivals belong to bursts, if the others come at a rate.
func (b Bursts) Among(n int64, rate float64) int64 {
	between := rate * b.Every.Seconds()
	before := func(burst int64) int64 { return burst*b.Size + int64(math.Ceil(between*float64(burst))) }
	last := int64(float64(n) / (float64(b.Size) + between))
	for last > 0 && before(last) >= n {
		last--
	}
	return last*b.Size + min(b.Size, n-before(last))
}

// A Schedule is one stretch after another, with bursts on top.
type Schedule struct {
	// Shape is that of the gaps' gamma distribution: 1 for Poisson arrivals, and 0 for even gaps.
	Shape     float64
	Stretches []Stretch
	Bursts    Bursts
}

// Count returns the number of arrivals.
func (s Schedule) Count() int64 {
	n := s.Bursts.Count
	for _, st := range s.Stretches {
		n += st.Count
	}
	return n
}

// Extent returns the time of the last arrival, if every stretch is Pinned, and the time after which
// the schedule could start again.
func (s Schedule) Extent() (last, length time.Duration) {
	for _, st := range s.Stretches {
		if st.Count > 0 {
			last = length + st.at(float64(st.Count-1)/float64(st.Count))
		}
		length += st.Length
	}
	if b := s.Bursts; b.Count > 0 {
		at := time.Duration((b.Count-1)/b.Size) * b.Every
		last, length = max(last, at), max(length, at+b.Every)
	}
	return last, length
}

// at returns the time by which a part of the stretch's arrivals are due.
func (st Stretch) at(part float64) time.Duration {
	if a, b := st.From, st.To; a != b && part > 0 {
		// The root of the rate's integral, in the form that holds for a rate that starts at 0.
		part = part * (a + b) / (a + math.Sqrt(max(0, a*a+(b*b-a*a)*part)))
	}
	at := time.Duration(math.Round(part * float64(st.Length)))
	if st.Pinned {
		return at
	}
	// A duration is stored in microseconds, and the last arrival must fall inside it.
	return max(0, min(at, st.Length-2*time.Microsecond))
}

// An Arrival is the start of one session.
type Arrival struct {
	At  time.Duration
	Tag string
}

// Arrivals yields, in order and with their indexes, the Count arrivals that key draws. The wait for a
// stretch's first grows with its count.
func (s Schedule) Arrivals(key draw.Key) iter.Seq2[int64, Arrival] {
	return func(yield func(int64, Arrival) bool) {
		var steady, inBursts int64 // how many were yielded
		burstsUntil := func(end time.Duration) bool {
			for b := s.Bursts; inBursts < b.Count; inBursts++ {
				at := time.Duration(inBursts/b.Size) * b.Every
				if at > end {
					break
				}
				if !yield(steady+inBursts, Arrival{at, b.Tag}) {
					return false
				}
			}
			return true
		}
		var start time.Duration
		for i, st := range s.Stretches {
			for at := range st.times(s.Shape, key.At(int64(i))) {
				if !burstsUntil(start+at) || !yield(steady+inBursts, Arrival{start + at, st.Tag}) {
					return
				}
				steady++
			}
			start += st.Length
		}
		burstsUntil(math.MaxInt64)
	}
}

// times draws the gaps twice, so as to store none: first for their total, and then to scale each by it.
func (st Stretch) times(shape float64, key draw.Key) iter.Seq[time.Duration] {
	return func(yield func(time.Duration) bool) {
		gaps, scale := st.Count, 1.0
		if st.Pinned {
			gaps--
			scale = float64(gaps) / float64(st.Count)
		}
		var sum, total float64
		for r := key.Rand(); shape > 0 && gaps > 0; gaps-- {
			total += r.Gamma(shape)
		}
		r := key.Rand()
		for i := range st.Count {
			part := float64(i) / float64(st.Count)
			if total > 0 {
				part = sum / total * scale
				sum += r.Gamma(shape)
			}
			if !yield(st.at(part)) {
				return
			}
		}
	}
}
