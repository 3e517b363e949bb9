package layout

import (
	"math"

	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/pkg/model"
)

// Sizes in bytes up to which a shard spends memory or bandwidth to save arithmetic.
const (
	FirstCacheBytes  = 36 << 10
	secondCacheBytes = 512 << 10
	cacheBytes       = 24 << 20
	SpareBytes       = 512 << 20 // the largest state that is worth a second copy
	sampleBytes      = 256 << 20 // for all threads' copies of the samples
)

// cachedDim is the largest d at which one half of a tile's w stays in the first cache.
const cachedDim = 128

// Record is a tile's memory: its rows of a, b, w1 … wd in float32, then as many rows with what rounding
// dropped from them. Unless the Mode is FixedA, a first row tells particles from padding.
type Record struct {
	High, Low, Size int // offsets in floats
}

// Record lays out the tiles of this model.
func (m Layout) Record() Record {
	high := 0
	if m.Mode() != kernel.FixedA {
		high = kernel.Tile
	}
	half := m.Width() * kernel.Tile
	return Record{high, high + half, high + 2*half}
}

// FusesProduct says whether the recurrence's kernel finds ⟨w,x⟩ itself, in registers, when z need not be stored.
func (m Layout) FusesProduct() bool {
	return m.Data.Dim <= 16 || (m.Walks() && m.leastGroup()*m.Data.Dim <= cachedDim)
}

// FindsZ says whether each try of a whole block finds ⟨w,x⟩ again, because reading w costs less than reading a stored
// z.
func (m Layout) FindsZ() bool { return m.Data.Dim <= 10 }

// BlockBuffers is the most rows of z and of history that a tile needs for a block.
func (m Layout) BlockBuffers() (z, history int) {
	z = m.HeldOutSamples()
	if m.PacksSlopes() {
		return z, CeilDiv(m.BlockSamples(), kernel.LeastPackedBits)
	}
	return z, m.RunningRows() + m.BlockSamples()*m.Mode().HistoryRows()
}

// RunningRows is how many rows a tile needs before its history. On a sphere, each sample of a batch has one.
func (m Layout) RunningRows() int {
	if m.BlocksOnSphere() {
		return m.Mode().RunningRows() + m.BatchSize() - 1
	}
	return m.Mode().RunningRows()
}

// Policy is what a shard keeps and fetches, given its size. None of it changes the bits.
type Policy struct {
	KeepsZ       bool // ⟨w,x⟩ of the current block, for all particles
	KeepsHistory bool // the history of a whole block that was tried
	KeepsBoth    bool // that history, even if z is kept too
	KeepsTries   bool // the state after several blocks that were tried
	Fetches      bool // the next tiles
	FetchesRows  bool // of the tile that is being moved, since the cache has no room for another
}

// Policy chooses for a shard of so many particles and threads, on some kernels.
func (m Layout) Policy(particles, threads int, kernels *kernel.Set) Policy {
	m.slowness = kernels.Slowness()
	kept, repeated := m.blockSeconds(particles, Tries{Full: 1})
	keptAfterTwo, repeatedAfterTwo := m.blockSeconds(particles, Tries{FromZero: 1, Full: 1})
	return Policy{
		KeepsBoth:    m.PacksSlopes() || keptAfterTwo <= repeatedAfterTwo,
		KeepsZ:       m.keepsBlocks(particles),
		KeepsHistory: m.PacksSlopes() || kept <= repeated,
		KeepsTries:   m.StateBytes(particles) <= SpareBytes,
		Fetches:      m.StateBytes(particles/threads) > secondCacheBytes,
		FetchesRows:  2*m.StateBytes(1) > secondCacheBytes,
	}
}

// GroupTiles is how many tiles go through a plan together: as many as fit the first-level cache.
func (m Layout) GroupTiles() int {
	bytes := m.StateBytes(1) + m.BlockBytes(1)
	if m.FindsZ() {
		bytes -= float64(m.HeldOutSamples() * kernel.RowBytes)
	}
	return max(int(FirstCacheBytes/bytes), m.leastGroup())
}

// leastGroup is 2 where a walk's activation is so slow that one tile should overlap another.
func (m Layout) leastGroup() int {
	if m.Walks() && m.smooth {
		return 2
	}
	return 1
}

// Parts is into how many parts some slabs are cut. Each part repeats the samples, which costs about
// as much as two tiles; large shards have several for each thread, so that a slow one gets help.
func (m Layout) Parts(slabs model.Span, threads int) int {
	const partTiles, mostForEach = 512, 4
	tiles := m.SlabTile(slabs.To) - m.SlabTile(slabs.From)
	count := threads
	if threads > 1 {
		count *= min(max(tiles/(partTiles*threads), 1), mostForEach)
	}
	return max(min(count, slabs.Len(), int(sampleBytes/m.partBytes())), 1)
}

// partBytes is the memory of a part beside its particles.
func (m Layout) partBytes() float64 {
	copies := 3.0 // the samples by rows and by columns, and their coefficients
	if m.PacksSlopes() {
		copies += 4 // for the tables
	} else if 4*m.Width()*m.BlockSamples() > FirstCacheBytes {
		copies += 2 // for the columns and the coefficients in panels
	}
	samples := min(float64(m.Steps)*float64(m.BatchSize()), float64(m.WindowSamples())) + float64(m.BlockSamples())
	bytes := copies*4*samples*float64(m.Width()+kernel.Tile) + 2*(m.BlockBytes(1)+m.StateBytes(1))
	if m.Outputs() > 1 {
		const outputBytes = 56 // a label, its exact sum, and the residuals in the log
		bytes += outputBytes * float64(m.Outputs()*m.WindowSamples())
		if m.WindowSamples() >= 2*m.BatchSize() { // a try of several steps needs a whole slab at hand
			bytes += float64(m.SlabTiles()) * (m.BlockBytes(1) + m.StateBytes(1))
		}
	}
	return bytes
}

func tilesOf(particles int) float64 { return math.Ceil(float64(particles) / kernel.Tile) }

// StateBytes is the room for the records of so many particles.
func (m Layout) StateBytes(particles int) float64 {
	return tilesOf(particles) * 4 * float64(m.Record().Size)
}

// BlockBytes is the room for ⟨w,x⟩ and the history of one block.
func (m Layout) BlockBytes(particles int) float64 {
	z, history := m.BlockBuffers()
	return tilesOf(particles) * kernel.RowBytes * float64(z+history)
}

// keptBytes is what a shard keeps of that, if it keepsBlocks.
func (m Layout) keptBytes(particles int) float64 {
	if m.TriesLeaveHistory() {
		return m.BlockBytes(particles)
	}
	return tilesOf(particles) * kernel.RowBytes * float64(m.HeldOutSamples())
}

// keepsBlocks says whether a shard has room for the z and the history of the current block. Only a large batch is too
// long for that.
func (m Layout) keepsBlocks(particles int) bool {
	return m.BlockSamples() <= kernel.Tile || m.keptBytes(particles) <= cacheBytes
}

// ShardBytes is the memory that a shard of so many particles needs, at most.
func (m Layout) ShardBytes(particles int) int64 {
	bytes := m.StateBytes(particles)
	bytes += min(bytes, SpareBytes)
	if m.keepsBlocks(particles) {
		bytes += m.keptBytes(particles)
	} else {
		bytes += cacheBytes
	}
	part := m.partBytes()
	bytes += part + min(part*tilesOf(particles), sampleBytes)
	return int64(min(bytes, 1<<62))
}
