package render

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/output/chart"
)

// PagePoints is the most points of a series of telemetry that a page has room for.
const PagePoints = 240

// With these bounds the telemetry of any run takes about a megabyte at most.
const (
	mostOpenSignals = 5
	mostSignals     = 20
	mostDevices     = 3
)

// chiefSignals are those most worth a place beside the requests, the best first.
var chiefSignals = []telemetry.Signal{
	telemetry.EngineWaiting, telemetry.Preemptions, telemetry.KVUse, telemetry.TierReadTime, telemetry.ReadLatency,
	telemetry.GPUThrottleThermal, telemetry.GPUThrottlePower, telemetry.GPUUse, telemetry.CacheHits,
	telemetry.CPUBusy, telemetry.CPUEngineWait, telemetry.EngineRunning, telemetry.DiskReadLatency,
}

// signalPlots draws the signals that moved while requests were measured: the chief ones, and the rest.
// Only what is known to be of the server can be chief. Left says what was not drawn.
func (v timeView) signalPlots(t *telemetry.Timeline) (chief, rest []*plot, left note) {
	if t == nil {
		return nil, nil, ""
	}
	var moving []*telemetry.Series
	steady := 0
	for _, s := range t.Series {
		if sum, ok := s.Over(v.FromUS, v.ToUS); ok && sum.Max > sum.Min {
			moving = append(moving, s)
		} else if ok {
			steady++
		}
	}
	rank := func(group []*telemetry.Series) int {
		if at := slices.Index(chiefSignals, group[0].Signal); at >= 0 && group[0].Host.Serves() {
			return at
		} else if group[0].Host.Serves() {
			return len(chiefSignals)
		}
		return len(chiefSignals) + 1
	}
	groups := groupBy(moving, func(s *telemetry.Series) string {
		return join("\x00", string(s.Signal), s.Source, when(s.Signal.Info().Group == "other", s.Device))
	})
	slices.SortStableFunc(groups, func(a, b []*telemetry.Series) int { return cmp.Compare(rank(a), rank(b)) })
	drawn := 0
	for _, group := range groups[:min(len(groups), mostSignals)] {
		drawn += min(len(group), mostDevices)
		p := v.signalPlot(group)
		if len(chief) < mostOpenSignals && rank(group) < len(chiefSignals) {
			chief = append(chief, p)
		} else {
			rest = append(rest, p)
		}
	}
	text := join(" and ", when(steady > 0, words.Count(steady)+" series that never moved"), when(drawn < len(moving), words.Count(len(moving)-drawn)+" for want of room"))
	return chief, rest, note(when(text != "", "Not drawn, but in "+telemetry.File+": "+text+"."))
}

// signalScale returns what to multiply a signal by, and the unit that it then has.
func signalScale(unit telemetry.Unit) (float64, string) {
	switch unit {
	case telemetry.Share:
		return 100, "%"
	case telemetry.Bytes, telemetry.BytesPerSec:
		return 1e-6, "M" + string(unit)
	case telemetry.PerSecond:
		return 1, "a second"
	case telemetry.Count:
		return 1, ""
	}
	return 1, string(unit)
}

