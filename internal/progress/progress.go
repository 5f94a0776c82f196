// Package progress tells the user, on standard error, how a run is going.
package progress

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/assay/assay/internal/render"
	"github.com/assay/assay/loadgen/record"
)

const (
	terminalPeriod = 500 * time.Millisecond
	logPeriod      = 5 * time.Second
	usualColumns   = 80
)

// A Printer writes notes, and a line of progress: rewritten in place on a terminal, and repeated
// now and then in a log.
type Printer struct {
	w        io.Writer
	terminal bool
	columns  func() int

	mu      sync.Mutex
	shown   int // the length of the progress line that is on the screen
	updated time.Time
}

// New returns a Printer that writes to w.
func New(w io.Writer) *Printer {
	f, ok := w.(*os.File)
	return &Printer{w: w, terminal: ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb", columns: func() int {
		if n, _, err := term.GetSize(int(f.Fd())); err == nil && n > 0 {
			return n
		}
		return usualColumns
	}}
}

// Note writes a line that stays.
func (p *Printer) Note(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	fmt.Fprintln(p.w, render.SanitizeLines(fmt.Sprintf(format, args...)))
}

// Status writes a line of progress, unless one was written only just now.
func (p *Printer) Status(format string, args ...any) {
	p.mu.Lock()
	due := time.Since(p.updated) >= p.period()
	p.mu.Unlock()
	if due {
		p.update(fmt.Sprintf(format, args...))
	}
}

func (p *Printer) period() time.Duration {
	if p.terminal {
		return terminalPeriod
	}
	return logPeriod
}

func (p *Printer) erase() {
	if p.shown > 0 {
		fmt.Fprint(p.w, "\r"+strings.Repeat(" ", min(p.shown, p.columns()-1))+"\r")
		p.shown = 0
	}
}

func (p *Printer) update(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.updated = time.Now()
	text := []rune(render.Sanitize(line))
	if !p.terminal {
		fmt.Fprintln(p.w, string(text))
		return
	}
	width := p.columns() - 1 // a line that wraps cannot be rewritten
	text = text[:min(len(text), width)]
	fmt.Fprintf(p.w, "\r%-*s", min(p.shown, width), string(text))
	p.shown = len(text)
}

// A Stage counts the records of one stretch of load.
type Stage struct {
	name     string
	planned  *int64
	duration time.Duration
	inFlight func() int
	began    time.Time
	stop     func()

	mu                      sync.Mutex
	measured, other, failed int64
	ttftSum, ttftCount      int64
}

// Begin shows a stage until End. It has a planned number of measured requests, or a duration, or neither.
func (p *Printer) Begin(name string, planned *int64, duration time.Duration, inFlight func() int) *Stage {
	s := &Stage{name: name, planned: planned, duration: duration, inFlight: inFlight, began: time.Now()}
	ticker, ended := time.NewTicker(p.period()), make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-ticker.C:
				p.update(s.line())
			case <-ended:
				return
			}
		}
	})
	s.stop = func() {
		ticker.Stop()
		close(ended)
		running.Wait()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.erase()
	}
	return s
}

// Add counts a request that has ended.
func (s *Stage) Add(r *record.Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !r.Measured {
		s.other++
		return
	}
	s.measured++
	if r.Status == record.OK && len(r.ChunksUS) > 0 {
		s.ttftSum, s.ttftCount = s.ttftSum+r.ChunksUS[0], s.ttftCount+1
	} else if r.Status != record.OK && r.Status != record.Cancelled {
		s.failed++
	}
}

// End takes the stage's line away, and returns its last state.
func (s *Stage) End() string {
	s.stop()
	return s.line()
}

func (s *Stage) line() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	elapsed := time.Since(s.began).Round(time.Second).String()
	count := fmt.Sprintf("%d done", s.measured)
	switch {
	case s.planned != nil && *s.planned > 0:
		count = fmt.Sprintf("%d/%d done", s.measured, *s.planned)
	case s.duration > 0:
		elapsed += " of " + s.duration.Round(time.Second).String()
	default:
		count = fmt.Sprintf("%d unmeasured", s.other)
	}
	line := fmt.Sprintf("%s: %s, %s, %d failed", s.name, count, elapsed, s.failed)
	if n := s.inFlight(); n > 0 {
		line += fmt.Sprintf(", %d in flight", n)
	}
	if s.ttftCount > 0 {
		line += fmt.Sprintf(", mean TTFT %.1f ms", float64(s.ttftSum)/float64(s.ttftCount)/1000)
	}
	return line
}
