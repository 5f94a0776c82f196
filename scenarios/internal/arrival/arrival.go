// Package arrival draws the times at which sessions start. Gaps are drawn at random and then scaled,
// so that a schedule has exactly the mean rate that was asked for, however short it is.
package arrival

import (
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

// Times walks through a schedule.
type Times struct {
	s   Schedule
	key draw.Key

	stretch    int
	start      time.Duration
	drawn      int64
	gaps       *draw.Rand
	sum, whole float64
	// due and tag are the stretches' next arrival, if ok.
	due time.Duration
	tag string
	ok  bool

	bursted int64
}

// Times starts the schedule that key draws. It takes time in proportion to the first stretch's count.
func (s Schedule) Times(key draw.Key) *Times {
	t := &Times{s: s, key: key}
	t.advance()
	return t
}

// Next returns the next arrival. Call it at most Count times.
func (t *Times) Next() (at time.Duration, tag string) {
	if b := t.s.Bursts; t.bursted < b.Count {
		if at = time.Duration(t.bursted/b.Size) * b.Every; !t.ok || at <= t.due {
			t.bursted++
			return at, b.Tag
		}
	}
	at, tag = t.due, t.tag
	t.advance()
	return at, tag
}

func (t *Times) advance() {
	for t.stretch < len(t.s.Stretches) && t.drawn == t.s.Stretches[t.stretch].Count {
		t.start += t.s.Stretches[t.stretch].Length
		t.stretch, t.drawn = t.stretch+1, 0
	}
	if t.ok = t.stretch < len(t.s.Stretches); !t.ok {
		return
	}
	st := t.s.Stretches[t.stretch]
	if t.drawn == 0 {
		t.enter(st)
	}
	part := float64(t.drawn) / float64(st.Count)
	if t.whole > 0 {
		part = t.sum / t.whole
		if st.Pinned {
			part *= float64(st.Count-1) / float64(st.Count)
		}
		t.sum += t.gaps.Gamma(t.s.Shape)
	}
	t.due, t.tag = t.start+st.at(part), st.Tag
	t.drawn++
}

// enter adds up a stretch's gaps, which are drawn a second time as they are needed.
func (t *Times) enter(st Stretch) {
	key := t.key.At(int64(t.stretch))
	t.gaps, t.sum, t.whole = key.Rand(), 0, 0
	if t.s.Shape == 0 {
		return
	}
	gaps := st.Count
	if st.Pinned {
		gaps--
	}
	ahead := key.Rand()
	for range gaps {
		t.whole += ahead.Gamma(t.s.Shape)
	}
}
