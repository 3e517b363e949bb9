package layout

import (
	"math"

	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/pkg/model"
)

// Sizes in bytes up to which a shard spends memory or bandwidth to save arithmetic.
const (
	firstCacheBytes  = 36 << 10
	SecondCacheBytes = 512 << 10
	historyBytes     = 4 << 20
	CacheBytes       = 24 << 20
	SpareBytes       = 512 << 20 // the largest state that is worth a second copy
	sampleBytes      = 256 << 20 // for all threads' copies of the samples
)

// Policy is what a shard keeps and fetches, given its size. None of it changes the bits.
type Policy struct {
	KeepsZ       bool // ⟨w,x⟩ of the open block, for all particles
	KeepsHistory bool // the history of a whole block that was tried
	KeepsTries   bool // the state after several blocks that were tried
	Fetches      bool
}

func (m Layout) Policy(particles, threads int) Policy {
	return Policy{
		KeepsZ:       m.keepsBlocks(particles),
		KeepsHistory: m.Gated() || m.BlockBytes(particles) <= historyBytes,
		KeepsTries:   m.StateBytes(particles) <= SpareBytes,
		Fetches:      m.StateBytes(particles/threads) > SecondCacheBytes,
	}
}

// GroupTiles is how many tiles go through a plan together: as many as fit the first-level cache.
func (m Layout) GroupTiles() int {
	if m.FindsZ() {
		return 8 // most tries read only half of the state, and whole pages of overlaps are quicker
	}
	return max(int(firstCacheBytes/(m.StateBytes(1)+m.BlockBytes(1))), 1)
}

// Parts is into how many parts some slabs are cut. Each part repeats the samples, which costs about
// as much as two tiles; large shards have several for each thread, so that a slow one gets help.
func (m Layout) Parts(slabs model.Span, threads int) int {
	tiles := m.SlabTile(slabs.To) - m.SlabTile(slabs.From)
	count := threads
	if threads > 1 {
		count *= min(max(tiles/(512*threads), 1), 4)
	}
	return max(min(count, slabs.Len(), int(sampleBytes/m.partBytes())), 1)
}

// partBytes is the memory of a part beside its particles.
func (m Layout) partBytes() float64 {
	copies := 3.0
	if m.Gated() {
		copies += 4 // for the tables
	}
	rows := min(float64(m.Steps)*float64(m.BatchSize()), float64(m.WindowRows())) + float64(m.BlockRows())
	return copies*4*rows*float64(m.Width()+tileSize) + 2*(m.BlockBytes(1)+m.StateBytes(1))
}

func (m Layout) StateBytes(particles int) float64 {
	return math.Ceil(float64(particles)/tileSize) * 4 * float64(m.Record().Size)
}

// BlockBytes is the room for ⟨w,x⟩ and the history of one block.
func (m Layout) BlockBytes(particles int) float64 {
	z, slopes := m.BlockBuffers()
	return math.Ceil(float64(particles)/tileSize) * kernel.RowBytes * float64(z+slopes)
}

// keepsBlocks says whether a shard holds the open block for all its particles.
func (m Layout) keepsBlocks(particles int) bool {
	return m.BlockRows() <= tileSize || m.BlockBytes(particles) <= CacheBytes
}

// ShardBytes is the memory that a shard of so many particles needs, at most.
func (m Layout) ShardBytes(particles int) int64 {
	bytes := m.StateBytes(particles)
	bytes += min(bytes, SpareBytes)
	if m.keepsBlocks(particles) {
		bytes += m.BlockBytes(particles)
	} else {
		bytes += CacheBytes
	}
	part := m.partBytes()
	bytes += part + min(part*math.Ceil(float64(particles)/tileSize), sampleBytes)
	return int64(min(bytes, 1<<62))
}

// WindowRows is the most samples that one exchange tries, unless a single block has more.
func (m Layout) WindowRows() int { return min(4096, 1<<21/(m.Width()+tileSize)) }

// StepWork estimates the cost of a step, in multiply-adds.
func (m Layout) StepWork() float64 {
	const perSample, perNormal = 5000, 50
	particles := float64(m.Tiles()+1) * tileSize
	work := float64(m.BatchSize()) * (particles*(m.ProductWork()+2*m.PassWork()) + perSample)
	if m.Temperature > 0 {
		work += particles * float64(m.Width()) * perNormal
	}
	return work
}

// gateShare is what a lookup costs, over the multiply-adds that it replaces.
const gateShare = 0.35

// ProductWork is what one particle spends on one sample in opening and closing blocks.
func (m Layout) ProductWork() float64 {
	if m.Gated() {
		return (1 + gateShare) * float64(m.Data.Dim)
	}
	return 2 * float64(m.Data.Dim)
}

// PassWork is what one particle spends on one sample in one try, besides the matrix products.
func (m Layout) PassWork() float64 {
	history := 0.5 * float64(m.BlockRows()-m.BatchSize()) * float64(m.HistoryRows())
	if m.Gated() {
		history *= gateShare
	}
	work := 6 + history
	if m.smooth {
		work += 25
	}
	return work
}
