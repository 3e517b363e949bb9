package limit

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

// train runs SGD to the time, and returns the first and last particles.
func train(t *testing.T, m *model.Model, end float64) (first, last []float64) {
	t.Helper()
	m.Steps = int64(math.Round(end / m.Epsilon))
	all := model.Span{To: m.N}
	shard := must(particles.NewShard(m, all, particles.Start{}, particles.Options{Threads: 1}))
	defer shard.Close()
	if err := particles.NewTrainer(m, shard, particles.Progress{Link: particles.Embedded}).Advance(t.Context(),
		m.Steps); err != nil {
		t.Fatal(err)
	}
	return m.StartRows(all), particles.DecodeRows(must(shard.Export(t.Context(), all)))
}

func meanDistance(a, b []float64, width int) (mean float64) {
	for i := 0; i < len(a); i += width {
		mean += floats.Distance(a[i:i+width], b[i:i+width], 2)
	}
	return mean * float64(width) / float64(len(a))
}

func TestSGDFollowsTheLimit(t *testing.T) {
	const end = 0.5
	for name, m := range map[string]*model.Model{
		"absorbed":  newModel(gaussian(4, "-abs(x1)"), relu, "w", 0.5),
		"through 0": newModel(gaussian(1, "2*x1"), relu, "w", 0.5),
		"classes":   newModel(twoClasses(6, 2, 0.7), dipped, "abw", 0.9, withA(model.Uniform, 0.2, 0.1), onSphere),
		"three": newModel(gaussian(5, "relu(x1) + x2*x4"), relu, "abw", 1, withA(model.Signs, 0, 1),
			withNoise(0.2, 0)),
		"four": newModel(gaussian(6, "x1*x2 + tanh(x3) - x5^2"), erf, "abw", 1, withB(model.Normal, 0, 1),
			onSphere),
		"cube": newModel(samples.Law{Kind: samples.Hypercube, Dim: 14, Target: "x1 + x1*x2", Noise: 0.2}, tanh,
			"aw", 1),
		"grid":     newModel(twoClasses(6, 2, 0.7), relu, "w", 0.9, withNoise(0.2, 0.05)),
		"langevin": newModel(gaussian(5, "relu(x1)"), sigmoid, "abw", 1, withNoise(0.2, 0.05)),
		"sphere":   newModel(gaussian(6, "relu(x1)"), typed("gelu(z)"), "aw", 1, withSphere(1.3), withRates(0.3, 1, 2)),
		"logistic": newModel(twoClasses(6, 2, 0.7), relu, "abw", 1, withLoss(model.Logistic), withRates(4, 4, 4)),
		"exponential": newModel(cube(4, "x1*x2"), typed("softplus(z)"), "abw", 2, withLoss(model.Exponential),
			withA(model.Normal, 1, 1)),
		"lazy": newModel(gaussian(5, "tanh(x1)"), tanh, "aw", 1, withAlpha(10), mirrored),
	} {
		m.N, m.Epsilon = 4096, 2e-5
		first, last := train(t, m, end)
		s := solve(t, m, []float64{end}, Options{Tolerance: 1e-3, Effort: 0.03})
		want, _ := quantities(s, 0)
		var got [6]float64
		for row := range slices.Chunk(last, m.Width()) {
			norm := floats.Norm(row[2:], 2)
			floats.AddScaled(got[:], 1/float64(m.N), []float64{0, norm, norm * norm, row[0], row[1], row[2]})
		}
		near(t, name+": the means", floats.Distance(got[1:], want[1:], math.Inf(1)), 0, 0.05)
		if m.Temperature == 0 {
			coupling := meanDistance(last, must(s.Trace(t.Context(), first))[0], m.Width())
			near(t, name+": coupling over the distance moved", coupling/meanDistance(last, first, m.Width()), 0, 0.1)
		}
	}
}

// The figures were measured with a separate code, on the same problem at t = 0.5.
func TestThreeTermsOfTheCoupling(t *testing.T) {
	const end, seeds = 0.5, 16
	m := *references[4].model
	m.N, m.Epsilon = 256, 1e-4
	s := solve(t, &m, []float64{end}, Options{})
	var noise, step, finite float64
	for m.Seed = range seeds {
		first, last := train(t, &m, end)
		descent := must(Descend(t.Context(), &m, first, []int64{m.Steps}, Options{}))[0]
		flow := must(Flow(t.Context(), &m, first, []float64{end}, Options{}))[0]
		noise += meanDistance(last, descent, m.Width()) / seeds
		step += meanDistance(descent, flow, m.Width()) / seeds
		finite += meanDistance(flow, must(s.Trace(t.Context(), first))[0], m.Width()) / seeds
	}
	t.Logf("%.2f √ε, %.3f ε, %.2f/√N", noise/math.Sqrt(m.Epsilon), step/m.Epsilon, finite*math.Sqrt(float64(m.N)))
	near(t, "sample noise", noise/math.Sqrt(m.Epsilon)/6.3, 1, 0.15)
	near(t, "time step", step/m.Epsilon/0.32, 1, 0.15)
	near(t, "finite N", finite*math.Sqrt(float64(m.N))/1.01, 1, 0.15)
}

func TestDescendEqualsThePlainLoop(t *testing.T) {
	m := newModel(table(8, 2), tanh, "abw", 0, fromRows(3, 1), withNoise(0.1, 0))
	m.Epsilon, m.Schedule = 2e-6, "t^(-1/4)"
	stops, xi := []int64{0, 10, 400_000}, must(m.Xi())
	got := must(Descend(t.Context(), m, m.Init.Rows, stops, Options{}))
	flow := must(Flow(t.Context(), m, m.Init.Rows, []float64{0.8}, Options{}))[0]
	rows, data, nodes, step := slices.Clone(m.Init.Rows), plainSamples(m.Data, 0), plainStart(m, 0), int64(0)
	for i, stop := range stops {
		for ; step < stop; step++ {
			_, velocity := plainVelocity(m, data, nodes, rows)
			floats.AddScaled(rows, m.Epsilon*xi(float64(step+1)*m.Epsilon), velocity)
		}
		near(t, "descent", floats.Distance(got[i], rows, 2), 0, 0.01*floats.Distance(got[2], flow, 2))
	}
}
