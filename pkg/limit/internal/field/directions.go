package field

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
)

// Normalise turns points of the unit cube, in place, into the reduced coordinates of standard normal vectors.
func (s Space) Normalise(points *mat.Dense) {
	n, _ := points.Dims()
	if s.Signed() > 0 {
		quad.Normalise(points.Slice(0, n, 0, s.Signed()).(*mat.Dense))
	}
	for block := range s.Blocks {
		chi, column := quad.Chi(s.BlockDim(block)), s.Signed()+block
		for i := range n {
			points.Set(i, column, chi.Quantile(points.At(i, column)))
		}
	}
}

// RandomDirections returns n quasi-random directions, in the sense of Reduce, but only their given coordinates. Each
// second direction is the negative of the one before.
func (s Space) RandomDirections(coordinates []int, n int, seed uint64) []float64 {
	// A normal vector is drawn in a space that keeps every coordinate of interest, and the norm of each block's others.
	wider := Space{Dim: s.Dim, Coordinates: slices.Compact(slices.Sorted(slices.Values(coordinates)))}
	if s.Frame != nil {
		wider.Coordinates = slices.Compact(slices.Sorted(slices.Values(slices.Concat(coordinates, s.Coordinates))))
	}
	for _, block := range s.Blocks {
		others := slices.DeleteFunc(slices.Clone(block),
			func(c int) bool { return slices.Contains(wider.Coordinates, c) })
		if len(others) > 0 {
			wider.Blocks = append(wider.Blocks, others)
		}
	}
	points := quad.Scatter(n/2, wider.Layout().W.Len(), seed)
	wider.Normalise(points)
	small, places := s.within(wider.Columns())
	direction, parts := make([]float64, small.Dim), make([]float64, s.Width())
	directions := make([]float64, n*len(coordinates))
	for i := range n / 2 {
		small.reduce(parts, direction, points.RawRowView(i))
		for j, c := range coordinates {
			directions[2*i*len(coordinates)+j] = direction[places[c]]
			directions[(2*i+1)*len(coordinates)+j] = -direction[places[c]]
		}
	}
	return directions
}

// Columns names a coordinate for each column of w in a space with no Frame: each signed one, and each block's first.
func (s Space) Columns() []int {
	columns := slices.Clone(s.Coordinates)
	for _, block := range s.Blocks {
		columns = append(columns, block[0])
	}
	return columns
}

// within returns the space of vectors that are 0 but for the listed coordinates, and the place of each in the list.
func (s Space) within(listed []int) (small Space, places map[int]int) {
	places = map[int]int{}
	for place, c := range listed {
		places[c] = place
	}
	renumber := func(coordinates []int) (kept []int) {
		for _, c := range coordinates {
			if place, found := places[c]; found {
				kept = append(kept, place)
			}
		}
		return kept
	}
	small = Space{Dim: len(listed), Coordinates: renumber(s.Coordinates), Frame: s.Frame}
	for _, block := range s.Blocks {
		small.Blocks = append(small.Blocks, renumber(block))
	}
	return small, places
}
