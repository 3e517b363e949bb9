package layout

import (
	"math"

	"github.com/meanfield/meanfield/pkg/model"
)

// How many tries a block needs shows only in the run. This file foresees it roughly, for a and x of size 1, in order
// to choose the length of a block and the size of the pilot.

const (
	pilotFrom = 16_000 // particles; with fewer, a first try of them all is as cheap as a good enough pilot
	// A pilot of every sixteenth slab adds about 5% to a try. It is sparser where it can be so with room to spare.
	leastStride, mostStride = 16, 64
	leastPilot              = 2048
	roomToSpare             = 6

	// One walk is enough while the pilot's error is below calmPilot, or without a pilot the stiffness below calm.
	calmPilot = 1e-7
	calm      = 5e-4
	// Beyond stiff, each factor of forEachWalk in the stiffness takes one more.
	stiff       = 1e-2
	forEachWalk = 3
)

// HasPilot says whether the first guess of a block's residuals comes from a pilot: see package pilot.
func (m Layout) HasPilot() bool { return m.N >= pilotFrom && m.blockSteps > 1 }

// InPilot says whether a slab looks ahead. Without a pilot the first one still does, for the sway alone.
func (m Layout) InPilot(slab int) bool { return slab == 0 || (m.HasPilot() && slab%m.stride == 0) }

// stiffness is about how far a block's steps move its last prediction, over the size of the residuals.
func (m Layout) stiffness() float64 {
	rate := max(m.Rate(model.ColumnA), m.Rate(model.ColumnB), m.Rate(model.ColumnW))
	overlap := math.Sqrt(float64(m.Data.Dim) * float64(m.BlockSamples()))
	return m.Epsilon * rate * m.slope * m.slope * overlap / float64(m.BatchSize())
}

// neededPilot is the particles that one walk needs. Their forecast and their response are each off by 1/√particles.
func (m Layout) neededPilot() float64 { return m.stiffness() * m.slope * m.Alpha() / calmPilot }

func (m Layout) choosePilotStride() int {
	stride := float64(m.N) / max(roomToSpare*m.neededPilot(), leastPilot)
	if !(stride > leastStride) {
		return leastStride
	}
	return int(min(stride, mostStride))
}

// expectedWalks is how often a whole block is tried, but for a first try that moves nothing.
func (m Layout) expectedWalks() float64 {
	excess := m.stiffness() / calm
	if m.HasPilot() {
		excess = m.neededPilot() * leastStride / float64(m.N)
	}
	walks := 1.0
	if excess > 1 {
		walks = min(math.Sqrt(excess), 2)
	}
	for stiffness := m.stiffness(); stiffness > stiff && walks < float64(m.blockSteps); stiffness /= forEachWalk {
		walks += min(stiffness/stiff-1, forEachWalk-1) / (forEachWalk - 1)
	}
	return min(walks, float64(m.blockSteps))
}
