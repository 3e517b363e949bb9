package window

import (
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/kernel"
)

// This file estimates what a step costs in windows of each length, in seconds of one core. The figures need only rank
// the lengths.
const (
	clusterExchange = 5e-4
	residualSeconds = 4e-8 // for each residual of a try
)

// The same for a GPU, in seconds of the GPU.
const (
	gpuOperation = 5e-14
	gpuExchange  = 2e-5
	gpuByte      = 4e-13
	gpuThreads   = 5e4 // a GPU is never quicker than with so many particles
)

// sizes describes a window.
type sizes struct {
	dim, block, window float64 // d, and the samples in a block and in the window
	lanes              float64 // particle-samples in a step
}

func sizesOf(m layout.Layout, steps int64) sizes {
	batch := float64(m.BatchSize())
	return sizes{
		dim: float64(m.Data.Dim), block: float64(m.BlockSamples()), window: float64(steps) * batch,
		lanes: float64(m.Tiles()*kernel.Tile) * batch,
	}
}

func cpuCost(m layout.Layout, r candidate, device Device) (fixed, perTry float64) {
	s, steps := sizesOf(m, r.steps), r.steps
	exchange := layout.ExchangeSeconds
	switch {
	case device == Cluster:
		exchange = clusterExchange
	case float64(steps)*m.StepSeconds() < 2*layout.ThreadSeconds || m.Slabs() == 1:
		s.lanes, exchange = 2*s.lanes, exchange/layout.LoneDiscount
	}
	fixed, perTry = particleCost(m, r, s)
	updating := float64(residualSeconds * float64(m.ResidualsPerStep()))
	return s.lanes * fixed, float64(s.lanes*perTry) + updating + exchange/float64(steps)
}

// particleCost is for one particle and one sample. Memory and arithmetic overlap, so the slower one counts.
func particleCost(m layout.Layout, r candidate, s sizes) (fixed, perTry float64) {
	steps, open, recurrence := r.steps, m.ProductSeconds(), m.RecurrenceSeconds()
	products := open + m.UpdateSeconds()
	perByte := layout.ByteSeconds(m.StateBytes(m.N) + m.BlockBytes(m.N))
	state := 2 * float64(m.StateSize()) * perByte // read and written
	switch {
	case steps > m.BlockSteps():
		// The first try needs only one product, and no history. Each try copies the particles.
		const copying = 1.15
		perTry = copying*(products+recurrence) + state/s.window
		fixed = open + recurrence/2 + state/s.window/2 - perTry
		if m.StateBytes(m.N) > layout.SpareBytes {
			fixed += perTry // the last try is not kept, so the commit repeats it
		}
		return fixed, perTry
	case m.BlockSteps() == 1:
		return 0, max(products+recurrence, state/s.block)
	case steps == m.BlockSteps():
		tries := layout.Tries{Full: r.leastTries}
		if r.fromZero {
			tries = layout.Tries{FromZero: 1, Full: r.leastTries - 1}
		}
		least := m.WholeBlockSeconds(tries)
		tries.Full++
		perTry = m.WholeBlockSeconds(tries) - least
		return least - r.leastTries*perTry, perTry
	}
	// Each try reads z, writes its history, and reads that of half a block. None of it stays in the first cache.
	_, history := m.BlockBuffers()
	float := 4 * max(perByte, layout.CacheByteSeconds)
	return max(products, state/s.block+2*float), 1.5*recurrence + (3+float64(history)/2/s.window)*float
}

// A GPU keeps no z between tries. It holds a small w on the chip for a whole window.
func gpuCost(m layout.Layout, steps int64) (fixed, perTry float64) {
	const (
		unitOperations   = 30
		weightOperations = 2.3 // for both products
		onChipDim        = 40
	)
	s := sizesOf(m, steps)
	memory := 2 * gpuByte * float64(m.StateSize())
	arithmetic := (weightOperations*s.dim + s.block + unitOperations) * gpuOperation
	opening := max((s.dim+s.block+unitOperations)*gpuOperation, memory/4/s.block) // reads only the high halves
	oneBlock := max(arithmetic, memory/s.block)
	switch {
	case s.window <= s.block:
		fixed, perTry = oneBlock, opening*s.block/s.window
	case s.dim <= onChipDim:
		perTry = max(arithmetic, memory/s.window)
		fixed = opening - perTry
	default:
		fixed, perTry = opening-oneBlock, oneBlock
	}
	lanes := max(s.lanes, gpuThreads*float64(m.BatchSize()))
	return lanes * fixed, float64(lanes*perTry) + gpuExchange/float64(steps)
}
