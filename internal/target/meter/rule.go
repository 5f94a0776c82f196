// Package meter turns successive pages of Prometheus metrics into the catalogue's signals.
package meter

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/evidence/telemetry"
)

// A Rule says which metrics make a signal. Where several rules give a value for the same signal and
// device, the first wins, so that a metric's old and new names are never added.
type Rule struct {
	Signal telemetry.Signal
	// Of lists the metrics that are added up, parted by spaces: each a name, or name{label=a|b}, or
	// name{label!=a|b}. For a distribution it is the histogram's name.
	Of string
	// Over is the denominator of a ratio, written likewise. One that lacks the label By serves every device.
	Over string
	// By is the label that names the device. Without it, the device is Device.
	By, Device string
	// Skip matches devices to leave out, and Only, if set, those to keep.
	Skip, Only *regexp.Regexp
	// Scale brings the metric to the signal's unit. Zero means 1.
	Scale float64
	// Map is applied to each value of a gauge before they are combined. It may return NoValue.
	Map func(float64) float64
	// Max combines a gauge's values by their maximum and not their sum, for ranks that repeat one value.
	Max bool
	// Repeats lists labels that only tell apart ranks which repeat one value. Of the series that differ in
	// nothing else, the greatest counts.
	Repeats []string
	// Slack is how far a counter may fall without having been reset.
	Slack float64
}

// NoValue is what a Map returns for a value that is to be left out.
const NoValue = -maxValue

func (r *Rule) covers(device string) bool {
	return (r.Skip == nil || !r.Skip.MatchString(device)) && (r.Only == nil || r.Only.MatchString(device))
}

// original names the value that a series may be one repeat of.
func (r *Rule) original(name string, labels map[string]string) string {
	if r.Repeats == nil {
		return ""
	}
	rest := maps.Clone(labels)
	maps.DeleteFunc(rest, func(label, _ string) bool { return slices.Contains(r.Repeats, label) })
	return fmt.Sprintf("%s%q", name, rest)
}

type part int

const (
	numerator part = iota
	denominator
	bucket
)

// A term is one metric's place in one rule.
type term struct {
	rule   int
	part   part
	label  string
	values []string
	not    bool
}

func (t term) matches(labels map[string]string) bool {
	return t.label == "" || slices.Contains(t.values, labels[t.label]) != t.not
}

func index(rules []Rule) map[string][]term {
	terms := map[string][]term{}
	add := func(rule int, p part, selectors, suffix string) {
		for selector := range strings.FieldsSeq(selectors) {
			name, condition, _ := strings.Cut(strings.TrimSuffix(selector, "}"), "{")
			label, values, _ := strings.Cut(condition, "=")
			label, not := strings.CutSuffix(label, "!")
			terms[name+suffix] = append(terms[name+suffix], term{rule, p, label, strings.Split(values, "|"), not})
		}
	}
	for i, r := range rules {
		if r.Signal.Info().Kind == telemetry.Distribution {
			add(i, numerator, r.Of, "_sum")
			add(i, bucket, r.Of, "_bucket")
			continue
		}
		add(i, numerator, r.Of, "")
		add(i, denominator, r.Over, "")
	}
	return terms
}
