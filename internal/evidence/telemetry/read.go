package telemetry

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/assay/assay/internal/base/textfile"
)

const (
	maxLine      = 4 << 20
	maxSummaries = 1 << 19
	maxStretches = 1 << 17
	maxFlaws     = 10_000
	// No sum of values and weights within this bound overflows.
	maxValue = 1e30
	maxTime  = 1 << 60
)

// Read streams a run's telemetry, and merges neighbouring samples until no series has more points
// than asked for. With 0 points it gives the summaries alone. A run with no telemetry gives nil.
func Read(dir string, points int) (*Timeline, error) {
	f, err := open(dir)
	if f == nil {
		return nil, err
	}
	defer f.Close()
	t, err := Decode(f, points)
	return t, textfile.InFile(f.Name(), err)
}

// open returns nil for a run with no telemetry.
func open(dir string) (*os.File, error) {
	path := filepath.Join(dir, File)
	if info, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		return nil, nil
	} else if err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return os.Open(path)
}

// Decode is Read for a stream. A last line that a crash cut short is left out.
func Decode(in io.Reader, points int) (*Timeline, error) {
	r := reader{points: points}
	lines := scanLines(in)
	n := 1
	for ; lines.Scan(); n++ {
		if err := r.line(lines.Bytes()); err != nil {
			return nil, textfile.At(n, err)
		}
	}
	if err := lines.Err(); err != nil {
		return nil, textfile.At(n, err)
	}
	return r.finish(), nil
}

// Declarations returns the series that a run's telemetry has declared, in order.
func Declarations(dir string) (all []Declaration, _ error) {
	f, err := os.Open(filepath.Join(dir, File))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	lines := scanLines(f)
	for lines.Scan() {
		var l Line
		if err := json.Unmarshal(lines.Bytes(), &l); err != nil {
			return nil, err
		} else if l.Series != nil {
			all = append(all, *l.Series)
		}
	}
	return all, lines.Err()
}

func scanLines(in io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(in)
	lines.Buffer(make([]byte, 64<<10), maxLine)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if atEOF && bytes.IndexByte(data, '\n') < 0 && !json.Valid(data) {
			return len(data), nil, nil
		}
		return bufio.ScanLines(data, atEOF)
	})
	return lines
}

type reader struct {
	Timeline
	points    int
	sawSchema bool
	tracks    []*track
	// summaries counts the summaries and their buckets, to bound the memory that they take.
	summaries int
}

// A track is a series while it is being read.
type track struct {
	Series
	weighted bool
	lastUS   int64
	// widthUS is the longest time that samples are merged over. It grows as the points run out.
	widthUS int64
	buckets map[string]buckets
}

func (r *reader) line(text []byte) error {
	if len(bytes.TrimSpace(text)) == 0 {
		return nil
	}
	var l Line
	err := json.Unmarshal(text, &l)
	switch {
	case !r.sawSchema && l.Schema != Schema:
		return fmt.Errorf("the schema is %.64q, and this release reads %q", l.Schema, Schema)
	case err != nil:
		return err
	case !r.sawSchema:
		r.sawSchema = true
		r.IntervalUS = l.IntervalUS
	case l.Source != nil:
		return r.source(*l.Source)
	case l.Series != nil:
		return r.declare(*l.Series)
	case l.Sample != nil:
		return r.sample(l.Sample)
	case l.Stretch != nil:
		return appendBounded(&r.Stretches, *l.Stretch, maxStretches, "stretches")
	case l.Event != nil:
		return appendBounded(&r.Events, *l.Event, MaxEvents, "events")
	case l.Flaw != nil:
		return appendBounded(&r.Flaws, *l.Flaw, maxFlaws, "flaws")
	}
	return nil
}

func appendBounded[T any](list *[]T, item T, most int, what string) error {
	if len(*list) == most {
		return fmt.Errorf("there are more than %d %s", most, what)
	}
	*list = append(*list, item)
	return nil
}

func (r *reader) sourceNamed(name string) int {
	return slices.IndexFunc(r.Sources, func(s Source) bool { return s.Name == name })
}

func (r *reader) source(s Source) error {
	if i := r.sourceNamed(s.Name); i >= 0 {
		r.Sources[i] = s
		return nil
	}
	return appendBounded(&r.Sources, s, MaxSources, "sources")
}

