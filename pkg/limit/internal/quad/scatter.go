package quad

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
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
