// Package timeline sums a run's requests over time, as they stream past, in memory that does not
// grow with their number. Every figure in it is exact: a count, a sum or an extreme.
package timeline

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/assay/assay/loadgen/record"
)

const (
	// mostBins bounds the bins, which double in width beyond it. They are finer than the mostShown of
	// a View, since much of a run may pass before its first measured request.
	mostBins  = 2560
	mostShown = 320
	// mostKept is the number of requests up to which each is also kept by itself.
	mostKept    = 600
	mostSlowest = 10
	mostSpans   = 10_000
	firstWidth  = 1000 // µs
)

// A Metric is the place of one of a request's times, in microseconds, in its array of them.
type Metric int

// The metrics of a request that succeeded.
const (
	TTFT       Metric = iota
	LongestGap        // between two of its chunks
	E2E
	SendLag
	metrics
)

// Unknown stands for a metric that a request does not have.
const Unknown = -1

// A Request is what the timeline keeps of a measured request that succeeded.
type Request struct {
	ID, Phase     string
	SentUS        int64
	US            [metrics]int64
	Input, Cached *int
	InFlight      int
}

// A Stat sums up one metric in one bin.
type Stat struct {
	Count, Min, Max int64
	Sum             float64
}

func (s *Stat) merge(o Stat) {
	if s.Count == 0 {
		*s = o
	} else if o.Count > 0 {
		*s = Stat{s.Count + o.Count, min(s.Min, o.Min), max(s.Max, o.Max), s.Sum + o.Sum}
	}
}

// A Bin holds the measured requests that were sent in one stretch of time.
type Bin struct {
	FromUS int64
	OK     int64
	// Failures counts the rest by cause, but for those that the plan cancelled.
	Failures map[record.Status]int64
	Stats    [metrics]Stat
	// BusyUS sums the time in flight that falls in the bin, of all requests, measured or not.
	BusyUS int64
}

// A cell is a bin that knows only of the requests that start or end in it, so that a long request
// costs no more than a short one. Its BusyUS lacks the width of the bin for each that was open before.
type cell struct {
	Bin
	opened int64 // starts less ends
}

func (b *Bin) fail(cause record.Status, n int64) {
	const mostCauses = 32 // More than there are, but a folder may hold anything.
	if b.Failures == nil {
		b.Failures = map[record.Status]int64{}
	}
	if b.Failures[cause] == 0 && len(b.Failures) >= mostCauses {
		cause = "other"
	}
	b.Failures[cause] += n
}

func (b *Bin) merge(o *Bin) {
	b.OK += o.OK
	b.BusyUS += o.BusyUS
	for _, cause := range slices.Sorted(maps.Keys(o.Failures)) {
		b.fail(cause, o.Failures[cause])
	}
	for m := range b.Stats {
		b.Stats[m].merge(o.Stats[m])
	}
}

// A Span runs from the first measured request of a phase being sent to the last one ending.
type Span struct {
	Phase        string
	FromUS, ToUS int64
}

type block struct {
	phase  string
	number int
}

// A Timeline is fed records in any order. The zero value is empty. Times count from the run's start.
type Timeline struct {
	// Slowest holds for each metric the requests in which it was longest, the longest first.
	Slowest [metrics][]Request

	// fromUS and toUS bound every request, measured or not.
	fromUS, toUS int64
	doublings    int
	bins         map[int64]*cell
	spans        map[block]*Span
	kept         []Request
	ok           int64
}

// Of reads records into a timeline.
func Of(records iter.Seq2[*record.Record, error]) (*Timeline, error) {
	t := new(Timeline)
	for r, err := range records {
		if err != nil {
			return nil, err
		}
		t.Add(r)
	}
	return t, nil
}

func (t *Timeline) widthUS() int64 { return firstWidth << t.doublings }

// index rounds down, also before the start of the run.
func (t *Timeline) index(us int64) int64 {
	if us < 0 {
		us -= t.widthUS() - 1
	}
	return us / t.widthUS()
}

func (t *Timeline) bin(index int64) *cell {
	b := t.bins[index]
	if b == nil {
		b = &cell{Bin: Bin{FromUS: index * t.widthUS()}}
		t.bins[index] = b
	}
	return b
}

// cover extends the timeline over a request, and widens the bins until there are at most mostBins.
func (t *Timeline) cover(from, to int64) {
	if t.bins == nil {
		*t = Timeline{bins: map[int64]*cell{}, spans: map[block]*Span{}, fromUS: from, toUS: to}
	}
	t.fromUS, t.toUS = min(t.fromUS, from), max(t.toUS, to)
	for t.index(t.toUS)-t.index(t.fromUS) >= mostBins {
		narrow := t.bins
		t.bins = make(map[int64]*cell, mostBins)
		t.doublings++
		for _, index := range slices.Sorted(maps.Keys(narrow)) {
			wide, c := t.bin(index>>1), narrow[index]
			wide.merge(&c.Bin)
			wide.opened += c.opened
			if index&1 == 0 {
				wide.BusyUS += c.opened * t.widthUS() / 2
			}
		}
	}
}

