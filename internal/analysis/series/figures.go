package series

import (
	"math"
	"slices"

	"github.com/assay/assay/internal/analysis"
	"github.com/assay/assay/internal/analysis/gate/policy"
	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/internal/analysis/stats"
	"github.com/assay/assay/internal/evidence/telemetry"
	"github.com/assay/assay/loadgen/record"
	"github.com/assay/assay/report"
)

// A Key names a figure as a rule of the gate does.
type Key struct {
	Phase     string `json:"phase"`
	Metric    string `json:"metric"`
	Statistic string `json:"statistic,omitempty"`
}

// A Figure is one run's value of a key.
type Figure struct {
	Key
	Value float64 `json:"value"`
}

// Find returns the value of a key, or nil.
func Find(figures []Figure, key Key) *float64 {
	if i := slices.IndexFunc(figures, func(f Figure) bool { return f.Key == key }); i >= 0 {
		return &figures[i].Value
	}
	return nil
}

// Decode reads a histogram.
type Decode func(report.Summary) ([]report.Bucket, error)

var latencyStatistics = []string{policy.Typical, "mean", "p50", "p90", "p95", "p99"}

// Figures returns every figure that a rule can compare as a ratio, and a few that help to read them. It
// leaves out percentiles of too few samples. decode, unless nil, replaces report.Summary.Buckets.
func Figures(run analysis.Run, decode Decode) (all []Figure, err error) {
	rep := run.Report
	for i := range rep.Phases {
		p := stats.Of(&rep.Run, &rep.Phases[i])
		if stats.SearchStep(p.Phase) || p.Plan.Agreement {
			continue
		}
		if decode != nil {
			p.Decode = decode
		}
		f := phaseFigures{Phase: p}
		if p.Plan.Cache == record.EngineCold {
			f.sample(metric.Ready, "mean")
			f.sample(metric.FirstTTFT, "mean")
		} else {
			f.speed()
			f.add(metric.HitRate, "", p.Cache.HitRate)
			f.reads(run.Telemetry)
		}
		f.add(metric.ErrorRate, "", new(p.ErrorRate().Value()))
		if f.err != nil {
			return nil, f.err
		}
		all = append(all, f.all...)
	}
	for _, c := range rep.Capacities {
		if c.Met != nil {
			all = append(all, Figure{Key{Phase: c.Name, Metric: metric.Capacity.Name}, *c.Met})
		}
	}
	return all, nil
}

// phaseFigures gathers those of one phase, and keeps the first error.
type phaseFigures struct {
	*stats.Phase
	all []Figure
	err error
}

func (f *phaseFigures) add(of *metric.Metric, statistic string, value *float64) {
	if value != nil {
		f.all = append(f.all, Figure{Key{f.Name, of.Name, statistic}, *value})
	}
}

func (f *phaseFigures) sample(of *metric.Metric, statistic string) {
	if f.err != nil || slices.Contains(of.In(f.Phase.Phase).TooFew, statistic) {
		return
	}
	var s *stats.Sample
	if statistic == policy.Typical {
		s, f.err = f.Middle(of)
	} else {
		s, f.err = f.Sample(of, statistic)
	}
	if s != nil {
		f.add(of, statistic, &s.Value)
	}
}

func (f *phaseFigures) speed() {
	for _, of := range []*metric.Metric{metric.TTFT, metric.TPOT, metric.ITL, metric.E2E} {
		for _, statistic := range latencyStatistics {
			if of != metric.ITL || statistic != policy.Typical { // TPOT stands for it.
				f.sample(of.Under(f.Plan.Load.Scheduled()), statistic)
			}
		}
	}
	if f.Throughput.OutputTokens != nil {
		f.sample(metric.TokenRate, "")
	} else {
		f.sample(metric.RequestRate, "")
	}
}

// reads gives the read latency of the server's slowest device, of those that were read more than now and then.
func (f *phaseFigures) reads(t *telemetry.Timeline) {
	const fewestReads = 50
	var slowest *float64
	for _, s := range slices.Concat(t.OfServer(telemetry.DiskReadLatency), t.OfServer(telemetry.ReadLatency)) {
		if sum := s.Phases[f.Name]; sum.Weight >= fewestReads && (slowest == nil || sum.Mean > *slowest) {
			slowest = &sum.Mean
		}
	}
	f.add(metric.ReadLatency, "mean", slowest)
}

// Chief reports whether a figure is shown, and searched for changes. The others mostly say the same again.
func (k Key) Chief() bool {
	of := metric.Named(k.Metric)
	if !of.PerRequest() {
		return true
	}
	return k.Statistic == policy.Typical || k.Statistic == "p95" && slices.Contains([]*metric.Metric{metric.TTFT, metric.TTFTFromPlan, metric.ITL}, of)
}

// IsShare reports whether a figure changes by points, where the others change by a ratio.
func (k Key) IsShare() bool { return metric.Named(k.Metric).Unit == metric.Share }

// scaled puts a value on the scale on which its noise does not depend on its size.
func (k Key) scaled(v float64) float64 {
	if k.IsShare() {
		return v
	}
	return stats.Log(v)
}

func (k Key) unscaled(y float64) float64 {
	if k.IsShare() {
		return y
	}
	return math.Exp(y)
}

// Change returns after over before, less one, or for a share their difference.
func (k Key) Change(before, after float64) float64 {
	if k.IsShare() {
		return after - before
	}
	return math.Expm1(k.scaled(after) - k.scaled(before))
}
