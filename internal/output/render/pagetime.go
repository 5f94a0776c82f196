package render

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/analysis/timeline"
	"github.com/assay/assay/internal/base/words"
	"github.com/assay/assay/internal/output/chart"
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
	v := timeView{Timeline: t, View: t.View()}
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

func (v timeView) plot(title, unit, size string) *plot {
	return &plot{Title: title, Unit: unit, Size: size, Plot: chart.Plot{X: v.axis.Labelled(func(float64) string { return "" })}}
}

// stack labels the time axis under the last plot, and under each tall one.
func (v timeView) stack(group plots) plots {
	group.Stacked = true
	for i, p := range group.Plots {
		if last := i == len(group.Plots)-1; last || p.Size == "" {
			p.X, p.XTitle = v.axis, when(last, "time from the start of the run")
		}
	}
	return group
}

// moment writes a time finely enough to tell neighbouring bins apart.
func (v timeView) moment(us int64) string {
	digits := max(0, int(math.Ceil(-math.Log10(float64(v.WidthUS)/1e6))))
	return strconv.FormatFloat(float64(us)/1e6, 'f', digits, 64) + " s"
}

func (v timeView) middle(b timeline.Bin) float64 { return float64(b.FromUS + v.WidthUS/2) }

func (v timeView) during(b timeline.Bin) string {
	return v.moment(b.FromUS) + " to " + v.moment(b.FromUS+v.WidthUS)
}

// timeChapter gives the coloured phases the colours of their curves.
func timeChapter(r *report.Report, e PageEvidence, coloured []*report.Phase) []block {
	if e.Timeline == nil || len(e.Timeline.Spans()) == 0 {
		return nil
	}
	v := newTimeView(e.Timeline)
	if len(v.Requests()) == 1 && v.failures() == nil {
		return nil
	}
	group := plots{Legend: []key{{chart.Dots, "s0", "one request"}}}
	lead := "Each measured request stands at the time that it was sent."
	if len(coloured) > 1 {
		group.Legend, v.colours = nil, map[string]string{}
		for i, p := range coloured {
			group.Legend, v.colours[p.Name] = append(group.Legend, key{chart.Dots, seriesClass(i), p.Name}), seriesClass(i)
		}
	}
	if len(v.Requests()) == 0 {
		group.Legend = []key{{chart.Line, "s0", "mean"}, {chart.Boxes, "s0 range", "fastest to slowest"}, {chart.Dots, "s1", "the slowest requests"}}
		lead = "Measured requests are grouped by when they were sent, " + words.Span(v.WidthUS) + " at a time."
	}
	if !slices.ContainsFunc(v.Bins, func(b timeline.Bin) bool { return b.OK > 0 }) {
		group.Legend = nil
	}
	failures := v.failures()
	if failures != nil {
		group.Legend = append(group.Legend, key{chart.Segments, "failed", "failed or cut off"})
	}
	group.add(v.phases(r), v.latency("Time to first token", "", timeline.TTFT), failures,
		v.latency("Longest gap in the stream", "low", timeline.LongestGap), v.latency("End to end", "low", timeline.E2E))
	if slices.ContainsFunc(r.Phases, waitedToBeSent) {
		group.add(v.latency("Wait to be sent, on top of those", "low", timeline.SendLag))
	}
	group.add(v.inFlight())
	chief, rest, left := v.signalPlots(e.Telemetry)
	group.add(slices.Concat(chief, v.markers(e.Telemetry))...)
	more := fold{summary: words.Plural(len(rest), "more signal") + " on the same time axis", blocks: []block{v.stack(plots{Plots: rest})}, pageOnly: true}
	return chapter{"Time", "Requests over time", lead}.part(v.stack(group), more, left)
}

// waitedToBeSent reports whether a phase's send lag is judged, and came to a twentieth of its median TTFT.
func waitedToBeSent(p report.Phase) bool {
	return (p.Plan.Load.Scheduled() || p.Throttled) && orNaN(p.SendLag.Max) > orNaN(p.TTFT.P50)/20
}

