package particles

import (
	"math"

	"github.com/meanfield/meanfield/pkg/internal/kernel"
)

// Everything in this file depends on the Model alone. That is why the bits of a run do not depend
// on threads, workers or faults.

const tileSize = kernel.Tile

func ceilDiv[T int | int64](a, b T) T { return (a + b - 1) / b }

func (m *Model) tiles() int { return ceilDiv(m.N, tileSize) }

// Slabs is the number of slabs. A slab is up to 1024 consecutive particles whose predictions are
// added in float32 before they join an exact Sum, so it is never split among threads or shards.
func (m *Model) Slabs() int {
	return ceilDiv(m.tiles(), min(max(160/m.Data.Dim, m.tiles()/256, 1), 16))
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
	rows := 4 * math.Sqrt(float64(m.Data.Dim))
	if m.Train.A {
		rows *= 0.75
	}
	panels := min(max(int(math.Round(rows/kernel.PanelRows)), 1), tileSize/kernel.PanelRows)
	return int64(max(panels*kernel.PanelRows/m.batch(), 1))
}

func (m *Model) blockRows() int { return int(m.blockSteps()) * m.batch() }

// heldOutRows is the length of a block of held-out samples, and so the rows of z that a tile has.
func (m *Model) heldOutRows() int { return max(m.blockRows(), kernel.PanelRows) }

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

// Sizes in bytes up to which a shard spends memory or bandwidth to save arithmetic.
const (
	cacheBytes = 24 << 20
	spareBytes = 512 << 20
)

func (m *Model) stateBytes(particles int) float64 {
	return math.Ceil(float64(particles)/tileSize) * 4 * float64(m.record().size)
}

// blockBytes is the room for ⟨w,x⟩ and the history of one block.
func (m *Model) blockBytes(particles int) float64 {
	return math.Ceil(float64(particles)/tileSize) * kernel.RowBytes * float64(m.heldOutRows()) * float64(1+m.historyRows())
}

// keepsBlocks says whether a shard holds the open block for all its particles.
func (m *Model) keepsBlocks(particles int) bool {
	return m.blockRows() <= tileSize || m.blockBytes(particles) <= cacheBytes
}

// ShardBytes is the memory that a shard of so many particles needs, at most.
func (m *Model) ShardBytes(particles int) int64 {
	bytes := m.stateBytes(particles)
	if bytes <= spareBytes {
		bytes *= 2
	}
	if m.keepsBlocks(particles) {
		bytes += m.blockBytes(particles)
	}
	const sampleCopies = 3
	rows := min(float64(m.Steps)*float64(m.batch()), float64(m.windowRows())) + float64(m.blockRows())
	bytes += sampleCopies*4*rows*float64(m.Width()+tileSize) + 2*(m.blockBytes(1)+m.stateBytes(1))
	return int64(min(bytes, 1<<62))
}

// windowRows is the most samples that one exchange tries, unless a single block has more.
func (m *Model) windowRows() int { return min(1<<16, 1<<23/(m.Width()+tileSize)) }

// StepWork estimates the cost of a step, in multiply-adds.
func (m *Model) StepWork() float64 {
	const perSample, perNormal = 5000, 50
	particles := float64(m.tiles()+1) * tileSize
	work := float64(m.batch()) * (particles*(2*float64(m.Data.Dim)+2*m.passWork()) + perSample)
	if m.Temperature > 0 {
		work += particles * float64(m.Width()) * perNormal
	}
	return work
}

// passWork is what one particle spends on one sample in one try, besides the matrix products.
func (m *Model) passWork() float64 {
	work := 8 + 0.7*float64(m.blockRows()-m.batch())*float64(m.historyRows())
	if m.Activation.smooth() {
		work += 25
	}
	return work
}
