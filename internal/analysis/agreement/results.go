package agreement

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"maps"
	"math"
	"slices"

	"github.com/assay/assay/loadgen/record"
)

// A Likeness sums up how alike two servers' results are, each from 0 to 1. For vectors that is their cosine,
// and for a ranking the share of its pairs of inputs that stand in the same order.
type Likeness struct {
	Count int     `json:"count"`
	Mean  float64 `json:"mean"`
	Least float64 `json:"least"`
}

// Results returns only the vectors and the rankings.
func (a Answers) Results() Answers { return Answers{results: a.results} }

func sizeOfResults(a *record.Results) int {
	if a == nil {
		return 0
	}
	size := 16 * len(a.Scores)
	for _, v := range a.Vectors {
		size += len(v)
	}
	return size
}

func (r *Result) compareResults(baseline, candidate map[string]*record.Results) {
	var cosines, orders []float64
	shared := 0
	for _, prompt := range slices.Sorted(maps.Keys(baseline)) {
		b, c := baseline[prompt], candidate[prompt]
		if c == nil {
			continue
		}
		shared++
		for i := range min(len(b.Vectors), len(c.Vectors)) {
			cosines = append(cosines, cosine(unpack(b.Vectors[i]), unpack(c.Vectors[i])))
		}
		if len(b.Scores) > 0 && len(c.Scores) > 0 {
			orders = append(orders, sameOrder(b.Scores, c.Scores))
		}
	}
	r.MissingInBaseline += len(candidate) - shared
	r.MissingInCandidate += len(baseline) - shared
	r.Vectors, r.Rankings = likeness(cosines), likeness(orders)
}

func likeness(values []float64) *Likeness {
	if len(values) == 0 {
		return nil
	}
	return &Likeness{len(values), mean(values), slices.Min(values)}
}

func unpack(text string) (vector []float64) {
	packed, _ := base64.StdEncoding.DecodeString(text) // What is damaged is like no other vector.
	for ; len(packed) >= 4; packed = packed[4:] {
		vector = append(vector, float64(math.Float32frombits(binary.LittleEndian.Uint32(packed))))
	}
	return vector
}

// cosine is 0 for vectors that point apart, that differ in length, or of which only one has no direction.
func cosine(a, b []float64) float64 {
	switch {
	case len(a) != len(b) || len(a) == 0:
		return 0
	case slices.Equal(a, b):
		return 1
	}
	var ab, aa, bb float64
	for i := range a { // The conversions forbid fusing, which CPUs do differently.
		ab, aa, bb = ab+float64(a[i]*b[i]), aa+float64(a[i]*a[i]), bb+float64(b[i]*b[i])
	}
	if c := ab / math.Sqrt(aa*bb); c > 0 {
		return min(c, 1)
	}
	return 0
}

const (
	// tie is the part of a ranking's range of scores within which rounding alone may swap two inputs.
	tie = 0.02
	// mostRanked bounds the inputs of each ranking that are compared, since the pairs grow as its square.
	mostRanked = 256
)

// A ranking gives each input's score on a scale from 0 for the worst to 1 for the best.
type ranking map[int]float64

func rankingOf(scores []record.Score) ranking {
	scores = slices.Clone(scores)
	slices.SortStableFunc(scores, func(a, b record.Score) int { return cmp.Compare(b.Value, a.Value) })
	scores = scores[:min(len(scores), mostRanked)]
	best, worst := scores[0].Value/2, scores[len(scores)-1].Value/2 // Halves cannot overflow.
	r := ranking{}
	for _, s := range scores {
		r[s.Index] = 0
		if best > worst {
			r[s.Index] = (s.Value/2 - worst) / (best - worst)
		}
	}
	return r
}

// gap is how far one input stands above another. One that was left out is below all the others.
func (r ranking) gap(i, j int) float64 {
	at := func(index int) float64 {
		if score, ranked := r[index]; ranked {
			return score
		}
		return -1
	}
	return at(i) - at(j)
}

// sameOrder leaves aside the pairs that both sides call a tie.
func sameOrder(baseline, candidate []record.Score) float64 {
	b, c := rankingOf(baseline), rankingOf(candidate)
	inputs := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(b)), maps.Keys(c)))))
	var pairs, same float64
	for k, i := range inputs {
		for _, j := range inputs[:k] {
			if x, y := b.gap(i, j), c.gap(i, j); max(math.Abs(x), math.Abs(y)) > tie {
				pairs++
				if x*y > 0 {
					same++
				}
			}
		}
	}
	if pairs == 0 {
		return 1
	}
	return same / pairs
}
