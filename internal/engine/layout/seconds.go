package layout

import (
	"math"

	"github.com/meanfield/meanfield/internal/kernel"
)

// Costs are seconds of one core, as measured on two cores of a Zen 5 with AVX-512. A delay that holds up both cores
// counts twice. They serve to choose among ways to compute, and to estimate a run's time. No clock is read, since the
// choices decide the bits.
const (
	// MultiplyAddSeconds is one float32 multiply-add in the kernels, or any other operation.
	MultiplyAddSeconds = 1e-11
	// ThreadSeconds is the least work that repays waking a thread.
	ThreadSeconds = 1e-6
	// ExchangeSeconds is an exchange between the trainer and its threads.
	ExchangeSeconds = 6e-6
	// LoneDiscount is how many times less that is if the work stays on one thread.
	LoneDiscount = 16

	drawSeconds      = 1e-7  // to draw a sample and settle its residual, whatever N
	totalSeconds     = 4e-9  // to add up the lanes of a slab's dot product, and add that to a sum
	normalSeconds    = 7e-10 // to draw a normal and add it to a weight
	CacheByteSeconds = 5e-12 // for a byte to or from the last-level cache
	byteSeconds      = 3e-11 // and main memory

	plainWeightSeconds = 2e-9 // what the plain engine spends in the place of a multiply-add,
	plainUnitSeconds   = 5e-8 // and on the formula of a unit
)

const floatBytes = 4

// Operations for one particle.
const (
	straightOperations = 8   // for a piecewise linear or polynomial unit
	smoothOperations   = 24  // and any other
	sphereOperations   = 40  // more, on a sphere
	updateOperations   = 6   // to add a block's change to a parameter of two floats
	scalingOperations  = 50  // to find the factor that takes w back to its sphere
	slopeOperations    = 3   // to find a slope again from its value
	zeroGuessShare     = 0.6 // what a unit costs when no sample waits for its slope
	dotsShare          = 1.3 // and what a dot product of rows does
	packedShare        = 0.5 // what a lookup costs, over the multiply-adds that it replaces
)

// StepSeconds estimates the cost of a step of all particles.
func (m Layout) StepSeconds() float64 {
	return float64(m.BatchSize()) * (m.lanes()*m.WholeBlockSeconds(m.expectedTries()) + drawSeconds)
}

// PredictSeconds estimates the cost of predicting one held-out sample.
func (m Layout) PredictSeconds() float64 {
	return m.lanes()*(m.ProductSeconds()+m.unitSeconds()+m.sumsSeconds(false)) + drawSeconds
}

// lanes counts the particles with their padding. Relating the samples to each other costs as much as one more tile.
func (m Layout) lanes() float64 { return float64(m.Tiles()+1) * kernel.Tile }

// WholeBlockSeconds is what one particle spends on one sample, if each block is tried whole.
func (m Layout) WholeBlockSeconds(tries Tries) float64 {
	kept, repeated := m.blockSeconds(m.N, tries)
	if m.Outputs() > 1 { // a history then seldom serves the commit
		return repeated
	}
	return min(kept, repeated)
}

// sampleSeconds is WholeBlockSeconds for the expected tries, with a share of their exchanges.
func (m Layout) sampleSeconds() float64 {
	tries := m.expectedTries()
	exchanges := tries.total()
	if m.Slabs() == 1 {
		exchanges /= LoneDiscount
	}
	return m.WholeBlockSeconds(tries) + m.pilotSeconds() + exchanges*ExchangeSeconds/m.lanes()/float64(m.BlockSamples())
}

// pilotSeconds is each particle's share of what the pilot spends on one sample.
func (m Layout) pilotSeconds() float64 {
	if !m.HasPilot() {
		return 0
	}
	products := MultiplyAddSeconds * float64(m.Mode().HistoryRows()*(m.BlockSamples()+kernel.DotRows)) / 2
	return (m.ProductSeconds() + m.unitSeconds() + products) / float64(m.stride)
}

// blockSeconds is WholeBlockSeconds in two ways: for a shard that stores the history of its last try, and for one that
// runs the recurrence again when it applies the block.
func (m Layout) blockSeconds(particles int, tries Tries) (kept, repeated float64) {
	_, rows := m.BlockBuffers()
	if m.KeepsValuesOnly() {
		rows = m.BlockSamples()
	}
	history := floatBytes * float64(rows) / float64(m.BlockSamples())
	return m.sweepsSeconds(particles, tries, history), m.sweepsSeconds(particles, tries, 0)
}

