package limit

import (
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

// For σ(z) = z⁴ the Edgeworth term is all there is. On the sphere of radius 1 in d dimensions,
// ŷ = E⟨w,x⟩⁴ = 3d/(d+2) at the start.
func TestCubeHasTheFourthMomentOfTheSphere(t *testing.T) {
	const dim = 30
	quartic := particles.Activation{Kind: particles.Polynomial, Coefficients: []float64{0, 0, 0, 0, 1}}
	m := newModel(samples.Law{Kind: samples.Hypercube, Dim: dim, Target: "x1*x2"}, quartic, "w", 1, onSphere)
	const fourth = 3.0 * dim / (dim + 2)
	near(t, "risk", solve(t, m, []float64{0}, Options{}).Points[0].Risk, 1+fourth*fourth, 1e-6)
}

// The cube is too small to be reduced by default, so that all its corners can be summed.
// An estimate is four times the term in 1/d, so an eighth of it asks that term to halve the error.
func TestCubeAgreesWithTheSumOverCorners(t *testing.T) {
	law, times := samples.Law{Kind: samples.Hypercube, Dim: 7, Target: "x1 + 0.5", Noise: 0.1}, []float64{0, 0.3, 1}
	m := newModel(law, erf, "abw", 1, onSphere, withB(particles.Constant, 0.3, 0))
	whole := solve(t, m, times, Options{Effort: 0.02})
	p, wide := must(newProblem(m, times, Options{}.filled())), *m
	wide.Data.Dim = 100
	c := newCube(&wide)
	c.reduced.Dim, c.reduced.Blocks[0] = law.Dim, c.reduced.Blocks[0][:law.Dim-1]
	p.use(c)
	reduced := must(p.solve(work.NewJob(t.Context(), 1), times))
	for i, got := range reduced.Points {
		want := whole.Points[i]
		near(t, "risk", got.Risk, want.Risk, got.RiskError/8)
		near(t, "E‖w‖²", got.MeanNorm2, want.MeanNorm2, got.MeanError/8)
		near(t, "E a", got.MeanA, want.MeanA, got.MeanError/8)
	}
	start := m.StartRows(particles.Span{To: 1})
	near(t, "tracer", floats.Distance(must(reduced.Trace(t.Context(), start))[2], must(whole.Trace(t.Context(), start))[2], 2), 0, 0.03)
}
