package progress

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"github.com/rivo/uniseg"
	"golang.org/x/term"
)

// A style is the parameter of an ANSI graphic rendition.
type style string

const (
	plain style = ""
	bold  style = "1"
	dim   style = "2"
	red   style = "31"
	blue  style = "34"
)

// A row is one line of the live view, in pieces of plain text.
type (
	row   []piece
	piece struct {
		text  string
		style style
	}
)

// A screen redraws a few lines in place. It leaves the terminal's modes and its cursor as they are,
// so that nothing needs restoring, however the process ends.
type screen struct {
	width  func() int
	colour bool
	drawn  int // the lines above the cursor that are ours
}

func openScreen(w io.Writer) *screen {
	f, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(f.Fd())) || os.Getenv("TERM") == "dumb" || !takesEscapes(f) {
		return nil
	}
	fd := int(f.Fd())
	return &screen{colour: os.Getenv("NO_COLOR") == "", width: func() int {
		if width, _, err := term.GetSize(fd); err == nil && width > 0 {
			return width
		}
		return 80
	}}
}

// draw replaces the last rows with these, in one write.
func (s *screen) draw(w io.Writer, rows []row) {
	if s == nil || s.drawn == 0 && len(rows) == 0 {
		return
	}
	var out bytes.Buffer
	if s.drawn > 0 {
		fmt.Fprintf(&out, "\r\x1b[%dA\x1b[J", s.drawn)
	}
	width := s.width() - 1 // a line that wrapped would throw the count of lines off
	for _, r := range rows {
		room := width
		for _, p := range r {
			var text string
			text, room = clip(p.text, room)
			if s.colour && p.style != plain && text != "" {
				text = "\x1b[" + string(p.style) + "m" + text + "\x1b[0m"
			}
			out.WriteString(text)
		}
		out.WriteByte('\n')
	}
	s.drawn = len(rows)
	_, _ = out.WriteTo(w) // a terminal that has gone is no reason to stop a run
}

// clip returns as much of text as fits into some columns, and the columns that are left.
func clip(text string, room int) (string, int) {
	for g := uniseg.NewGraphemes(text); g.Next(); room -= g.Width() {
		if g.Width() > room {
			from, _ := g.Positions()
			return text[:from], 0
		}
	}
	return text, room
}