// sweepsSeconds adds up the sweeps through the particles, one for each try. The first also applies the block before.
// Each sample stores so many bytes of history, or none. What is written counts twice, since the cache reads it first.
func (m Layout) sweepsSeconds(particles int, tries Tries, history float64) float64 {
	samples, open, recurrence := float64(m.BlockSamples()), m.ProductSeconds(), m.RecurrenceSeconds()
	state := m.StateBytes(1) / kernel.Tile / samples
	sweep := func(arithmetic, bytes, resident float64) float64 {
		return overlapped(m.slowness*arithmetic, bytes*ByteSeconds(resident*samples*float64(particles)))
	}
	// A further try reads z, or the high halves of w.
	again, z, read := recurrence, float64(floatBytes), float64(floatBytes)
	if m.FindsZ() {
		again, z, read = recurrence+open, 0, state/2
	}
	only, first := open+recurrence+m.UpdateSeconds(), open+recurrence+m.UpdateSeconds()
	if tries.FromZero > 0 {
		first += zeroGuessShare*m.unitSeconds() + m.sumsSeconds(false) - recurrence
	}
	switch {
	case history == 0:
		sums := m.sumsSeconds(true) // which applying a block does not need
		only, first = only+open+recurrence-sums, first+again-sums
	case m.KeepsValuesOnly():
		only, first = only+slopeOperations*MultiplyAddSeconds, first+slopeOperations*MultiplyAddSeconds
	}
	resident := state + history + z
	one := sweep(only, 2*(state+history), state+history)
	two := sweep(first, 2*(state+z)+history, resident) + sweep(again, read+2*history, resident)
	count := tries.total()
	if count < 2 {
		// A second try that is needed only now and then finds no z kept.
		return min(one+float64((count-1)*sweep(open+recurrence, state/2+2*history, state+history)), max(one, two))
	}
	return two + (count-2)*sweep(again, read, resident)
}

// overlapped is the time of arithmetic and memory that work at once, though not perfectly.
func overlapped(arithmetic, memory float64) float64 {
	arithmetic, memory = arithmetic*arithmetic, memory*memory
	return math.Sqrt(math.Sqrt(float64(arithmetic*arithmetic) + float64(memory*memory)))
}

// ByteSeconds is the cost of reading or writing a byte, in a sweep through so many.
func ByteSeconds(bytes float64) float64 {
	if bytes <= 2*secondCacheBytes {
		return 0
	}
	missed := min(max(bytes/cacheBytes-1, 0), 1)
	return CacheByteSeconds + missed*(byteSeconds-CacheByteSeconds)
}

// ProductSeconds is what one particle spends on one sample in finding ⟨w,x⟩.
func (m Layout) ProductSeconds() float64 {
	if m.unsupported != nil {
		return plainWeightSeconds * float64(m.Data.Dim)
	}
	return MultiplyAddSeconds * float64(m.Data.Dim)
}

// UpdateSeconds is what one particle spends on one sample in moving its parameters.
func (m Layout) UpdateSeconds() float64 {
	product, parameter := m.ProductSeconds(), updateOperations*MultiplyAddSeconds
	if m.Outputs() > 1 && m.Train.A {
		product += m.outputsSeconds()
	}
	if m.PacksSlopes() {
		product *= packedShare
	}
	if m.Sphere > 0 {
		parameter = 2*parameter + scalingOperations*MultiplyAddSeconds/float64(m.Width())
	}
	if m.Temperature > 0 {
		parameter += normalSeconds
	}
	return product + parameter*float64(m.Width())/float64(m.BlockSamples())
}

// RecurrenceSeconds is what one particle spends on one sample in one try, besides the matrix products.
func (m Layout) RecurrenceSeconds() float64 {
	operations := 0.5 * float64(m.BlockSamples()-m.BatchSize())
	switch {
	case m.PacksSlopes():
		operations *= packedShare
	case m.BlocksOnSphere():
		operations += sphereOperations
	case m.Mode() == kernel.MovingA && !m.Walks():
		operations *= 2
	}
	return m.unitSeconds() + operations*MultiplyAddSeconds + m.outputsSeconds() + m.sumsSeconds(true)
}

// outputsSeconds is what one particle spends on one sample in going once through the a of several outputs.
// For one output, the unit's cost includes that.
func (m Layout) outputsSeconds() float64 {
	switch {
	case m.Outputs() == 1:
		return 0
	case m.unsupported != nil:
		return plainWeightSeconds * float64(m.Outputs())
	}
	return MultiplyAddSeconds * float64(m.Outputs())
}

// sumsSeconds is what one particle spends on one sample in finding the sums of several outputs. If the block's steps
// move a, that also takes the dot products of the values with those of earlier samples.
func (m Layout) sumsSeconds(moving bool) float64 {
	if m.Outputs() == 1 || m.unsupported != nil {
		return m.outputsSeconds()
	}
	dots := float64(m.Outputs())
	if moving && m.Train.A && m.blockSteps > 1 {
		dots += float64(m.BlockSamples()) / 2
	}
	return dots * (dotsShare*MultiplyAddSeconds + totalSeconds/float64(m.SlabTiles()*kernel.Tile))
}

func (m Layout) unitSeconds() float64 {
	if m.unsupported != nil {
		return plainUnitSeconds
	}
	if m.smooth {
		return smoothOperations * MultiplyAddSeconds
	}
	return straightOperations * MultiplyAddSeconds
}
