package dense

import (
	"sync"
	"unsafe"

	"gonum.org/v1/gonum/floats"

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
	for tile := range tilesFor(particles) {
		own := rows[tile*kernel.Tile*width : min((tile+1)*kernel.Tile, particles)*width]
		for j := model.ColumnB; j < width; j++ {
			gather(&r.tiles[tile*r.tileRows()+rowB+j-model.ColumnB], own[j:], width)
		}
	}
	return particles
}

// gather fills the beginning of a row with every stride-th value.
func gather(dst *row, values []float64, stride int) {
	for lane, at := uint(0), 0; lane < kernel.Tile && uint(at) < uint(len(values)); lane, at = lane+1, at+stride {
		dst[lane] = flush(values[at])
	}
}

// predict adds a slab's predictions, times any weights and a scale, to the sums of the chunks from … to−1.
func (r *room) predict(sums, rows, weights []float64, scale float64, from, to int) {
	particles, width := r.load(rows, 0), r.points.width()
	outer := r.wide[:particles]
	for i := range outer {
		outer[i] = rows[i*width+model.ColumnA]
	}
	if weights != nil {
		floats.Mul(outer, weights[:particles])
	}
	size := scale * r.unit.Gain * narrow(r.narrowed[:], outer)
	for tile := range tilesFor(particles) {
		copy(r.tiles[tile*r.tileRows()+rowA][:], r.narrowed[tile*kernel.Tile:particles])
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
		if r.capacity() == kernel.Tile { // w outgrows the first cache, and a product reads it less often
			r.open(first, count, r.fetchNext(first))
			r.steps.Terms, r.steps.Z = 0, &r.z[0][0]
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
		next := r.fetchNext(first)
		r.accumulate(high[model.ColumnB:], &r.responses[0], &r.points.byPoint()[first*r.points.inputs], len(part), next)
	}
	factors := r.wide[:particles]
	for i := range factors {
		factors[i] = size * r.unit.Gain
	}
	scatter(out[model.ColumnA:], width, factors, &high[model.ColumnA], &low[model.ColumnA])
	for i := range factors {
		factors[i] *= rows[i*width+model.ColumnA]
	}
	for j := model.ColumnB; j < width; j++ {
		scatter(out[j:], width, factors, &high[j], &low[j])
	}
}

// scatter sets every stride-th value to a factor times the sum of two floats.
func scatter(values []float64, stride int, factors []float64, high, low *row) {
	highs, lows := high[:len(factors)], low[:len(factors)]
	for i, factor := range factors {
		values[i*stride] = factor * (float64(highs[i]) + float64(lows[i]))
	}
}

// open finds the first tile's z at a chunk of points.
func (r *room) open(first, count int, next kernel.Fetch) {
	r.product = kernel.Product{
		Tiles: 1, Rows: count, Terms: r.points.inputs, Out: &r.z[0][0],
		In: &r.tiles[rowB][0], InStride: kernel.RowBytes,
		Coef: &r.points.byInput[r.points.place(first)], CoefStride: floatBytes * chunk, Fetch: next,
	}
	r.kernels.Multiply(&r.product)
}

// respond finds the tile's values at a chunk of points, and its slopes times their residuals.
func (r *room) respond(first int, residuals []float32) {
	r.open(first, len(residuals), r.fetch(&r.points.byPoint()[first*r.points.inputs]))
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

// fetchNext fetches the chunk that follows the one of a point.
func (r *room) fetchNext(point int) kernel.Fetch {
	return r.fetch(&r.points.byInput[r.points.place(min(point+chunk, r.points.Len()-1))])
}
