package measure

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// Sliced is a law in several dimensions, seen along each of its [Directions].
type Sliced struct {
	dim  int
	laws []*Law
}

// Directions lists the unit vectors along which laws in dim dimensions are sliced: the line itself,
// 12 evenly spaced angles in the plane, and beyond that fixed random orthonormal bases, 12 vectors or
// more in all. Each set is a tight frame, so a shift by v has sliced distance ‖v‖/√dim exactly.
func Directions(dim int) [][]float64 {
	const count = 12
	var directions [][]float64
	switch {
	case dim < 1:
	case dim == 1:
		directions = [][]float64{{1}}
	case dim == 2:
		for i := range count {
			sin, cos := math.Sincos(math.Pi * (float64(i) + 0.5) / count)
			directions = append(directions, []float64{cos, sin})
		}
	default:
		random := rand.New(rand.NewPCG(1, uint64(dim)))
		for len(directions) < count {
			directions = append(directions, randomBasis(random, dim)...)
		}
	}
	return directions
}

func randomBasis(random *rand.Rand, dim int) [][]float64 {
	normal := mat.NewDense(dim, dim, nil)
	normal.Apply(func(_, _ int, _ float64) float64 { return random.NormFloat64() }, normal)
	var qr mat.QR
	var q mat.Dense
	qr.Factorize(normal)
	qr.QTo(&q)
	basis := make([][]float64, dim)
	for i := range basis {
		basis[i] = q.RawRowView(i)
	}
	return basis
}

// SlicedFrom puts together the laws along each of the [Directions] of a dimension.
func SlicedFrom(dim int, laws []*Law) (Sliced, error) {
	if want := len(Directions(dim)); len(laws) != want {
		return Sliced{}, fmt.Errorf("a law in %d dimensions has %d slices, not %d", dim, want, len(laws))
	}
	return Sliced{dim, laws}, nil
}

// NewSliced slices the law with an atom at each point, a row of dim numbers. Nil weights mean equal ones.
// Many points are condensed, as by [Condense].
func NewSliced(points, weights []float64, dim int) (Sliced, error) {
	if dim < 1 || len(points)%dim != 0 {
		return Sliced{}, fmt.Errorf("%d numbers are not whole points in %d dimensions", len(points), dim)
	}
	sliced := Sliced{dim: dim}
	var along []float64
	for _, direction := range Directions(dim) {
		along = project(along[:0], points, direction)
		law, err := Condense(along, weights)
		if err != nil {
			return Sliced{}, err
		}
		sliced.laws = append(sliced.laws, law)
	}
	return sliced, nil
}

func project(dst, points, direction []float64) []float64 {
	for dim := len(direction); len(points) >= dim; points = points[dim:] {
		along := 0.0
		for i, x := range direction { // quicker than a call, for the few coordinates of a reduced space
			along += x * points[i]
		}
		dst = append(dst, along)
	}
	return dst
}

// SlicedW2 is the root mean square of W2 over the directions. It fails unless the laws have one dimension.
func SlicedW2(a, b Sliced) (float64, error) {
	if a.dim != b.dim || a.dim < 1 {
		return 0, fmt.Errorf("laws in %d and %d dimensions have no distance", a.dim, b.dim)
	}
	return a.rootMeanSquare(func(i int) float64 { return W2(a.laws[i], b.laws[i]) }), nil
}

// Floor is the root mean square of SlicedW2 between the law and n independent draws from it.
func (s Sliced) Floor(n int) float64 { return s.FloorOf(slices.Repeat([]int{n}, len(s.laws))) }

// FloorOf is Floor for draws that have a different effective sample size along each direction.
func (s Sliced) FloorOf(draws []int) float64 {
	cells := max(floorCells/len(s.laws), floorCells/3) // the directions average out the errors
	return s.rootMeanSquare(func(i int) float64 {
		_, w2 := s.laws[i].floor(draws[i], cells)
		return w2
	})
}

func (s Sliced) rootMeanSquare(along func(i int) float64) float64 {
	total := 0.0
	for i := range s.laws {
		d := along(i)
		total += d * d
	}
	return math.Sqrt(total / float64(len(s.laws)))
}
