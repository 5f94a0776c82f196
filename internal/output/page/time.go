package page

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/timeline"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/chart"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/figure"
	"github.com/assay/assay/internal/output/group"
	"github.com/assay/assay/internal/output/html"
	"github.com/assay/assay/internal/output/phrase"
	"github.com/assay/assay/report"
)

// A timeView draws plots that share the run's time axis, which counts microseconds.
type timeView struct {
	*timeline.Timeline
	timeline.View
	// colours has the class of each phase that has its own.
	colours map[string]string
	axis    chart.Axis
}

func newTimeView(t *timeline.Timeline) timeView {
	v := timeView{Timeline: t, View: t.View(), colours: map[string]string{}}
	margin := float64(max(v.ToUS-v.FromUS, 1000)) / 100
	from, to := float64(v.FromUS)-margin, float64(v.ToUS)+margin
	unit, name := 1e6, " s"
	if to-from > 5*3600e6 {
		unit, name = 3600e6, " h"
	} else if to-from > 5*60e6 {
		unit, name = 60e6, " min"
	}
	v.axis = chart.Axis{Min: from, Max: to}
	for _, tick := range chart.Linear(from/unit, to/unit, 7).Ticks {
		if at := tick.Value * unit; at >= from && at <= to {
			v.axis.Ticks = append(v.axis.Ticks, chart.Tick{Value: at, Label: tick.Label + name})
		}
	}
	return v
}

func (v timeView) plot(title, unit, size string) *html.Plot {
	return &html.Plot{Title: title, Unit: unit, Size: size, Plot: chart.Plot{X: v.axis.Unlabelled()}}
}

// stack puts plots one above the other. It labels the time axis under the last, and under each tall one.
func (v timeView) stack(legend html.Legend, all ...*html.Plot) html.Plots {
	plots := html.Plots{Stacked: true, Legend: legend}
	plots.Add(all...)
	for i, p := range plots.Plots {
		if last := i == len(plots.Plots)-1; last || p.Size == "" {
			p.X, p.XTitle = v.axis, phrase.If(last, "time from the start of the run")
		}
	}
	return plots
}

// moment writes a time finely enough to tell neighbouring bins apart.
func (v timeView) moment(us int64) string {
	digits := max(0, int(math.Ceil(-math.Log10(float64(v.WidthUS)/1e6))))
	return strconv.FormatFloat(float64(us)/1e6, 'f', digits, 64) + " s"
}

func (v timeView) middle(b timeline.Bin) float64 { return float64(b.FromUS + v.WidthUS/2) }

// period writes a stretch of time.
func (v timeView) period(fromUS, toUS int64) string {
	return v.moment(fromUS) + " to " + v.moment(toUS)
}

func (v timeView) during(b timeline.Bin) string { return v.period(b.FromUS, b.FromUS+v.WidthUS) }

