package layout

import (
	"math"

	"github.com/meanfield/meanfield/internal/kernel"
)

// Costs are seconds of one core, as measured on two cores of a Zen 5 with AVX-512. They choose among ways to compute,
// and feed estimates; no clock is ever read for them. What keeps both cores waiting counts twice.
const (
	// MultiplyAddSeconds is one float32 multiply-add in the kernels, or any other operation.
	MultiplyAddSeconds = 1e-11
	// ThreadSeconds is the least work for which a thread saves more than it costs to call.
	ThreadSeconds = 1e-6
	// ExchangeSeconds is an exchange between the trainer and its threads.
	ExchangeSeconds = 2.5e-6
	// LoneDiscount is how many times less that is if the work stays on one thread.
	LoneDiscount = 8

	drawSeconds      = 1e-7  // to draw a sample and settle its residual, whatever N
	normalSeconds    = 7e-10 // to draw a normal and add it to a weight
	cacheByteSeconds = 5e-12 // for a byte to or from the last-level cache
	byteSeconds      = 5e-11 // and main memory
)

// Operations for one particle.
const (
	straightOperations = 8   // for a piecewise linear or polynomial unit
	smoothOperations   = 24  // and any other
	turningOperations  = 20  // more, on a sphere
	closingOperations  = 6   // to add a block's change to a parameter of two floats
	gateShare          = 0.5 // what a lookup costs, over the multiply-adds that it replaces
)

// StepSeconds estimates the cost of a step of all particles.
func (m Layout) StepSeconds() float64 {
	return float64(m.BatchSize()) * (m.lanes()*m.WholeBlockSeconds(m.expectedWalks()) + drawSeconds)
}

// LookSeconds estimates the cost of predicting one held-out sample.
func (m Layout) LookSeconds() float64 {
	return m.lanes()*(m.OpenSeconds()+m.unitSeconds()) + drawSeconds
}

// lanes counts the particles with their padding. Relating the samples to each other costs as much as one more tile.
func (m Layout) lanes() float64 { return float64(m.Tiles()+1) * kernel.Tile }

// WholeBlockSeconds is what one particle spends on one sample, if each block is tried whole and walked so many times.
func (m Layout) WholeBlockSeconds(walks float64) float64 {
	kept, repeated := m.blockSeconds(m.N, walks)
	return min(kept, repeated)
}

// sampleSeconds is WholeBlockSeconds for the expected tries, with a share of their exchanges.
func (m Layout) sampleSeconds() float64 {
	walks := m.expectedWalks()
	exchanges := walks
	if !m.HasPilot() {
		exchanges++
	}
	if m.Slabs() == 1 {
		exchanges /= LoneDiscount
	}
	return m.WholeBlockSeconds(walks) + exchanges*ExchangeSeconds/m.lanes()/float64(m.BlockSamples())
}

// blockSeconds is WholeBlockSeconds for a shard that keeps the history of its last walk, and for one that repeats that
// walk when it closes the block.
func (m Layout) blockSeconds(particles int, walks float64) (kept, repeated float64) {
	samples := float64(m.BlockSamples())
	z, history := m.BlockBuffers()
	arithmetic := m.OpenSeconds() + m.CloseSeconds() + walks*m.WalkSeconds()
	bytes, again := 2*m.StateBytes(1)/kernel.Tile/samples, m.OpenSeconds()+m.WalkSeconds()
	switch {
	case walks > 1 && m.FindsZ():
		arithmetic += (walks - 1) * m.OpenSeconds()
		bytes *= (walks + 1) / 2
	case walks > 1:
		bytes += (walks + 1) * 4 * float64(z) / samples
		again = m.WalkSeconds()
	}
	historyBytes := 2 * 4 * float64(history) / samples
	kept = overlapped(arithmetic, (bytes+historyBytes)*ByteSeconds(m.StateBytes(particles)+m.BlockBytes(particles)))
	return kept, overlapped(arithmetic+again, bytes*ByteSeconds(m.StateBytes(particles)))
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
	return cacheByteSeconds + missed*(byteSeconds-cacheByteSeconds)
}

// OpenSeconds is what one particle spends on one sample in finding ⟨w,x⟩.
func (m Layout) OpenSeconds() float64 { return MultiplyAddSeconds * float64(m.Data.Dim) }

// CloseSeconds is what one particle spends on one sample in moving its parameters.
func (m Layout) CloseSeconds() float64 {
	product, parameter := m.OpenSeconds(), closingOperations*MultiplyAddSeconds
	if m.Gated() {
		product *= gateShare
	}
	if m.Sphere > 0 {
		parameter *= 2
	}
	if m.Temperature > 0 {
		parameter += normalSeconds
	}
	return product + parameter*float64(m.Width())/float64(m.BlockSamples())
}

// WalkSeconds is what one particle spends on one sample in one try, besides the matrix products.
func (m Layout) WalkSeconds() float64 {
	operations := 0.5 * float64(m.BlockSamples()-m.BatchSize())
	switch {
	case m.Gated():
		operations *= gateShare
	case m.Turns():
		operations += turningOperations
	case m.Train.A && !m.RunsA():
		operations *= 2
	}
	return m.unitSeconds() + operations*MultiplyAddSeconds
}

func (m Layout) unitSeconds() float64 {
	if m.smooth {
		return smoothOperations * MultiplyAddSeconds
	}
	return straightOperations * MultiplyAddSeconds
}
