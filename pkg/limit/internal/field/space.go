package field

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// Space gives the reduced coordinates of a particle. A row is a, b, some signed coordinates of w, and the norm of
// the rest of w on each block. The direction of w within a block is left out, because it never changes.
//
// For example, the target x1·x2 in ten dimensions has Coordinates {0, 1} and the one block {2, …, 9}. The target
// relu(x1 + x2) has the same Coordinates, and a Frame of the one direction (1, 1)/√2.
type Space struct {
	Dim         int
	Outputs     int         // the length of a; 0 means 1. Only a space that keeps all of w has more.
	Coordinates []int       // of w, which are kept with their sign, or which the Frame mixes
	Frame       [][]float64 // if set, the signed coordinates lie along these orthonormal vectors over the Coordinates
	Blocks      [][]int     // with a Frame there is one block of all coordinates, less the Frame's span

	// Unread, in a space that keeps all of w, lists coordinates of a hypercube that its labels do not read. A row then
	// stands for all flips of their signs. If Rotated, it stands for all their rotations, as it would on a block.
	Unread  []int
	Rotated bool
	Grid    int // the even number of points on which their part of ⟨w,x⟩ is summed
}

// block is the space in which the Unread coordinates are one block.
func (s Space) block() Space { return Around(s.Dim, Others(s.Dim, s.Unread), nil) }

// WholeOf is the space that keeps all of w, and an a for each output of a law.
func WholeOf(law samples.Law) Space {
	s := Whole(law.Dim)
	s.Outputs = law.Outputs
	return s
}

// Whole is the space that keeps all of w, for one output.
func Whole(dim int) Space { return Space{Dim: dim, Coordinates: Others(dim, nil)} }

// Around is the space with the given signed coordinates, and one block for all the others.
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

// Signed is the number of signed coordinates.
func (s Space) Signed() int {
	if s.Frame != nil {
		return len(s.Frame)
	}
	return len(s.Coordinates)
}

// Layout is that of a row. Its W holds the signed coordinates, and then the norm on each block.
func (s Space) Layout() model.Layout {
	return model.NewLayout(max(s.Outputs, 1), s.Signed()+len(s.Blocks))
}

// WholeLayout is that of a particle with all its coordinates.
func (s Space) WholeLayout() model.Layout { return model.NewLayout(max(s.Outputs, 1), s.Dim) }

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
	w := s.Layout().W.Of(row)
	return math.Sqrt(floats.Dot(w, w))
}

// Component is what the signed coordinates of a row contribute to one coordinate of the whole w.
func (s Space) Component(row []float64, coordinate int) float64 {
	i, found := slices.BinarySearch(s.Coordinates, coordinate)
	if !found {
		return 0
	}
	return s.component(s.Layout().W.Of(row), i)
}

// component is what a reduced w contributes to the i-th of the Coordinates.
func (s Space) component(w []float64, i int) float64 {
	if s.Frame == nil {
		return w[i]
	}
	var sum float64
	for j, direction := range s.Frame {
		sum += w[j] * direction[i]
	}
	return sum
}

// rowGrain is how many rows a light loop takes before it checks whether its job has ended.
const rowGrain = 256

// Reduce turns particles into rows of the space. It also returns what the rows leave out, which is each particle's
// direction: its w without the signed coordinates, scaled to norm 1 on every block where it is not 0.
func (s Space) Reduce(job *work.Job, whole []float64) (rows, directions []float64) {
	reduced, full := s.Layout(), s.WholeLayout()
	n := len(whole) / full.Width()
	rows, directions = make([]float64, n*reduced.Width()), make([]float64, n*s.Dim)
	job.Split(n, rowGrain, copyCost*float64(len(whole)), func(from, to int) {
		for i := from; i < to; i++ {
			row, particle := reduced.Row(rows, i), full.Row(whole, i)
			copy(row, particle[:full.W.From])
			s.reduce(reduced.W.Of(row), directions[i*s.Dim:][:s.Dim], full.W.Of(particle))
		}
	})
	return rows, directions
}

// reduce splits a vector into its reduced coordinates and its direction.
func (s Space) reduce(out, direction, vector []float64) {
	copy(direction, vector)
	if s.Frame == nil {
		for j, c := range s.Coordinates {
			out[j], direction[c] = direction[c], 0
		}
	}
	for j, axis := range s.Frame {
		out[j] = 0
		for i, c := range s.Coordinates {
			out[j] += axis[i] * direction[c]
		}
		for i, c := range s.Coordinates {
			direction[c] -= out[j] * axis[i]
		}
	}
	for j, block := range s.Blocks {
		var square float64
		for _, c := range block {
			square += direction[c] * direction[c]
		}
		norm := math.Sqrt(square)
		out[s.Signed()+j] = norm
		for i := 0; i < len(block) && norm > 0; i++ {
			direction[block[i]] /= norm
		}
	}
}

// Lift undoes Reduce, and overwrites whole. It is linear in the rows, so it lifts drifts too.
func (s Space) Lift(job *work.Job, whole, rows, directions []float64) {
	reduced, full := s.Layout(), s.WholeLayout()
	job.Split(len(rows)/reduced.Width(), rowGrain, copyCost*float64(len(whole)), func(from, to int) {
		for i := from; i < to; i++ {
			row, particle := reduced.Row(rows, i), full.Row(whole, i)
			clear(particle)
			copy(particle, row[:reduced.W.From])
			w := full.W.Of(particle)
			for j, block := range s.Blocks {
				norm := row[s.FirstBlock()+j]
				for _, c := range block {
					w[c] = norm * directions[i*s.Dim+c]
				}
			}
			for j, c := range s.Coordinates {
				w[c] += s.component(reduced.W.Of(row), j)
			}
		}
	})
}

// WholeDrift turns a drift of the space's own rows into one of particles that have all their coordinates.
func (s Space) WholeDrift(job *work.Job, whole, out []float64, driftOf func(rows, drift []float64)) {
	if s.Blocks == nil {
		driftOf(whole, out)
		return
	}
	rows, directions := s.Reduce(job, whole)
	drift := make([]float64, len(rows))
	driftOf(rows, drift)
	s.Lift(job, out, drift, directions)
}
