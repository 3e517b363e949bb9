package particles

import "github.com/meanfield/meanfield/pkg/internal/kernel"

// Everything in this file depends on the Model alone. That is why the bits of a run do not depend
// on threads, workers or faults.

const tileSize = kernel.Tile

func ceilDiv[T int | int64](a, b T) T { return (a + b - 1) / b }

func (m *Model) tiles() int { return ceilDiv(m.N, tileSize) }

// Slabs is the number of slabs. A slab is up to 1024 consecutive particles whose predictions are
// added in float32 before they join an exact Sum, so it is never split among threads or shards.
func (m *Model) Slabs() int {
	return ceilDiv(m.tiles(), min(max(160/m.Data.Dim, m.tiles()/128, 1), 16))
}

// slabTile is the first tile of a slab.
func (m *Model) slabTile(slab int) int { return slab * m.tiles() / m.Slabs() }

// SlabSpan returns the particles of slabs from … to−1.
func (m *Model) SlabSpan(from, to int) Span {
	return Span{min(m.slabTile(from)*tileSize, m.N), min(m.slabTile(to)*tileSize, m.N)}
}

// slabAt returns the first slab that begins at or after a particle.
func (m *Model) slabAt(particle int) int {
	return ceilDiv(ceilDiv(particle, tileSize)*m.Slabs(), m.tiles())
}

// blockSteps is the length of a block: steps that reach the particles together, as two matrix
// products. A longer block moves w through memory less often, and pays for more history a step.
func (m *Model) blockSteps() int64 {
	if m.Temperature > 0 {
		return 1
	}
	var rows int
	switch dim := m.Data.Dim; {
	case dim > 512 || (m.gated() && dim > 128):
		rows = 48
	case m.gated() && dim > 2:
		rows = 24
	case dim <= 6 && !m.gated():
		rows = 8
	case dim <= 16:
		rows = 12
	case dim <= 128 && m.Train.A:
		rows = 16
	case dim <= 128:
		rows = 24
	default:
		rows = 36
	}
	return int64(max(rows/m.batch(), 1))
}

func (m *Model) blockRows() int { return int(m.blockSteps()) * m.batch() }

// heldOutRows is the length of a block of held-out samples.
func (m *Model) heldOutRows() int { return max(m.blockRows(), kernel.PanelRows) }

// findsZ says whether each try finds ⟨w,x⟩ again, because w is less to read than a block of z.
func (m *Model) findsZ() bool { return m.Data.Dim <= 10 && m.gated() }

// blockBuffers is the most rows of z and of history that a tile needs for a block.
func (m *Model) blockBuffers() (z, history int) {
	if !m.findsZ() {
		z = m.heldOutRows()
	}
	if m.gated() {
		return z, ceilDiv(m.blockRows(), kernel.LeastGateBits)
	}
	return z, m.blockRows() * m.historyRows()
}

// gated says whether the history is one bit for each sample and particle: see kernel.Gates.
func (m *Model) gated() bool { return !m.Train.A && m.Activation.ramp() }

// blockEnd returns where the block that holds a step ends.
func (m *Model) blockEnd(step int64) int64 {
	length := m.blockSteps()
	return min((step/length+1)*length, m.StopAfter(step))
}

// RestAfter returns the first step, from the given one on, at which an Engine can be exported.
func (m *Model) RestAfter(step int64) int64 {
	if step <= 0 {
		return 0
	}
	return m.blockEnd(step - 1)
}

// A tile's record is its rows of a, b, w1 … wd in float32, then as many rows with what rounding
// dropped from them. If a is trained, a first row tells particles from padding.
type record struct {
	high, low, size int // offsets in floats
}

func (m *Model) record() record {
	high := 0
	if m.Train.A {
		high = tileSize
	}
	half := m.Width() * tileSize
	return record{high, high + half, high + 2*half}
}

// trainedFeatures is the range of 1, x1 … xd whose weights b, w1 … wd are trained.
func (m *Model) trainedFeatures() Span {
	trained := Span{1, 1}
	if m.Train.B {
		trained.From = 0
	}
	if m.Train.W {
		trained.To += m.Data.Dim
	}
	return trained
}

// historyRows is how many rows a tile records for each sample of a block.
func (m *Model) historyRows() int {
	if m.Train.A {
		return 2
	}
	return 1
}
