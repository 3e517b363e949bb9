package dense

import "github.com/meanfield/meanfield/internal/kernel"

// This file has what differs with several outputs. A sum over the lanes for each of them would cost more than the
// rest, so a prediction puts the points in the lanes and is a third matrix product. So is ⟨a,r⟩ in a gradient.

const (
	// wideSlabBytes keeps a slab of particles in the second cache.
	wideSlabBytes = 384 << 10
	// groupTiles of particles repay sums of their own, for all points and outputs.
	groupTiles = 8
	// groupNumbers bounds the sums of all groups together.
	groupNumbers = 1 << 22
)

// predictOutputs is predict for several outputs.
func (s *scratch) predictOutputs(sums, rows, weights []float64, scale float64, from, to int) {
	p, layout := s.points, s.points.layout
	width, outputs := layout.Width(), layout.A.Len()
	particles := s.load(rows, 2*width)
	s.setOnes()
	s.outer = s.outer[:0]
	for i := range particles {
		weight := 1.0
		if weights != nil {
			weight = weights[i]
		}
		for _, a := range layout.A.Of(layout.Row(rows, i)) {
			s.outer = append(s.outer, weight*a)
		}
	}
	size := scale * s.unit.Gain * s.narrowOuter(s.outer)
	spare := s.tiles[tilesFor(particles)*s.tileRows():]
	high, low := spare[:outputs], spare[width:][:outputs]
	for first := from * p.chunk; first < min(to*p.chunk, p.Len()); first += p.chunk {
		clear(high)
		clear(low)
		for tile := range tilesFor(particles) {
			count := min(kernel.Tile, particles-tile*kernel.Tile)
			s.multiply(&s.z[0], &p.byInput[p.place(first)], &s.tiles[tile*s.tileRows()+rowB][0], count, p.inputs)
			s.activate(count, &s.zeros[0])
			s.accumulate(high, &s.responses[1], &s.narrowedOuter[tile*kernel.Tile*outputs], count, s.idle())
		}
		for lane := range min(p.chunk, p.Len()-first) {
			own := sums[(first+lane)*outputs:][:outputs]
			for c := range own {
				own[c] += size * (float64(high[c][lane]) + float64(low[c][lane]))
			}
		}
	}
}

// narrowOuter narrows some outer weights into narrowedOuter, and returns their size.
func (s *scratch) narrowOuter(values []float64) (size float64) {
	s.narrowedOuter = append(s.narrowedOuter[:0], make([]float32, len(values))...)
	return narrow(s.narrowedOuter, values)
}

// loadOuter lays the a of a tile's particles out in rows. Each particle's are in units of a size of its own, so that
// one which has run away leaves the others their digits.
func (s *scratch) loadOuter(outer []row, rows, sizes []float64) {
	layout := s.points.layout
	for i := range sizes {
		sizes[i] = s.narrowOuter(layout.A.Of(layout.Row(rows, i)))
		for c, a := range s.narrowedOuter {
			outer[c][i] = a
		}
	}
}

// weighSlopes makes the tile's slopes at a chunk of points ⟨a,r⟩·σ′(z). The chunk's residuals lie output by output.
func (s *scratch) weighSlopes(outer []row, residuals *float32, count int) {
	s.multiply(&s.pushes[0], &outer[0][0], residuals, count, len(outer))
	// The kernel takes one row of factors for all the samples of a tile, so each point poses as a tile.
	s.steps = kernel.Steps{
		Tiles: count, Count: 1, Unit: &s.unit.Table[0], Sums: &s.lanes[0], Coef: &s.zeros[0],
		Z: &s.z[0][0], ZTile: kernel.RowBytes, A: &s.pushes[0][0], ATile: kernel.RowBytes,
		Slopes: &s.responses[0][0], SlopesTile: 2 * kernel.RowBytes,
	}
	s.kernels.Steps[s.unit.Form][kernel.FixedA](&s.steps)
}

// multiply sets out[r] = Σₜ factors[t][r]·in[t] for r < count. Both in and factors are consecutive rows.
func (s *scratch) multiply(out *row, in, factors *float32, count, terms int) {
	s.product = kernel.Product{
		Tiles: 1, Rows: count, Terms: terms, Out: &out[0],
		In: in, InStride: kernel.RowBytes, Coef: factors, CoefStride: kernel.RowBytes, Fetch: s.idle(),
	}
	s.kernels.Multiply(&s.product)
}

func (s *scratch) idle() kernel.Fetch { return kernel.Idle(s.zeros[:]) }

// byOutput returns residuals, which are given point by point, with each chunk's laid out output by output.
func byOutput(residuals []float32, outputs int) []float32 {
	laid := make([]float32, tilesFor(len(residuals)/outputs)*kernel.Tile*outputs)
	for k := range len(residuals) / outputs {
		own := laid[k/kernel.Tile*kernel.Tile*outputs+k%kernel.Tile:]
		for c, r := range residuals[k*outputs:][:outputs] {
			own[c*kernel.Tile] = r
		}
	}
	return laid
}