// timeChapter draws the requests and the telemetry over time. The coloured phases keep the colours of their curves.
func timeChapter(r *report.Report, e Evidence, coloured []*report.Phase) doc.Blocks {
	if e.Timeline == nil || len(e.Timeline.Spans()) == 0 {
		return nil
	}
	v := newTimeView(e.Timeline)
	failures := v.failures()
	if len(v.Requests()) == 1 && failures == nil {
		return nil
	}
	var legend html.Legend
	lead := "Each measured request stands at the time that it was sent."
	switch {
	case len(v.Requests()) == 0: // too many to keep
		lead = "Measured requests are grouped by when they were sent, " + words.Span(v.WidthUS) + " at a time."
		legend.Add(chart.Line, "s0", "mean")
		legend.Add(chart.Boxes, "s0 range", "fastest to slowest")
		legend.Add(chart.Dots, "s1", "the slowest requests")
	case len(coloured) > 1:
		for i, p := range coloured {
			v.colours[p.Name] = seriesClass(i)
			legend.Add(chart.Dots, seriesClass(i), p.Name)
		}
	default:
		legend.Add(chart.Dots, "s0", "one request")
	}
	if !slices.ContainsFunc(v.Bins, func(b timeline.Bin) bool { return b.OK > 0 }) {
		legend = nil
	}
	if failures != nil {
		legend.Add(chart.Segments, "failed", "failed or cut off")
	}
	plots := []*html.Plot{v.phases(r), v.latency(metric.TTFT.Title, "", timeline.TTFT), failures,
		v.latency("Longest gap in the stream", "low", timeline.LongestGap), v.latency(metric.E2E.Title, "low", timeline.E2E)}
	if slices.ContainsFunc(r.Phases, waitedToBeSent) {
		plots = append(plots, v.latency("Wait to be sent, on top of those", "low", timeline.SendLag))
	}
	plots = append(plots, v.inFlight())
	var more doc.Blocks
	if e.Telemetry != nil {
		chief, rest, notDrawn := v.signalPlots(e.Telemetry)
		plots = slices.Concat(plots, chief, v.markers(e.Telemetry))
		more = doc.Blocks{doc.Optional(words.Plural(len(rest), "more signal")+" on the same time axis", v.stack(nil, rest...)), notDrawn}
	}
	return chapter("Time", "Requests over time", lead, v.stack(legend, plots...), more)
}

// waitedToBeSent reports whether a phase's send lag is judged, and came to a twentieth of its median TTFT.
func waitedToBeSent(p report.Phase) bool {
	return (p.Plan.Load.Scheduled() || p.Throttled) && orNaN(p.SendLag.Max) > orNaN(p.TTFT.P50)/20
}

// phases is a strip that says which phase ran when.
func (v timeView) phases(r *report.Report) *html.Plot {
	const mostSpans = 200
	spans := v.Spans()
	if len(spans) < 2 || len(spans) > mostSpans {
		return nil
	}
	p := v.strip("Phases", "")
	names := map[string]string{}
	for _, step := range r.Phases {
		if step.Plan.Series != nil {
			names[step.Name] = strings.Replace(stepName(&step), " requests/s", "/s", 1)
		}
	}
	for i, s := range spans {
		addStretch(p, s.FromUS, s.ToUS, "phase"+phrase.If(i%2 == 1, " odd"), cmp.Or(names[s.Phase], s.Phase),
			phrase.Shorten(s.Phase, longestTitle), v.period(s.FromUS, s.ToUS))
	}
	return p
}

// strip returns a low plot for things that last from one time to another.
func (v timeView) strip(title, unit string) *html.Plot {
	p := v.plot(title, unit, "strip")
	p.X.Ticks, p.Y = nil, chart.Axis{Max: 1}
	return p
}

// addStretch draws a box on a strip, with a tip, and with its name if there is room.
func addStretch(p *html.Plot, fromUS, toUS int64, class, name string, tip ...string) {
	from, to := max(float64(fromUS), p.X.Min), min(float64(toUS), p.X.Max)
	p.Add(chart.Boxes, class, chart.Pt(from, 0), chart.Pt(to, 1))
	p.AddTip(across((from+to)/2), tip...)
	// A character takes about this share of the plot's width.
	const onPhone, onDesk = 0.024, 0.009
	if room := (p.X.At(to) - p.X.At(from)) / float64(len(name)); room >= onDesk {
		p.AddLabel(chart.Pt((from+to)/2, 0.5), "name"+phrase.If(room < onPhone, " roomy"), name)
	}
}

func (v timeView) latency(title, size string, m timeline.Metric) *html.Plot {
	p := v.plot(title, "ms", size)
	if each := v.Requests(); len(each) > 0 {
		for _, phase := range group.By(each, func(q timeline.Request) string { return v.colours[q.Phase] }) {
			v.requestDots(p, cmp.Or(v.colours[phase[0].Phase], "s0")+phrase.If(len(each) > 150, " small"), phase, m)
		}
		p.Nearest = true
	} else {
		v.binned(p, m)
		if m == timeline.TTFT {
			v.requestDots(p, "s1", v.Slowest[m], m)
			p.Nearest = true
		}
	}
	_, y := p.Extent()
	if !y.Any {
		return nil
	}
	steps := 4
	if size != "" {
		steps = 2
	}
	p.Y = chart.Fit(y.Lo, y.Hi, steps)
	if size != "" && len(p.Y.Ticks) > 4 { // A low plot has room for every other tick.
		ticks := p.Y.Ticks
		p.Y.Ticks = nil
		for i := len(ticks) - 1; i >= 0; i -= 2 {
			p.Y.Ticks = append(p.Y.Ticks, ticks[i])
		}
	}
	return p
}

