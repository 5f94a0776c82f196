package progress

import (
	"fmt"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/assay/assay/internal/base/words"
)

const barWidth = 30

// A snapshot is a tracker at one moment. Its text is safe to print.
type snapshot struct {
	name                    string
	planned                 int64 // 0 if unknown
	duration, elapsed, left time.Duration
	done, failed            int64
	unmeasured              int64
	inFlight                int
	ttft, itl               []float64 // in milliseconds; sorted, once the snapshot is taken
	e2e                     []float64 // of the replies that were not streamed
	lastError               string
}

func (s snapshot) measures() bool { return s.planned > 0 || s.duration > 0 }

func (s snapshot) count() string {
	switch {
	case s.planned > 0:
		return fmt.Sprintf("%d/%d done", s.done, s.planned)
	case s.duration > 0:
		return fmt.Sprintf("%d done", s.done)
	}
	return fmt.Sprintf("%d unmeasured", s.unmeasured)
}

func (s snapshot) clock() string {
	text := s.elapsed.Round(time.Second).String()
	if s.left >= time.Second/2 {
		text += ", " + s.left.Round(time.Second).String() + " left"
	}
	return text
}

// line is the snapshot for a log.
func (s snapshot) line() string {
	parts := []string{s.count(), fmt.Sprintf("%d failed", s.failed)}
	if s.inFlight > 0 {
		parts = append(parts, fmt.Sprintf("%d in flight", s.inFlight))
	}
	if len(s.ttft) > 0 {
		parts = append(parts, "TTFT "+quantile(s.ttft, 0.5))
	}
	if len(s.itl) > 0 {
		parts = append(parts, "ITL "+quantile(s.itl, 0.5))
	}
	if len(s.e2e) > 0 {
		parts = append(parts, "E2E "+quantile(s.e2e, 0.5))
	}
	return s.name + ": " + strings.Join(append(parts, s.clock()), ", ")
}

// view is the snapshot for a terminal.
func (s snapshot) view() []row {
	counts := row{{"  " + s.count(), plain}, {fmt.Sprintf("   %d in flight", s.inFlight), plain}}
	rows := []row{{{s.name, bold}, {"  " + s.clock(), dim}}}
	if !s.measures() {
		return append(rows, counts)
	}
	failures := piece{fmt.Sprintf("   %d failed", s.failed), plain}
	if s.failed > 0 {
		failures.style = red
	}
	filled := int(s.share() * barWidth)
	bar := row{{"   " + strings.Repeat("━", filled), blue}, {strings.Repeat("·", barWidth-filled), dim}}
	rows = append(rows, append(append(counts, failures), bar...))
	if s.done == 0 {
		return append(rows, row{{"  no measured request has ended yet", dim}})
	}
	latest := func(name string, sorted []float64) row {
		return append(latency(name, sorted), piece{fmt.Sprintf("   last %d requests", len(sorted)), dim})
	}
	if len(s.ttft) == 0 && len(s.e2e) > 0 {
		rows = append(rows, latest("E2E", s.e2e))
	} else {
		rows = append(rows, latest("TTFT", s.ttft), latency("ITL", s.itl))
	}
	if s.lastError != "" {
		rows = append(rows, row{{"  " + s.lastError, red}})
	}
	return rows
}

func (s snapshot) share() float64 {
	switch {
	case s.planned > 0:
		return min(1, float64(s.done)/float64(s.planned))
	case s.done == 0:
		return 0
	}
	return 1 - min(1, float64(s.left)/float64(s.duration))
}

func latency(name string, sorted []float64) row {
	return row{
		{fmt.Sprintf("  %-4s", name), plain},
		{"   p50 ", dim}, {fmt.Sprintf("%9s", quantile(sorted, 0.5)), plain},
		{"   p95 ", dim}, {fmt.Sprintf("%9s", quantile(sorted, 0.95)), plain},
	}
}

func quantile(sorted []float64, q float64) string {
	if len(sorted) == 0 {
		return words.Unknown
	}
	return words.Number(stat.Quantile(q, stat.Empirical, sorted, nil)) + " ms"
}