// phases is a strip that says which phase ran when.
func (v timeView) phases(r *report.Report) *plot {
	const mostSpans = 200
	spans := v.Spans()
	if len(spans) < 2 || len(spans) > mostSpans {
		return nil
	}
	p := v.plot("Phases", "", "strip")
	p.X.Ticks, p.Y = nil, chart.Axis{Max: 1}
	names := map[string]string{}
	for i := range r.Phases {
		if step := &r.Phases[i]; step.Plan.Series != nil {
			names[step.Name] = strings.Replace(stepName(step), " requests/s", "/s", 1)
		}
	}
	for i, s := range spans {
		from, to := float64(s.FromUS), float64(s.ToUS)
		p.Add(chart.Boxes, "phase"+when(i%2 == 1, " odd"), pt(from, 0), pt(to, 1))
		p.tip(pt((from+to)/2, math.NaN()), shorten(s.Phase, longestTitle), v.moment(s.FromUS)+" to "+v.moment(s.ToUS))
		p.name(from, to, cmp.Or(names[s.Phase], s.Phase))
	}
	return p
}

// name writes on a strip, between two times, if there is room.
func (p *plot) name(from, to float64, text string) {
	// A character takes about this share of the narrowest plot that shows the label.
	const onPhone, onDesk = 0.024, 0.009
	if room := (p.X.At(to) - p.X.At(from)) / float64(len(text)); room >= onDesk {
		p.label(pt((from+to)/2, 0.5), "name"+when(room < onPhone, " roomy"), text)
	}
}

func toMS(us int64) float64 { return float64(us) / 1000 }

func (v timeView) latency(title, size string, m timeline.Metric) *plot {
	p := v.plot(title, "ms", size)
	if each := v.Requests(); len(each) > 0 {
		for _, phase := range groupBy(each, func(q timeline.Request) string { return v.colours[q.Phase] }) {
			v.requestDots(p, cmp.Or(v.colours[phase[0].Phase], "s0")+when(len(each) > 150, " small"), phase, m)
		}
		p.nearest = true
	} else {
		v.binned(p, m)
		if m == timeline.TTFT {
			v.requestDots(p, "s1", v.Slowest, m)
			p.nearest = true
		}
	}
	_, y := p.reach()
	if !y.any {
		return nil
	}
	steps := 4
	if size != "" {
		steps = 2
	}
	if p.Y = chart.Fit(y.lo, y.hi, steps); size != "" && len(p.Y.Ticks) > 4 {
		ticks := p.Y.Ticks
		p.Y.Ticks = nil
		for i := len(ticks) - 1; i >= 0; i -= 2 {
			p.Y.Ticks = append(p.Y.Ticks, ticks[i])
		}
	}
	return p
}

func (v timeView) requestDots(p *plot, class string, requests []timeline.Request, m timeline.Metric) {
	var points []chart.Point
	for _, q := range requests {
		if q.US[m] != timeline.Unknown {
			at := pt(float64(q.SentUS), toMS(q.US[m]))
			points = append(points, at)
			p.tip(at, words.Number(at.Y)+" ms", shorten(q.Phase, longestName)+", sent at "+v.moment(q.SentUS), shorten(q.ID, longestID))
		}
	}
	p.Add(chart.Dots, class, points...)
}

const longestID = 64

