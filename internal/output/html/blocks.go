package html

import (
	"slices"

	"encoding/json"
	"math"
	"strconv"

	"github.com/assay/assay/internal/base/sanitize"
	"github.com/assay/assay/internal/output/chart"
	"github.com/assay/assay/internal/output/doc"
	"github.com/assay/assay/internal/output/phrase"
)

// A Masthead opens a page, and says what was tested.
type Masthead struct {
	Kind, Title string
	Tone        doc.Tone
	Facts       []string
}

// A Chapter is a heading that the page's contents list by its Short name. Write gives it its ID.
type Chapter struct{ ID, Short, Title, Lead string }

// Scores shows the chief figures large, in a row for each phase.
type Scores []ScoreRow

// A ScoreRow holds the figures of one phase.
type ScoreRow struct {
	Name, About string
	Tiles       []Tile
}

// A Tile is one figure of a ScoreRow.
type Tile struct{ Label, Value, Unit, Detail string }

// Checks says how far the figures can be trusted.
type Checks []Check

// A Check is one reason for trust or for doubt.
type Check struct {
	Tone        doc.Tone
	Title, Text string
}

// Links lead to other pages.
type Links []Link

// A Link's URL is relative to the page.
type Link struct{ Text, URL string }

// Commands are for a shell.
type Commands []Command

// A Command is some lines to type, and what they do.
type Command struct {
	Purpose string
	Lines   []string
}

// Plots is a group of charts under one legend: side by side, or Stacked on one time axis.
type Plots struct {
	Stacked bool
	Legend  Legend
	Plots   []*Plot
}

// Add appends the plots that are not nil.
func (p *Plots) Add(all ...*Plot) {
	p.Plots = append(p.Plots, slices.DeleteFunc(all, func(p *Plot) bool { return p == nil })...)
}

// A Legend names the marks of charts.
type Legend []key

type key struct {
	Shape       chart.Shape
	Class, Name string
}

// Add names the marks of a shape and a class.
func (l *Legend) Add(shape chart.Shape, class, name string) { *l = append(*l, key{shape, class, name}) }

// Bars is a list of figures, each drawn on the axis that they share.
type Bars struct {
	Title, Unit string
	// Class is "ids" where the rows are named by requests' IDs.
	Class  string
	Legend Legend
	Axis   chart.Axis
	Rows   []Bar
}

// A Bar is one row of Bars.
type Bar struct {
	Name, About   string
	Plot          *Plot
	Value, Detail string
	// Word sums the row up, in the Tone, and Limit is what it was held against.
	Word, Limit string
	Tone        doc.Tone
}

func (c Chapter) Empty() bool  { return c.Title == "" }
func (s Scores) Empty() bool   { return len(s) == 0 }
func (c Checks) Empty() bool   { return len(c) == 0 }
func (l Links) Empty() bool    { return len(l) == 0 }
func (c Commands) Empty() bool { return len(c) == 0 }
func (p Plots) Empty() bool    { return len(p.Plots) == 0 }
func (b Bars) Empty() bool     { return len(b.Rows) == 0 }

// Worded reports whether the rows need a column for their words.
func (b Bars) Worded() bool {
	return slices.ContainsFunc(b.Rows, func(r Bar) bool { return r.Word != "" })
}

// Texts returns the labels of the ticks.
func (b Bars) Texts() []Label { return xLabels(b.Axis) }

// A Plot is a drawing with its words.
type Plot struct {
	chart.Plot
	Title, Unit, XTitle string
	// Size is a class for the height: tall, low, short, strip, or empty for the full height.
	Size string
	// Legend is for series that no other plot of the group has.
	Legend Legend
	Tips   []Tip
	// Nearest picks a tip by its distance from the pointer, and not by its horizontal distance alone.
	Nearest bool
	labels  []Label
}

// A Label is text on a plot. X and Y are percentages.
type Label struct{ X, Y, Class, Text string }

// A Tip is what the pointer shows at a point: a title, and then lines.
type Tip struct {
	at    chart.Point
	lines []string
}

// AddLabel writes text at a point. The axes must have been set.
func (p *Plot) AddLabel(at chart.Point, class, text string) {
	p.labels = append(p.labels, Label{percentage(p.X.At(at.X)), percentage(1 - p.Y.At(at.Y)), class, text})
}

// AddTip leaves out the lines that are empty. Where the point's Y is NaN, the tip belongs to no mark.
func (p *Plot) AddTip(at chart.Point, lines ...string) { p.Tips = append(p.Tips, Tip{at, lines}) }

func percentage(place float64) string { return strconv.FormatFloat(100*place, 'f', 1, 64) + "%" }

func xLabels(a chart.Axis) (all []Label) {
	for _, t := range a.Ticks {
		all = append(all, Label{percentage(a.At(t.Value)), "100%", "x", t.Label})
	}
	return all
}

// Texts returns the labels of the ticks and the marks.
func (p *Plot) Texts() []Label {
	all := xLabels(p.X)
	for _, t := range p.Y.Ticks {
		all = append(all, Label{"0", percentage(1 - p.Y.At(t.Value)), "y", t.Label})
	}
	return slices.DeleteFunc(append(all, p.labels...), func(l Label) bool { return l.Text == "" })
}

// Scale names the unit and the kind of the vertical axis.
func (p *Plot) Scale() string { return phrase.Join(", ", p.Unit, phrase.If(p.Y.Log, "log scale")) }

// Ticked reports whether there are labels under the plot.
func (p *Plot) Ticked() bool { return len(p.X.Ticks) > 0 && p.X.Ticks[0].Label != "" }

// TipsJSON returns what page.js reads: [x, y, text] for each tip. x and y count thousandths of the
// plot from its top left, and y may be null.
func (p *Plot) TipsJSON() (string, error) {
	rows := make([][3]any, len(p.Tips))
	for i, t := range p.Tips {
		rows[i] = [3]any{math.Round(1000 * p.X.At(t.at.X)), nil, phrase.Each("\n", t.lines, sanitize.Line)}
		if !math.IsNaN(t.at.Y) {
			rows[i][1] = math.Round(1000 * (1 - p.Y.At(t.at.Y)))
		}
	}
	text, err := json.Marshal(rows)
	return string(text), err
}