func (v timeView) requestDots(p *html.Plot, class string, requests []timeline.Request, m timeline.Metric) {
	var points []chart.Point
	for _, q := range requests {
		if q.US[m] != timeline.Unknown {
			at := chart.Pt(float64(q.SentUS), toMS(q.US[m]))
			points = append(points, at)
			p.AddTip(at, words.Number(at.Y)+" ms", phrase.Shorten(q.Phase, longestName)+", sent at "+v.moment(q.SentUS), phrase.Shorten(q.ID, longestID))
		}
	}
	p.Add(chart.Dots, class, points...)
}

func (v timeView) binned(p *html.Plot, m timeline.Metric) {
	var means, ranges []chart.Point
	for _, b := range v.Bins {
		s := b.Stats[m]
		if s.Count == 0 {
			means = append(means, chart.Gap)
			continue
		}
		mean := chart.Pt(v.middle(b), s.Sum/float64(s.Count)/1000)
		means = append(means, mean)
		ranges = append(ranges, chart.Pt(float64(b.FromUS), toMS(s.Min)), chart.Pt(float64(b.FromUS+v.WidthUS), toMS(s.Max)))
		p.AddTip(mean, v.during(b), words.Plural(s.Count, "request"), "slowest: "+figure.Millis(s.Max)+" ms", "mean: "+words.Number(mean.Y)+" ms",
			"fastest: "+figure.Millis(s.Min)+" ms")
	}
	p.Add(chart.Boxes, "s0 range", ranges...)
	p.Add(chart.Line, "s0 thin", means...)
}

// failures has a stroke for each bin with any, never so short that one in a million is lost.
func (v timeView) failures() *html.Plot {
	const mostCauses = 4
	p := v.plot("Failures", "requests in "+words.Span(v.WidthUS), "short")
	var tops, strokes []chart.Point
	var most int64
	for _, b := range v.Bins {
		var count int64
		lines := []string{v.during(b)}
		for i, cause := range slices.Sorted(maps.Keys(b.Failures)) {
			count += b.Failures[cause]
			lines = append(lines, phrase.If(i < mostCauses, string(cause)+": "+words.Count(b.Failures[cause])))
		}
		if count > 0 {
			most = max(most, count)
			tops = append(tops, chart.Pt(v.middle(b), float64(count)))
			p.AddTip(across(v.middle(b)), append(lines, "ok: "+words.Count(b.OK))...)
		}
	}
	if most == 0 {
		return nil
	}
	p.Y = chart.Axis{Max: float64(most), Ticks: []chart.Tick{{Label: "0"}, {Value: float64(most), Label: words.Count(most)}}}
	for _, top := range tops {
		strokes = append(strokes, chart.Pt(top.X, 0), chart.Pt(top.X, max(top.Y, p.Y.Max/8)))
	}
	p.Add(chart.Segments, "failed", strokes...)
	return p
}

func (v timeView) inFlight() *html.Plot {
	p := v.plot("In flight", "requests, unmeasured ones too", "low")
	var points []chart.Point
	for _, b := range v.Bins {
		at := chart.Pt(v.middle(b), v.InFlight(b))
		points = append(points, at)
		p.AddTip(at, v.during(b), words.Number(at.Y)+" on average")
	}
	p.Add(chart.Line, "plain thin", points...)
	_, y := p.Extent()
	p.Y = chart.Linear(0, max(y.Hi, 2), 2)
	return p
}
