package particles

import (
	"math"
	"math/bits"
)

// Sum is a 128-bit fixed-point total in units of 2⁻⁶⁴. Unlike floats, Sums add to the same
// bits in any order, so results do not depend on threads or workers.
type Sum struct {
	Whole    int64
	Fraction uint64
	Overflow bool // a term was not finite, or the total left ±2⁶³
}

// Add adds one term.
func (s *Sum) Add(term float64) {
	if !(math.Abs(term) < 1<<62) {
		s.Overflow = true
		return
	}
	whole := int64(term)
	half := int64((term - float64(whole)) * (1 << 63))
	s.Merge(Sum{Whole: whole + half>>63, Fraction: uint64(half) << 1})
}

// Merge adds another total.
func (s *Sum) Merge(other Sum) {
	fraction, carry := bits.Add64(s.Fraction, other.Fraction, 0)
	whole := s.Whole + other.Whole + int64(carry)
	s.Overflow = s.Overflow || other.Overflow || (s.Whole^whole)&(other.Whole^whole) < 0
	s.Whole, s.Fraction = whole, fraction
}

// Value rounds the total to a float64; it is NaN after an overflow.
func (s Sum) Value() float64 {
	if s.Overflow {
		return math.NaN()
	}
	// A signed fraction keeps small negative totals from cancelling against −1.
	return float64(s.Whole+int64(s.Fraction>>63)) + float64(int64(s.Fraction))/(1<<64)
}
