package kernel

import "unsafe"

// A Ramp's slope is 0 or 1, so with a fixed a the history of a sample is one bit: its gate. A row
// of gates holds, in each lane, the bits of a few consecutive samples. That number picks their
// total from a table, and one lookup does the work of Gates.Bits multiply-adds.

// Gates is the kernels of one tier that keep the history as gates.
type Gates struct {
	Bits int // samples in a row of gates
	// Strips is how often Accumulate runs its inner loop for each term and GatePanelRows rows.
	Strips int
	// Accumulate is Set.Accumulate of pᵣ = a·Σₜ Coef[t][r][In[t]]: In is gates and Coef is tables.
	Accumulate           func(*Product)
	wholeRows, oneSample func(*Steps)
	tabulate             func(scaling)
}

// LeastGateBits and MostGateBits bound Gates.Bits over all tiers.
const (
	LeastGateBits = 3
	MostGateBits  = 4
)

// GatePanelRows is how many rows Gates.Accumulate computes at once.
const GatePanelRows = 4

// Rows is how many rows hold the gates of so many samples.
func (g *Gates) Rows(samples int) int { return (samples + g.Bits - 1) / g.Bits }

// TableSize is the floats in a table.
func (g *Gates) TableSize() int { return 1 << g.Bits }

// Steps is Set.Steps[Ramp][FixedA], with gates in Slopes. Coef has a table for each row of gates
// and each sample, which may hold any finite number for the sample itself and for later ones.
// Independent samples need one row of gates' tables of zeros. It overwrites s.
func (g *Gates) Steps(s *Steps) {
	s.gateBits = &gateBitValues[0]
	for end := s.First + s.Count; ; {
		s.gateRow, s.gate = s.First/g.Bits, s.First%g.Bits
		s.Count = (end - s.First) / g.Bits * g.Bits
		if s.gate == 0 && s.Count > 0 {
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
func (g *Gates) Tabulate(out []float32, outStride int, in []float32, inStride int, factors []float32, width int) {
	rows := len(factors)
	_, _ = in[(rows-1)*inStride+width-1], out[(g.Rows(rows)-1)*outStride+width*g.TableSize()-1]
	g.tabulate(scaling{rows, width, &factors[0], &in[0], &out[0], 4 * inStride, 4 * outStride, &gatePatterns[0]})
}

// For each gate, these have its bit, and 1 at the places of a table where it is open.
var gateBitValues, gatePatterns = func() (bits, patterns [MostGateBits]Constant) {
	for gate := range MostGateBits {
		bits[gate] = integer(1 << gate)
		for place := range Lanes {
			patterns[gate][place] = float32(place >> gate & 1)
		}
	}
	return bits, patterns
}()

// gateBits is the plain Go twin of the Gates with so many bits.
type gateBits int

func (bits gateBits) kernels() Gates {
	return Gates{
		Bits: int(bits), Strips: 1, Accumulate: bits.accumulate, wholeRows: bits.steps, oneSample: bits.steps,
		tabulate: bits.tabulate,
	}
}

func gatesAt(p *float32, bytes int) *[Tile]uint32 {
	return (*[Tile]uint32)(unsafe.Add(unsafe.Pointer(p), bytes))
}

func (bits gateBits) table(first *float32, bytes, index int) []float32 {
	return unsafe.Slice(shifted(first, bytes+index*4<<bits), 1<<bits)
}

func (bits gateBits) accumulate(p *Product) {
	for tile := range p.Tiles {
		for r := range p.Rows {
			var sum row
			for t := range p.Terms {
				table := bits.table(p.Coef, t*p.CoefStride, r)
				for i, gates := range gatesAt(p.In, tile*p.InTile+t*p.InStride) {
					sum[i] += table[gates]
				}
			}
			for i, a := range rowAt(p.Out, tile*p.OutTile+p.A) {
				sum[i] = float32(sum[i] * a)
			}
			p.accumulate(shifted(p.Out, tile*p.OutTile+r*RowBytes), sum)
		}
	}
}

func (bits gateBits) steps(s *Steps) {
	ramp := unitAt(Ramp, s.Unit)
	for tile := range s.Tiles {
		a := rowAt(s.A, tile*s.ATile)
		for k := s.First; k < s.First+s.Count; k++ {
			z, ownRow, bit := s.openZ(tile, k), k/int(bits), uint32(1)<<(k%int(bits))
			own := gatesAt(s.Slopes, tile*s.SlopesTile+ownRow*RowBytes)
			for i := range own {
				own[i] &= bit - 1
			}
			for t := 0; t <= ownRow && s.CoefStride != 0; t++ {
				table := bits.table(s.Coef, t*s.CoefStride, k)
				for i, gates := range gatesAt(s.Slopes, tile*s.SlopesTile+t*RowBytes) {
					z[i] += float32(a[i] * table[gates])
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

func (bits gateBits) tabulate(s scaling) {
	for r, factor := range unsafe.Slice(s.Factors, s.Rows) {
		gate := r % int(bits)
		for j, value := range unsafe.Slice(shifted(s.In, r*s.InStride), s.Width) {
			table := bits.table(s.Out, r/int(bits)*s.OutStride, j)
			if gate == 0 {
				clear(table)
			}
			for place := range table {
				table[place] += float32(gatePatterns[gate][place] * factor * value)
			}
		}
	}
}
