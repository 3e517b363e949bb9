package particles

import "github.com/meanfield/meanfield/internal/engine/layout"

// What a step costs in windows of each length. The figures need only rank the lengths.

// Costs in multiply-adds, at about 3·10¹¹ a second on two cores.
const (
	embeddedExchangeWork = 2.5e5
	clusterExchangeWork  = 1e8
	residualWork         = 4e3 // for each sample of a try
	cacheByteWork        = 0.5 // for a byte from the last-level cache
	byteWork             = 3.2 // and from main memory
)

// The same for a card, at 2·10¹³ a second.
const (
	gpuExchangeWork = 4e8
	gpuByteWork     = 8
	gpuThreads      = 5e4
)

// windowSizes returns the particle-samples in a step, d, and the samples in a block and in a window.
func windowSizes(m layout.Layout, steps int64) (samples, dim, rows, window float64) {
	batch := float64(m.BatchSize())
	return float64(m.Tiles()*tileSize) * batch, float64(m.Data.Dim), float64(m.BlockRows()), float64(steps) * batch
}

// totalCost turns the costs of one particle and sample into those of a step.
func totalCost(m layout.Layout, steps int64, samples, fixed, perPass, exchange float64) rung {
	return rung{fixed: samples * fixed, perPass: samples*perPass + residualWork*float64(m.BatchSize()) + exchange/float64(steps)}
}

func processorCost(m layout.Layout, steps int64, link Link) rung {
	samples, dim, rows, window := windowSizes(m, steps)
	products := m.ProductWork() + 5*dim/rows
	if m.Temperature > 0 {
		products = m.StepWork() / samples
	}
	exchange := embeddedExchangeWork
	if link == Cluster {
		exchange = clusterExchangeWork
	} else if float64(steps)*m.StepWork() < 2*threadWork {
		samples, exchange = 2*samples, exchange/8 // so little stays on one thread
	}
	perByte := 0.0
	if bytes := m.StateBytes(m.N) + m.BlockBytes(m.N); bytes > 2*layout.CacheBytes {
		perByte = byteWork
	} else if bytes > 2*layout.SecondCacheBytes {
		perByte = cacheByteWork
	}
	state := 2 * float64(m.StateSize()) * perByte  // read and written
	opening := max(products, state/rows+8*perByte) // memory and arithmetic overlap
	var fixed, perPass float64
	switch pass := m.PassWork(); {
	case steps > m.BlockSteps():
		// The first try needs only one product, and no history.
		perPass = products + pass + state/window
		fixed = dim + pass/2 + state/window/2 - perPass
		if m.StateBytes(m.N) > layout.SpareBytes {
			fixed += perPass // the last try is not kept, so the commit repeats it
		}
	case steps == m.BlockSteps() && steps > 1 && m.FindsZ():
		fixed, perPass = products-dim-pass/2, max(pass+dim, state/rows/2)
	case steps == m.BlockSteps() && steps > 1:
		fixed, perPass = opening-pass/2, max(pass, 4*perByte)
	case m.BlockSteps() == 1:
		perPass = max(products+pass, state/rows)
	default:
		// Each try reads z, writes its history, and reads that of half a block.
		_, history := m.BlockBuffers()
		fixed, perPass = opening, 1.5*pass+(12+2*float64(history)/window)*perByte
	}
	return totalCost(m, steps, samples, fixed, perPass, exchange)
}

// A card keeps no z between tries, and is never quicker than when it is full. It holds a small w
// on the chip for a whole window.
func cardCost(m layout.Layout, steps int64) rung {
	samples, dim, rows, window := windowSizes(m, steps)
	memory, arithmetic := 2*gpuByteWork*float64(m.StateSize()), 2.3*dim+rows+30
	opening, whole := max(dim+rows+30, memory/4/rows), max(arithmetic, memory/rows)
	var fixed, perPass float64
	switch {
	case window <= rows:
		fixed, perPass = whole, opening*rows/window
	case dim <= 80:
		perPass = max(arithmetic, memory/window)
		fixed = opening - perPass
	default:
		fixed, perPass = opening-whole, whole
	}
	return totalCost(m, steps, max(samples, gpuThreads*float64(m.BatchSize())), fixed, perPass, gpuExchangeWork)
}