// signalPlot draws one signal of one source, for the devices where it was highest.
func (v timeView) signalPlot(group []*telemetry.Series) *plot {
	peak := func(s *telemetry.Series) float64 { sum, _ := s.Over(v.FromUS, v.ToUS); return sum.Max }
	slices.SortStableFunc(group, func(a, b *telemetry.Series) int { return cmp.Compare(peak(b), peak(a)) })
	group = group[:min(len(group), mostDevices)]
	first := group[0]
	scale, unit := signalScale(first.Unit)
	host := map[telemetry.Host]string{telemetry.Server: "on the server", telemetry.Client: "on the client, not the server", telemetry.Storage: "on the storage target"}
	title := cmp.Or(first.Signal.Info().Meaning, shorten(string(first.Signal), longestName))
	if prefix, _, _ := strings.Cut(string(first.Signal), "_"); slices.Contains([]string{"gpu", "disk", "tcp"}, prefix) {
		title = strings.Replace(strings.ToUpper(prefix), "DISK", "Disk", 1) + " · " + title
	}
	p := v.plot(title, join(" · ", unit, when(len(group) == 1, shorten(first.Device, longestTitle)),
		cmp.Or(host[first.Host], "on an unknown host")+", from "+shorten(first.Source, longestName)), "low")
	for i, s := range group {
		class := []string{"plain", "s0", "s3"}[i]
		if len(group) > 1 {
			p.Legend = append(p.Legend, key{chart.Line, class, shorten(s.Device, longestName)})
		}
		means, peaks := v.steps(s, scale)
		p.Add(chart.Segments, class+" faint", peaks...)
		p.Add(chart.Line, class+" thin", means...)
	}
	for _, point := range v.within(first) {
		lines := []string{v.moment(point.FromUS) + " to " + v.moment(point.ToUS)}
		for _, s := range group {
			if sum, ok := s.Over(point.FromUS, point.ToUS); ok {
				lines = append(lines, when(len(group) > 1, shorten(s.Device, longestName/2)+": ")+join(" ", words.Number(sum.Mean*scale), unit)+
					when(s == first && sum.Max > sum.Mean*1.001, ", peak "+words.Number(sum.Max*scale)))
			}
		}
		p.tip(pt(float64(point.FromUS+point.ToUS)/2, point.Value*scale), lines...)
	}
	_, y := p.reach()
	p.Y = chart.Linear(min(y.lo, 0), y.hi, 2)
	return p
}

func (v timeView) within(s *telemetry.Series) []telemetry.Point {
	return slices.DeleteFunc(slices.Clone(s.Points), func(p telemetry.Point) bool { return p.ToUS <= v.FromUS || p.FromUS > v.ToUS })
}

// steps holds each value level over its interval, and leaves a gap where nothing is known. Peaks has a
// stroke up to the highest sample wherever several were merged.
func (v timeView) steps(s *telemetry.Series, scale float64) (means, peaks []chart.Point) {
	points := v.within(s)
	for i, p := range points {
		if i > 0 && p.FromUS > points[i-1].ToUS {
			means = append(means, chart.Gap)
		}
		means = append(means, pt(float64(p.FromUS), p.Value*scale), pt(float64(p.ToUS), p.Value*scale))
		if p.Max > p.Value+math.Abs(p.Value)/1000 {
			middle := float64(p.FromUS+p.ToUS) / 2
			peaks = append(peaks, pt(middle, p.Value*scale), pt(middle, p.Max*scale))
		}
	}
	return means, peaks
}

// A stretch is something that lasted from one time to another.
type stretch struct {
	from, to int64
	lines    []string
}

// marker draws stretches on a strip. An instant is a stroke.
func (v timeView) marker(title, class string, all []stretch) *plot {
	const most = 100
	all = slices.DeleteFunc(all, func(s stretch) bool { return s.to < v.FromUS || s.from > v.ToUS })
	if len(all) == 0 {
		return nil
	}
	p := v.plot(title, when(len(all) > most, "the first "+words.Count(most)+" of "+words.Count(len(all))), "strip")
	p.X.Ticks, p.Y = nil, chart.Axis{Max: 1}
	for _, s := range all[:min(len(all), most)] {
		from, to := max(float64(s.from), p.X.Min), min(float64(s.to), p.X.Max)
		p.Add(chart.Boxes, class+" marker", pt(from, 0), pt(to, 1))
		p.tip(pt((from+to)/2, math.NaN()), append(s.lines, v.moment(s.from)+when(s.to > s.from, " to "+v.moment(s.to)))...)
		p.name(from, to, s.lines[0])
	}
	return p
}

// markers draws the user's events, and the times for which a source is missing.
func (v timeView) markers(t *telemetry.Timeline) []*plot {
	if t == nil {
		return nil
	}
	var events, flaws []stretch
	for _, e := range t.Events {
		events = append(events, stretch{e.FromUS, e.ToUS, []string{shorten(e.Name, longestTitle)}})
	}
	for _, f := range t.Flaws {
		flaws = append(flaws, stretch{f.FromUS, f.ToUS, []string{shorten(f.Source, longestName) + ": " + shorten(string(f.Kind), longestName), shorten(f.Message, longestTitle)}})
	}
	return []*plot{v.marker("Events", "s3", events), v.marker("Flaws in the telemetry", "warn", flaws)}
}
