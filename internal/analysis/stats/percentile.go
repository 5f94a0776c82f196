package stats

import (
	"fmt"
	"math"
	"sort"

	"github.com/assay/assay/internal/analysis/metric"
	"github.com/assay/assay/report"
)

// A cdf lists values in microseconds, rising, each with the number of samples up to and including it.
type cdf []report.Bucket

func cumulate(buckets []report.Bucket) cdf {
	c := make(cdf, len(buckets))
	var n int64
	for i, b := range buckets {
		n += b.Count
		c[i] = report.Bucket{US: b.US, Count: n}
	}
	return c
}

func (c cdf) total() int64 { return c.upTo(math.MaxInt64) }

// upTo counts the samples that are no greater than us.
func (c cdf) upTo(us int64) int64 {
	if i := sort.Search(len(c), func(i int) bool { return c[i].US > us }); i > 0 {
		return c[i-1].Count
	}
	return 0
}

// at returns the sample of the given rank once the samples of leftOut are taken away. A rank beyond either
// end gives the sample at that end.
func (c cdf) at(rank int64, leftOut cdf) int64 {
	return c[sort.Search(len(c)-1, func(i int) bool { return c[i].Count-leftOut.upTo(c[i].US) >= rank })].US
}

// merge adds histograms whose buckets are in rising order.
func merge(all [][]report.Bucket) []report.Bucket {
	switch len(all) {
	case 0:
		return nil
	case 1:
		return all[0]
	}
	a, b := merge(all[:len(all)/2]), merge(all[len(all)/2:])
	sum := make([]report.Bucket, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0].US < b[0].US:
			sum, a = append(sum, a[0]), a[1:]
		case a[0].US > b[0].US:
			sum, b = append(sum, b[0]), b[1:]
		default:
			sum = append(sum, report.Bucket{US: a[0].US, Count: a[0].Count + b[0].Count})
			a, b = a[1:], b[1:]
		}
	}
	return append(append(sum, a...), b...)
}

// A pool holds one metric's samples, together and for each unit that has any.
type pool struct {
	summary report.Summary
	all     cdf
	ids     []unitID
	units   []cdf
}

func (p *Phase) pool(m *metric.Metric) (*pool, error) {
	pl := &pool{summary: m.In(p.Phase)}
	var units [][]report.Bucket
	for id, unit := range p.units {
		var rounds [][]report.Bucket
		for _, r := range unit {
			buckets, err := p.Decode(m.Latency(&r.Latencies))
			if err != nil {
				return nil, err
			}
			rounds = append(rounds, buckets)
		}
		if buckets := merge(rounds); len(buckets) > 0 {
			units = append(units, buckets)
			pl.ids, pl.units = append(pl.ids, unitID(id)), append(pl.units, cumulate(buckets))
		}
	}
	pl.all = cumulate(merge(units))
	return pl, nil
}

// rankOf returns ⌈n × pct / 100⌉ without overflow.
func rankOf(pct int, n int64) int64 { return n - n/100*int64(100-pct) - n%100*int64(100-pct)/100 }

func (pl *pool) percentile(pct int) *Sample {
	n := pl.all.total()
	if n == 0 {
		return nil
	}
	r := &ranks{all: pl.all, rank: rankOf(pct, n)}
	r.us = pl.all.at(r.rank, nil)
	s := &Sample{Value: float64(r.us) / 1000, Units: len(pl.units), ranks: r}
	// A round's highest bucket is cut to its maximum, so the pool's last digit may differ from the report's.
	if stated := metric.Statistic(pl.summary, fmt.Sprint("p", pct)); stated != nil {
		s.Value = *stated
	}
	if len(pl.units) < 2 {
		return s
	}
	s.without.ids, r.upTo.ids, r.below.ids = pl.ids, pl.ids, pl.ids
	for _, u := range pl.units {
		rest := n - u.total()
		s.without.values = append(s.without.values, Log(float64(pl.all.at(rankOf(pct, rest), u))/1000))
		r.upTo.values = append(r.upTo.values, float64(pl.all.upTo(r.us)-u.upTo(r.us))/float64(rest))
		r.below.values = append(r.below.values, float64(pl.all.upTo(r.us-1)-u.upTo(r.us-1))/float64(rest))
	}
	return s
}

// ranks gives a percentile a second error, by Woodruff's method: how far the share of the samples
// below it varies between units, read back through the distribution.
//
// Leaving out a unit may not move a percentile at all, where many samples are equal or few lie
// near it, although a slightly different run would put it far away. The gaps between tokens are
// often like that: most take one step of the engine, and a few wait for a prefill.
type ranks struct {
	all      cdf
	rank, us int64
	// The share of the samples that are no greater than the percentile, and that are less, without each unit.
	upTo, below series
}

// shares returns the series that decides whether the percentile could lie further in direction d.
func (r *ranks) shares(d direction) series {
	if d == up {
		return r.upTo
	}
	return r.below
}

// reach returns how far, in logs, the percentile moves if the given share of the samples crosses it.
func (r *ranks) reach(d direction, share float64) float64 {
	n := r.all.total()
	rank := r.rank + int64(d)*int64(math.Round(min(share, 1)*float64(n)))
	return math.Abs(Log(float64(r.all.at(rank, nil))/1000) - Log(float64(r.us)/1000))
}

// Middle returns the geometric mean of a latency without its fastest and its slowest tenth, or nil where the
// phase has none. It varies less between runs than the median, which on a batching engine may sit on a cliff.
func (p *Phase) Middle(m *metric.Metric) (*Sample, error) {
	pl, err := p.pooled(m)
	if err != nil || pl.all.total() == 0 {
		return nil, err
	}
	low := pl.all.total() / 10
	high := pl.all.total() - low
	var sum float64
	below := low
	for _, b := range pl.all {
		upTo := min(max(b.Count, low), high)
		sum += float64(upTo-below) * Log(float64(b.US)/1000)
		below = upTo
	}
	return &Sample{Value: math.Exp(sum / float64(high-low))}, nil
}
