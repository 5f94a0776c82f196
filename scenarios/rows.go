package scenarios

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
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

// firstTurn returns the row without its later turns.
func (r row) firstTurn() row {
	r.Turns = r.Turns[:1]
	return r
}

// A rowSource visits rows from an index on, the same ones every time, until visit returns false.
type rowSource func(from int64, visit func(row) bool) error

// all yields the rows from an index on. An error ends them.
func (src rowSource) all(from int64) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		if err := src(from, func(r row) bool { return yield(r, nil) }); err != nil {
			yield(row{}, err)
		}
	}
}

// synthetic draws rows without end. Each length has a key of its own, so that changing one
// distribution leaves the others' draws as they were.
func synthetic(kinds []spec.Kind, key draw.Key) rowSource {
	var weights draw.Weights
	for _, k := range kinds {
		weights = weights.Add(k.Weight)
	}
	mix, turns, input, output := key.Named("mix"), key.Named("turns"), key.Named("input"), key.Named("output")
	return func(from int64, visit func(row) bool) error {
		for i := from; ; i++ {
			kind := kinds[weights.Pick(mix.At(i))]
			r := row{kind: kind.Name}
			r.Turns = make([]workfile.Turn, drawLength(kind.Turns, turns.At(i)))
			for t := range r.Turns {
				r.Turns[t].InputTokens = drawLength(kind.InputTokens, input.At(i).At(int64(t)))
				r.Turns[t].OutputTokens = drawLength(kind.OutputTokens, output.At(i).At(int64(t)))
			}
			if !visit(r) {
				return nil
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

func inMemory(rows []row) rowSource {
	return func(from int64, visit func(row) bool) error {
		for i := from; i < int64(len(rows)) && visit(rows[i]); i++ {
		}
		return nil
	}
}

// streamed reads a file afresh each time.
func streamed(f *workfile.File) rowSource {
	return func(from int64, visit func(row) bool) error {
		var i int64
		for r, err := range f.All() {
			if err != nil {
				return err
			}
			if i >= from {
				r.Pack()
				if !visit(row{Row: r, place: i}) {
					return nil
				}
			}
			i++
		}
		return nil
	}
}

// first returns up to n rows, and fewer once they take up more than so many bytes.
func (src rowSource) first(n, bytes int64) (rows []row, err error) {
	err = src(0, func(r row) bool {
		rows = append(rows, r)
		bytes -= r.bytes()
		return int64(len(rows)) < n && bytes >= 0
	})
	return rows, err
}

// bytes is about the memory that the row takes.
func (r row) bytes() int64 {
	var n int
	for _, t := range r.Turns {
		n += 200 + mediaBytes(t) + textBytes(t) + len(t.Reference) + len(t.Extra) + 8*t.BlocksHeld() + 8*len(t.Tokens)
	}
	return int64(n)
}

var errRanOut = errors.New("the workload has fewer rows than when it was planned")

// cycle repeats the first n rows without end.
func (src rowSource) cycle(n int64) rowSource {
	return func(from int64, visit func(row) bool) error {
		for i, more := from%n, true; ; i = 0 {
			err := src(i, func(r row) bool {
				i++
				more = visit(r)
				return more && i < n
			})
			if err != nil || !more {
				return err
			}
			if i < n {
				return errRanOut
			}
		}
	}
}

// changed passes each row through a function.
func (src rowSource) changed(change func(row) row) rowSource {
	return func(from int64, visit func(row) bool) error {
		return src(from, func(r row) bool { return visit(change(r)) })
	}
}

// repeat gives each row's first turn n times running.
func (src rowSource) repeat(n int64) rowSource {
	return func(from int64, visit func(row) bool) error {
		given := from % n
		return src(from/n, func(r row) bool {
			for ; given < n; given++ {
				if !visit(r.firstTurn()) {
					return false
				}
			}
			given = 0
			return true
		})
	}
}

// withOutputLengths gives each turn its answer's length: the one asked for, or else its own, or else the
// default. CapOnly stays set only where the turn's cap is its length.
func (src rowSource) withOutputLengths(asked *spec.Length, byText bool, key draw.Key) rowSource {
	key = key.Named("output")
	fallback := cmp.Or(asked, spec.Fixed(spec.DefaultOutputTokens))
	return func(from int64, visit func(row) bool) error {
		i := from
		return src(from, func(r row) bool {
			shared := true
			for t := range r.Turns {
				tokens, capOnly := r.Turns[t].Length(byText)
				if asked != nil || tokens == 0 {
					tokens, capOnly = drawLength(fallback, key.At(i).At(int64(t))), false
				}
				if tokens == r.Turns[t].OutputTokens && capOnly == r.Turns[t].CapOnly {
					continue
				}
				if shared {
					r.Turns, shared = slices.Clone(r.Turns), false
				}
				r.Turns[t].OutputTokens, r.Turns[t].CapOnly = tokens, capOnly
			}
			i++
			return visit(r)
		})
	}
}

// replayed keeps the rows of a trace that lie in the window, and then within a duration of the first
// of them. Their times start at 0 and are paced.
func (src rowSource) replayed(w spec.Workload, duration time.Duration) rowSource {
	window := *cmp.Or(w.Window, &spec.Window{})
	return func(from int64, visit func(row) bool) error {
		var kept int64
		var origin, last, at time.Duration // last is before idle gaps were cut, and at after
		return src(0, func(r row) bool {
			switch {
			case r.At < window.From.D():
				return true
			case window.To > 0 && r.At >= window.To.D():
				return false
			case kept == 0:
				origin = r.At
			}
			due := faster(w, r.At-origin)
			at, last = at+lessIdle(w, due-last), due
			r = r.paced(w)
			r.At = at
			kept++
			return (duration == 0 || r.At < duration) && (kept <= from || visit(r))
		})
	}
}

// paced returns the row with no time of its own, and its pauses sped up and capped.
func (r row) paced(w spec.Workload) row {
	r.At = 0
	if cmp.Or(w.Speedup, 1) == 1 && w.MaxIdle == 0 {
		return r
	}
	r.Turns = slices.Clone(r.Turns)
	for t := range r.Turns {
		r.Turns[t].Delay = lessIdle(w, faster(w, r.Turns[t].Delay))
	}
	return r
}

func faster(w spec.Workload, d time.Duration) time.Duration {
	if cmp.Or(w.Speedup, 1) == 1 {
		return d
	}
	// The cap keeps a time from overflowing, and is far enough out to be refused.
	return time.Duration(min(math.Round(float64(d)/w.Speedup), float64(2*longestPhase)))
}

func lessIdle(w spec.Workload, gap time.Duration) time.Duration {
	return min(gap, cmp.Or(w.MaxIdle.D(), gap))
}

// inMemoryBytes is the size up to which a file stays in memory, so that cycling through it reads nothing.
const inMemoryBytes = 8 << 20

// An input is a dataset or a trace.
type input struct {
	*workfile.File
	source rowSource
	// planTemperature says that the scenario chose a temperature, which then stands for the rows' own.
	planTemperature bool
}

// severalModels reports whether the requests differ in the model that they name. A file's only model
// is no part of the plan, but a choice for the run.
func (in *input) severalModels() bool {
	for _, n := range in.Models {
		return int64(n) < in.Requests
	}
	return false
}

type inputKey struct {
	path    string
	options workfile.Options
}

// inputs holds a scenario's files, so that each is checked once however many phases send it.
type inputs map[inputKey]*input

// atOwnLoad reports whether a trace's sessions start at the phase's load: they have no times, or are
// agents' and the phase gives a load. So do those of a faulty file, whose fault no conflict of settings may hide.
func (files inputs) atOwnLoad(ctx context.Context, w spec.Workload, loadGiven bool) bool {
	in, err := files.open(ctx, w, false)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	return in.Agents && loadGiven || !in.Timed && (in.Agents || in.HasSessions)
}

// open returns nil for a synthetic workload.
func (files inputs) open(ctx context.Context, w spec.Workload, planTemperature bool) (*input, error) {
	key := inputKey{w.File(), workfile.Options{
		TimeUnit: w.Unit(), BlockSize: w.BlockSize, Encoding: w.Encoding, IgnoreTimes: w.Trace == "", Ignore: w.IgnoreColumns,
		MediaRoot: w.MediaRoot, NoImages: w.NoImages, NoAudio: w.NoAudio,
		InputsAPI: string(w.InputsAPI), OneAPI: w.OneAPI,
	}}
	if key.path == "" {
		return nil, nil
	}
	if in, ok := files[key]; ok {
		in.planTemperature = planTemperature
		return in, nil
	}
	f, err := workfile.Open(ctx, key.path, key.options)
	if err != nil {
		return nil, err
	}
	in := &input{File: f, source: streamed(f), planTemperature: planTemperature}
	rows, err := in.source.first(f.Rows, inMemoryBytes)
	if err != nil {
		return nil, err
	}
	if int64(len(rows)) == f.Rows {
		in.source = inMemory(rows)
	}
	files[key] = in
	return in, nil
}
