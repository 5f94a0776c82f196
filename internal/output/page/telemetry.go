package page

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/internal/output/chart"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/group"
	"github.com/assay/assay/internal/output/html"
	"github.com/assay/assay/internal/output/phrase"
)

// MostPoints is the most points of a series of telemetry that a page has room for.
const MostPoints = 240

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
// Only what is known to be of the server can be chief.
func (v timeView) signalPlots(t *telemetry.Timeline) (chief, rest []*html.Plot, notDrawn doc.Note) {
	var moving []*telemetry.Series
	steady := 0
	for _, s := range t.Series {
		if sum, ok := s.Over(v.FromUS, v.ToUS); ok && sum.Max > sum.Min {
			moving = append(moving, s)
		} else if ok {
			steady++
		}
	}
	rank := func(devices []*telemetry.Series) int {
		if !devices[0].Host.Serves() {
			return len(chiefSignals) + 1
		} else if at := slices.Index(chiefSignals, devices[0].Signal); at >= 0 {
			return at
		}
		return len(chiefSignals)
	}
	groups := group.By(moving, func(s *telemetry.Series) string {
		return phrase.Join("\x00", string(s.Signal), s.Source, phrase.If(s.Signal.Info().Group == "other", s.Device))
	})
	slices.SortStableFunc(groups, func(a, b []*telemetry.Series) int { return cmp.Compare(rank(a), rank(b)) })
	drawn := 0
	for _, devices := range groups[:min(len(groups), mostSignals)] {
		drawn += min(len(devices), mostDevices)
		p := v.signalPlot(devices)
		if len(chief) < mostOpenSignals && rank(devices) < len(chiefSignals) {
			chief = append(chief, p)
		} else {
			rest = append(rest, p)
		}
	}
	text := phrase.Join(" and ", phrase.Some(steady, "series that never moved"), phrase.Some(len(moving)-drawn, "for want of room"))
	return chief, rest, doc.Note(phrase.If(text != "", "Not drawn, but in "+telemetry.File+": "+text+"."))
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
func (v timeView) signalPlot(devices []*telemetry.Series) *html.Plot {
	peak := func(s *telemetry.Series) float64 { sum, _ := s.Over(v.FromUS, v.ToUS); return sum.Max }
	slices.SortStableFunc(devices, func(a, b *telemetry.Series) int { return cmp.Compare(peak(b), peak(a)) })
	devices = devices[:min(len(devices), mostDevices)]
	first := devices[0]
	scale, unit := signalScale(first.Unit)
	host := map[telemetry.Host]string{telemetry.Server: "on the server", telemetry.Client: "on the client, not the server", telemetry.Storage: "on the storage target"}
	title := cmp.Or(first.Signal.Info().Meaning, phrase.Shorten(string(first.Signal), longestName))
	if prefix, _, _ := strings.Cut(string(first.Signal), "_"); slices.Contains([]string{"gpu", "disk", "tcp"}, prefix) {
		title = strings.Replace(strings.ToUpper(prefix), "DISK", "Disk", 1) + " · " + title
	}
	p := v.plot(title, phrase.Join(" · ", unit, phrase.If(len(devices) == 1, phrase.Shorten(first.Device, longestTitle)),
		cmp.Or(host[first.Host], "on an unknown host")+", from "+phrase.Shorten(first.Source, longestName)), "low")
	for i, s := range devices {
		class := []string{"plain", "s0", "s3"}[i]
		if len(devices) > 1 {
			p.Legend.Add(chart.Line, class, phrase.Shorten(s.Device, longestName))
		}
		means, peaks := v.staircase(s, scale)
		p.Add(chart.Segments, class+" faint", peaks...)
		p.Add(chart.Line, class+" thin", means...)
	}
	for _, point := range v.within(first) {
		lines := []string{v.period(point.FromUS, point.ToUS)}
		for _, s := range devices {
			if sum, ok := s.Over(point.FromUS, point.ToUS); ok {
				lines = append(lines, phrase.If(len(devices) > 1, phrase.Shorten(s.Device, longestName/2)+": ")+phrase.Join(" ", words.Number(sum.Mean*scale), unit)+
					phrase.If(s == first && sum.Max > sum.Mean*1.001, ", peak "+words.Number(sum.Max*scale)))
			}
		}
		p.AddTip(chart.Pt(float64(point.FromUS+point.ToUS)/2, point.Value*scale), lines...)
	}
	_, y := p.Extent()
	p.Y = chart.Linear(min(y.Lo, 0), y.Hi, 2)
	return p
}

func (v timeView) within(s *telemetry.Series) []telemetry.Point {
	return slices.DeleteFunc(slices.Clone(s.Points), func(p telemetry.Point) bool { return p.ToUS <= v.FromUS || p.FromUS > v.ToUS })
}

// staircase holds each value level over its interval, and leaves a gap where nothing is known. peaks has a
// stroke up to the highest sample wherever several were merged.
func (v timeView) staircase(s *telemetry.Series, scale float64) (means, peaks []chart.Point) {
	points := v.within(s)
	for i, p := range points {
		if i > 0 && p.FromUS > points[i-1].ToUS {
			means = append(means, chart.Gap)
		}
		means = append(means, chart.Pt(float64(p.FromUS), p.Value*scale), chart.Pt(float64(p.ToUS), p.Value*scale))
		if p.Max > p.Value+math.Abs(p.Value)/1000 {
			middle := float64(p.FromUS+p.ToUS) / 2
			peaks = append(peaks, chart.Pt(middle, p.Value*scale), chart.Pt(middle, p.Max*scale))
		}
	}
	return means, peaks
}

// A marker is an event or a flaw. It may be an instant.
type marker struct {
	fromUS, toUS int64
	name, detail string
}

func (v timeView) markerStrip(title, class string, all []marker) *html.Plot {
	const most = 100
	all = slices.DeleteFunc(all, func(m marker) bool { return m.toUS < v.FromUS || m.fromUS > v.ToUS })
	if len(all) == 0 {
		return nil
	}
	p := v.strip(title, phrase.If(len(all) > most, "the first "+words.Count(most)+" of "+words.Count(len(all))))
	for _, m := range all[:min(len(all), most)] {
		addStretch(p, m.fromUS, m.toUS, class+" marker", m.name, m.name, m.detail, v.moment(m.fromUS)+phrase.If(m.toUS > m.fromUS, " to "+v.moment(m.toUS)))
	}
	return p
}

// markers draws the user's events, and the times for which a source is missing.
func (v timeView) markers(t *telemetry.Timeline) []*html.Plot {
	var events, flaws []marker
	for _, e := range t.Events {
		events = append(events, marker{e.FromUS, e.ToUS, phrase.Shorten(e.Name, longestTitle), ""})
	}
	for _, f := range t.Flaws {
		name := phrase.Shorten(f.Source, longestName) + ": " + phrase.Shorten(string(f.Kind), longestName)
		flaws = append(flaws, marker{f.FromUS, f.ToUS, name, phrase.Shorten(f.Message, longestTitle)})
	}
	return []*html.Plot{v.markerStrip("Events", "s3", events), v.markerStrip("Flaws in the telemetry", "warn", flaws)}
}
