package measure

import (
	"errors"
	"math"
	"slices"
)

// ExactValues is the most values of which an [Accumulator] gives the exact law.
const ExactValues = 1 << 16

// Bins widen with the distance from the centre, as floating-point numbers do.
const (
	octaveBits = 11
	lastBin    = 32<<octaveBits - 1
)

// Accumulator gathers the empirical law of any number of values in bounded memory.
// The zero value is ready for use, and the result does not depend on how the values are cut into chunks.
//
// Past ExactValues it keeps the count, least and greatest value of narrow bins, which it places by the
// first values. That moves the law by a percent or two of its [Law.Floor], and leaves lone atoms exact.
type Accumulator struct {
	values       []float64 // until there are too many
	binned       bool
	centre, zoom float64
	sides        [2][]lump // below and above the centre, outwards
	spoiled      bool
}

// Add takes more values.
func (a *Accumulator) Add(values ...float64) {
	if a.spoiled = a.spoiled || slices.ContainsFunc(values, notFinite); a.spoiled {
		return
	}
	if !a.binned {
		room := min(len(values), ExactValues-len(a.values))
		a.values, values = append(a.values, values[:room]...), values[room:]
		if len(values) == 0 {
			return
		}
		a.placeBins()
	}
	a.bin(values)
}

// placeBins centres the bins on the median and scales them to the mean deviation from it.
func (a *Accumulator) placeBins() {
	sorted := a.values
	slices.Sort(sorted)
	a.centre = sorted[len(sorted)/2]
	inner := sorted[len(sorted)/100 : len(sorted)-len(sorted)/100] // outliers must not widen the bins
	deviation := 0.0
	for _, x := range inner {
		deviation += math.Abs(x-a.centre) / float64(len(inner))
	}
	a.zoom = 1 / max(deviation, 1e-9*(sorted[len(sorted)-1]-sorted[0]), 1e-300)
	a.values, a.binned = nil, true
	a.bin(sorted)
}

func (a *Accumulator) bin(values []float64) {
	for _, x := range values {
		offset := (x - a.centre) * a.zoom
		side := &a.sides[1-math.Float64bits(offset)>>63]
		i := int(min((math.Float64bits(1+math.Abs(offset))-math.Float64bits(1))>>(52-octaveBits), lastBin))
		if i >= len(*side) {
			*side = append(*side, make([]lump, i+1-len(*side))...)
		}
		b := &(*side)[i]
		if b.mass == 0 || x < b.lo {
			b.lo = x
		}
		if b.mass == 0 || x > b.hi {
			b.hi = x
		}
		b.mass++
	}
}

// Law returns the law of the values so far. It fails if there is none, or if one was not finite.
func (a *Accumulator) Law() (*Law, error) {
	if a.spoiled {
		return nil, errors.New("a value of a law is not finite")
	}
	if !a.binned {
		return NewLaw(a.values, nil)
	}
	lumps := slices.Concat(a.sides[0], a.sides[1])
	slices.Reverse(lumps[:len(a.sides[0])])
	return fromLumps(lumps), nil
}
