package model

import (
	"fmt"
	"iter"
	"math"
	"slices"
)

// Span is the indices From … To−1: of some particles, or of some columns of a row.
type Span struct{ From, To int }

// Len is the number of indices in the span.
func (s Span) Len() int { return s.To - s.From }

// ChunkRows is how many rows of a width are held at once, of particles or of samples: about 2 MB of them.
func ChunkRows(width int) int { return max(1<<18/width, 1) }

// Chunks cuts the span into pieces of ChunkRows.
func (s Span) Chunks(width int) iter.Seq[Span] { return s.Pieces(ChunkRows(width)) }

// Pieces cuts the span into consecutive spans of a size. The last may be shorter.
func (s Span) Pieces(size int) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for from := s.From; from < s.To; from += size {
			if !yield(Span{From: from, To: min(from+size, s.To)}) {
				return
			}
		}
	}
}

// CheckHolds reports that a shard of these particles lacks some of those wanted.
func (s Span) CheckHolds(wanted Span) error {
	if wanted.From < s.From || wanted.From > wanted.To || wanted.To > s.To {
		return fmt.Errorf("the shard does not hold particles %d to %d", wanted.From, wanted.To)
	}
	return nil
}

// Projection reduces a particle to the row a, b, ‖w‖, the listed coordinates of w, and the norm
// of w on each block.
type Projection struct {
	Coordinates []int   // counted from 0
	Blocks      [][]int // each a list of coordinates
	// Outputs is the number of entries of a, which must be the model's; 0 means 1.
	Outputs int `json:",omitzero"`
}

// Layout is that of a projected row. Its W has ‖w‖, the Coordinates, and then the norms on the Blocks.
func (p Projection) Layout() Layout {
	return NewLayout(max(p.Outputs, 1), 1+len(p.Coordinates)+len(p.Blocks))
}

// Width is the length of a projected row.
func (p Projection) Width() int { return p.Layout().Width() }

// Apply projects one particle's row into dst.
func (p Projection) Apply(dst, row []float64) {
	to := p.Layout()
	copy(dst, row[:to.W.From]) // a and b
	w, reduced := row[to.W.From:], to.W.Of(dst)
	norm2 := 0.0
	for _, value := range w {
		norm2 += value * value
	}
	reduced[0] = math.Sqrt(norm2)
	for i, j := range p.Coordinates {
		reduced[1+i] = w[j]
	}
	for i, block := range p.Blocks {
		norm2 = 0
		for _, j := range block {
			norm2 += w[j] * w[j]
		}
		reduced[1+len(p.Coordinates)+i] = math.Sqrt(norm2)
	}
}

// Check reports why rows of this layout cannot be projected.
func (p Projection) Check(l Layout) error {
	if own := p.Layout().A; own != l.A {
		return fmt.Errorf("the projection has Outputs = %d, and the model has %d", own.Len(), l.A.Len())
	}
	for _, j := range slices.Concat(slices.Concat(p.Blocks...), p.Coordinates) {
		if j < 0 || j >= l.W.Len() {
			return fmt.Errorf("w has no coordinate %d", j)
		}
	}
	return nil
}
