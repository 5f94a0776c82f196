// Package exact holds arithmetic that cannot overflow and that rounds once, so that its results
// are the same on every CPU.
package exact

import (
	"math"
	"math/big"
	"math/bits"
)

// A Sum adds up non-negative integers in 128 bits.
type Sum struct{ hi, lo uint64 }

// Add adds value, which must not be negative, n times.
func (s *Sum) Add(value, n int64) {
	hi, lo := bits.Mul64(uint64(value), uint64(n))
	s.Merge(Sum{hi, lo})
}

// Merge adds another sum.
func (s *Sum) Merge(o Sum) {
	var carry uint64
	s.lo, carry = bits.Add64(s.lo, o.lo, 0)
	s.hi += o.hi + carry
}

// Int returns the sum.
func (s Sum) Int() *big.Int {
	n := new(big.Int).SetUint64(s.hi)
	return n.Lsh(n, 64).Or(n, new(big.Int).SetUint64(s.lo))
}

// Times returns the sum multiplied by n.
func (s Sum) Times(n int64) *big.Int {
	v := s.Int()
	return v.Mul(v, big.NewInt(n))
}

// Product returns a × b.
func Product(a, b int64) *big.Int { return new(big.Int).Mul(big.NewInt(a), big.NewInt(b)) }

// Quotient returns the float nearest to a/b, or nil where b is 0.
func Quotient(a, b *big.Int) *float64 {
	if b.Sign() == 0 {
		return nil
	}
	return Float(new(big.Rat).SetFrac(a, b))
}

// Ratio is Quotient for small integers.
func Ratio(a, b int64) *float64 { return Quotient(big.NewInt(a), big.NewInt(b)) }

// Float returns the float nearest to r, or nil where there is none.
func Float(r *big.Rat) *float64 {
	f, _ := r.Float64()
	if math.IsInf(f, 0) {
		return nil
	}
	return &f
}

// Share returns ⌊total × part / whole⌋, for 0 ≤ part ≤ whole, 0 < whole and 0 ≤ total.
func Share(total, part, whole int64) int64 {
	hi, lo := bits.Mul64(uint64(total), uint64(part))
	q, _ := bits.Div64(hi, lo, uint64(whole))
	return int64(q)
}
