package report

import (
	"fmt"
	"math"

	"github.com/assay/assay/report/internal/exact"
	"github.com/assay/assay/report/internal/hist"
)

type percentile struct {
	name string
	ppm  int64
	// least is the number of samples that leaves five beyond the percentile.
	least int64
}

var percentiles = [...]percentile{{"p50", 500_000, 10}, {"p90", 900_000, 50}, {"p95", 950_000, 100}, {"p99", 990_000, 500}}

func ms(us int64) float64 { return float64(us) / 1000 }

// A summarizer makes summaries, and keeps the first error.
type summarizer struct {
	// fingerprints puts a digest of the counts in place of the encoding, which costs far more.
	fingerprints bool
	// belief is the run's, for the statistics that give a hit rate.
	belief belief
	err    error
}

func (z *summarizer) summary(h *hist.H, estimated bool) Summary {
	s := Summary{Count: h.Count}
	if z.fingerprints {
		s.HDR = h.Fingerprint()
	} else if z.err == nil {
		s.HDR, z.err = h.Encode()
	}
	if h.Count == 0 {
		return s
	}
	s.Estimated = estimated
	s.Mean = exact.Quotient(h.Sum.Int(), exact.Product(h.Count, 1000))
	s.Max = new(ms(h.Max))
	for i, into := range [...]**float64{&s.P50, &s.P90, &s.P95, &s.P99} {
		p := percentiles[i]
		*into = new(ms(h.At(p.ppm)))
		if h.Count < p.least {
			s.TooFew = append(s.TooFew, p.name)
		}
	}
	return s
}

// A Bucket counts the samples that are equal to three digits.
type Bucket struct {
	// US is the bucket's highest value, or the maximum if that is lower.
	US    int64
	Count int64
}

// Buckets returns the buckets that hold samples, in rising order.
func (s Summary) Buckets() ([]Bucket, error) {
	h, err := s.decode()
	if err != nil {
		return nil, err
	}
	var all []Bucket
	for low, n := range h.Buckets() {
		all = append(all, Bucket{US: min(hist.Top(low), h.Max), Count: n})
	}
	return all, nil
}

// Percentile returns the p-th percentile in milliseconds, for p from 0 to 100 (as in 99.9), or nil
// where there are no samples.
func (s Summary) Percentile(p float64) (*float64, error) {
	if !(p >= 0 && p <= 100) {
		return nil, fmt.Errorf("percentile %v is not from 0 to 100", p)
	}
	h, err := s.decode()
	if err != nil || h.Count == 0 {
		return nil, err
	}
	return new(ms(h.At(int64(math.Round(p * 10_000))))), nil
}

func (s Summary) decode() (*hist.H, error) {
	if s.HDR == "" && s.Count == 0 {
		return new(hist.H), nil
	}
	h, err := hist.Decode(s.HDR)
	if err != nil {
		return nil, fmt.Errorf("hdr: %w", err)
	}
	if h.Count != s.Count {
		return nil, fmt.Errorf("hdr holds %d samples, but count is %d", h.Count, s.Count)
	}
	if s.Max != nil && *s.Max >= 0 && *s.Max < ms(h.Max) {
		h.Max = int64(math.Round(*s.Max * 1000))
	}
	return h, nil
}
