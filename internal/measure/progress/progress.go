// Package progress tells the user, on standard error, how a run is going: in a live view on a
// terminal, and in plain lines elsewhere. It sees only finished records, on a goroutine of its own,
// so a slow terminal holds no request up.
package progress

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/assay/assay/internal/base/sanitize"
)

const (
	terminalPeriod = 500 * time.Millisecond
	logPeriod      = 5 * time.Second
)

// A Printer writes notes, which stay, and progress, which a terminal shows in place.
type Printer struct {
	w      io.Writer
	screen *screen // nil where w is not a terminal

	mu      sync.Mutex
	status  string // shown above a tracker
	updated time.Time
}

// New returns a Printer that writes to w.
func New(w io.Writer) *Printer { return &Printer{w: w, screen: openScreen(w)} }

// Note writes a line that stays.
func (p *Printer) Note(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.screen.draw(p.w, nil)
	fmt.Fprintln(p.w, sanitize.Lines(strings.TrimRight(fmt.Sprintf(format, args...), " ")))
}

// Status says how far work in many parts has got. A log gets it only now and then.
func (p *Printer) Status(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.status = sanitize.Line(fmt.Sprintf(format, args...))
	if p.screen == nil && time.Since(p.updated) >= logPeriod {
		p.updated = time.Now()
		fmt.Fprintln(p.w, p.status)
	}
}

func (p *Printer) show(s snapshot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.updated = time.Now()
	if p.screen == nil {
		fmt.Fprintln(p.w, s.line())
		return
	}
	view := s.view()
	if p.status != "" {
		view = append([]row{{{p.status, dim}}}, view...)
	}
	p.screen.draw(p.w, view)
}

func (p *Printer) clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.screen.draw(p.w, nil)
}