func (r *reader) declare(d Declaration) error {
	if d.ID != len(r.tracks) || r.sourceNamed(d.Source) < 0 {
		return fmt.Errorf("series %d is out of order, or its source %.64q is not declared", d.ID, d.Source)
	}
	info := d.Signal.Info()
	return appendBounded(&r.tracks, &track{
		Series:   Series{Signal: d.Signal, Unit: cmp.Or(info.Unit, d.Unit), Device: d.Device, Source: d.Source, Phases: map[string]Summary{}},
		weighted: info.Kind == Ratio || info.Kind == Distribution, lastUS: math.MinInt64, buckets: map[string]buckets{},
	}, MaxSeries, "series")
}

func (s *Sample) sound() bool { return s.FromUS < s.ToUS && s.FromUS >= -maxTime && s.ToUS <= maxTime }

func (r *reader) sample(s *Sample) error {
	if !s.sound() {
		return fmt.Errorf("a sample runs from %d to %d", s.FromUS, s.ToUS)
	}
	for _, v := range s.Values {
		if len(v) < 2 || v[0] < 0 || v[0] >= float64(len(r.tracks)) || math.Abs(v[1]) > maxValue {
			return errors.New("a value is out of range, or names no declared series")
		}
		t := r.tracks[int(v[0])]
		p := Point{FromUS: s.FromUS, ToUS: s.ToUS, Value: v[1], Max: v[1], Weight: float64(s.ToUS-s.FromUS) / 1e6}
		if t.weighted && len(v) > 2 {
			p.Weight = v[2]
		}
		if p.Weight <= 0 || p.Weight > maxValue || p.FromUS < t.lastUS {
			return fmt.Errorf("a value of series %d has no weight, or is out of order", int(v[0]))
		}
		t.lastUS = p.ToUS
		t.addPoint(p, r.points)
		if s.Phase != "" {
			sum := t.Phases[s.Phase]
			sum.add(p)
			if sum.Samples == 1 {
				r.summaries++
			}
			t.Phases[s.Phase] = sum
		}
	}
	for _, h := range s.Histograms {
		if err := r.histogram(s.Phase, h); err != nil {
			return err
		}
	}
	if r.summaries > maxSummaries {
		return errors.New("there are too many phases for so many series")
	}
	return nil
}

func (r *reader) histogram(phase string, h Histogram) error {
	if h.ID < 0 || h.ID >= len(r.tracks) {
		return errors.New("a histogram names no declared series")
	}
	t := r.tracks[h.ID]
	if _, summarised := t.Phases[phase]; !summarised {
		return nil
	}
	if t.buckets[phase] == nil {
		t.buckets[phase] = buckets{}
	}
	counts := t.buckets[phase]
	r.summaries -= len(counts)
	for _, b := range h.Buckets {
		if b[0] < 0 || b[1] < b[0] || b[1] > maxValue || b[2] <= 0 || b[2] > maxValue {
			return fmt.Errorf("a bucket of series %d is out of range", h.ID)
		}
		counts[[2]float64{b[0], b[1]}] += b[2]
	}
	r.summaries += len(counts)
	return nil
}

// addPoint adds a point. Points merge only within widthUS, so a gap that is longer than that stays one.
func (t *track) addPoint(p Point, most int) {
	if most <= 0 {
		return
	}
	t.Points = t.merged(t.Points, p)
	for len(t.Points) > most {
		t.widthUS = max(2*t.widthUS, (p.ToUS-t.Points[0].FromUS)/int64(most), 1)
		all := t.Points
		t.Points = t.Points[:0]
		for _, p := range all {
			t.Points = t.merged(t.Points, p)
		}
	}
}

func (t *track) merged(points []Point, p Point) []Point {
	if n := len(points); n > 0 && p.ToUS-points[n-1].FromUS <= t.widthUS {
		points[n-1].absorb(p)
		return points
	}
	return append(points, p)
}

func (r *reader) finish() *Timeline {
	for _, t := range r.tracks {
		if t.lastUS == math.MinInt64 {
			continue
		}
		for phase, b := range t.buckets {
			sum := t.Phases[phase]
			sum.P50, sum.P99 = b.quantile(0.5), b.quantile(0.99)
			t.Phases[phase] = sum
		}
		t.Host = r.Sources[r.sourceNamed(t.Source)].Host
		r.Series = append(r.Series, &t.Series)
	}
	slices.SortStableFunc(r.Series, func(a, b *Series) int {
		return cmp.Or(a.Signal.place()-b.Signal.place(), r.sourceNamed(a.Source)-r.sourceNamed(b.Source), cmp.Compare(a.Device, b.Device))
	})
	return &r.Timeline
}