// Add counts a valid record, and does not keep it.
func (t *Timeline) Add(r *record.Record) {
	from, to := r.SentUS, r.SentUS+r.EndUS
	t.cover(from, to)
	if !r.Unwritten {
		t.step(from, 1)
		t.step(to, -1)
	}
	if !r.Measured {
		return
	}
	if s := t.spans[block{r.Phase, r.Block}]; s != nil {
		s.FromUS, s.ToUS = min(s.FromUS, from), max(s.ToUS, to)
	} else if len(t.spans) < mostSpans {
		t.spans[block{r.Phase, r.Block}] = &Span{r.Phase, from, to}
	}
	b := t.bin(t.index(from))
	if r.Status == record.OK {
		t.succeed(&b.Bin, requestOf(r))
	} else if r.Status != record.Cancelled || r.CancelledBy != record.ByPlan {
		b.fail(r.Status, 1)
	}
}

// step changes the number of requests in flight from a time on.
func (t *Timeline) step(us, by int64) {
	c := t.bin(t.index(us))
	c.opened += by
	c.BusyUS += by * (c.FromUS + t.widthUS() - us)
}

func requestOf(r *record.Record) Request {
	q := Request{ID: r.ID, Phase: r.Phase, SentUS: r.SentUS, Input: r.InputTokens, Cached: r.CachedTokens, InFlight: r.InFlight,
		US: [metrics]int64{TTFT: Unknown, LongestGap: Unknown, E2E: *r.FinishUS, SendLag: max(r.SentUS-r.PlannedUS, 0)}}
	for i, us := range r.ChunksUS {
		if i == 0 {
			q.US[TTFT] = us
		} else {
			q.US[LongestGap] = max(q.US[LongestGap], us-r.ChunksUS[i-1])
		}
	}
	return q
}

func (t *Timeline) succeed(b *Bin, q Request) {
	b.OK++
	for m, us := range q.US {
		if us != Unknown {
			b.Stats[m].merge(Stat{1, us, us, float64(us)})
		}
	}
	t.ok++
	if t.ok <= mostKept {
		t.kept = append(t.kept, q)
	} else {
		t.kept = nil
	}
	for m, slowest := range t.Slowest {
		at := len(slowest)
		for at > 0 && slowest[at-1].US[m] < q.US[m] {
			at--
		}
		if at < mostSlowest && q.US[m] != Unknown {
			t.Slowest[m] = slices.Insert(slowest, at, q)[:min(len(slowest)+1, mostSlowest)]
		}
	}
}

// A View is the stretch of a run from its first measured request to the end of its last.
type View struct {
	FromUS, ToUS int64
	// Bins cover it without a gap, and each is WidthUS wide.
	Bins    []Bin
	WidthUS int64

	timeline *Timeline
}

// View returns no bins where nothing was measured.
func (t *Timeline) View() View {
	spans := t.Spans()
	if len(spans) == 0 {
		return View{}
	}
	v := View{FromUS: spans[0].FromUS, ToUS: spans[0].ToUS, timeline: t}
	for _, s := range spans {
		v.ToUS = max(v.ToUS, s.ToUS)
	}
	if len(t.spans) == mostSpans {
		v.FromUS, v.ToUS = t.fromUS, t.toUS
	}
	first, last := t.index(v.FromUS), t.index(v.ToUS)
	shift := 0 // 1<<shift bins are shown as one
	for last>>shift-first>>shift >= mostShown {
		shift++
	}
	v.WidthUS = t.widthUS() << shift
	var open int64
	for i, c := range t.bins {
		if i < first>>shift<<shift {
			open += c.opened
		}
	}
	for wide := first >> shift; wide <= last>>shift; wide++ {
		b := Bin{FromUS: wide * v.WidthUS}
		for i := wide << shift; i < (wide+1)<<shift; i++ {
			b.BusyUS += open * t.widthUS()
			if narrow := t.bins[i]; narrow != nil {
				b.merge(&narrow.Bin)
				open += narrow.opened
			}
		}
		v.Bins = append(v.Bins, b)
	}
	return v
}

// InFlight returns the mean number of requests in flight during a bin's part of the run.
func (v View) InFlight(b Bin) float64 {
	return float64(b.BusyUS) / float64(max(min(b.FromUS+v.WidthUS, v.timeline.toUS)-max(b.FromUS, v.timeline.fromUS), 1))
}

// Requests returns every measured request that succeeded, or none if they are too many to draw.
func (t *Timeline) Requests() []Request { return t.kept }

// Spans returns the phases in order of time. Phases that took turns have a span for each turn.
func (t *Timeline) Spans() []Span {
	all := slices.SortedFunc(maps.Values(t.spans), func(a, b *Span) int { return cmp.Or(cmp.Compare(a.FromUS, b.FromUS), cmp.Compare(a.Phase, b.Phase)) })
	var joined []Span
	for _, s := range all {
		if last := len(joined) - 1; last >= 0 && joined[last].Phase == s.Phase {
			joined[last].ToUS = max(joined[last].ToUS, s.ToUS)
		} else {
			joined = append(joined, *s)
		}
	}
	return joined
}
