// Package measure compares probability laws and fits the rates at which they approach each other.
//
// A [Law] is a law on the line. [W1] and [W2] are the Wasserstein distances between two of them,
// [SlicedW2] extends W2 to several dimensions, and [Law.Floor] is the distance that sampling alone
// would leave. [FitPower], [FitTerms] and [FitGrowth] turn distances from many runs into rates.
package measure

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
)

// Law is a probability law on the line. It never changes, so it is safe for concurrent use.
type Law struct {
	pieces []piece // in increasing order, none overlapping
}

// piece spreads the probability between the levels from and to evenly over [lo, hi].
// It is an atom when lo = hi.
type piece struct {
	lo, hi   float64
	from, to float64
	below    float64 // ∫ (Q(u) − origin) du over the earlier pieces
}

// at is the quantile at a level between from and to.
func (p *piece) at(u float64) float64 {
	if p.lo == p.hi {
		return p.lo
	}
	return p.lo + (p.hi-p.lo)*((u-p.from)/(p.to-p.from))
}

// lump is a piece before its mass is normalised.
type lump struct{ lo, hi, mass float64 }

// NewLaw returns the law with an atom at each value. The weights need not sum to 1; nil means equal.
func NewLaw(values, weights []float64) (*Law, error) {
	if err := check(values, weights); err != nil {
		return nil, err
	}
	atoms := make([]lump, len(values))
	if weights == nil {
		sorted := slices.Clone(values)
		slices.Sort(sorted)
		for i, x := range sorted {
			atoms[i] = lump{x, x, 1}
		}
		return fromLumps(atoms), nil
	}
	for i, x := range values {
		atoms[i] = lump{x, x, weights[i]}
	}
	slices.SortFunc(atoms, func(a, b lump) int { return cmp.Compare(a.lo, b.lo) })
	return fromLumps(atoms), nil
}

func check(values, weights []float64) error {
	if len(values) == 0 {
		return errors.New("a law needs at least one value")
	}
	if i := firstOutOfRange(values); i >= 0 {
		return fmt.Errorf("value %d of a law is %v", i, values[i])
	}
	if weights == nil {
		return nil
	}
	if len(weights) != len(values) {
		return fmt.Errorf("a law has %d values but %d weights", len(values), len(weights))
	}
	total := 0.0
	for i, w := range weights {
		if w < 0 || notFinite(w) {
			return fmt.Errorf("weight %d of a law is %v", i, w)
		}
		total += w
	}
	if total == 0 || notFinite(total) {
		return fmt.Errorf("the weights of a law sum to %v", total)
	}
	return nil
}

// maxValue is the greatest value in a law. Its square, which W2 needs, is still finite.
const maxValue = 1e150

// firstOutOfRange returns the index of a value that a law cannot hold, or −1.
func firstOutOfRange(values []float64) int {
	if floats.Dot(values, values) <= maxValue { // one product on vectors clears nearly every call
		return -1
	}
	return slices.IndexFunc(values, func(x float64) bool { return !(math.Abs(x) <= maxValue) })
}

func notFinite(x float64) bool { return !(math.Abs(x) <= math.MaxFloat64) }

// fromLumps normalises ordered lumps, joining equal atoms and dropping what has no mass.
func fromLumps(lumps []lump) *Law {
	total := 0.0
	for _, l := range lumps {
		total += l.mass
	}
	pieces := make([]piece, 0, len(lumps))
	mass, from := 0.0, 0.0
	for _, l := range lumps {
		mass += l.mass
		to := mass / total
		last := len(pieces) - 1
		switch {
		case to == from:
		case last >= 0 && pieces[last].lo == l.hi:
			pieces[last].to = to
		default:
			pieces = append(pieces, piece{lo: l.lo, hi: l.hi, from: from, to: to})
		}
		from = to
	}
	origin, below := pieces[0].lo, 0.0
	for i := range pieces {
		p := &pieces[i]
		p.below = below
		below += (p.to - p.from) * ((p.lo - origin) + (p.hi-p.lo)/2)
	}
	return &Law{pieces}
}

// Quantile is Q(u), the least x with CDF(x) ≥ u. Q(0) and Q(1) are the ends of the support.
func (l *Law) Quantile(u float64) float64 {
	u = min(max(u, 0), 1)
	return l.pieceAt(u).at(u)
}

// CDF is the probability of a value at most x.
func (l *Law) CDF(x float64) float64 {
	i := sort.Search(len(l.pieces), func(i int) bool { return l.pieces[i].hi > x })
	if i == len(l.pieces) {
		return 1
	}
	p := &l.pieces[i]
	if x <= p.lo {
		return p.from
	}
	return p.from + (p.to-p.from)*(x-p.lo)/(p.hi-p.lo)
}

func (l *Law) pieceAt(u float64) *piece {
	return &l.pieces[sort.Search(len(l.pieces)-1, func(i int) bool { return l.pieces[i].to >= u })]
}

// integral is ∫ (Q − Q(0)) from level 0 to level u.
func (l *Law) integral(u float64) float64 {
	p := l.pieceAt(u)
	return p.below + (u-p.from)*((p.lo-l.pieces[0].lo)+(p.at(u)-p.lo)/2)
}
