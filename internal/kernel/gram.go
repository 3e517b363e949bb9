package kernel

import "unsafe"

// These kernels prepare a block's samples. Every thread repeats that work, so in a small network it weighs as much as
// a tile or two of particles.

// quad is how many columns a transposition moves at once.
const quad = 4

// transposition describes Out[j][k] = In[Offsets[k] + j], for Lanes rows k and whole quads of columns j.
type transposition struct {
	Offsets   [Lanes]uint32 // in bytes
	Quads     int           // at least 1
	In, Out   *float32
	OutStride int
}

// Transpose sets out[j·stride + k] = in[k·width + j], for all rows k of in. It repeats the last row up to a multiple of
// Lanes, which the stride must leave room for.
func Transpose(out []float32, stride int, in []float32, width int) {
	Sets[0].transposeAll(out, stride, in, width)
}

func (s *Set) transposeAll(out []float32, stride int, in []float32, width int) {
	rows := len(in) / width
	for first := 0; first < rows; first += Lanes {
		_ = out[(width-1)*stride+first+Lanes-1]
		t := transposition{Quads: width / quad, In: &in[first*width], Out: &out[first], OutStride: 4 * stride}
		for k := range t.Offsets {
			t.Offsets[k] = uint32(4 * width * min(k, rows-1-first))
		}
		if t.Quads > 0 {
			s.transpose(t)
		}
		t.moveColumns(t.Quads*quad, width)
	}
}

func transposeGo(t transposition) { t.moveColumns(0, t.Quads*quad) }

func (t *transposition) moveColumns(from, to int) {
	for j := from; j < to; j++ {
		out := (*[Lanes]float32)(unsafe.Pointer(shifted(t.Out, j*t.OutStride)))
		for k := range out {
			out[k] = *shifted(t.In, int(t.Offsets[k])+4*j)
		}
	}
}

// GramRows is how many rows of a Gram matrix are computed at once.
const GramRows = 8

// gramStrip describes Out[l][k] = Σₜ Left[t][l]·Right[t][k], for Lanes columns k and Panels·GramRows rows l.
// The rows of Out are a Tile apart.
type gramStrip struct {
	Panels, Terms    int // both at least 1
	Left, Right, Out *float32
	Stride           int // between terms
}

// Gram sets out[l·Tile + k] = Σₜ x[t·stride + l]·x[t·stride + k] for l ≤ k < count. It reads and writes as if the count
// were rounded up to a multiple of Lanes, and may fill in some entries below the diagonal.
func (s *Set) Gram(out, x []float32, stride, terms, count int) {
	for first := 0; first < count; first += Lanes {
		panels := (min(first+Lanes, count) + GramRows - 1) / GramRows
		_, _ = x[(terms-1)*stride+first+Lanes-1], out[(panels*GramRows-1)*Tile+first+Lanes-1]
		s.gram(gramStrip{panels, terms, &x[0], &x[first], &out[first], 4 * stride})
	}
}

func gramGo(g gramStrip) {
	for l := range g.Panels * GramRows {
		out := unsafe.Slice(shifted(g.Out, l*RowBytes), Lanes)
		clear(out)
		for t := range g.Terms {
			left := *shifted(g.Left, t*g.Stride+4*l)
			for k, right := range unsafe.Slice(shifted(g.Right, t*g.Stride), Lanes) {
				out[k] += float32(left * right)
			}
		}
	}
}
