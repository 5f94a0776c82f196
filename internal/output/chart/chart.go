// Package chart draws plots as SVG that a page can stretch to any size.
//
// A drawing holds geometry and class names, and no text or colour. The page supplies both, so
// that one drawing serves light and dark, and its labels keep their size on a phone.
package chart

import (
	"bytes"
	"fmt"
	"html/template"
	"math"
	"strings"

	"github.com/go-analyze/charts/chartdraw"
)

// A Plot is marks on two axes, drawn in order over a grid.
type Plot struct {
	X, Y  Axis
	Marks []Mark
}

// A Shape says what is drawn through a mark's points. It is also a class of the drawn path.
type Shape string

// The shapes.
const (
	Line     Shape = "line"     // joins the points; an unknown one leaves a gap
	Dots     Shape = "dots"     // a dot at each point
	Segments Shape = "segments" // joins each pair of points
	Boxes    Shape = "boxes"    // fills the box between each pair of corners
)

// A Mark is one shape in one style. Class holds the page's class names.
type Mark struct {
	Shape  Shape
	Class  string
	Points []Point
}

// A Point is a value on each axis. It is unknown if either is NaN.
type Point struct{ X, Y float64 }

// Gap is an unknown point.
var Gap = Point{math.NaN(), math.NaN()}

func (p Point) known() bool { return !math.IsNaN(p.X) && !math.IsNaN(p.Y) }

// Add appends a mark.
func (p *Plot) Add(shape Shape, class string, points ...Point) {
	p.Marks = append(p.Marks, Mark{shape, class, points})
}

// The library's coordinates are whole numbers, so a drawing has several to a pixel.
const width, height = 4000, 1000

// SVG draws the plot. The result fills whatever SVG element holds it.
func (p *Plot) SVG() (template.HTML, error) {
	unit := func() chartdraw.Range { return &chartdraw.ContinuousRange{Max: 1} }
	hidden := chartdraw.Style{Hidden: true}
	c := chartdraw.Chart{
		Width: width, Height: height,
		Background:     chartdraw.Style{ClassName: "blank", Padding: chartdraw.Box{IsSet: true}},
		Canvas:         chartdraw.Style{ClassName: "blank"},
		XAxis:          chartdraw.XAxis{Style: hidden, Range: unit()},
		YAxis:          chartdraw.YAxis{Style: hidden, Range: unit()},
		YAxisSecondary: chartdraw.YAxis{Style: hidden},
		Series:         []chartdraw.Series{grid{plot: p}},
	}
	for _, m := range p.Marks {
		c.Series = append(c.Series, p.series(m)...)
	}
	var out bytes.Buffer
	if err := c.Render(chartdraw.SVG, &out); err != nil {
		return "", fmt.Errorf("drawing a chart: %w", err)
	}
	_, body, _ := strings.Cut(out.String(), ">")
	return template.HTML(fmt.Sprintf(`<svg viewBox="0 0 %d %d" preserveAspectRatio="none">`, width, height) +
		strings.ReplaceAll(body, "\n", "")), nil
}

// series cuts a line at its gaps. A point between two gaps becomes a dot, so that it shows.
func (p *Plot) series(m Mark) []chartdraw.Series {
	var all []chartdraw.Series
	loose := scatter{shape: m.Shape}
	var run chartdraw.ContinuousSeries
	flush := func() {
		if m.Shape == Line && run.Len() > 1 {
			run.Style = style(Line, m.Class)
			all = append(all, run)
		} else {
			loose.XValues, loose.YValues = append(loose.XValues, run.XValues...), append(loose.YValues, run.YValues...)
		}
		run = chartdraw.ContinuousSeries{}
	}
	for _, point := range m.Points {
		if !point.known() {
			flush()
			continue
		}
		run.XValues, run.YValues = append(run.XValues, p.X.At(point.X)), append(run.YValues, p.Y.At(point.Y))
	}
	flush()
	if loose.Len() == 0 {
		return all
	}
	if m.Shape == Line {
		loose.shape = Dots
	}
	loose.Style = style(loose.shape, m.Class)
	return append(all, loose)
}

func style(shape Shape, class string) chartdraw.Style {
	return chartdraw.Style{ClassName: strings.TrimSpace(string(shape) + " " + class)}
}

// A scatter puts all its points into one path. Its dots are the round ends of lines of no length,
// since a circle would stretch with the drawing.
type scatter struct {
	chartdraw.ContinuousSeries
	shape Shape
}

func (s scatter) Render(r chartdraw.Renderer, box chartdraw.Box, xs, ys chartdraw.Range, _ chartdraw.Style) {
	at := func(i int) (x, y int) {
		return box.Left + xs.Translate(s.XValues[i]), box.Bottom - ys.Translate(s.YValues[i])
	}
	pair := 1
	if s.shape == Dots {
		pair = 0
	}
	s.Style.WriteToRenderer(r)
	for i := 0; i+pair < s.Len(); i += 1 + pair {
		x0, y0 := at(i)
		x1, y1 := at(i + pair)
		r.MoveTo(x0, y0)
		if s.shape == Boxes {
			r.LineTo(x1, y0)
			r.LineTo(x1, y1)
			r.LineTo(x0, y1)
			r.Close()
		} else {
			r.LineTo(x1, y1)
		}
	}
	r.Stroke()
}

// A grid has a line at each tick of either axis.
type grid struct {
	chartdraw.ContinuousSeries
	plot *Plot
}

func (g grid) Render(r chartdraw.Renderer, box chartdraw.Box, xs, ys chartdraw.Range, _ chartdraw.Style) {
	r.ResetStyle()
	r.SetClassName("grid")
	for _, t := range g.plot.X.Ticks {
		chartdraw.GridLine{Value: g.plot.X.At(t.Value)}.Render(r, box, xs, true, chartdraw.Style{})
	}
	for _, t := range g.plot.Y.Ticks {
		chartdraw.GridLine{Value: g.plot.Y.At(t.Value)}.Render(r, box, ys, false, chartdraw.Style{})
	}
}
