package dense

import (
	"sync"
	"unsafe"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/kernel"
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

// scratch is the memory of one job. Being large, it begins on a page, so its rows lie on cache lines.
type scratch struct {
	z         [kernel.Tile]row
	responses [2 * kernel.Tile]row // for each point, the slopes and then the values
	pushes    [kernel.Tile]row     // with several outputs, ⟨a,r⟩ at each point
	lanes     [kernel.Tile * kernel.Lanes]float32
	totals    [kernel.Tile]float32
	zeros     [2 * kernel.Tile]float32
	wide      [slabTiles * kernel.Tile]float64
	narrowed  [slabTiles * kernel.Tile]float32
	tiles     []row
	// With several outputs, the a of some particles.
	outer         []float64
	narrowedOuter []float32

	*Layer
	points *Points
	// The kernels' arguments lie here, since they would escape from the stack.
	steps     kernel.Steps
	product   kernel.Product
	reduction kernel.Reduction
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func borrow(layer *Layer, points *Points) *scratch {
	s := scratches.Get().(*scratch)
	s.Layer, s.points = layer, points
	return s
}

func (s *scratch) release() {
	s.Layer, s.points, s.steps, s.product = nil, nil, kernel.Steps{}, kernel.Product{}
	scratches.Put(s)
}

func (s *scratch) tileRows() int { return rowB + s.points.inputs }

// capacity is the number of particles in a slab.
func (s *scratch) capacity() int {
	bytes := slabBytes
	if s.points.outputs() > 1 {
		bytes = wideSlabBytes
	}
	return kernel.Tile * min(max(bytes/(s.tileRows()*kernel.RowBytes), 1), slabTiles)
}

// load lays b and w out in tiles, which are followed by some spare rows. All else is 0.
func (s *scratch) load(rows []float64, spare int) (particles int) {
	layout, width := s.points.layout, s.points.layout.Width()
	particles = len(rows) / width
	size := tilesFor(particles)*s.tileRows() + spare
	if cap(s.tiles) < size {
		s.tiles = make([]row, max(size, 2*slabBytes/kernel.RowBytes))
	}
	s.tiles = s.tiles[:size]
	clear(s.tiles)
	for tile := range tilesFor(particles) {
		own := rows[tile*kernel.Tile*width : min((tile+1)*kernel.Tile, particles)*width]
		for j := layout.B.From; j < width; j++ {
			gather(&s.tiles[tile*s.tileRows()+rowB+j-layout.B.From], own[j:], width)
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
func (s *scratch) predict(sums, rows, weights []float64, scale float64, from, to int) {
	if s.points.outputs() > 1 {
		s.predictOutputs(sums, rows, weights, scale, from, to)
		return
	}
	particles, width, chunk := s.load(rows, 0), s.points.layout.Width(), s.points.chunk
	outer := s.wide[:particles]
	for i := range outer {
		outer[i] = rows[i*width+s.points.layout.A.From]
	}
	if weights != nil {
		floats.Mul(outer, weights[:particles])
	}
	size := scale * s.unit.Gain * narrow(s.narrowed[:], outer)
	for tile := range tilesFor(particles) {
		copy(s.tiles[tile*s.tileRows()+rowA][:], s.narrowed[tile*kernel.Tile:particles])
	}
	clear(s.lanes[:chunk*kernel.Lanes])
	for first := from * chunk; first < min(to*chunk, len(sums)); first += chunk {
		count := min(chunk, len(sums)-first)
		s.steps = kernel.Steps{
			Tiles: tilesFor(particles), Count: count, Unit: &s.unit.Table[0], Sums: &s.lanes[0],
			A: &s.tiles[rowA][0], ATile: s.tileRows() * kernel.RowBytes,
			Terms: s.points.inputs, W: kernel.RowBytes,
			X: &s.points.byInput[s.points.place(first)], XStride: floatBytes * chunk,
		}
		if s.capacity() == kernel.Tile { // w outgrows the first cache, and a product reads it less often
			s.open(first, count, s.fetchNext(first))
			s.steps.Terms, s.steps.Z = 0, &s.z[0][0]
		}
		s.kernels.Steps[s.unit.Form][kernel.Frozen](&s.steps)
		s.reduction = kernel.Reduction{Count: count, Sums: &s.lanes[0], Out: &s.totals[0]}
		s.kernels.Reduce(&s.reduction)
		for k, total := range s.totals[:count] {
			sums[first+k] += size * float64(total)
		}
	}
}

// narrowResiduals are in units of their size.
type narrowResiduals struct {
	byPoint  []float32
	byOutput []float32 // nil for one output
	size     float64
}

// setOnes fills the first tile's rows of ones and of a with 1.
func (s *scratch) setOnes() {
	for i := range kernel.Tile {
		s.tiles[rowOnes][i], s.tiles[rowA][i] = 1, 1
	}
}

// gradient sets out to that of one tile of particles, over the chunks from … to−1.
func (s *scratch) gradient(out, rows []float64, from, to int, r narrowResiduals) {
	p, layout, width, outputs := s.points, s.points.layout, s.points.layout.Width(), s.points.outputs()
	particles := s.load(rows, 2*width+outputs)
	s.setOnes()
	spare := s.tiles[s.tileRows():]
	high, low, outer := spare[:width], spare[width:][:width], spare[2*width:]
	// The slopes leave out the size of a, or a itself if it is one number.
	factors, sizes := s.wide[:particles], s.wide[kernel.Tile:][:particles]
	for i := range factors {
		factors[i], sizes[i] = r.size*s.unit.Gain, rows[i*width+layout.A.From]
	}
	if outputs > 1 {
		s.loadOuter(outer, rows, sizes)
	}
	for first := from * p.chunk; first < min(to*p.chunk, p.Len()); first += p.chunk {
		count, residuals, x := min(p.chunk, p.Len()-first), &r.byPoint[first*outputs], &p.byPoint()[first*p.inputs]
		s.open(first, count, s.fetch(x))
		s.activate(count, residuals)
		if outputs > 1 {
			s.weighSlopes(outer, &r.byOutput[first*outputs], count)
		}
		s.accumulate(high[:layout.A.To], &s.responses[1], residuals, count, kernel.Fetch{})
		s.accumulate(high[layout.B.From:], &s.responses[0], x, count, s.fetchNext(first))
	}
	for j := range layout.A.To {
		scatter(out[j:], width, factors, &high[j], &low[j])
	}
	floats.Mul(factors, sizes)
	for j := layout.B.From; j < width; j++ {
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
func (s *scratch) open(first, count int, next kernel.Fetch) {
	s.product = kernel.Product{
		Tiles: 1, Rows: count, Terms: s.points.inputs, Out: &s.z[0][0],
		In: &s.tiles[rowB][0], InStride: kernel.RowBytes,
		Coef: &s.points.byInput[s.points.place(first)], CoefStride: floatBytes * s.points.chunk, Fetch: next,
	}
	s.kernels.Multiply(&s.product)
}

// activate finds the values at the first rows of z, and the slopes times a factor for each row.
func (s *scratch) activate(count int, factors *float32) {
	s.steps = kernel.Steps{
		Tiles: 1, Count: count, Unit: &s.unit.Table[0], Sums: &s.lanes[0], Coef: &s.zeros[0],
		Z: &s.z[0][0], A: &s.tiles[rowA][0], Scales: factors, Slopes: &s.responses[0][0],
	}
	s.kernels.Steps[s.unit.Form][kernel.MovingA](&s.steps)
}

// accumulate adds to sums[j] the total, over some points k, of factors[k][j] times every other row of responses.
func (s *scratch) accumulate(sums []row, responses *row, factors *float32, points int, next kernel.Fetch) {
	s.product = kernel.Product{
		Tiles: 1, Rows: len(sums), Terms: points, Out: &sums[0][0], Low: s.points.layout.Width() * kernel.RowBytes,
		In: &responses[0], InStride: 2 * kernel.RowBytes,
		Coef: factors, CoefStride: floatBytes * len(sums), Fetch: next,
	}
	s.kernels.Accumulate(&s.product)
}

// fetch has a product over one chunk bring another into the cache. Each iteration of its loop uses PanelRows inputs.
func (s *scratch) fetch(inputs *float32) kernel.Fetch {
	stride := floatBytes * kernel.PanelRows / s.kernels.Strips
	return kernel.Fetch{Ahead: uintptr(unsafe.Pointer(inputs)), Stride: stride}
}

// fetchNext fetches the chunk that follows the one of a point.
func (s *scratch) fetchNext(point int) kernel.Fetch {
	return s.fetch(&s.points.byInput[s.points.place(min(point+s.points.chunk, s.points.Len()-1))])
}
