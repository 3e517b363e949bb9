package tabulate

import (
	"iter"
	"math"

	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/pkg/model"
)

const (
	// Tolerance bounds a table's error in σ and in σ′. It is relative to their size, where that is above 1.
	Tolerance = 1e-6
	// diverged is the size of σ from which a run counts as diverged, and the table no longer matters.
	diverged = 0x1p62
	// reach is how far tables follow σ, before they go on along its tangent. By then z² has diverged.
	reach = 0x1p31
)

// accuracy measures errors against a shape.
type accuracy struct {
	model.Shape
	// Errors are relative to the size of σ and σ′ at z, or to these if they are greater.
	value, slope float64
}

// newAccuracy takes the size of σ to be 1, unless it is always smaller, or is larger within |z| ≤ inner.
func newAccuracy(shape model.Shape, inner float64) accuracy {
	g := accuracy{Shape: shape}
	for z := range testPoints(reach) {
		value, slope := shape.At(z)
		if math.IsNaN(value + slope) {
			continue
		}
		value, slope = math.Abs(value), math.Abs(slope)
		if math.Abs(z) > inner {
			value, slope = min(value, 1), min(slope, 1)
		}
		g.value, g.slope = max(g.value, value), max(g.slope, slope)
	}
	return g
}

// testPoints yields points of float32 that lie 1/500 apart near 0, and as far apart in proportion out to a reach.
func testPoints(reach float64) iter.Seq[float64] {
	const spacing = 1.0 / 500
	return func(yield func(float64) bool) {
		for u := spacing / 2; u < math.Asinh(reach); u += spacing {
			z := float64(float32(math.Sinh(u)))
			if !yield(z) || !yield(-z) {
				return
			}
		}
	}
}

// matters says whether a table must follow σ at a point. Far out, formulas such as log(1+exp(z)) overflow.
func matters(value, slope float64) bool {
	return math.Abs(value) < diverged && math.Abs(slope) < diverged
}

// within says whether a value and a slope are those at z, to a share of the Tolerance.
func (g accuracy) within(share, z float64, value, slope float32) bool {
	near := func(got float32, want, size float64) bool {
		return math.Abs(float64(got)-want) <= share*Tolerance*max(math.Abs(want), size)
	}
	wantValue, wantSlope := g.At(z)
	return !matters(wantValue, wantSlope) || near(value, wantValue, g.value) && near(slope, wantSlope, g.slope)
}

// holds tries a table at the test points within a reach.
func (g accuracy) holds(unit kernel.Unit, reach float64) bool {
	// The rest of the tolerance is for worse rounding between the test points, which is all of a polynomial's error.
	share := 0.9
	if unit.Form == kernel.Polynomial {
		share = 0.7
	}
	for z := range testPoints(reach) {
		value, slope := unit.At(float32(z))
		if !g.within(share, z, float32(unit.Gain)*value, float32(unit.Gain)*slope) {
			return false
		}
	}
	return true
}
