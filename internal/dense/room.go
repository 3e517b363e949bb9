package dense

import (
	"sync"
	"unsafe"

	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/pkg/model"
)

const (
	// slabTiles bounds how many particles' predictions are added in float32.
	slabTiles = 16
	// slabBytes keeps a slab of particles in the first cache, unless one tile is more than that.
	slabBytes = 32 << 10
	// floatBytes is the size of a float32: the kernels' strides are in bytes.
	floatBytes = 4
)

type row = [kernel.Tile]float32

// A tile's rows: the kernels want a row of ones before that of a.
const (
	rowOnes = iota
	rowA
	rowB
)

// room is the memory of one job. Being large, it begins on a page, so its rows lie on cache lines.
type room struct {
	z         [chunk]row
	responses [2 * chunk]row // for each point, the slopes and then the values
	lanes     [chunk * kernel.Lanes]float32
	totals    [chunk]float32
	zeros     [2 * chunk]float32
	wide      [slabTiles * kernel.Tile]float64
	narrowed  [slabTiles * kernel.Tile]float32
	tiles     []row

	*Layer
	points *Points
	// The kernels' arguments lie here, since they would escape from the stack.
	steps     kernel.Steps
	product   kernel.Product
	reduction kernel.Reduction
}

var rooms = sync.Pool{New: func() any { return new(room) }}

func borrow(layer *Layer, points *Points) *room {
	r := rooms.Get().(*room)
	r.Layer, r.points = layer, points
	return r
}

func (r *room) release() {
	r.Layer, r.points, r.steps, r.product = nil, nil, kernel.Steps{}, kernel.Product{}
	rooms.Put(r)
}

func (r *room) tileRows() int { return rowB + r.points.inputs }

// capacity is the number of particles in a slab.
func (r *room) capacity() int {
	return kernel.Tile * min(max(slabBytes/(r.tileRows()*kernel.RowBytes), 1), slabTiles)
}

// load lays b and w out in tiles, which are followed by some spare rows. All else is 0.
func (r *room) load(rows []float64, spare int) (particles int) {
	width := r.points.width()
	particles = len(rows) / width
	size := tilesFor(particles)*r.tileRows() + spare
	if cap(r.tiles) < size {
		r.tiles = make([]row, max(size, 2*slabBytes/kernel.RowBytes))
	}
	r.tiles = r.tiles[:size]
	clear(r.tiles)
	for i := range particles {
		inner := rows[i*width+model.ColumnB : (i+1)*width]
		tile := r.tiles[i/kernel.Tile*r.tileRows()+rowB:][:len(inner)]
		for j, value := range inner {
			tile[j][uint(i)%kernel.Tile] = flush(value)
		}
	}
	return particles
}

// predict adds a slab's weighted predictions to the sums of the chunks from … to−1.
func (r *room) predict(sums, rows []float64, from, to int, weight func(particle int) float64) {
	particles := r.load(rows, 0)
	for i := range particles {
		r.wide[i] = weight(i) * rows[i*r.points.width()+model.ColumnA]
	}
	size := r.unit.Gain * narrow(r.narrowed[:], r.wide[:particles])
	for i, a := range r.narrowed[:particles] {
		r.tiles[i/kernel.Tile*r.tileRows()+rowA][i%kernel.Tile] = a
	}
	clear(r.lanes[:])
	for first := from * chunk; first < min(to*chunk, len(sums)); first += chunk {
		count := min(chunk, len(sums)-first)
		r.steps = kernel.Steps{
			Tiles: tilesFor(particles), Count: count, Unit: &r.unit.Table[0], Sums: &r.lanes[0],
			A: &r.tiles[rowA][0], ATile: r.tileRows() * kernel.RowBytes,
			Terms: r.points.inputs, W: kernel.RowBytes,
			X: &r.points.byInput[r.points.place(first)], XStride: floatBytes * chunk,
		}
		r.kernels.Steps[r.unit.Form][kernel.Frozen](&r.steps)
		r.reduction = kernel.Reduction{Count: count, Sums: &r.lanes[0], Out: &r.totals[0]}
		r.kernels.Reduce(&r.reduction)
		for k, total := range r.totals[:count] {
			sums[first+k] += size * float64(total)
		}
	}
}

// gradient sets out to that of one tile of particles, over the chunks from … to−1. The residuals are in units of size.
func (r *room) gradient(out, rows []float64, from, to int, residuals []float32, size float64) {
	width := r.points.width()
	particles := r.load(rows, 2*width)
	for i := range kernel.Tile {
		r.tiles[rowOnes][i], r.tiles[rowA][i] = 1, 1
	}
	high, low := r.tiles[r.tileRows():][:width], r.tiles[r.tileRows()+width:]
	for first := from * chunk; first < min(to*chunk, len(residuals)); first += chunk {
		part := residuals[first:min(first+chunk, len(residuals))]
		r.respond(first, part)
		r.accumulate(high[:model.ColumnB], &r.responses[1], &part[0], len(part), kernel.Fetch{})
		next := r.fetch(&r.points.byInput[r.points.place(min(first+chunk, len(residuals)-1))])
		r.accumulate(high[model.ColumnB:], &r.responses[0], &r.points.byPoint()[first*r.points.inputs], len(part), next)
	}
	size *= r.unit.Gain
	for i := range particles {
		factor := size
		for j := range high {
			out[i*width+j] = factor * (float64(high[j][uint(i)%kernel.Tile]) + float64(low[j][uint(i)%kernel.Tile]))
			factor = size * rows[i*width+model.ColumnA]
		}
	}
}

// respond finds the tile's values at a chunk of points, and its slopes times their residuals.
func (r *room) respond(first int, residuals []float32) {
	r.product = kernel.Product{
		Tiles: 1, Rows: len(residuals), Terms: r.points.inputs, Out: &r.z[0][0],
		In: &r.tiles[rowB][0], InStride: kernel.RowBytes,
		Coef: &r.points.byInput[r.points.place(first)], CoefStride: floatBytes * chunk,
		Fetch: r.fetch(&r.points.byPoint()[first*r.points.inputs]),
	}
	r.kernels.Multiply(&r.product)
	r.steps = kernel.Steps{
		Tiles: 1, Count: len(residuals), Unit: &r.unit.Table[0], Sums: &r.lanes[0], Coef: &r.zeros[0],
		Z: &r.z[0][0], A: &r.tiles[rowA][0], Scales: &residuals[0], Slopes: &r.responses[0][0],
	}
	r.kernels.Steps[r.unit.Form][kernel.MovingA](&r.steps)
}

// accumulate adds to sums[j] the total, over some points k, of factors[k][j] times every other row of responses.
func (r *room) accumulate(sums []row, responses *row, factors *float32, points int, next kernel.Fetch) {
	r.product = kernel.Product{
		Tiles: 1, Rows: len(sums), Terms: points, Out: &sums[0][0], Low: r.points.width() * kernel.RowBytes,
		In: &responses[0], InStride: 2 * kernel.RowBytes,
		Coef: factors, CoefStride: floatBytes * len(sums), Fetch: next,
	}
	r.kernels.Accumulate(&r.product)
}

// fetch has a product over one chunk bring another into the cache. Each of its turns uses PanelRows inputs.
func (r *room) fetch(inputs *float32) kernel.Fetch {
	stride := floatBytes * kernel.PanelRows / r.kernels.Strips
	return kernel.Fetch{Ahead: uintptr(unsafe.Pointer(inputs)), Stride: stride}
}
