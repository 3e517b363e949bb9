package measure

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// ExactValues is the most values of which an [Accumulator] gives the exact law.
const ExactValues = 1 << 16

const (
	// Evening out the values within bins of h times the spread moves their law by about √h floors, whatever their
	// number. So bins are 1/2048 of the spread, or coarsely 1/256, which is few enough to stay in the cache.
	fineBits, coarseBits = 11, 8
	// placingStride thins the values that place the bins. It is a prime, so as to fall in step with no pattern.
	placingStride = 31
)

// Accumulator gathers the empirical law of any number of values in bounded memory.
// The zero value is ready for use, and the result does not depend on how the values are cut into chunks.
//
// Past ExactValues it keeps the count, mean and extremes of narrow bins, which it places by the
// first values. That moves the law by a percent or two of its [Law.Floor], and leaves lone atoms exact.
type Accumulator struct {
	// Coarse bins are quicker, and move the law by a twentieth of its floor. That adds to a distance in squares.
	Coarse bool

	values  []float64 // until there are too many
	bins    *bins
	spoiled bool
}

// Add takes more values.
func (a *Accumulator) Add(values ...float64) {
	a.spoiled = a.spoiled || firstOutOfRange(values) >= 0
	if a.spoiled {
		return
	}
	if a.bins == nil {
		room := min(len(values), ExactValues-len(a.values))
		a.values, values = append(a.values, values[:room]...), values[room:]
		if len(values) == 0 {
			return
		}
		a.placeBins()
	}
	a.bins.add(values, nil)
}

// AddNodes takes weighted nodes of a continuous law, which it joins as [Condense] does. The first nodes place the
// bins, so they should be spread over the whole law. An Accumulator takes either nodes or values.
func (a *Accumulator) AddNodes(values, weights []float64) {
	a.spoiled = a.spoiled || check(values, weights) != nil
	if a.spoiled {
		return
	}
	if a.bins == nil {
		a.bins = binsForNodes(values, weights)
	}
	a.bins.add(values, weights)
}

// placeBins centres the bins on the median and scales them to the mean deviation from it.
func (a *Accumulator) placeBins() {
	var sorted []float64
	for i := 0; i < len(a.values); i += placingStride {
		sorted = append(sorted, a.values[i])
	}
	slices.Sort(sorted)
	centre := sorted[len(sorted)/2]
	inner := sorted[len(sorted)/100 : len(sorted)-len(sorted)/100] // outliers must not widen the bins
	deviation := 0.0
	for _, x := range inner {
		deviation += math.Abs(x-centre) / float64(len(inner))
	}
	bits := uint(fineBits)
	if a.Coarse {
		bits = coarseBits
	}
	a.bins = newBins(centre, max(deviation, pointWidth*(floats.Max(a.values)-floats.Min(a.values))), bits)
	a.bins.add(a.values, nil)
	a.values = nil
}

// Law returns the law of the values so far. It fails if there is none, or if one was not finite.
func (a *Accumulator) Law() (*Law, error) {
	if a.spoiled {
		return nil, errors.New("a value of a law is not finite, or too large to be squared")
	}
	if a.bins == nil {
		return NewLaw(a.values, nil)
	}
	return a.bins.law(), nil
}
