package meter

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/assay/assay/internal/evidence/telemetry"
)

const (
	maxPage   = 32 << 20
	maxLine   = 32 << 10
	maxOthers = 64
)

// ErrNotMetrics means that a page has no line in Prometheus's text format.
var ErrNotMetrics = errors.New("the page holds no Prometheus metrics")

// A scanner is what is kept between pages, so that reading a known one allocates next to nothing.
type scanner struct {
	lines  *bufio.Reader
	parser *expfmt.TextParser
	// counter is the metric that the latest TYPE line declared to be a counter.
	counter []byte
}

// Scan adds a page in Prometheus's text format to the reading. It looks no further than the name of
// a line that is not wanted, and passes over one that is malformed.
func (m *Meter) Scan(page io.Reader) error {
	if m.lines == nil {
		m.lines, m.parser = bufio.NewReaderSize(nil, maxLine), new(expfmt.NewTextParser(model.UTF8Validation))
	}
	m.lines.Reset(page)
	defer m.lines.Reset(nil)
	found, overlong := false, false
	for n, size := 1, 0; size <= maxPage; n++ {
		line, err := m.lines.ReadSlice('\n')
		size += len(line)
		restOfOverlong := overlong
		overlong = errors.Is(err, bufio.ErrBufferFull)
		if err != nil && !overlong && !errors.Is(err, io.EOF) {
			return err
		}
		if !restOfOverlong && !overlong {
			found = m.line(bytes.TrimSpace(line), found) || found
		}
		if errors.Is(err, io.EOF) {
			if !found {
				return ErrNotMetrics
			}
			return nil
		}
		if n%32 == 0 && m.Breathe != nil {
			m.Breathe()
		}
	}
	return fmt.Errorf("the page is larger than %d MiB", maxPage>>20)
}

// line reads one line, and reports whether it is a sample. Once the page is known to have samples, a
// line that is not wanted is taken for one unchecked.
func (m *Meter) line(line []byte, known bool) bool {
	end := bytes.IndexAny(line, "{ \t")
	if end <= 0 {
		return false
	}
	name := line[:end]
	if line[0] == '#' {
		if declared, ok := bytes.CutPrefix(line, []byte("# TYPE ")); ok {
			if declared, ok = bytes.CutSuffix(declared, []byte(" counter")); ok {
				m.counter = append(m.counter[:0], declared...)
			}
		}
		return false
	}
	_, ruled := m.terms[string(name)]
	wanted := ruled || m.Other != nil && m.Other(name)
	if !wanted && known {
		return true
	}
	series, value, ok := split(line, end)
	if !ok || !wanted {
		return ok
	}
	c := m.cells[string(series)]
	if c == nil && ruled {
		c = m.parseCell(series, string(name))
	} else if c == nil {
		c = m.other(series, name)
	}
	m.set(c, value)
	return true
}

// split parts a line, whose name ends at end, into the name with its labels, and the value.
func split(line []byte, end int) (series []byte, value float64, ok bool) {
	if rest := bytes.TrimLeft(line[end:], " \t"); len(rest) > 0 && rest[0] == '{' {
		quoted := false
		for end = len(line) - len(rest); end < len(line) && (quoted || line[end] != '}'); end++ {
			switch line[end] {
			case '\\':
				end++
			case '"':
				quoted = !quoted
			}
		}
		end++
		if end > len(line) {
			return nil, 0, false
		}
	}
	text := bytes.TrimLeft(line[end:], " \t")
	if stamp := bytes.IndexAny(text, " \t"); stamp >= 0 {
		text = text[:stamp]
	}
	value, err := strconv.ParseFloat(string(text), 64)
	return line[:end], value, err == nil
}

func (m *Meter) parseCell(series []byte, name string) *cell {
	if len(m.cells) == maxCells {
		m.full = true
		return nil
	}
	if m.Breathe != nil {
		m.Breathe()
	}
	labels, ok := parseLabels(m.parser, string(series)+" 0\n", name)
	if !ok {
		return nil
	}
	return m.newCell(string(series), name, labels)
}

func parseLabels(parser *expfmt.TextParser, line, name string) (map[string]string, bool) {
	families, err := parser.TextToMetricFamilies(strings.NewReader(line))
	samples := families[name].GetMetric()
	if err != nil || len(samples) == 0 {
		return nil, false
	}
	labels := map[string]string{}
	for _, label := range samples[0].GetLabel() {
		labels[label.GetName()] = label.GetValue()
	}
	return labels, true
}

// Labels returns the labels of a metric's first series on a page, or nil.
func Labels(page []byte, name string) map[string]string {
	for line := range bytes.Lines(page) {
		if bytes.HasPrefix(line, []byte(name+"{")) {
			labels, _ := parseLabels(new(expfmt.NewTextParser(model.UTF8Validation)), string(bytes.TrimSpace(line))+"\n", name)
			return labels
		}
	}
	return nil
}

var otherGauge, otherRate = Rule{Signal: telemetry.OtherGauge}, Rule{Signal: telemetry.OtherRate}

var counterName = regexp.MustCompile(`_(total|sum|count|bucket)$`)

// other keeps a series that no rule names, under its own name and labels.
func (m *Meter) other(series, name []byte) *cell {
	rule := &otherGauge
	if counterName.Match(name) || bytes.Equal(name, m.counter) {
		rule = &otherRate
	}
	key := outputKey{len(m.rules), string(series)}
	if m.others == maxOthers && m.byKey[key] == nil {
		m.full = true
		return nil
	}
	known := len(m.outputs)
	c, o := m.newCell(key.device, "", nil), m.output(key, rule)
	m.others += len(m.outputs) - known
	if c != nil && o != nil {
		c.feeds = []feed{{to: o}}
	}
	return c
}
