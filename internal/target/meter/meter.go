package meter

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/assay/assay/internal/evidence/telemetry"
)

const (
	maxCells   = 1 << 15
	maxOutputs = 4096
	// A value beyond this is a sentinel for "not supported", as DCGM has, or too large to count exactly.
	maxValue = 1 << 62
)

// A Meter follows one source. Each reading is Begin, then Scan or Put, then End. A reading that is
// begun and not ended changes nothing.
type Meter struct {
	// Other, if set, is asked about each metric that no rule names, and says whether to keep it as it is.
	Other func(name []byte) bool
	// Breathe, if set, is called often during a long reading, so that it can give way to other work.
	Breathe func()

	rules   []Rule
	terms   map[string][]term
	cells   map[string]*cell
	outputs []*output // in the order of their rules
	byKey   map[outputKey]*output
	others  int
	full    bool
	reading int

	scanner
	key    []byte
	values []Value
	given  map[valueKey]bool
}

// A cell is one series of the source. Its labels are parsed once, when it first appears.
type cell struct {
	now, before float64
	reading     int
	primed      bool // it has a value from before
	feeds       []feed
}

// A feed takes a cell into one part of an output.
type feed struct {
	to    *output
	part  part
	bound float64 // of a bucket
	// original is shared by the cells that repeat one value.
	original string
}

type outputKey struct {
	rule   int
	device string
}

type valueKey struct {
	signal telemetry.Signal
	device string
}

// An output gathers the cells of one rule and device.
type output struct {
	outputKey
	*Rule
	kind    telemetry.Kind
	sums    [2]float64
	fed     [2]bool
	buckets map[float64]float64
	counted map[string]float64 // by original
}

// A Value is one signal of one device, since the reading before.
type Value struct {
	Signal telemetry.Signal
	Device string
	Kind   telemetry.Kind
	// Amount is a gauge's value, a rate's change, or the numerator of a ratio or distribution.
	Amount float64
	// Weight is the denominator, which may be 0.
	Weight  float64
	Buckets [][3]float64
}

// A Reading is valid until the next one ends.
type Reading struct {
	// Values has no counter in a first reading, or after a reset.
	Values []Value
	// Reset is set if a counter fell, Unchanged if no series moved, and Truncated if some were not kept.
	Reset, Unchanged, Truncated bool
}

// New returns a meter that has read nothing.
func New(rules []Rule) *Meter {
	return &Meter{rules: rules, terms: index(rules), cells: map[string]*cell{}, byKey: map[outputKey]*output{}, given: map[valueKey]bool{}}
}

// Begin starts a reading.
func (m *Meter) Begin() { m.reading++ }

// Forget makes the next reading a first one.
func (m *Meter) Forget() {
	for _, c := range m.cells {
		c.primed = false
	}
}

// Has reports whether some series that is followed starts with prefix.
func (m *Meter) Has(prefix string) bool {
	for key := range m.cells {
		if strings.HasPrefix(key, prefix) {
			return true
		}
	}
	return false
}

// Put adds a series to the reading. Labels are pairs of name and value.
func (m *Meter) Put(name string, value float64, labels ...string) {
	m.key = append(m.key[:0], name...)
	for _, text := range labels {
		m.key = append(append(m.key, 0), text...)
	}
	c := m.cells[string(m.key)]
	if c == nil {
		named := map[string]string{}
		for pair := range slices.Chunk(labels, 2) {
			named[pair[0]] = pair[1]
		}
		c = m.newCell(string(m.key), name, named)
	}
	m.set(c, value)
}

func (m *Meter) set(c *cell, value float64) {
	if c != nil && math.Abs(value) < maxValue { // false for NaN
		c.now, c.reading = value, m.reading
	}
}

func (m *Meter) newCell(key, name string, labels map[string]string) *cell {
	if len(m.cells) == maxCells {
		m.full = true
		return nil
	}
	c := &cell{}
	for _, t := range m.terms[name] {
		rule := &m.rules[t.rule]
		f := feed{part: t.part, original: rule.original(name, labels)}
		device := cmp.Or(strings.TrimPrefix(labels[rule.By], "/dev/"), rule.Device)
		var err error
		if t.part == bucket {
			f.bound, err = strconv.ParseFloat(labels["le"], 64)
		}
		if err != nil || !(f.bound >= 0) || !t.matches(labels) || !rule.covers(device) {
			continue
		}
		if f.to = m.output(outputKey{t.rule, device}, rule); f.to != nil {
			c.feeds = append(c.feeds, f)
		}
	}
	m.cells[key] = c
	return c
}

