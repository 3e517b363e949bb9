package samples_test

import (
	"math"
	"math/bits"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/meanfield/meanfield/pkg/samples"
)

// lawOf gives every setting a value, so that it serves any kind.
func lawOf(kind string) samples.Law {
	const dim, rows = 6, 5000
	law := samples.Law{Kind: samples.Gaussian, Dim: dim, Delta: 0.6, Informative: 4, Target: "x2 + x2*x3^2"}
	stream, _ := samples.NewStream(law, 1, samples.Training)
	x, y := stream.Rows(0, rows)
	law.Kind, law.Table = samples.Kind(kind), &samples.Table{X: x, Y: y}
	return law
}

// agree reports whether two samples have the same mean, within five standard errors.
func agree(first, second []float64) bool {
	variance := func(values []float64) float64 { return stat.Variance(values, nil) / float64(len(values)) }
	return math.Abs(stat.Mean(first, nil)-stat.Mean(second, nil)) <= 5*math.Sqrt(variance(first)+variance(second))+1e-6
}

// each evaluates a function of a sample on all of them.
func each(x, y []float64, f func(x []float64, y float64) float64) (values []float64) {
	for row := range slices.Chunk(x, len(x)/len(y)) {
		values = append(values, f(row, y[len(values)]))
	}
	return values
}

func TestEveryKindsQuadratureAgreesWithItsStream(t *testing.T) {
	for _, kind := range samples.Kinds() {
		law := lawOf(kind)
		x, y := open(t, law, samples.Training).Rows(0, 20_000)
		d := law.Distribution()
		points := d.Quadrature(samples.NoSymmetry(law.Dim), d.QuadratureSize(4000), 3)
		for j := range law.Dim {
			f := func(x []float64, y float64) float64 { return (1 + y) * (x[j] + x[j]*x[j]) }
			if !agree(each(x, y, f), each(points.X, points.Y, f)) {
				t.Errorf("%s: the quadrature and the stream differ in coordinate %d", kind, j)
			}
		}
	}
}

// A turn of 45° within a block must change no moment, unless the symmetry is called approximate.
func TestEveryKindHasTheSymmetryThatItClaims(t *testing.T) {
	for _, kind := range samples.Kinds() {
		law := lawOf(kind)
		x, y := open(t, law, samples.Training).Rows(0, 50_000)
		for _, block := range law.Symmetry().Blocks {
			i, j := block[0], block[len(block)-1]
			moment := func(z, y float64) float64 { return (1 + y) * math.Pow(z, 4) }
			straight := each(x, y, func(x []float64, y float64) float64 { return moment(x[i], y) })
			turned := each(x, y, func(x []float64, y float64) float64 { return moment((x[i]+x[j])/math.Sqrt2, y) })
			if agree(straight, turned) == law.Symmetry().Approximate {
				t.Errorf("%s: the symmetry of the block %v is not as claimed", kind, block)
			}
		}
	}
}

func TestAllCornersAreDistinct(t *testing.T) {
	for dim := 1; dim <= 8; dim++ {
		cube := samples.Law{Kind: samples.Hypercube, Dim: dim, Target: "x1"}.Distribution()
		points, seen := cube.Quadrature(samples.NoSymmetry(dim), cube.QuadratureSize(1000), 1), map[[8]float64]bool{}
		for corner := range slices.Chunk(points.X, dim) {
			var key [8]float64
			copy(key[:], corner)
			seen[key] = true
		}
		if len(seen) != 1<<dim || len(points.Y) != 1<<dim {
			t.Errorf("d = %d: %d points, of which %d are distinct", dim, len(points.Y), len(seen))
		}
	}
}

func TestSomeCornersAverageEveryShortProductExactly(t *testing.T) {
	const dim = 20
	cube := samples.Law{Kind: samples.Hypercube, Dim: dim, Target: "x1*x20"}.Distribution()
	points := cube.Quadrature(samples.NoSymmetry(dim), cube.QuadratureSize(1000), 1)
	x, labels := points.X, points.Y
	for subset := uint(1); subset < 1<<dim; subset++ {
		sum := 0.0
		for k := 0; k < len(labels) && bits.OnesCount(subset) <= 4; k++ {
			product := 1.0
			for rest := subset; rest > 0; rest &= rest - 1 {
				product *= x[k*dim+bits.TrailingZeros(rest)]
			}
			sum += product
		}
		if sum != 0 {
			t.Fatalf("the product of the coordinates %b sums to %v", subset, sum)
		}
	}
	if len(labels) != 1024 || labels[7] != x[7*dim]*x[8*dim-1] {
		t.Errorf("there are %d corners, and %v has the label %v", len(labels), x[7*dim:8*dim], labels[7])
	}
}
