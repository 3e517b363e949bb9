package measure

import (
	"errors"
	"math"
	"slices"
)

// ExactValues is the most values of which an [Accumulator] gives the exact law.
const ExactValues = 1 << 16

// Accumulator gathers the empirical law of any number of values in bounded memory.
// The zero value is ready for use, and the result does not depend on how the values are cut into chunks.
//
// Past ExactValues it keeps the count, mean and extremes of narrow bins, which it places by the
// first values. That moves the law by a percent or two of its [Law.Floor], and leaves lone atoms exact.
type Accumulator struct {
	values  []float64 // until there are too many
	bins    *bins
	spoiled bool
}

// Add takes more values.
func (a *Accumulator) Add(values ...float64) {
	a.spoiled = a.spoiled || slices.ContainsFunc(values, outOfRange)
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

// placeBins centres the bins on the median and scales them to the mean deviation from it.
func (a *Accumulator) placeBins() {
	sorted := a.values
	slices.Sort(sorted)
	centre := sorted[len(sorted)/2]
	inner := sorted[len(sorted)/100 : len(sorted)-len(sorted)/100] // outliers must not widen the bins
	deviation := 0.0
	for _, x := range inner {
		deviation += math.Abs(x-centre) / float64(len(inner))
	}
	a.values, a.bins = nil, newBins(centre, max(deviation, 1e-9*(sorted[len(sorted)-1]-sorted[0])), 11)
	a.bins.add(sorted, nil)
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
