package spec

import (
	"time"
)

// A Duration is written with its unit, in a file and in JSON.
type Duration time.Duration

// D returns d as the standard library's type.
func (d Duration) D() time.Duration { return time.Duration(d) }

func (d Duration) String() string { return d.D().String() }

// MarshalText writes d as a file would.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// The distributions of a Length or a Pause.
const (
	Constant    = "constant"
	Uniform     = "uniform"
	Normal      = "normal"
	LogNormal   = "lognormal"
	Exponential = "exponential"
)

// A Length is a distribution of whole numbers. A Constant has only its Value; all others have a Min
// of at least 1 and a Max, and draws are held between them.
type Length struct {
	Distribution string  `json:"distribution" need:"" enum:"constant,uniform,normal,lognormal" doc:"How values are drawn."`
	Value        int     `json:"value,omitempty" doc:"constant: the value."`
	Mean         float64 `json:"mean,omitempty" doc:"normal: the mean."`
	Stddev       float64 `json:"stddev,omitempty" range:">0..1e7" doc:"normal: the standard deviation."`
	Median       float64 `json:"median,omitempty" doc:"lognormal: the median."`
	Sigma        float64 `json:"sigma,omitempty" range:">0..5" doc:"lognormal: the standard deviation of the logarithm."`
	Min          int     `json:"min,omitempty" doc:"The least value. Default: 1."`
	Max          int     `json:"max,omitempty" doc:"The greatest value. Default: four standard deviations above the middle."`
}

// Fixed returns the Length that is always n.
func Fixed(n int) *Length { return &Length{Distribution: Constant, Value: n} }

// Bounds returns the least and the greatest value that can be drawn.
func (l Length) Bounds() (least, greatest int) {
	if l.Distribution == Constant {
		return l.Value, l.Value
	}
	return l.Min, l.Max
}

// Varies reports whether two draws can differ.
func (l Length) Varies() bool { return l.Min != l.Max }

// A Pause is a distribution of times: a Constant has a Value, an Exponential a Mean, and a Uniform a Min and a Max.
type Pause struct {
	Distribution string   `json:"distribution" need:"" enum:"constant,exponential,uniform" doc:"How pauses are drawn."`
	Value        Duration `json:"value,omitempty" range:"0s..24h" doc:"constant: the pause."`
	Mean         Duration `json:"mean,omitempty" range:"1us..24h" doc:"exponential: the mean."`
	Min          Duration `json:"min,omitempty" range:"0s..24h" doc:"uniform: the shortest pause. Default: none."`
	Max          Duration `json:"max,omitempty" range:"1us..24h" doc:"uniform: the longest pause."`
}
