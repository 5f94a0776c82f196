package chart

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// An Axis maps values to places along one side of a plot.
type Axis struct {
	Min, Max float64
	Log      bool
	Ticks    []Tick
}

// A Tick is a labelled value.
type Tick struct {
	Value float64
	Label string
}

// At returns a value's place, from 0 to 1. A value beyond the axis is put at its end.
func (a Axis) At(v float64) float64 {
	lo, hi := a.Min, a.Max
	if a.Log {
		v, lo, hi = math.Log(max(v, lo)), math.Log(lo), math.Log(hi)
	}
	if place := (v - lo) / (hi - lo); place > 0 {
		return min(place, 1)
	}
	return 0
}

// Labelled returns the axis with each tick named by label.
func (a Axis) Labelled(label func(float64) string) Axis {
	ticks := make([]Tick, len(a.Ticks))
	for i, t := range a.Ticks {
		ticks[i] = Tick{t.Value, label(t.Value)}
	}
	a.Ticks = ticks
	return a
}

// Unlabelled returns the axis with its ticks, and without their labels.
func (a Axis) Unlabelled() Axis { return a.Labelled(func(float64) string { return "" }) }

// Beyond these sizes an axis stops following its values, so that its arithmetic stays finite.
const smallest, largest = 1e-9, 1e18

func bounded(v float64) float64 {
	if math.IsNaN(v) {
		return 0
	}
	return min(max(v, -largest), largest)
}

// Linear returns an axis of round steps that holds lo and hi, in about that many steps.
func Linear(lo, hi float64, steps int) Axis {
	lo, hi = bounded(lo), bounded(hi)
	if hi-lo < smallest*max(1, math.Abs(lo)) {
		hi = lo + max(1, math.Abs(lo))
	}
	step := roundStep((hi - lo) / float64(steps))
	first, last := math.Floor(lo/step+1e-9), math.Ceil(hi/step-1e-9)
	a := Axis{Min: first * step, Max: last * step}
	for i := range int(last-first) + 1 {
		v := (first + float64(i)) * step
		a.Ticks = append(a.Ticks, Tick{v, Short(v)})
	}
	return a
}

// roundStep returns the least of 1, 2, 2.5 and 5, times a power of ten, that is not below v.
// A step of 2.5 is kept to whole numbers, since an axis may count things.
func roundStep(v float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(v)))
	for _, m := range []float64{1, 2, 2.5, 5} {
		if m*power >= v*(1-1e-9) && (m != 2.5 || power >= 10) {
			return m * power
		}
	}
	return 10 * power
}

// Log returns a logarithmic axis that holds lo and hi, with at most six ticks.
func Log(lo, hi float64) Axis {
	lo = max(bounded(lo), smallest)
	hi = max(bounded(hi), 2*lo)
	a := Axis{Min: lo / 1.2, Max: hi * 1.2, Log: true}
	first, last := math.Floor(math.Log10(a.Min)), math.Ceil(math.Log10(a.Max))
	for stride := 0.0; len(a.Ticks) == 0 || len(a.Ticks) > 6; stride++ {
		multiples := [][]float64{{1, 2, 5}, {1, 3}, {1}}[min(int(stride), 2)]
		a.Ticks = nil
		for e := first; e <= last; e += max(1, stride-1) {
			for _, m := range multiples {
				if v := m * math.Pow(10, e); v >= a.Min && v <= a.Max {
					a.Ticks = append(a.Ticks, Tick{v, Short(v)})
				}
			}
		}
	}
	return a
}

// Fit returns an axis from zero, or a logarithmic one where that would flatten the low values.
func Fit(lo, hi float64, steps int) Axis {
	const spread = 25
	if lo > 0 && hi > spread*lo {
		return Log(lo, hi)
	}
	return Linear(min(lo, 0), hi, steps)
}

// Short writes a round value in few characters, as in 2,500 and 250k.
func Short(v float64) string {
	if whole := int(math.Round(v)); whole >= 1000 && whole < 100_000 && math.Abs(v-float64(whole)) < 1e-6 {
		return fmt.Sprintf("%d,%03d", whole/1000, whole%1000)
	}
	suffix := ""
	for _, s := range []string{"k", "M", "G", "T"} {
		if math.Abs(v) >= 1000 {
			v, suffix = v/1000, s
		}
	}
	if math.Abs(v) < smallest/10 {
		return "0"
	}
	return strings.Replace(strconv.FormatFloat(v, 'g', 6, 64), "e-0", "e-", 1) + suffix
}
