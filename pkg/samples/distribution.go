package samples

import (
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/internal/sobol"
)

// Distribution is the mathematics of one kind of law. Each kind implements it in a file of its own. A kind embeds
// general, or labelled if its labels are a target formula, and replaces the methods for which it has a better answer.
type Distribution interface {
	// Settings lists the fields of the Law that the kind reads.
	Settings() []Setting
	// Symmetry says which rotations of x leave the law unchanged.
	Symmetry() Symmetry
	// Atoms is the number of values that so many coordinates of x take together. It is +Inf for a continuous law.
	Atoms(coordinates int) float64
	// Components returns the equally likely normal laws of which x is a mixture, or nil if it is not one.
	// The limit then builds its own series and Gauss rules from them.
	Components() []Component
	// Quadrature returns n equally weighted points whose mean is an unbiased estimate of an expectation, and is exact
	// if n is the number of atoms. A point has the reduced coordinates of x under s, and a label without its noise.
	// The symmetry s is the law's own or a smaller one. Different seeds give independent points.
	Quadrature(s Symmetry, n int, seed uint64) *Table
	// QuadratureSize rounds a number of points to one that Quadrature can give for all coordinates of x.
	QuadratureSize(n int) int
	// Independent reports whether each coordinate of x is drawn by itself, from a law that does not depend on Dim.
	Independent() bool

	// validate reports what is wrong with the settings.
	validate() error
	// sampler returns the function that draws the samples of one stream.
	sampler(source kernel.Source) sampler
}

// Component is a centred normal law of x with independent coordinates.
type Component struct {
	Deviations []float64 // of each coordinate; nil means that all are 1
	Label      float64   // of every sample of the component, unless the law has a target
}

// Symmetry says that rotating x within any of the Blocks leaves the law of (x, y) unchanged. The reduced coordinates of
// x are then those in Read, followed by the norm of x on each block. All lists are sorted, and count from 0.
//
// For example, y = x1·x2 on standard normal x in five dimensions has Read = {0, 1} and Blocks = {{2, 3, 4}}.
type Symmetry struct {
	Read   []int   // the coordinates that the labels depend on, other than through the norm of a block
	Blocks [][]int // all other coordinates, or nil if the law claims no symmetry
	// Approximate means that the law is invariant only in the limit of wide blocks, as a hypercube is.
	Approximate bool
}

// NoSymmetry keeps every coordinate.
func NoSymmetry(dim int) Symmetry { return Symmetry{Read: between(0, dim)} }

// around is the symmetry under all rotations of the coordinates that are not read.
func around(read []int, dim int) Symmetry {
	return Symmetry{Blocks: [][]int{between(0, dim)}}.Keeping(read)
}

// Keeping returns the smaller symmetry that also leaves the given coordinates alone.
func (s Symmetry) Keeping(coordinates []int) Symmetry {
	read := slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.Read, coordinates))))
	smaller := Symmetry{Read: read, Approximate: s.Approximate}
	for _, block := range s.Blocks {
		rest := slices.DeleteFunc(slices.Clone(block), func(j int) bool {
			_, kept := slices.BinarySearch(read, j)
			return kept
		})
		if len(rest) > 0 {
			smaller.Blocks = append(smaller.Blocks, rest)
		}
	}
	return smaller
}

// appendReduced appends the reduced coordinates of x.
func (s Symmetry) appendReduced(out []float64, x []float32) []float64 {
	for _, j := range s.Read {
		out = append(out, float64(x[j]))
	}
	for _, block := range s.Blocks {
		var square float64
		for _, j := range block {
			square += float64(x[j]) * float64(x[j])
		}
		out = append(out, math.Sqrt(square))
	}
	return out
}

func between(from, to int) (coordinates []int) {
	for j := from; j < to; j++ {
		coordinates = append(coordinates, j)
	}
	return coordinates
}

// general has the answers that hold for any law: it claims no structure, and integrates by sampling.
type general struct{ law Law }

func (g general) Symmetry() Symmetry     { return NoSymmetry(g.law.Dim) }
func (general) Atoms(int) float64        { return math.Inf(1) }
func (general) Components() []Component  { return nil }
func (general) QuadratureSize(n int) int { return n }
func (general) Independent() bool        { return false }

// Quadrature gives the sampler quasi-random normal numbers. They are spread more evenly than random ones, so the mean
// of a smooth function converges faster.
func (g general) Quadrature(s Symmetry, n int, seed uint64) *Table {
	const batchSize = 64 // so that few points are held with all their coordinates
	noiseless, dim := g.law, g.law.Dim
	noiseless.Noise = 0
	draw := noiseless.Distribution().sampler(kernel.Source{Seed: seed})
	points, normals := &Table{}, make([]float32, dim+1)
	var scratch Batch
	y := make([]float64, 1)
	for first := 0; first < n; first += batchSize {
		for uniforms := range slices.Chunk(sobol.Points(first, min(batchSize, n-first), dim+1, seed), dim+1) {
			for j, p := range uniforms {
				normals[j] = float32(math.Sqrt2 * math.Erfinv(2*p-1))
			}
			// The first coordinates of Sobol points are the most even, so x gets those.
			draw(&scratch, int64(len(points.Y)), normals[dim], normals[:dim], y)
			points.X, points.Y = s.appendReduced(points.X, normals[:dim]), append(points.Y, y...)
		}
	}
	return points
}
