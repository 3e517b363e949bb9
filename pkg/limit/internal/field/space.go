package field

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/particles"
)

// Space is what a solver keeps of a particle. A row is a, b, the head, which is some components of
// w, and the norm of the remainder on each block. The direction within a block never changes.
type Space struct {
	Dim         int
	Coordinates []int       // the head, or with a Frame the coordinates that the head mixes
	Frame       [][]float64 // if set, the head's orthonormal directions within Coordinates
	Blocks      [][]int     // with a Frame, one block of all coordinates
}

// Whole is the space that keeps all of w.
func Whole(dim int) Space { return Space{Dim: dim, Coordinates: Others(dim, nil)} }

// Around is the space with the given head and one block for all else.
func Around(dim int, coordinates []int, frame [][]float64) Space {
	s := Space{Dim: dim, Coordinates: coordinates, Frame: frame}
	if frame != nil {
		s.Blocks = [][]int{Others(dim, nil)}
	} else if len(coordinates) < dim {
		s.Blocks = [][]int{Others(dim, coordinates)}
	}
	return s
}

// Others lists the coordinates below dim that are not in the sorted list.
func Others(dim int, listed []int) []int {
	var others []int
	for i := range dim {
		if _, found := slices.BinarySearch(listed, i); !found {
			others = append(others, i)
		}
	}
	return others
}

// Head is the number of components of w that are kept with their sign.
func (s Space) Head() int {
	if s.Frame != nil {
		return len(s.Frame)
	}
	return len(s.Coordinates)
}

// FirstBlock is the column of the first block's norm.
func (s Space) FirstBlock() int { return particles.ColumnW + s.Head() }

// Width is the length of a row.
func (s Space) Width() int { return s.FirstBlock() + len(s.Blocks) }

// BlockDim is the dimension of a block.
func (s Space) BlockDim(block int) int { return len(s.Blocks[block]) - len(s.Frame) }

// Norm is ‖w‖ of a row.
func (s Space) Norm(row []float64) float64 {
	w := row[particles.ColumnW:s.Width()]
	return math.Sqrt(floats.Dot(w, w))
}

// Component is the head's part in one coordinate of w.
func (s Space) Component(row []float64, coordinate int) float64 {
	i, found := slices.BinarySearch(s.Coordinates, coordinate)
	switch {
	case !found:
		return 0
	case s.Frame == nil:
		return row[particles.ColumnW+i]
	}
	var sum float64
	for j, direction := range s.Frame {
		sum += row[particles.ColumnW+j] * direction[i]
	}
	return sum
}

// Reduce turns particles into rows of the space. It also returns their bearings: each w less its
// head, with norm 1 on every block where it is not 0.
func (s Space) Reduce(whole []float64) (rows, bearings []float64) {
	n := len(whole) / (s.Dim + particles.ColumnW)
	rows, bearings = make([]float64, 0, n*s.Width()), make([]float64, 0, n*s.Dim)
	for particle := range slices.Chunk(whole, s.Dim+particles.ColumnW) {
		bearings = append(bearings, particle[particles.ColumnW:]...)
		w := bearings[len(bearings)-s.Dim:]
		rows = s.takeHead(append(rows, particle[:particles.ColumnW]...), w)
		for _, block := range s.Blocks {
			var norm float64
			for _, c := range block {
				norm += w[c] * w[c]
			}
			if norm = math.Sqrt(norm); norm > 0 {
				for _, c := range block {
					w[c] /= norm
				}
			}
			rows = append(rows, norm)
		}
	}
	return rows, bearings
}

// takeHead moves the head of w to the end of rows.
func (s Space) takeHead(rows, w []float64) []float64 {
	if s.Frame == nil {
		for _, c := range s.Coordinates {
			rows, w[c] = append(rows, w[c]), 0
		}
	}
	for _, direction := range s.Frame {
		var along float64
		for i, c := range s.Coordinates {
			along += direction[i] * w[c]
		}
		for i, c := range s.Coordinates {
			w[c] -= along * direction[i]
		}
		rows = append(rows, along)
	}
	return rows
}

// Lift undoes Reduce. Being linear in the rows, it lifts drifts too.
func (s Space) Lift(rows, bearings []float64) []float64 {
	width, wholeWidth := s.Width(), s.Dim+particles.ColumnW
	whole := make([]float64, len(rows)/width*wholeWidth)
	for i := range len(rows) / width {
		row, w := rows[i*width:], whole[i*wholeWidth+particles.ColumnW:]
		copy(whole[i*wholeWidth:], row[:particles.ColumnW])
		for j, block := range s.Blocks {
			norm := row[s.FirstBlock()+j]
			for _, c := range block {
				w[c] = norm * bearings[i*s.Dim+c]
			}
		}
		for _, c := range s.Coordinates {
			w[c] += s.Component(row, c)
		}
	}
	return whole
}
