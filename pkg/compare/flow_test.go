package compare

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
)

// checkFlows holds both drifts to the truth: the sampled one to a tenth of the distance from it to the tracers.
func checkFlows(t *testing.T, m *model.Model, time float64, truth []float64) {
	t.Helper()
	l := solve(t, m, time)
	finiteN, _ := Coupling(m, truth, must(l.Trace(t.Context(), startOf(m)))[0])
	for samples, share := range map[int]float64{0: 0.01, 4096: 0.1} {
		flow := Flow{Model: m, End: time, Samples: samples}
		flow.Solution = func() (*limit.Solution, error) { return l.Solution, nil }
		mean, worst := Coupling(m, must(flow.Move(t.Context(), startOf(m), 0, time)), truth)
		if !(mean < share*finiteN && worst < 5*share*finiteN) {
			t.Errorf("%s, on %d samples: the particles are %.2g off, and at worst %.2g; the tracers are %.2g off",
				m.Activation.Kind, samples, mean, worst, finiteN)
		}
	}
}

func TestTheFlowOfSquareUnitsIsOneLinearMap(t *testing.T) {
	m := newModel(1000, 4, square, "x1^2")
	checkFlows(t, m, 0.5, mapped(m, startOf(m), squareMap(secondMoments(m, startOf(m)), 0.5)))
}

func TestTheFlowFollowsThePairKernels(t *testing.T) {
	for kind := range pairKernels {
		m := newModel(100, 4, model.Activation{Kind: kind}, string(kind)+"(x1)")
		checkFlows(t, m, 0.5, rungeKutta(startOf(m), 0.5, 16, func(rows []float64) []float64 {
			_, velocities := pairRisk(m, rows)
			return velocities
		}))
	}
}

func TestTheChainOfALargeNetwork(t *testing.T) {
	const dim, steps, count = 4, 300, 100
	m := newModel(4*MaxChained, dim, square, "x1^2")
	m.Epsilon, m.Steps = 1e-3, steps
	start := startOf(m)
	slope, descent := squareSlope(secondMoments(m, start)), diagonal(dim, 1, 1).RawMatrix().Data
	for range steps {
		floats.AddScaled(descent, m.Epsilon, slope(descent))
	}
	wantDescent := mapped(m, start, mat.NewDense(dim, dim, descent))
	wantFlow := mapped(m, start, squareMap(secondMoments(m, start), 0.3))

	chain := must(solve(t, m, 0, 0.3).Chain(t.Context(), m, []int64{0, steps}, count, 0))
	timeStep, _ := Coupling(m, chain.Descent[1], chain.Flow[1])
	want, _ := Coupling(m, wantDescent[:count*m.Width()], wantFlow)
	off, _ := Coupling(m, chain.Flow[1], wantFlow)
	if math.Abs(timeStep/want-1) > 0.1 || off > 0.1*want || len(chain.Flow[1]) != count*m.Width() {
		t.Errorf("the time step moves a particle by %v, want %v; the flow is %v off", timeStep, want, off)
	}
}
