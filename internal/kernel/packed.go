package kernel

import "unsafe"

// A Ramp's slope is 0 or 1, so with a fixed a the history of a sample is one bit for each particle. A row of the
// history packs the slope bits of a few consecutive samples into an integer in each lane. That integer indexes a table
// of all the partial sums of their coefficients, so one lookup does the work of Packed.Bits multiply-adds. This is the
// method of the Four Russians.

// Packed is the kernels of one instruction set that keep the history as slope bits.
type Packed struct {
	Bits int // samples in a row of slope bits
	// Strips is how often Accumulate runs its inner loop for each term and PackedPanelRows rows.
	Strips int
	// Accumulate is Set.Accumulate of pᵣ = a·Σₜ Coef[t][r][In[t]]: In is slope bits and Coef is tables.
	Accumulate           func(*Product)
	wholeRows, oneSample func(*Steps)
	tabulate             func(scaling)
}

// LeastPackedBits and MostPackedBits bound Packed.Bits over all instruction sets.
const (
	LeastPackedBits = 3
	MostPackedBits  = 4
)

// PackedPanelRows is how many rows Packed.Accumulate computes at once.
const PackedPanelRows = 4

// Rows is how many rows hold the slope bits of so many samples.
func (g *Packed) Rows(samples int) int { return (samples + g.Bits - 1) / g.Bits }

// TableSize is the floats in a table.
func (g *Packed) TableSize() int { return 1 << g.Bits }

// Steps is Set.Steps[Ramp][FixedA], with slope bits in Slopes. Coef has a table for each row of bits and each sample,
// which may hold any finite number for the sample itself and for later ones. Independent samples need the tables of one
// row, all zeros. It overwrites s.
func (g *Packed) Steps(s *Steps) {
	s.bitValues = &bitValues[0]
	for end := s.First + s.Count; ; {
		s.bitRow, s.bit = s.First/g.Bits, s.First%g.Bits
		s.Count = (end - s.First) / g.Bits * g.Bits
		if s.bit == 0 && s.Count > 0 {
			g.wholeRows(s)
		} else {
			s.Count = 1
			g.oneSample(s)
		}
		s.First += s.Count
		if s.First == end {
			return
		}
		s.Sums, s.Ahead = shifted(s.Sums, 4*Lanes*s.Count), s.Ahead+uintptr(s.Stride*s.Count*s.Tiles)
	}
}

// Tabulate writes, for each Bits rows of in and each j < width, the table of all sums of
// factors[r]·in[r·inStride+j] over some of those rows. Table j of the t-th rows begins at
// out[t·outStride + j·TableSize].
func (g *Packed) Tabulate(out []float32, outStride int, in []float32, inStride int, factors []float32, width int) {
	rows := len(factors)
	_, _ = in[(rows-1)*inStride+width-1], out[(g.Rows(rows)-1)*outStride+width*g.TableSize()-1]
	g.tabulate(scaling{rows, width, &factors[0], &in[0], &out[0], 4 * inStride, 4 * outStride, &bitPatterns[0]})
}

// For each position in a row of slope bits, bitValues has its power of two, and bitPatterns has 1 at the entries of a
// table whose index has that bit set.
var bitValues, bitPatterns = func() (bits, patterns [MostPackedBits]Constant) {
	for bit := range MostPackedBits {
		bits[bit] = integer(1 << bit)
		for place := range Lanes {
			patterns[bit][place] = float32(place >> bit & 1)
		}
	}
	return bits, patterns
}()

// packing is the twin of the Packed kernels, for so many bits in a row.
type packing int

func (bits packing) kernels() Packed {
	return Packed{
		Bits: int(bits), Strips: 1, Accumulate: bits.accumulate, wholeRows: bits.steps, oneSample: bits.steps,
		tabulate: bits.tabulate,
	}
}

func bitsAt(p *float32, bytes int) *[Tile]uint32 {
	return (*[Tile]uint32)(unsafe.Add(unsafe.Pointer(p), bytes))
}

func (bits packing) table(first *float32, bytes, index int) []float32 {
	return unsafe.Slice(shifted(first, bytes+index*4<<bits), 1<<bits)
}

func (bits packing) accumulate(p *Product) {
	for tile := range p.Tiles {
		for r := range p.Rows {
			var sum row
			for t := range p.Terms {
				table := bits.table(p.Coef, t*p.CoefStride, r)
				for i, packed := range bitsAt(p.In, tile*p.InTile+t*p.InStride) {
					sum[i] += table[packed]
				}
			}
			for i, a := range rowAt(p.Out, tile*p.OutTile+p.A) {
				sum[i] = float32(sum[i] * a)
			}
			p.accumulate(shifted(p.Out, tile*p.OutTile+r*RowBytes), sum)
		}
	}
}

func (bits packing) steps(s *Steps) {
	ramp := unitAt(Ramp, s.Unit)
	for tile := range s.Tiles {
		a := rowAt(s.A, tile*s.ATile)
		for k := s.First; k < s.First+s.Count; k++ {
			z, ownRow, bit := s.initialZ(tile, k), k/int(bits), uint32(1)<<(k%int(bits))
			own := bitsAt(s.Slopes, tile*s.SlopesTile+ownRow*RowBytes)
			for i := range own {
				own[i] &= bit - 1
			}
			for t := 0; t <= ownRow && s.CoefStride != 0; t++ {
				table := bits.table(s.Coef, t*s.CoefStride, k)
				for i, packed := range bitsAt(s.Slopes, tile*s.SlopesTile+t*RowBytes) {
					z[i] += float32(a[i] * table[packed])
				}
			}
			s.activate(ramp, k-s.First, &z, a)
			for i := range own {
				if _, slope := ramp.At(z[i]); slope != 0 {
					own[i] |= bit
				}
			}
		}
	}
}

func (bits packing) tabulate(s scaling) {
	for r, factor := range unsafe.Slice(s.Factors, s.Rows) {
		bit := r % int(bits)
		for j, value := range unsafe.Slice(shifted(s.In, r*s.InStride), s.Width) {
			table := bits.table(s.Out, r/int(bits)*s.OutStride, j)
			if bit == 0 {
				clear(table)
			}
			for place := range table {
				table[place] += float32(bitPatterns[bit][place] * factor * value)
			}
		}
	}
}
