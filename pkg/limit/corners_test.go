package limit

import (
	"math"
	"testing"

	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// Under weight decay the unread weights turn towards the axes. A block stays at a risk of 0.39, where SGD with 16,384
// particles reaches 0.3326.
func TestWeightsTurnTowardsTheAxesOfAHypercube(t *testing.T) {
	m := newModel(cube(24, "x1 + 2"), relu, "w", 1, withNoise(0.1, 0))
	s := solve(t, m, []float64{0, 60}, Options{Effort: 0.08})
	last := s.Points[1]
	near(t, "the risk", last.Risk, 0.3326, min(last.RiskError, 0.02))

	// A loaded solution predicts what has that risk, whatever the signs of the unread coordinates.
	state := must(must(Load(must(s.MarshalBinary()), Options{})).At(t.Context(), 60))
	x, y := must(samples.NewStream(m.Data, 1, samples.Training)).Rows(0, 32)
	squares := map[float64]float64{}
	for k, prediction := range must(state.Predict(t.Context(), x)) {
		squares[y[k]] = (y[k] - prediction) * (y[k] - prediction)
	}
	near(t, "the risk of the predictions", (squares[1]+squares[3])/2, last.Risk, 2e-3)
}

// Whichever serves, the errors of a hypercube of d = 12 cover a solution that lists all 4096 corners as a table.
func TestAHypercubeAgreesWithTheTableOfItsCorners(t *testing.T) {
	const dim = 12
	m := newModel(cube(dim, "x1 + x1*x2"), tanh, "aw", 2, withA(model.Signs, 0, 1))
	listed := *m
	listed.Data = samples.Law{
		Kind: samples.File, Dim: dim, Table: m.Data.Distribution().Quadrature(samples.NoSymmetry(dim), 1<<dim, 0),
	}
	times, o := []float64{0, 1}, Options{Effort: 0.03}
	s, table := solve(t, m, times, o), solve(t, &listed, times, o)
	for i := range times {
		got, errs := quantities(s, i)
		want, others := quantities(table, i)
		for q := range got {
			near(t, "a result", got[q], want[q], math.Hypot(errs[q], others[q]))
		}
	}
}

// From a small start, the network rests at the risk 0.175 of a straight line. It leaves only because a few particles
// that have stayed small grow. Plain gradient descent of 200,000 particles has the risks 0.169 and 0.142 at these
// times.
func TestSmallParticlesTakeTheNetworkOffASaddle(t *testing.T) {
	rows := &samples.Table{X: []float64{-0.75, -0.5, 0.125}, Y: []float64{1.1, 0.1, 0.8}}
	m := newModel(samples.Law{Kind: samples.File, Dim: 1, Table: rows}, relu, "abw", 1e-3,
		withA(model.Signs, 0, 1.4e-3), withB(model.Normal, 0, 1e-3))
	s := solve(t, m, []float64{140, 160}, Options{Effort: 0.03})
	for i, want := range []float64{0.169, 0.142} {
		near(t, "the risk", s.Points[i].Risk, want, min(s.Points[i].RiskError, 0.02))
	}
}
