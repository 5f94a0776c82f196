package scenarios

import (
	"errors"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/assay/assay/scenarios/internal/draw"
	"github.com/assay/assay/scenarios/internal/spec"
	"github.com/assay/assay/scenarios/internal/workfile"
)

// A row is a session before it has a nonce, or any synthetic text. Its Turns may be shared, so
// whatever changes one works on a copy.
type row struct {
	workfile.Row
	// place is the row's index in its file.
	place int64
	// kind is its entry in a mix.
	kind string
}

// opener returns the row without its later turns.
func (r row) opener() row {
	r.Turns = r.Turns[:1]
	return r
}

// A deck yields rows from an index on, the same ones every time. An error ends it.
type deck func(from int64) iter.Seq2[row, error]

// synthetic draws rows without end. Each length has a key of its own, so that changing one
// distribution leaves the others' draws as they were.
func synthetic(kinds []spec.Kind, key draw.Key) deck {
	var weights draw.Weights
	for _, k := range kinds {
		weights = weights.Add(k.Weight)
	}
	mix, turns, input, output := key.Named("mix"), key.Named("turns"), key.Named("input"), key.Named("output")
	return func(from int64) iter.Seq2[row, error] {
		return func(yield func(row, error) bool) {
			for i := from; ; i++ {
				kind := kinds[weights.Pick(mix.At(i))]
				r := row{kind: kind.Name}
				r.Turns = make([]workfile.Turn, drawLength(kind.Turns, turns.At(i)))
				for t := range r.Turns {
					r.Turns[t].InputTokens = drawLength(kind.InputTokens, input.At(i).At(int64(t)))
					r.Turns[t].OutputTokens = drawLength(kind.OutputTokens, output.At(i).At(int64(t)))
				}
				if !yield(r, nil) {
					return
				}
			}
		}
	}
}

// drawLength gives 1 for a nil distribution.
func drawLength(l *spec.Length, key draw.Key) int {
	if l == nil {
		return 1
	}
	var v float64
	switch l.Distribution {
	case spec.Uniform:
		return l.Min + int(key.Rand().Below(int64(l.Max-l.Min+1)))
	case spec.Normal:
		v = l.Mean + l.Stddev*key.Rand().Normal()
	case spec.LogNormal:
		v = l.Median * math.Exp(l.Sigma*key.Rand().Normal())
	default:
		return l.Value
	}
	return int(min(max(math.Round(v), float64(l.Min)), float64(l.Max)))
}

// held deals rows from memory, once.
func held(rows []row) deck {
	return func(from int64) iter.Seq2[row, error] {
		return func(yield func(row, error) bool) {
			for i := from; i < int64(len(rows)) && yield(rows[i], nil); i++ {
			}
		}
	}
}

// streamed reads a file afresh each time.
func streamed(f *workfile.File) deck {
	return func(from int64) iter.Seq2[row, error] {
		return func(yield func(row, error) bool) {
			var i int64
			for r, err := range f.All() {
				if (i >= from || err != nil) && !yield(row{Row: r, place: i}, err) {
					return
				}
				i++
			}
		}
	}
}

// first returns up to n rows, and fewer once they take up more than so many bytes.
func (d deck) first(n, bytes int64) ([]row, error) {
	var rows []row
	for r, err := range d(0) {
		if err != nil {
			return nil, err
		}
		rows = append(rows, r)
		bytes -= r.bytes()
		if int64(len(rows)) == n || bytes < 0 {
			break
		}
	}
	return rows, nil
}

// bytes is about the memory that the row takes.
func (r row) bytes() int64 {
	var n int
	for _, t := range r.Turns {
		n += 200 + textBytes(t) + len(t.Reference) + len(t.Extra) + 8*len(t.Blocks)
	}
	return int64(n)
}

var errRanOut = errors.New("the workload has fewer rows than when it was planned")

// cycle repeats the first n rows without end.
func (d deck) cycle(n int64) deck {
	return func(from int64) iter.Seq2[row, error] {
		return func(yield func(row, error) bool) {
			for i := from % n; ; i = 0 {
				for r, err := range d(i) {
					if !yield(r, err) || err != nil {
						return
					}
					i++
					if i == n {
						break
					}
				}
				if i < n {
					yield(row{}, errRanOut)
					return
				}
			}
		}
	}
}

// repeat deals each row's first turn n times running.
func (d deck) repeat(n int64) deck {
	return func(from int64) iter.Seq2[row, error] {
		return func(yield func(row, error) bool) {
			dealt := from % n
			for r, err := range d(from / n) {
				if err != nil {
					yield(r, err)
					return
				}
				for ; dealt < n; dealt++ {
					if !yield(r.opener(), nil) {
						return
					}
				}
				dealt = 0
			}
		}
	}
}

// answered gives each turn its answer's length: the one asked for, or else its own, or else the default.
func (d deck) answered(asked *spec.Length, key draw.Key) deck {
	key = key.Named("output")
	length := asked
	if length == nil {
		length = spec.Fixed(defaultOutputTokens)
	}
	unset := func(t workfile.Turn) bool { return asked != nil || t.OutputTokens == 0 }
	return func(from int64) iter.Seq2[row, error] {
		return func(yield func(row, error) bool) {
			i := from
			for r, err := range d(from) {
				if slices.ContainsFunc(r.Turns, unset) {
					r.Turns = slices.Clone(r.Turns)
					for t := range r.Turns {
						if unset(r.Turns[t]) {
							r.Turns[t].OutputTokens = drawLength(length, key.At(i).At(int64(t)))
						}
					}
				}
				i++
				if !yield(r, err) {
					return
				}
			}
		}
	}
}

// replayed keeps the rows of a trace that lie in the window, and then within a duration of the first
// of them. Their times start at 0 and are sped up.
func (d deck) replayed(window spec.Window, speedup float64, duration time.Duration) deck {
	return func(from int64) iter.Seq2[row, error] {
		return func(yield func(row, error) bool) {
			var i int64
			var origin time.Duration
			for r, err := range d(0) {
				switch {
				case err != nil:
					yield(r, err)
					return
				case r.At < window.From.D():
					continue
				case window.To > 0 && r.At >= window.To.D():
					return
				case i == 0:
					origin = r.At
				}
				r.At -= origin
				if r = r.faster(speedup); duration > 0 && r.At >= duration {
					return
				}
				i++
				if i > from && !yield(r, nil) {
					return
				}
			}
		}
	}
}

func (r row) faster(speedup float64) row {
	if speedup == 1 {
		return r
	}
	// The cap keeps a time from overflowing, and is far enough out to be refused.
	scale := func(d time.Duration) time.Duration {
		return time.Duration(min(math.Round(float64(d)/speedup), float64(2*longestPhase)))
	}
	r.At = scale(r.At)
	if len(r.Turns) > 1 {
		r.Turns = slices.Clone(r.Turns)
		for t := range r.Turns {
			r.Turns[t].Delay = scale(r.Turns[t].Delay)
		}
	}
	return r
}
