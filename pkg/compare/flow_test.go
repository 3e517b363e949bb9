package compare

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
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

// A steep ramp makes δ jagged, and little of that moves the particles. So its noise drowns the drift on few samples.
func TestTheSmallNetworkFindsSamplesEnough(t *testing.T) {
	const time = 0.25
	ramp := model.Activation{Kind: model.Piecewise, Knots: [][2]float64{{0.5, -2.5}, {1.5, 7.5}}}
	m := newModel(200, 24, ramp, "")
	m.Data = samples.Law{Kind: samples.TwoGaussians, Dim: 24, Informative: 24, Delta: 0.8}
	m.Init.W.Scale = 0.8
	l := NewLimit(m, must(limit.Solve(t.Context(), m, []float64{time}, limit.Options{Tolerance: 1e-4})), Options{})
	flow := Flow{Model: m, End: time, Solution: func() (*limit.Solution, error) { return l.Solution, nil }}
	flow.Samples = must(flow.neededSamples(t.Context()))

	truth := must(limit.Flow(t.Context(), m, startOf(m), []float64{time}, limit.Options{Tolerance: 1e-4}))[0]
	tracers, rows := must(l.Trace(t.Context(), startOf(m)))[0], must(flow.Move(t.Context(), startOf(m), 0, time))
	want, _ := Coupling(m, truth, tracers)
	got, _ := Coupling(m, rows, tracers)
	off, _ := Coupling(m, rows, truth)
	if !(math.Abs(got/want-1) < 0.1 && off > noiseAim/2*want && off < 1.2*noiseAim*want) {
		t.Errorf("on %d samples the term is %v, want %v; the particles are %v off", flow.Samples, got, want, off)
	}
}

func TestTheIntermediatesOfALargeNetwork(t *testing.T) {
	const dim, steps, count = 4, 300, 100
	m := newModel(4*maxIntermediate, dim, square, "x1^2")
	m.Epsilon, m.Steps = 1e-3, steps
	start := startOf(m)
	slope, descent := squareSlope(secondMoments(m, start)), diagonal(dim, 1, 1).RawMatrix().Data
	for range steps {
		floats.AddScaled(descent, m.Epsilon, slope(descent))
	}
	wantDescent := mapped(m, start, mat.NewDense(dim, dim, descent))
	wantFlow := mapped(m, start, squareMap(secondMoments(m, start), 0.3))

	between := must(solve(t, m, 0, 0.3).Intermediates(t.Context(), m, []int64{0, steps}, count, 0))
	timeStep, _ := Coupling(m, between.Descent[1], between.Flow[1])
	want, _ := Coupling(m, wantDescent[:count*m.Width()], wantFlow)
	off, _ := Coupling(m, between.Flow[1], wantFlow)
	if math.Abs(timeStep/want-1) > 0.1 || off > 0.1*want || len(between.Flow[1]) != count*m.Width() {
		t.Errorf("the time step moves a particle by %v, want %v; the flow is %v off", timeStep, want, off)
	}
}

// cubeVelocities sums over all corners, for tanh units with a = 1 and b = 0 and the target x1·x2 + x1.
func cubeVelocities(m *model.Model, rows []float64) []float64 {
	dim, width := m.Data.Dim, m.Width()
	velocities, x, values := make([]float64, len(rows)), make([]float64, dim), make([]float64, m.N)
	for corner := range 1 << dim {
		for j := range x {
			x[j] = float64(corner>>j&1*2 - 1)
		}
		for i := range values {
			values[i] = math.Tanh(floats.Dot(rows[i*width:][2:width], x))
		}
		pull := 2 * (x[0]*x[1] + x[0] - floats.Sum(values)/float64(m.N)) / float64(int(1)<<dim)
		for i, value := range values {
			floats.AddScaled(velocities[i*width:][2:width], pull*(1-value*value), x)
		}
	}
	return velocities
}

// The limit of a wide hypercube averages over rotations, and the flow must not take on its drift.
func TestTheFlowOnAWideHypercubeIsThatOfItsCorners(t *testing.T) {
	const time = 0.25
	m := newModel(100, 13, model.Activation{Kind: model.Tanh}, "x1*x2+x1")
	m.Data.Kind, m.Init.W.Scale = samples.Hypercube, 2
	l := NewLimit(m, must(limit.Solve(t.Context(), m, []float64{time}, limit.Options{Tolerance: 1e-3})), Options{})
	truth := rungeKutta(startOf(m), time, 4, func(rows []float64) []float64 { return cubeVelocities(m, rows) })
	apart, _ := Coupling(m, truth, must(l.Trace(t.Context(), startOf(m)))[0])
	if stated := l.Points[0].TracerError; stated < apart/4 || stated > 2*apart { // finite N is the rest
		t.Errorf("the tracers are %.2g off, and their stated error is %.2g", apart, stated)
	}
	for samples, share := range map[int]float64{2048: noiseAim, 1 << 13: 0.003} {
		flow := Flow{Model: m, End: time, Samples: samples}
		flow.Solution = func() (*limit.Solution, error) { return l.Solution, nil }
		if off, _ := Coupling(m, must(flow.Move(t.Context(), startOf(m), 0, time)), truth); !(off < share*apart) {
			t.Errorf("on %d corners the particles are %.2g off, and the tracers %.2g", samples, off, apart)
		}
	}
}

// On a hypercube the noise does not fall with N, so a wide enough network outgrows the most samples.
func TestAFlowKnowsWhatItsSamplesCostAndMiss(t *testing.T) {
	m := newModel(1, 24, model.Activation{Kind: model.ReLU}, "x1*x2+x1")
	m.Data.Kind = samples.Hypercube
	l := NewLimit(m, must(limit.Solve(t.Context(), m, []float64{0.01}, limit.Options{Tolerance: 1e-3})), Options{})
	for n, short := range map[int]bool{100: false, 1e9: true} {
		m.N = n
		flow := Flow{Model: m, End: 0.01, Solution: func() (*limit.Solution, error) { return l.Solution, nil }}
		flow.Samples = must(flow.neededSamples(t.Context()))
		if flow.ExcessNoise() > noiseAim != short || short && flow.Samples != maxSampleFactor*fewestSamples(m) {
			t.Errorf("%d particles get %d samples, with the noise %v", n, flow.Samples, flow.ExcessNoise())
		}
	}
}
