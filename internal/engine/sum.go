package engine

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

// Add adds one term, less any part below 2⁻⁶⁴.
func (s *Sum) Add(term float64) {
	// Integer operations are several times faster here than converting floats.
	word := math.Float64bits(term)
	sign, shift := int64(word)>>63, int(word>>52&0x7ff)-1075+64
	digits := int64(word&(1<<52-1)|1<<52) ^ sign - sign
	switch {
	case uint(shift) < 64:
		s.add(digits>>1>>(63-shift), uint64(digits)<<shift)
	case shift < 0:
		small := (digits^sign-sign)>>-shift ^ sign - sign
		s.add(small>>63, uint64(small))
	case shift < 64+10:
		s.add(digits<<(shift-64), 0)
	default:
		s.Overflow = true
	}
}

// Merge adds another total.
func (s *Sum) Merge(other Sum) {
	s.Overflow = s.Overflow || other.Overflow
	s.add(other.Whole, other.Fraction)
}

// MergeSums adds each of the others to the total in its place.
func MergeSums(totals, others []Sum) {
	for i, other := range others {
		totals[i].Merge(other)
	}
}

func (s *Sum) add(whole int64, fraction uint64) {
	var carry uint64
	s.Fraction, carry = bits.Add64(s.Fraction, fraction, 0)
	total := s.Whole + whole + int64(carry)
	if (s.Whole^total)&(whole^total) < 0 {
		s.Overflow = true
	}
	s.Whole = total
}

// Value rounds the total to a float64; it is NaN after an overflow.
func (s Sum) Value() float64 {
	if s.Overflow {
		return math.NaN()
	}
	// A signed fraction keeps small negative totals from cancelling against −1.
	return float64(s.Whole+int64(s.Fraction>>63)) + float64(int64(s.Fraction))/(1<<64)
}
