package main

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"
)

// result is one run of one case. Errors and lateness are in milliseconds, and
// CPU in microseconds.
type result struct {
	requests                     float64
	errorP50, errorP99, errorMax float64
	rate, concurrency, late      float64
	cpuPerToken, peakMB          float64
	serverPerToken, serverLate   float64
	status                       string
	// offP50 and offP99 are the reported percentiles less the true ones, without sign.
	offP50, offP99 float64
	// The error of every chunk, where Assay has recorded any.
	chunkP50, chunkP99, chunkP999 float64
}

// summarize takes pairs in order of arrival. The steady window opens one
// request's life after the first of them, when the streams have built up, and
// closes with the last. Load within it counts whether it is measured or not.
func summarize(c testCase, pairs []pair, truths []truth) (result, error) {
	errs, overruns := make([]float64, len(pairs)), make([]float64, len(pairs))
	var chunkErrs []float64
	for i, p := range pairs {
		chunkErrs = p.chunkErrors(chunkErrs)
		errs[i] = math.Abs(p.errorMs())
		overruns[i] = float64(p.Ended()-p.Arrived-int64(c.life())) / 1e6
	}
	r := result{
		requests: float64(len(pairs)),
		errorP50: percentile(errs, 50), errorP99: percentile(errs, 99), errorMax: slices.Max(errs),
		serverLate: percentile(overruns, 99),
	}
	if len(chunkErrs) > 0 {
		r.chunkP50, r.chunkP99, r.chunkP999 = percentile(chunkErrs, 50), percentile(chunkErrs, 99), percentile(chunkErrs, 99.9)
	}
	if c.burst {
		firstEnd := slices.MinFunc(pairs, func(a, b pair) int { return cmp.Compare(a.Ended(), b.Ended()) }).Ended()
		r.concurrency = meanConcurrency(truths, firstEnd-1, firstEnd)
		return r, nil
	}
	from, to := pairs[0].Arrived+int64(c.life()), pairs[len(pairs)-1].Arrived
	if to-from < int64(c.life()) {
		return result{}, errors.New("the measured requests came too close together to make a steady window")
	}
	r.rate, r.concurrency = arrivalRate(truths, from, to), meanConcurrency(truths, from, to)
	if c.rate > 0 {
		r.late = lateness(pairs, c.rate)
	}
	return r, nil
}

func offBy(pairs []pair, p50, p99 float64) (offP50, offP99 float64) {
	ttfts := make([]float64, len(pairs))
	for i, p := range pairs {
		ttfts[i] = p.trueMs()
	}
	return math.Abs(p50 - percentile(ttfts, 50)), math.Abs(p99 - percentile(ttfts, 99))
}

// percentile is the value at rank ⌈pn/100⌉.
func percentile(values []float64, p float64) float64 {
	return stat.Quantile(p/100, stat.Empirical, slices.Sorted(slices.Values(values)), nil)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// arrivalRate counts the gaps between the window's arrivals, since at 8 a
// second one arrival more or less in the window would be over 1%.
func arrivalRate(truths []truth, from, to int64) float64 {
	first, n := to, 0
	for _, t := range truths {
		if t.Arrived >= from && t.Arrived <= to {
			first, n = min(first, t.Arrived), n+1
		}
	}
	return float64(n-1) / time.Duration(to-first).Seconds()
}

func meanConcurrency(truths []truth, from, to int64) float64 {
	var open int64
	for _, t := range truths {
		if t.Arrived != 0 {
			open += max(0, min(t.Ended(), to)-max(t.Arrived, from))
		}
	}
	return float64(open) / float64(to-from)
}

// lateness is the p99 less the p1 of arrival time against an even schedule.
// The server does not know when the schedule began, so p1 stands for on time.
func lateness(pairs []pair, rate int) float64 {
	offsets := make([]float64, len(pairs))
	for i, p := range pairs {
		offsets[i] = float64(p.Arrived-pairs[0].Arrived)/1e6 - 1000*float64(i)/float64(rate)
	}
	return percentile(offsets, 99) - percentile(offsets, 1)
}

func microsPerToken(cpu time.Duration, truths []truth, from, to int64) float64 {
	tokens := 0
	for _, t := range truths {
		for _, at := range t.Writes {
			if at >= from && at <= to {
				tokens++
			}
		}
	}
	return cpu.Seconds() * 1e6 / float64(tokens)
}
