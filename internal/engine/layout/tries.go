package layout

import (
	"math"

	"github.com/meanfield/meanfield/pkg/model"
)

// How many tries a block needs is known only during the run. This file estimates it beforehand, for a and x of size 1,
// in order to choose the length of a block and the size of the pilot.

const (
	pilotFrom = 16_000 // particles; with fewer, a first try of them all is as cheap as a good enough pilot
	// For a smooth unit a smaller pilot is as good, since its slope has no jump to sample.
	smoothPilotShare = 0.4
	// A pilot of every sixteenth slab adds about 5% to a try. A sparser one must still have so many particles.
	usualStride, leastSparsePilot = 16, 4096

	// One full try is enough while the pilot's error is below mildPilotError. Without a pilot, it is enough while the
	// stiffness is below mild.
	mildPilotError = 3e-8
	mild           = 5e-4
	// Beyond stiff, each factor of forEachTry in the stiffness takes one more try.
	stiff        = 5e-3
	forEachTry   = 3
	responseGain = 2 // the pilot's Newton step lets a block bear so many times the stiffness
)

// pilotStrides are the choices of how far apart the pilot's slabs lie.
var pilotStrides = []int{8, usualStride, 24, 32, 48, 64}

// normalMoments approximates E σ′² and the deviation of σ for a standard normal z, from a few of its quantiles.
func normalMoments(shape model.Shape) (squaredSlope, deviation float64) {
	quantiles := []float64{0.08, 0.24, 0.4, 0.58, 0.78, 1.01, 1.32, 1.86}
	var mean, square float64
	share := 0.5 / float64(len(quantiles))
	for _, z := range quantiles {
		for _, side := range []float64{-1, 1} {
			value, slope := shape.At(side * z)
			mean += float64(share * value)
			square += float64(share * value * value)
			squaredSlope += float64(share * slope * slope)
		}
	}
	return squaredSlope, math.Sqrt(max(square-float64(mean*mean), 0))
}

// HasPilot says whether the first guess of a block's residuals comes from a pilot: see package pilot.
// A small network has one only if its steps are so large that the pilot's Newton step saves tries. There is none
// with several outputs, where each entry of its Jacobian would be a matrix.
func (m Layout) HasPilot() bool {
	large := float64(m.N) >= m.pilotShare()*pilotFrom
	return m.blockSteps > 1 && m.Outputs() == 1 && (large || (m.Slabs() >= usualStride && m.stiffness() > mild))
}

// InPilot says whether a slab gives feedback on the next block. Without a pilot the first slab still does, but only the
// sensitivity and the jump of a pilot.Forecast.
func (m Layout) InPilot(slab int) bool { return slab == 0 || (m.HasPilot() && slab%m.stride == 0) }

// stiffness is about how far a block's steps move its last prediction, over the size of the residuals. So it is about
// the contraction factor of the fixed-point iteration.
func (m Layout) stiffness() float64 {
	rates := m.GroupRates()
	rate := max(rates.A, rates.B, rates.W)
	overlap := math.Sqrt(float64(m.Data.Dim) * float64(m.BlockSamples()))
	return m.Epsilon * rate * m.squaredSlope * overlap / float64(m.BatchSize())
}

// neededPilot is how many particles the pilot needs for one try to be enough. Its forecast and its Jacobian are each
// off by 1/√particles, and the error after the Newton step is the product of the two.
func (m Layout) neededPilot() float64 {
	return m.pilotShare() * m.stiffness() * m.deviation * m.Alpha() / mildPilotError
}

func (m Layout) pilotShare() float64 {
	if m.smooth {
		return smoothPilotShare
	}
	return 1
}

// Tries counts the tries of a whole block. One FromZero guesses that all residuals are 0, so it moves nothing and needs
// no recurrence. That makes it cheaper than a Full one.
type Tries struct{ FromZero, Full float64 }

func (t Tries) total() float64 { return t.FromZero + t.Full }

func (m Layout) expectedTries() Tries {
	if m.blockSteps == 1 {
		return Tries{Full: 1}
	}
	// beyond grows from 0 to 1, as the share of the blocks that need a further try does. It is a half at 1.
	beyond := func(excess float64) float64 { return min(max(excess-0.5, 0), 1) }
	tries := Tries{FromZero: 1, Full: 1 + beyond(m.stiffness()/mild)}
	if m.HasPilot() {
		tries = Tries{FromZero: beyond(m.neededPilot() * float64(m.stride) / float64(m.N)), Full: 1}
	}
	stiffness, steps := m.stiffness(), float64(m.blockSteps)
	if m.HasPilot() {
		stiffness /= responseGain
	}
	for ; stiffness > stiff && tries.Full < steps; stiffness /= forEachTry {
		tries.Full += min(stiffness/stiff-1, forEachTry-1) / (forEachTry - 1)
	}
	tries.Full = min(tries.Full, steps)
	return tries
}
