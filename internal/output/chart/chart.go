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

	"github.com/assay/assay/internal/output/group"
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

// Pt returns the point (x, y).
func Pt(x, y float64) Point { return Point{x, y} }

// Gap is an unknown point.
var Gap = Point{math.NaN(), math.NaN()}

func (p Point) known() bool { return !math.IsNaN(p.X) && !math.IsNaN(p.Y) }

// Add appends a mark.
func (p *Plot) Add(shape Shape, class string, points ...Point) {
	p.Marks = append(p.Marks, Mark{shape, class, points})
}

// A Range is the lowest and the highest of some values. The zero Range holds none.
type Range struct {
	Lo, Hi float64
	Any    bool
}

// Add widens the range to hold those of the values that are finite.
func (r *Range) Add(values ...float64) {
	for _, v := range values {
		if math.IsNaN(v) || math.IsInf(v, 0) {
			continue
		}
		if !r.Any {
			*r = Range{v, v, true}
		}
		r.Lo, r.Hi = min(r.Lo, v), max(r.Hi, v)
	}
}

// Extent returns the ranges that the plot's known points cover.
func (p *Plot) Extent() (x, y Range) {
	for _, m := range p.Marks {
		for _, point := range m.Points {
			if point.known() {
				x.Add(point.X)
				y.Add(point.Y)
			}
		}
	}
	return x, y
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
		Series:         []chartdraw.Series{drawing{plot: p}},
	}
	var out bytes.Buffer
	if err := c.Render(chartdraw.SVG, &out); err != nil {
		return "", fmt.Errorf("drawing a chart: %w", err)
	}
	_, body, _ := strings.Cut(out.String(), ">")
	return template.HTML(fmt.Sprintf(`<svg viewBox="0 0 %d %d" preserveAspectRatio="none">`, width, height) +
		strings.ReplaceAll(body, "\n", "")), nil
}

// A drawing is a whole plot as one series of the library's.
type drawing struct {
	chartdraw.ContinuousSeries
	plot *Plot
}

func (d drawing) Render(r chartdraw.Renderer, box chartdraw.Box, xs, ys chartdraw.Range, _ chartdraw.Style) {
	x, y := d.plot.X, d.plot.Y
	r.ResetStyle()
	r.SetClassName("grid")
	for _, t := range x.Ticks {
		chartdraw.GridLine{Value: x.At(t.Value)}.Render(r, box, xs, true, chartdraw.Style{})
	}
	for _, t := range y.Ticks {
		chartdraw.GridLine{Value: y.At(t.Value)}.Render(r, box, ys, false, chartdraw.Style{})
	}
	at := func(p Point) (int, int) {
		return box.Left + xs.Translate(x.At(p.X)), box.Bottom - ys.Translate(y.At(p.Y))
	}
	for _, m := range d.plot.Marks {
		for _, path := range m.paths() {
			path.draw(r, at)
		}
	}
}

// paths returns the mark's known points as marks of one path each. A line is cut at its gaps, and a
// point between two gaps becomes a dot, so that it shows.
func (m Mark) paths() (paths []Mark) {
	rest := Mark{Shape: m.Shape, Class: m.Class}
	if m.Shape == Line {
		rest.Shape = Dots
	}
	for _, points := range group.Adjacent(m.Points, Point.known) {
		if points[0].known() && m.Shape == Line && len(points) > 1 {
			paths = append(paths, Mark{Line, m.Class, points})
		} else if points[0].known() {
			rest.Points = append(rest.Points, points...)
		}
	}
	if len(rest.Points) > 0 {
		paths = append(paths, rest)
	}
	return paths
}

func (m Mark) draw(r chartdraw.Renderer, at func(Point) (x, y int)) {
	chartdraw.Style{ClassName: strings.TrimSpace(string(m.Shape) + " " + m.Class)}.WriteToRenderer(r)
	for i, p := range m.Points {
		switch {
		case m.Shape == Dots: // the round ends of a line of no length, since a circle would stretch with the drawing
			r.MoveTo(at(p))
			r.LineTo(at(p))
		case i == 0 || m.Shape != Line && i%2 == 0:
			r.MoveTo(at(p))
		case m.Shape == Boxes:
			from := m.Points[i-1]
			r.LineTo(at(Point{p.X, from.Y}))
			r.LineTo(at(p))
			r.LineTo(at(Point{from.X, p.Y}))
			r.Close()
		default:
			r.LineTo(at(p))
		}
	}
	r.Stroke()
}
