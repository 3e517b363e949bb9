package field

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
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

// Layout is that of a row. Its W holds the signed coordinates, and then the norm on each block.
func (s Space) Layout() model.Layout { return model.NewLayout(1, s.Head()+len(s.Blocks)) }

// WholeLayout is that of a particle with all its coordinates.
func (s Space) WholeLayout() model.Layout { return model.NewLayout(1, s.Dim) }

// FirstBlock is the column of the first block's norm.
func (s Space) FirstBlock() int { return s.Width() - len(s.Blocks) }

// Width is the length of a row.
func (s Space) Width() int { return s.Layout().Width() }

// BlockDim is the dimension of a block.
func (s Space) BlockDim(block int) int { return len(s.Blocks[block]) - len(s.Frame) }

// NormColumn is the column of the norm of the block that holds a coordinate, or 0 if none does.
func (s Space) NormColumn(coordinate int) int {
	for j, block := range s.Blocks {
		if _, found := slices.BinarySearch(block, coordinate); found {
			return s.FirstBlock() + j
		}
	}
	return 0
}

// Norm is ‖w‖ of a row.
func (s Space) Norm(row []float64) float64 {
	w := row[model.ColumnW:s.Width()]
	return math.Sqrt(floats.Dot(w, w))
}

// Component is the head's part in one coordinate of w.
func (s Space) Component(row []float64, coordinate int) float64 {
	i, found := slices.BinarySearch(s.Coordinates, coordinate)
	if !found {
		return 0
	}
	return s.headAt(row, i)
}

// headAt is the head's part in the i-th of the Coordinates.
func (s Space) headAt(row []float64, i int) float64 {
	if s.Frame == nil {
		return row[model.ColumnW+i]
	}
	var sum float64
	for j, direction := range s.Frame {
		sum += row[model.ColumnW+j] * direction[i]
	}
	return sum
}

// rowGrain is how many rows a light loop takes between two looks at its job.
const rowGrain = 256

// Reduce turns particles into rows of the space. It also returns their bearings: each w less its
// head, with norm 1 on every block where it is not 0.
func (s Space) Reduce(job *work.Job, whole []float64) (rows, bearings []float64) {
	width, wholeWidth := s.Width(), s.Dim+model.ColumnW
	n := len(whole) / wholeWidth
	rows, bearings = make([]float64, n*width), make([]float64, n*s.Dim)
	job.Split(n, rowGrain, copyCost*float64(len(whole)), func(from, to int) {
		for i := from; i < to; i++ {
			row, particle := rows[i*width:][:width], whole[i*wholeWidth:][:wholeWidth]
			copy(row, particle[:model.ColumnW])
			s.reduce(row[model.ColumnW:], bearings[i*s.Dim:][:s.Dim], particle[model.ColumnW:])
		}
	})
	return rows, bearings
}

// reduce splits a vector into its head and norms, and its bearing.
func (s Space) reduce(out, bearing, vector []float64) {
	copy(bearing, vector)
	if s.Frame == nil {
		for j, c := range s.Coordinates {
			out[j], bearing[c] = bearing[c], 0
		}
	}
	for j, direction := range s.Frame {
		out[j] = 0
		for i, c := range s.Coordinates {
			out[j] += direction[i] * bearing[c]
		}
		for i, c := range s.Coordinates {
			bearing[c] -= out[j] * direction[i]
		}
	}
	for j, block := range s.Blocks {
		var square float64
		for _, c := range block {
			square += bearing[c] * bearing[c]
		}
		norm := math.Sqrt(square)
		out[s.Head()+j] = norm
		for i := 0; i < len(block) && norm > 0; i++ {
			bearing[block[i]] /= norm
		}
	}
}

// Lift undoes Reduce, and overwrites whole. Being linear in the rows, it lifts drifts too.
func (s Space) Lift(job *work.Job, whole, rows, bearings []float64) {
	width, wholeWidth := s.Width(), s.Dim+model.ColumnW
	job.Split(len(rows)/width, rowGrain, copyCost*float64(len(whole)), func(from, to int) {
		for i := from; i < to; i++ {
			row, particle := rows[i*width:], whole[i*wholeWidth:][:wholeWidth]
			clear(particle)
			copy(particle, row[:model.ColumnW])
			w := particle[model.ColumnW:]
			for j, block := range s.Blocks {
				norm := row[s.FirstBlock()+j]
				for _, c := range block {
					w[c] = norm * bearings[i*s.Dim+c]
				}
			}
			for j, c := range s.Coordinates {
				w[c] += s.headAt(row, j)
			}
		}
	})
}

// WholeDrift is a Field's Drift for particles that have all their coordinates.
func (s Space) WholeDrift(job *work.Job, f Field, r Residual, whole, out []float64) {
	if s.Blocks == nil {
		f.Drift(job, r, whole, out)
		return
	}
	rows, bearings := s.Reduce(job, whole)
	drift := make([]float64, len(rows))
	f.Drift(job, r, rows, drift)
	s.Lift(job, out, drift, bearings)
}
