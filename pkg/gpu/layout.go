package gpu

import (
	"slices"

	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/pkg/model"
)

// Sizes in bytes.
const (
	floatBytes   = 4
	wordBytes    = 8                   // a float64, an int64 or a pair of float32
	columnBytes  = 2 * kernel.RowBytes // high and low halves of one parameter, for a tile
	sharedLimit  = 18 << 10            // leaves room for all twelve warps on a multiprocessor of an H100
	scratchLimit = 512 << 20           // for tries, if there is no room to copy all the particles
	pieceBytes   = 16 << 20            // particles or samples that cross the bus together
)

// replicas is how many copies of the totals the blocks share out.
const replicas = 16

// chunkRows lists the numbers of samples that a sweep kernel is compiled for.
var chunkRows = []int{8, 16, 24, 36, 48}

// Up to smallDim, a block of one step is cut into chunks of at most smallRows.
const smallDim, smallRows = 128, 24

// BlockSteps is the length of block that suits a GPU, for Model.Blocks. A chunk is a whole block, unless the block is
// one large batch.
//
// With smallRows samples a small w fits in shared memory, and a ramp has its unrolled recurrence. A larger w comes from
// the GPU's memory for each chunk, so it gets the longest. No measurement has checked this rule: bench/gpu/run times
// every length.
func BlockSteps(m *model.Model) int64 {
	s := shape{padded: paddedDim(m), rows: smallRows}
	if _, onChip := s.shared(); !onChip {
		s.rows = slices.Max(chunkRows)
	}
	return int64(max(s.rows/m.BatchSize(), 1))
}

func paddedDim(m *model.Model) int { return 4 * ceilDiv(m.Data.Dim, 4) }

// shape is how a model lies on a GPU. It depends on the model alone, and so do the bits.
type shape struct {
	dim, padded int
	batch       int
	rows        int  // samples in a chunk
	blockRows   int  // samples in a block, at most
	onSphere    bool // the layout's BlocksOnSphere
}

var ceilDiv = layout.CeilDiv[int]

func shapeOf(m *model.Model) shape {
	s := shape{dim: m.Data.Dim, padded: paddedDim(m), batch: m.BatchSize()}
	samples, most := layout.Of(m).BlockSamples(), slices.Max(chunkRows)
	if s.dim <= smallDim && samples == s.batch {
		most = smallRows
	}
	fitting, _ := slices.BinarySearch(chunkRows, min(samples, most))
	s.rows = chunkRows[fitting]
	s.blockRows = min(samples, max(s.rows/s.batch, 1)*s.batch)
	s.onSphere = layout.Of(m).BlocksOnSphere()
	return s
}

func (s shape) splitsBatch() bool { return s.batch > s.rows }

func (s shape) tileBytes() int { return (kernel.RowW + s.padded) * columnBytes }

// headFloats is the size of Chunk in chunk.h.
func (s shape) headFloats() int { return s.effectsAt() + s.rows*s.rows }
func (s shape) effectsAt() int  { return (1 + s.rows) * sampleFloats }

func (s shape) chunkFloats() int { return s.headFloats() + s.rows*s.padded }

// stageBytes is the size of Stage in chunk.h.
func (s shape) stageBytes() int {
	const piece = 40
	return floatBytes * (s.headFloats() + s.rows + piece*s.rows)
}

// shared is the bytes of shared memory for a sweep, and whether those hold the high halves of the tile's w.
func (s shape) shared() (bytes int, onChip bool) {
	if all := s.stageBytes() + s.padded*kernel.RowBytes; all <= sharedLimit {
		return all, true
	}
	return s.stageBytes(), false
}

// pieceChunks is how many chunks go to the GPU together, when there is a choice.
func (s shape) pieceChunks() int {
	return max(min(pieceBytes/(floatBytes*s.chunkFloats()), 4096/s.rows), 1)
}

// scratchTiles is the fewest spare records that a shard of so many tiles works with.
func (s shape) scratchTiles(tiles int) int { return min(tiles, max(scratchLimit/s.tileBytes(), 1)) }

// ShardBytes is the memory that a shard of so many particles needs on a GPU.
func ShardBytes(m *model.Model, count int) int64 {
	s, tiles := shapeOf(m), ceilDiv(count, kernel.Tile)
	const pilotBytes = 4 // for each tile of the shard
	records := tiles + s.scratchTiles(tiles)
	if s.splitsBatch() {
		records += s.scratchTiles(tiles)
	}
	state := float64(records)*float64(s.tileBytes()) + pilotBytes*float64(tiles)
	// One exchange commits a piece and tries a window; either may begin or end inside a block.
	chunks := s.pieceChunks() + (ceilDiv(layout.Of(m).WindowSamples(), s.blockRows)+3)*ceilDiv(s.blockRows, s.rows)
	perChunk := floatBytes*s.chunkFloats() + s.rows*(floatBytes+wordBytes*sumWords*replicas)
	return int64(min(state+float64(chunks)*float64(perChunk)+float64(max(pieceBytes, s.tileBytes())), 1<<62))
}

// HostBytes is roughly the memory that a shard needs on the host, whatever its size: the samples are
// drawn, cut into chunks a window ahead, and pinned there.
func HostBytes(m *model.Model) int64 { return 4 * min(ShardBytes(m, 0), 1<<60) }
