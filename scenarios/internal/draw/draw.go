// Package draw makes random numbers that are functions of a key, so that any one of them can be had
// without drawing those before it. The algorithms are spelled out because a plan's digest promises
// the same draws from every build, which no library does.
package draw

import (
	"math"
	"slices"
)

// A Key names a sequence of random numbers.
type Key uint64

const golden = 0x9e3779b97f4a7c15

// scramble is the finaliser of SplitMix64, a bijection.
func scramble(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// At returns the nth key under k. Different n give different keys.
func (k Key) At(n int64) Key { return Key(scramble(scramble(uint64(k)+golden) + uint64(n)*golden)) }

// Named returns the key under k that has this name.
func (k Key) Named(name string) Key {
	for i := range len(name) {
		k = k.At(int64(name[i]))
	}
	return k.At(-1)
}

// Rand starts k's sequence.
func (k Key) Rand() *Rand { return &Rand{uint64(k)} }

// A Rand is a place in a key's sequence.
type Rand struct{ state uint64 }

// Uniform draws from between 0 and 1, and never either of them.
func (r *Rand) Uniform() float64 {
	return (float64(Next(&r.state)>>12) + 0.5) / (1 << 52)
}

// Next advances a SplitMix64 generator, and returns its 64 random bits.
func Next(state *uint64) uint64 {
	*state += golden
	return scramble(*state)
}

// Below draws a whole number from 0 to n-1.
func (r *Rand) Below(n int64) int64 { return min(n-1, int64(r.Uniform()*float64(n))) }

// Normal draws with mean 0 and deviation 1, by the method of Box and Muller.
func (r *Rand) Normal() float64 {
	return math.Sqrt(-2*math.Log(r.Uniform())) * math.Cos(2*math.Pi*r.Uniform())
}

// Gamma draws with mean and variance both equal to shape, by the method of Marsaglia and Tsang.
// A shape of 1 is the exponential distribution.
func (r *Rand) Gamma(shape float64) float64 {
	switch {
	case shape == 1:
		return -math.Log(r.Uniform())
	case shape < 1:
		return r.Gamma(shape+1) * math.Pow(r.Uniform(), 1/shape)
	}
	d := shape - 1.0/3
	c := 1 / math.Sqrt(9*d)
	for {
		x := r.Normal()
		v := 1 + c*x
		v = v * v * v
		if v > 0 && math.Log(r.Uniform()) < x*x/2+d-d*v+d*math.Log(v) {
			return d * v
		}
	}
}

// Chosen reports whether item n is among a share of all items. One item is drawn from each run of
// 1/share, so that the share holds in a short phase too.
func (k Key) Chosen(n int64, share float64) bool {
	first := func(run int64) int64 { return int64(math.Ceil(float64(run)/share - 1e-6)) }
	run := int64(float64(n) * share)
	if n >= first(run+1) {
		run++
	}
	return n == first(run)+k.At(run).Rand().Below(first(run+1)-first(run))
}

// Weights are the running totals of the weights of some choices.
type Weights []float64

// Add returns w with one more choice.
func (w Weights) Add(weight float64) Weights {
	if len(w) > 0 {
		weight += w[len(w)-1]
	}
	return append(w, weight)
}

// Pick draws the index of a choice.
func (w Weights) Pick(k Key) int {
	i, _ := slices.BinarySearch(w, k.Rand().Uniform()*w[len(w)-1])
	return min(i, len(w)-1)
}
