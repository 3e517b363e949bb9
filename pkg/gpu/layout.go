package gpu

import (
	"slices"

	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/pkg/particles"
)

// Sizes in bytes.
const (
	columnBytes  = 2 * kernel.RowBytes // high and low halves of one parameter, for a tile
	sharedLimit  = 48 << 10            // shared memory that every card grants a block
	scratchLimit = 512 << 20           // for tries, if there is no room to copy all the particles
	pieceBytes   = 16 << 20            // particles or samples that cross the bus together
)

// replicas is how many copies of the totals the blocks share out.
const replicas = 16

// chunkRows lists the numbers of samples that a sweep kernel is compiled for.
var chunkRows = []int{8, 16, 24, 36, 48}

// shape is how a model lies on a card. It depends on the model alone, and so do the bits.
type shape struct {
	dim, padded int
	batch       int
	rows        int // samples in a chunk
	blockRows   int // samples in a block, at most
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func shapeOf(m *particles.Model) shape {
	s := shape{dim: m.Data.Dim, padded: 4 * ceilDiv(m.Data.Dim, 4), batch: max(m.Batch, 1)}
	// A sample costs 2d multiply-adds, and one for each row of its chunk. Longer chunks move w less often.
	most := 48
	if s.dim <= 128 {
		most = 24
	}
	fitting, _ := slices.BinarySearch(chunkRows, min(layout.Of(m).BlockSamples(), most))
	s.rows = chunkRows[fitting]
	s.blockRows = min(layout.Of(m).BlockSamples(), max(s.rows/s.batch, 1)*s.batch)
	return s
}

func (s shape) tileBytes() int { return (particles.ColumnW + s.padded) * columnBytes }

// headFloats is the size of Chunk in sweep.h.
func (s shape) headFloats() int { return s.linksAt() + s.rows*s.rows }
func (s shape) linksAt() int    { return (1 + s.rows) * sampleFloats }

func (s shape) chunkFloats() int { return s.headFloats() + s.rows*s.padded }

// shared is the bytes of shared memory for a sweep, and whether those hold the tile's w.
func (s shape) shared() (bytes int, onChip bool) {
	const piece = 40
	stage := 4 * (s.headFloats() + s.rows + piece*s.rows)
	if all := stage + s.padded*columnBytes; all <= sharedLimit {
		return all, true
	}
	return stage, false
}

// pieceChunks is how many chunks go to the card together, when there is a choice.
func (s shape) pieceChunks() int { return max(min(pieceBytes/(4*s.chunkFloats()), 4096/s.rows), 1) }

// scratchTiles is the fewest spare records that a shard of so many tiles works with.
func (s shape) scratchTiles(tiles int) int { return min(tiles, max(scratchLimit/s.tileBytes(), 1)) }

// ShardBytes is the memory that a shard of so many particles needs on a card.
func ShardBytes(m *particles.Model, count int) int64 {
	s, tiles := shapeOf(m), ceilDiv(count, kernel.Tile)
	state := float64(tiles+s.scratchTiles(tiles)) * float64(s.tileBytes())
	// One exchange commits a piece and tries a window; either may begin or end inside a block.
	chunks := s.pieceChunks() + (ceilDiv(layout.Of(m).WindowSamples(), s.blockRows)+3)*ceilDiv(s.blockRows, s.rows)
	perChunk := 4*s.chunkFloats() + s.rows*(4+8*sumWords*(replicas+1))
	return int64(min(state+float64(chunks)*float64(perChunk)+float64(max(pieceBytes, s.tileBytes())), 1<<62))
}

// HostBytes is roughly the memory that a shard needs on the host, whatever its size: the samples are
// drawn, transposed and cut into chunks there.
func HostBytes(m *particles.Model) int64 { return 3 * min(ShardBytes(m, 0), 1<<60) }
