package particles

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
func (m *Model) windowSizes(steps int64) (samples, dim, rows, window float64) {
	batch := float64(m.batch())
	return float64(m.tiles()*tileSize) * batch, float64(m.Data.Dim), float64(m.blockRows()), float64(steps) * batch
}

// totalCost turns the costs of one particle and sample into those of a step.
func (m *Model) totalCost(steps int64, samples, fixed, perPass, exchange float64) rung {
	return rung{fixed: samples * fixed, perPass: samples*perPass + residualWork*float64(m.batch()) + exchange/float64(steps)}
}

func (m *Model) processorCost(steps int64, link Link) rung {
	samples, dim, rows, window := m.windowSizes(steps)
	products := m.productWork() + 5*dim/rows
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
	if bytes := m.stateBytes(m.N) + m.blockBytes(m.N); bytes > 2*cacheBytes {
		perByte = byteWork
	} else if bytes > 2*secondCacheBytes {
		perByte = cacheByteWork
	}
	state := 2 * float64(m.StateSize()) * perByte  // read and written
	opening := max(products, state/rows+8*perByte) // memory and arithmetic overlap
	var fixed, perPass float64
	switch pass := m.passWork(); {
	case steps > m.blockSteps():
		// The first try needs only one product, and no history.
		perPass = products + pass + state/window
		fixed = dim + pass/2 + state/window/2 - perPass
		if m.stateBytes(m.N) > spareBytes {
			fixed += perPass // the last try is not kept, so the commit repeats it
		}
	case steps == m.blockSteps() && steps > 1 && m.findsZ():
		fixed, perPass = products-dim-pass/2, max(pass+dim, state/rows/2)
	case steps == m.blockSteps() && steps > 1:
		fixed, perPass = opening-pass/2, max(pass, 4*perByte)
	case m.blockSteps() == 1:
		perPass = max(products+pass, state/rows)
	default:
		// Each try reads z, writes its history, and reads that of half a block.
		_, history := m.blockBuffers()
		fixed, perPass = opening, 1.5*pass+(12+2*float64(history)/window)*perByte
	}
	return m.totalCost(steps, samples, fixed, perPass, exchange)
}

// A card keeps no z between tries, and is never quicker than when it is full. It holds a small w
// on the chip for a whole window.
func (m *Model) cardCost(steps int64) rung {
	samples, dim, rows, window := m.windowSizes(steps)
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
	return m.totalCost(steps, max(samples, gpuThreads*float64(m.batch())), fixed, perPass, gpuExchangeWork)
}
