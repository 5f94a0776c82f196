package render

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/base/sanitize"
	"github.com/assay/assay/internal/output/chart"
)

// A pageBlock is a block that only a page can show. Its kind names its part of page.html, which
// reads its exported fields.
type pageBlock interface {
	block
	kind() string
}

// toneNone is for what is neither good nor bad.
const toneNone tone = "none"

// A masthead says what was tested.
type masthead struct {
	Kind, Title string
	Tone        tone
	Facts       []string
}

// A chapter is a heading that the page's contents list, there by its Short name.
type chapter struct{ Short, Title, Lead string }

// part returns the blocks as a chapter, or nothing if they are all empty.
func (c chapter) part(blocks ...block) []block {
	if blocks = shown(blocks); len(blocks) == 0 {
		return nil
	}
	return append([]block{c}, blocks...)
}

// scores sets the chief figures large, in a row for each phase or run.
type scores []scoreRow

type scoreRow struct {
	Name, About, Class string
	Tiles              []tile
}

type tile struct{ Label, Value, Unit, Detail string }

// checks says how far the figures can be trusted.
type checks []check

type check struct {
	Tone        tone
	Title, Text string
}

// commands are for a shell, each with what it does.
type commands []command

type command struct {
	Purpose string
	Lines   []string
}

// plots is a group of charts under one legend: side by side, or Stacked on one time axis.
type plots struct {
	Stacked bool
	Legend  []key
	Plots   []*plot
}

// A key is an entry of a legend. Shape and Class are those of the marks that it names.
type key struct {
	Shape       chart.Shape
	Class, Name string
}

// A plot is a drawing with its words.
type plot struct {
	chart.Plot
	Title, Unit, XTitle string
	// Size is a class for the height: empty, low, short or strip.
	Size   string
	Labels []plotLabel
	// Legend is for series that no other plot of the group has.
	Legend []key
	tips   []tip
	// nearest picks a tip by its distance from the pointer, and not only by its place across.
	nearest bool
}

// A plotLabel is text on a plot. X and Y are percentages.
type plotLabel struct{ X, Y, Class, Text string }

// A tip is what the pointer shows at a point: a title, and then lines.
type tip struct {
	at    chart.Point
	lines []string
}

// bars is a list of figures, each drawn on the axis that they share.
type bars struct {
	Title, Unit string
	// Class is ids where the rows are named by requests' IDs.
	Class  string
	Legend []key
	Axis   chart.Axis
	Rows   []bar
}

type bar struct {
	Name, About   string
	Plot          *plot
	Value, Detail string
	Tone          tone
	// Word sums the row up, and Limit is what it was held against.
	Word, Limit string
}

func (chapter) kind() string  { return "chapter" }
func (scores) kind() string   { return "scores" }
func (checks) kind() string   { return "checks" }
func (commands) kind() string { return "commands" }
func (plots) kind() string    { return "plots" }
func (bars) kind() string     { return "bars" }

func (c chapter) empty() bool  { return c.Title == "" }
func (s scores) empty() bool   { return len(s) == 0 }
func (c checks) empty() bool   { return len(c) == 0 }
func (c commands) empty() bool { return len(c) == 0 }
func (p plots) empty() bool    { return len(p.Plots) == 0 }
func (b bars) empty() bool     { return len(b.Rows) == 0 }

// add appends the plots that are not nil.
func (p *plots) add(all ...*plot) {
	p.Plots = append(p.Plots, slices.DeleteFunc(all, func(p *plot) bool { return p == nil })...)
}

// seriesColours is the number of colours that page.css has for series.
const seriesColours = 6

func seriesClass(i int) string { return "s" + strconv.Itoa(i%seriesColours) }

func share(place float64) string { return strconv.FormatFloat(100*place, 'f', 1, 64) + "%" }

func (p *plot) label(at chart.Point, class, text string) {
	p.Labels = append(p.Labels, plotLabel{share(p.X.At(at.X)), share(1 - p.Y.At(at.Y)), class, text})
}

// tip adds the lines that are not empty. Where the point's Y is unknown, the tip belongs to no mark.
func (p *plot) tip(at chart.Point, lines ...string) {
	p.tips = append(p.tips, tip{at, slices.DeleteFunc(lines, func(s string) bool { return s == "" })})
}

func xLabels(a chart.Axis) []plotLabel {
	var all []plotLabel
	for _, t := range a.Ticks {
		all = append(all, plotLabel{share(a.At(t.Value)), "100%", "x", t.Label})
	}
	return all
}

// Texts returns the labels of the ticks and the marks.
func (p *plot) Texts() []plotLabel {
	all := xLabels(p.X)
	for _, t := range p.Y.Ticks {
		all = append(all, plotLabel{"0", share(1 - p.Y.At(t.Value)), "y", t.Label})
	}
	return slices.DeleteFunc(append(all, p.Labels...), func(l plotLabel) bool { return l.Text == "" })
}

// Texts returns the labels of the ticks.
func (b bars) Texts() []plotLabel { return xLabels(b.Axis) }

// Scale names the unit and the kind of the vertical axis.
func (p *plot) Scale() string { return join(", ", p.Unit, when(p.Y.Log, "log scale")) }

// Worded reports whether the rows need a column for their words.
func (b bars) Worded() bool {
	return slices.ContainsFunc(b.Rows, func(r bar) bool { return r.Word != "" })
}

// Ticked reports whether there are labels under the plot.
func (p *plot) Ticked() bool { return len(p.X.Ticks) > 0 && p.X.Ticks[0].Label != "" }

// Nearest tells the script how to pick a tip.
func (p *plot) Nearest() bool { return p.nearest }

// Tips returns what page.js reads: for each tip, its place in thousandths across and down, or null
// for down, and then its text.
func (p *plot) Tips() (string, error) {
	rows := make([][]any, len(p.tips))
	for i, t := range p.tips {
		rows[i] = []any{math.Round(1000 * p.X.At(t.at.X)), nil}
		if !math.IsNaN(t.at.Y) {
			rows[i][1] = math.Round(1000 * (1 - p.Y.At(t.at.Y)))
		}
		lines := make([]string, len(t.lines))
		for j, line := range t.lines {
			lines[j] = sanitize.Line(line)
		}
		rows[i] = append(rows[i], strings.Join(lines, "\n"))
	}
	text, err := json.Marshal(rows)
	return string(text), err
}

// A reach is the range of some values. The zero value holds none.
type reach struct {
	lo, hi float64
	any    bool
}

func (r *reach) add(values ...float64) {
	for _, v := range values {
		if math.IsNaN(v) || math.IsInf(v, 0) {
			continue
		}
		if !r.any {
			*r = reach{v, v, true}
		}
		r.lo, r.hi = min(r.lo, v), max(r.hi, v)
	}
}

// reach returns the ranges of the plot's marks.
func (p *plot) reach() (x, y reach) {
	for _, m := range p.Marks {
		for _, point := range m.Points {
			if !math.IsNaN(point.X + point.Y) {
				x.add(point.X)
				y.add(point.Y)
			}
		}
	}
	return x, y
}

func pt(x, y float64) chart.Point { return chart.Point{X: x, Y: y} }

// orNaN turns an unknown figure into a gap.
func orNaN(v *float64) float64 {
	if v == nil {
		return math.NaN()
	}
	return *v
}

// inMS puts the unit after a figure, unless it is unknown.
func inMS(figure string) string { return figure + when(figure != unknown, " ms") }