func (v timeView) binned(p *plot, m timeline.Metric) {
	var means, ranges []chart.Point
	for _, b := range v.Bins {
		s := b.Stats[m]
		if s.Count == 0 {
			means = append(means, chart.Gap)
			continue
		}
		mean := pt(v.middle(b), s.Sum/float64(s.Count)/1000)
		means = append(means, mean)
		ranges = append(ranges, pt(float64(b.FromUS), toMS(s.Min)), pt(float64(b.FromUS+v.WidthUS), toMS(s.Max)))
		p.tip(mean, v.during(b), words.Plural(s.Count, "request"), "slowest: "+words.Number(toMS(s.Max))+" ms", "mean: "+words.Number(mean.Y)+" ms",
			"fastest: "+words.Number(toMS(s.Min))+" ms")
	}
	p.Add(chart.Boxes, "s0 range", ranges...)
	p.Add(chart.Line, "s0 thin", means...)
}

// failures has a stroke for each bin with any, never so short that one in a million is lost.
func (v timeView) failures() *plot {
	p := v.plot("Failures", "requests in "+words.Span(v.WidthUS), "short")
	counts, most := map[int]int64{}, int64(0)
	for i, b := range v.Bins {
		var causes []string
		for _, cause := range slices.Sorted(maps.Keys(b.Failures)) {
			counts[i] += b.Failures[cause]
			causes = append(causes, fmt.Sprintf("%s: %s", cause, words.Count(b.Failures[cause])))
		}
		most = max(most, counts[i])
		if len(causes) > 0 {
			p.tip(pt(v.middle(b), math.NaN()), slices.Concat([]string{v.during(b)}, causes[:min(len(causes), 4)], []string{"ok: " + words.Count(b.OK)})...)
		}
	}
	if most == 0 {
		return nil
	}
	p.Y = chart.Axis{Max: float64(most), Ticks: []chart.Tick{{Label: "0"}, {Value: float64(most), Label: words.Count(most)}}}
	var strokes []chart.Point
	for _, i := range slices.Sorted(maps.Keys(counts)) {
		strokes = append(strokes, pt(v.middle(v.Bins[i]), 0), pt(v.middle(v.Bins[i]), max(float64(counts[i]), p.Y.Max/8)))
	}
	p.Add(chart.Segments, "failed", strokes...)
	return p
}

func (v timeView) inFlight() *plot {
	p := v.plot("In flight", "requests, unmeasured ones too", "low")
	var points []chart.Point
	for _, b := range v.Bins {
		at := pt(v.middle(b), v.InFlight(b))
		points = append(points, at)
		p.tip(at, v.during(b), words.Number(at.Y)+" on average")
	}
	p.Add(chart.Line, "plain thin", points...)
	_, y := p.reach()
	p.Y = chart.Linear(0, max(y.hi, 2), 2)
	return p
}

func slowestTable(t *timeline.Timeline) table {
	list := figures("Request", "sent at, s", "TTFT, ms", "E2E, ms", "tokens in", "cached", "in flight")
	list.columns = slices.Insert(list.columns, 1, column{name: "phase"})
	for _, q := range t.Slowest {
		list.add(shorten(q.ID, longestID), shorten(q.Phase, longestTitle), strconv.FormatFloat(float64(q.SentUS)/1e6, 'f', 2, 64),
			words.Number(toMS(q.US[timeline.TTFT])), words.Number(toMS(q.US[timeline.E2E])), known(q.Input, words.Count), known(q.Cached, words.Count), words.Count(q.InFlight))
	}
	return list
}

func slowestChapter(r *report.Report, t *timeline.Timeline) []block {
	var list block
	if t != nil && len(t.Slowest) > 1 {
		list = slowestTable(t)
	}
	var drawn bars
	// Phases without stages may hold slower requests, which only the table would show.
	if worst := worstSplits(r); len(worst) > 1 {
		drawn = splitBars("", "TTFT, ms", worst)
		drawn.Class = "ids"
		if list != nil && toMS(t.Slowest[0].US[timeline.TTFT]) <= worst[0].total {
			list = fold{summary: "Their times and lengths", blocks: []block{list}, pageOnly: true}
		}
	}
	return chapter{"Slowest", "The slowest requests", "By the time from being sent to the first token. Each ID was sent as X-Request-Id, so the server's log may have it."}.part(drawn, list)
}
