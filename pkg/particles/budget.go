package particles

import (
	"math"

	"github.com/meanfield/meanfield/pkg/internal/kernel"
)

// Sizes in bytes up to which a shard spends memory or bandwidth to save arithmetic.
const (
	firstCacheBytes  = 36 << 10
	secondCacheBytes = 512 << 10
	historyBytes     = 4 << 20
	cacheBytes       = 24 << 20
	spareBytes       = 512 << 20 // the largest state that is worth a second copy
	sampleBytes      = 256 << 20 // for all threads' copies of the samples
)

// policy is what a shard keeps and fetches, given its size. None of it changes the bits.
type policy struct {
	keepsZ       bool // ⟨w,x⟩ of the open block, for all particles
	keepsHistory bool // the history of a whole block that was tried
	keepsTries   bool // the state after several blocks that were tried
	fetches      bool
}

func (m *Model) policy(particles, threads int) policy {
	return policy{
		keepsZ:       m.keepsBlocks(particles),
		keepsHistory: m.gated() || m.blockBytes(particles) <= historyBytes,
		keepsTries:   m.stateBytes(particles) <= spareBytes,
		fetches:      m.stateBytes(particles/threads) > secondCacheBytes,
	}
}

// groupTiles is how many tiles go through a plan together: as many as fit the first-level cache.
func (m *Model) groupTiles() int {
	if m.findsZ() {
		return 8 // most tries read only half of the state, and whole pages of overlaps are quicker
	}
	return max(int(firstCacheBytes/(m.stateBytes(1)+m.blockBytes(1))), 1)
}

// parts is into how many parts some slabs are cut. Each part repeats the samples, which costs about
// as much as two tiles; large shards have several for each thread, so that a slow one gets help.
func (m *Model) parts(slabs Span, threads int) int {
	tiles := m.slabTile(slabs.To) - m.slabTile(slabs.From)
	count := threads
	if threads > 1 {
		count *= min(max(tiles/(512*threads), 1), 4)
	}
	return max(min(count, slabs.Len(), int(sampleBytes/m.partBytes())), 1)
}

// partBytes is the memory of a part beside its particles.
func (m *Model) partBytes() float64 {
	copies := 3.0
	if m.gated() {
		copies += 4 // for the tables
	}
	rows := min(float64(m.Steps)*float64(m.batch()), float64(m.windowRows())) + float64(m.blockRows())
	return copies*4*rows*float64(m.Width()+tileSize) + 2*(m.blockBytes(1)+m.stateBytes(1))
}

func (m *Model) stateBytes(particles int) float64 {
	return math.Ceil(float64(particles)/tileSize) * 4 * float64(m.record().size)
}

// blockBytes is the room for ⟨w,x⟩ and the history of one block.
func (m *Model) blockBytes(particles int) float64 {
	z, slopes := m.blockBuffers()
	return math.Ceil(float64(particles)/tileSize) * kernel.RowBytes * float64(z+slopes)
}

// keepsBlocks says whether a shard holds the open block for all its particles.
func (m *Model) keepsBlocks(particles int) bool {
	return m.blockRows() <= tileSize || m.blockBytes(particles) <= cacheBytes
}

// ShardBytes is the memory that a shard of so many particles needs, at most.
func (m *Model) ShardBytes(particles int) int64 {
	bytes := m.stateBytes(particles)
	bytes += min(bytes, spareBytes)
	if m.keepsBlocks(particles) {
		bytes += m.blockBytes(particles)
	} else {
		bytes += cacheBytes
	}
	part := m.partBytes()
	bytes += part + min(part*math.Ceil(float64(particles)/tileSize), sampleBytes)
	return int64(min(bytes, 1<<62))
}

// windowRows is the most samples that one exchange tries, unless a single block has more.
func (m *Model) windowRows() int { return min(4096, 1<<21/(m.Width()+tileSize)) }

// StepWork estimates the cost of a step, in multiply-adds.
func (m *Model) StepWork() float64 {
	const perSample, perNormal = 5000, 50
	particles := float64(m.tiles()+1) * tileSize
	work := float64(m.batch()) * (particles*(m.productWork()+2*m.passWork()) + perSample)
	if m.Temperature > 0 {
		work += particles * float64(m.Width()) * perNormal
	}
	return work
}

// gateShare is what a lookup costs, over the multiply-adds that it replaces.
const gateShare = 0.35

// productWork is what one particle spends on one sample in opening and closing blocks.
func (m *Model) productWork() float64 {
	if m.gated() {
		return (1 + gateShare) * float64(m.Data.Dim)
	}
	return 2 * float64(m.Data.Dim)
}

// passWork is what one particle spends on one sample in one try, besides the matrix products.
func (m *Model) passWork() float64 {
	history := 0.5 * float64(m.blockRows()-m.batch()) * float64(m.historyRows())
	if m.gated() {
		history *= gateShare
	}
	work := 6 + history
	if m.Activation.smooth() {
		work += 25
	}
	return work
}