func (m *Meter) output(key outputKey, rule *Rule) *output {
	o := m.byKey[key]
	if o != nil {
		return o
	} else if len(m.outputs) == maxOutputs {
		m.full = true
		return nil
	}
	o = &output{outputKey: key, Rule: rule, kind: rule.Signal.Info().Kind, counted: map[string]float64{}}
	at, _ := slices.BinarySearchFunc(m.outputs, key.rule+1, func(o *output, rule int) int { return o.rule - rule })
	m.outputs, m.byKey[key] = slices.Insert(m.outputs, at, o), o
	return o
}

// End finishes a reading.
func (m *Meter) End() Reading {
	for _, o := range m.outputs {
		o.sums, o.fed = [2]float64{}, [2]bool{}
		clear(o.buckets)
		clear(o.counted)
	}
	r := Reading{Unchanged: true, Truncated: m.full}
	for key, c := range m.cells {
		if c.reading != m.reading {
			delete(m.cells, key)
			continue
		}
		for _, f := range c.feeds {
			if !f.add(c) {
				r.Reset = true
			}
			r.Unchanged = r.Unchanged && c.primed && c.now == c.before
		}
		c.before, c.primed = c.now, true
	}
	m.values = m.values[:0]
	clear(m.given)
	for _, o := range m.outputs {
		// A restart resets every counter, though some may have passed their old values since.
		if key := (valueKey{o.Signal, o.device}); !m.given[key] && (o.kind == telemetry.Gauge || !r.Reset) {
			if v, ok := m.value(o); ok {
				m.values, m.given[key] = append(m.values, v), true
			}
		}
	}
	r.Values = m.values
	return r
}

// add adds a cell to its output, and reports false if it is a counter that fell.
func (f feed) add(c *cell) bool {
	o, v := f.to, c.now
	switch {
	case o.kind == telemetry.Gauge && o.Map != nil:
		v = o.Map(v)
		if v == NoValue {
			return true
		}
	case o.kind == telemetry.Gauge:
	case !c.primed:
		return true
	case c.now < c.before-o.Slack:
		return false
	default:
		v = max(0, c.now-c.before)
	}
	switch {
	case f.part == bucket:
		if o.buckets == nil {
			o.buckets = map[float64]float64{}
		}
		o.buckets[f.bound] += v
		return true
	case f.original != "":
		more := max(0, v-o.counted[f.original])
		o.counted[f.original] += more
		o.sums[f.part] += more
	case o.Max && o.fed[f.part]:
		o.sums[f.part] = max(o.sums[f.part], v)
	default:
		o.sums[f.part] += v
	}
	o.fed[f.part] = true
	return true
}

func (m *Meter) value(o *output) (Value, bool) {
	scale := cmp.Or(o.Scale, 1)
	v := Value{Signal: o.Signal, Device: o.device, Kind: o.kind, Amount: o.sums[numerator] * scale}
	switch o.kind {
	case telemetry.Distribution:
		return distribution(v, o.buckets, scale), len(o.buckets) > 0 && len(o.buckets) <= telemetry.MaxBuckets
	case telemetry.Ratio:
		over := o
		if shared := m.byKey[outputKey{o.rule, o.Device}]; !o.fed[denominator] && shared != nil {
			over = shared
		}
		v.Weight = over.sums[denominator]
		return v, o.fed[numerator] && over.fed[denominator]
	default:
		return v, o.fed[numerator]
	}
}

// distribution undoes the adding up of a histogram's buckets. Where the exporter keeps no sum, the
// mean comes from their middles.
func distribution(v Value, cumulative map[float64]float64, scale float64) Value {
	var lower, middles float64
	for _, bound := range slices.Sorted(maps.Keys(cumulative)) {
		upper := bound * scale
		if bound > maxValue {
			upper = lower
		}
		if n := cumulative[bound] - v.Weight; n > 0 {
			v.Buckets = append(v.Buckets, [3]float64{lower, upper, n})
			v.Weight += n
			middles += n * (lower + upper) / 2
		}
		lower = upper
	}
	v.Amount = cmp.Or(v.Amount, middles)
	return v
}
