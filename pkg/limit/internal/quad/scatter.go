package quad

import (
	"math"
	"math/bits"
	"math/rand/v2"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/meanfield/meanfield/internal/sobol"
)

// Scatter returns n scrambled Sobol points inside the unit cube, as rows. They spread best if n is a power of two.
// Different seeds give independent sets, each with the right expectation.
func Scatter(n, dim int, seed uint64) *mat.Dense {
	return mat.NewDense(n, dim, sobol.Points(0, n, dim, seed))
}

const (
	// whitenDims is the most dimensions for whitening, which costs dim² a point.
	whitenDims = 128
	// whitenPoints for each dimension make sure that whitening changes the points little.
	whitenPoints = 4
)

// NormalQuantile inverts the standard normal distribution function.
func NormalQuantile(p float64) float64 { return math.Sqrt2 * math.Erfinv(2*p-1) }

// Normalise turns points of the unit cube into standard normal ones, in place. Where there are
// enough, their second moments are then made exact.
func Normalise(points *mat.Dense) {
	points.Apply(func(_, _ int, p float64) float64 { return NormalQuantile(p) }, points)
	n, dim := points.Dims()
	if dim > whitenDims || n < whitenPoints*dim {
		return
	}
	var moments mat.SymDense
	var factor mat.Cholesky
	moments.SymOuterK(1, points.T())
	if factor.Factorize(&moments) {
		var root mat.TriDense
		factor.UTo(&root)
		blas64.Trsm(blas.Right, blas.NoTrans, math.Sqrt(float64(n)), root.RawTriangular(), points.RawMatrix())
	}
}

// Pick returns n of the indices below all, one at random from each of n equal runs.
func Pick(n, all int, seed uint64) []int {
	random, picked := rand.New(rand.NewPCG(seed, uint64(all))), make([]int, n)
	for i := range picked {
		from, to := i*all/n, (i+1)*all/n
		picked[i] = from + random.IntN(max(to-from, 1))
	}
	return picked
}

// Stratify is Pick among indices in the order of a key, which keeps the key's law. Of very many it
// sorts only a sample.
func Stratify(n, all int, seed uint64, key func(i int) float64) []int {
	const mostSorted, sortedForEach = 1 << 19, 64
	if n >= all {
		return Pick(n, all, seed)
	}
	sample := Pick(min(all, sortedForEach*n, max(n, mostSorted)), all, seed)
	keys, order := make([]float64, len(sample)), make([]int, len(sample))
	for i, index := range sample {
		keys[i] = key(index)
	}
	floats.Argsort(keys, order)
	picked := Pick(n, len(sample), seed+1)
	for i, rank := range picked {
		picked[i] = sample[order[rank]]
	}
	return picked
}

// Corners fills rows, a power of two in number, with corners of {−1, 1}ᵈⁱᵐ. If half is set they are
// all that have 1 as their last coordinate. Otherwise they are a random fractional factorial design:
// each coordinate is a parity of the row's index, so a product of few coordinates has mean exactly 0.
func Corners(rows []float64, dim int, half bool, seed uint64) {
	n := len(rows) / dim
	random := rand.New(rand.NewPCG(seed, uint64(dim)))
	masks := random.Perm(n)
	for j := range dim {
		mask, flip := masks[j%n], random.IntN(2)
		if half {
			mask, flip = 1<<j, 0
		}
		for i := range n {
			rows[i*dim+j] = float64(1 - 2*((bits.OnesCount(uint(i&mask))+flip)%2))
		}
	}
}
