package limit

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

var discreteCases = flag.Int("discrete", 3, "how many random discrete limits to set against wide networks")

func withSteps(epsilon float64, batch int) func(*model.Model) {
	return func(m *model.Model) { m.Epsilon, m.Batch = epsilon, batch }
}

func cyclic(m *model.Model) { m.Data.Cyclic = true }

func solveDiscrete(t *testing.T, m *model.Model, effort float64, steps ...float64) *Solution {
	t.Helper()
	floats.Scale(m.Epsilon, steps)
	return solve(t, m, steps, Options{Discrete: true, Effort: effort})
}

// Given particles are their own limit, so they must take the plain step: as nodes, and as tracers after loading.
func TestDiscreteLimitOfGivenRowsIsSGD(t *testing.T) {
	const steps = 7
	for name, m := range map[string]*model.Model{
		"one sample": newModel(gaussian(5, "relu(x1)"), relu, "abw", 1, withSteps(0.1, 1), withNoise(0.3, 0)),
		"sphere": newModel(cube(4, "x1*x2"), tanh, "aw", 1, withSteps(0.5, 24), withSphere(1.3),
			withLoss(model.Logistic), withRates(0.3, 1, 2), withAlpha(3)),
		"cyclic":     newModel(table(30, 3), erf, "bw", 1, withSteps(0.3, 7), cyclic),
		"large file": newModel(table(5000, 2), tanh, "abw", 1, withSteps(0.3, 40)),
		"no record":  newModel(table(30, 1), relu, "abw", 1, withSteps(0.2, 300_000), cyclic),
		"classes": newModel(classTable(30, 3, 4), tanh, "abw", 1, withSteps(0.5, 7), crossEntropy, withNoise(0.3, 0),
			withRates(0.3, 1, 2), withAlpha(3)),
		"full batches of 256 classes": newModel(classTable(70, 3, 256), square, "aw", 1, withSteps(0.02, 70), cyclic,
			withSphere(1.3)),
		"classes, no record": newModel(classTable(30, 1, 2), relu, "bw", 1, withSteps(0.2, 300_000), cyclic),
	} {
		fromRows(8, 1)(m)
		m.N, m.Seed, m.Schedule = 8, 5, "1/(1+t)"
		s := solveDiscrete(t, m, 0.001, 0, steps)
		network := must(model.NewNetwork(m))
		for range steps {
			network.Step()
		}
		s = must(Load(must(s.MarshalBinary()), Options{}))
		tracers := must(s.Trace(t.Context(), m.Init.Rows))[1]
		near(t, name+": tracers", floats.Distance(tracers, network.Rows, math.Inf(1)), 0, 1e-5)
		x := normals(m.Data.Dim, 1, 3)
		state := must(s.At(t.Context(), s.Points[1].T))
		miss := floats.Distance(must(state.Predict(t.Context(), x)), network.Predictions(x), math.Inf(1))
		near(t, name+": prediction", miss, 0, 1e-5)
		if s.fine.Path.Forgetful != strings.HasSuffix(name, "no record") {
			t.Errorf("%s: the record was dropped: %v", name, s.fine.Path.Forgetful)
		}
	}
}

// Under a linear unit a step maps (a, w) linearly, so the second moments S follow S ← M·S·Mᵀ + 4τs·I.
func TestDiscreteLimitOfLinearUnits(t *testing.T) {
	const steps = 12
	for _, m := range []*model.Model{
		newModel(gaussian(1, "x1"), linear, "aw", 0.7, withSteps(0.1, 1)),
		newModel(gaussian(3, "x1"), linear, "aw", 0.7, withSteps(0.1, 2), withNoise(0.2, 0.05)),
		newModel(gaussian(50, "x1"), linear, "aw", 1, withSteps(0.25, 100), withNoise(0.1, 0)),
	} {
		withA(model.Normal, 0, 1)(m)
		m.Seed, m.Schedule = 2, "1/(1+t)"
		s, dim := solveDiscrete(t, m, 0.01, steps), m.Data.Dim
		moments := mat.NewDense(1+dim, 1+dim, nil)
		moments.Set(0, 0, 1)
		for j := range dim {
			moments.Set(1+j, 1+j, m.Init.W.Scale*m.Init.W.Scale/float64(dim))
		}
		for k := range steps {
			size := m.Epsilon / (1 + float64(k+1)*m.Epsilon)
			xs, ys := must(m.Samples(samples.Training)).Rows(int64(k*m.Batch), m.Batch)
			step := mat.NewDense(1+dim, 1+dim, nil)
			for i, y := range ys {
				x := xs[i*dim:][:dim]
				r := y - floats.Dot(moments.RawRowView(0)[1:], x)
				floats.AddScaled(step.RawRowView(0)[1:], 2*size*r/float64(m.Batch), x)
			}
			step.SetCol(0, slices.Clone(step.RawRowView(0)))
			for j := range 1 + dim {
				step.Set(j, j, 1-2*m.Decay*size)
			}
			moments.Product(step, mat.DenseCopyOf(moments), step)
			for j := range 1 + dim {
				moments.Set(j, j, moments.At(j, j)+4*m.Temperature*size)
			}
		}
		miss := slices.Clone(moments.RawRowView(0)[1:])
		miss[0]--
		for name, want := range map[string]float64{
			"risk": floats.Dot(miss, miss), "mean_norm2": moments.Trace() - moments.At(0, 0),
		} {
			got := s.Points[0].Values[name]
			t.Log(dim, name, got, want, s.fine.Nodes)
			near(t, fmt.Sprintf("d = %d: %s", dim, name), got.Value, want, min(got.Error, 0.02*want))
		}
	}
}

// largeStepModel draws a model whose steps are too large for the flow to describe them.
func largeStepModel(random *rand.Rand) *model.Model {
	dim := pick(random, 1, 2, 3, 8, 20)
	data := pick(random, gaussian(dim, "tanh(2*x1)"), table(40, dim), twoClasses(dim, 1, 0.6), cube(dim, "x1"))
	m := newModel(data, pick(random, relu, tanh, erf, sigmoid, typed("z^2/4")), pick(random, "w", "aw", "abw"), 1)
	m.Seed, m.Batch = random.Uint64(), pick(random, 1, 4, 40)
	m.Epsilon = pick(random, 0.2, 0.5) / (1 + float64(dim)/float64(m.Batch))
	m.Data.Cyclic = data.IsTable() && pick(random, true, false)
	m.Init.A = pick(random, m.Init.A, model.Law{Kind: model.Signs, Scale: 1}, model.Law{Kind: model.Normal, Scale: 0.7})
	pick(random, withNoise(0, 0), withNoise(0.1, 0), withNoise(0.1, 0.05), withSphere(1), mirrored,
		func(m *model.Model) { m.Sphere, m.Temperature = 1, 0.05 })(m)
	if dim == 1 { // that sphere is two points
		m.Sphere = 0
	}
	return m
}

// The mean of several wide networks, whose scatter gives its own error, lies within the limit's stated error.
func TestDiscreteLimitAgreesWithWideNetworks(t *testing.T) {
	const steps, networks = 20, 8
	var worst float64
	var shares []float64 // of the limit's own error in what is allowed
	for c := range *discreteCases {
		m := largeStepModel(rand.New(rand.NewPCG(uint64(c), 23)))
		m.N, m.SampleSeed = 1<<14, new(m.Seed)
		m.Steps = steps
		s, err := Solve(t.Context(), m, []float64{steps * m.Epsilon}, Options{Discrete: true, Effort: 0.0005})
		if err != nil {
			if _, own := particles.Train(t.Context(), m); own == nil {
				t.Errorf("case %d: %v, but a network does not", c, err)
			}
			t.Logf("case %d: %v", c, err)
			continue
		}
		if point := s.Points[0]; point.Risk > 100 {
			t.Logf("case %d is about to diverge, with the risk %g ± %g", c, point.Risk, point.RiskError)
			continue
		}
		x, _ := must(m.Samples(samples.HeldOut)).Rows(0, 1)
		prediction := must(must(s.At(t.Context(), s.Points[0].T)).Predict(t.Context(), x))[0]
		values := s.Points[0].Values
		want := []Estimate{values["mean_norm2"], values["mean_w1"], values["mean_a"]}
		want = append(want, Estimate{prediction, s.Points[0].PredictionBound()})
		got := make([][]float64, len(want))
		for m.Seed = range networks {
			_, rows := train(t, m, s.Points[0].T)
			means := []float64{0, 0, 0, m.Alpha() * must(model.NewEmptyNetwork(m)).Part(0, rows).Sums(x)[0]}
			for row := range slices.Chunk(rows, m.Width()) {
				floats.Add(means[:3], []float64{floats.Dot(row[2:], row[2:]), row[2], row[0]})
			}
			for j, sum := range means {
				got[j] = append(got[j], sum/float64(m.N))
			}
		}
		for j, e := range want {
			mean, deviation := stat.MeanStdDev(got[j], nil)
			allowed := math.Hypot(e.Error, 5*deviation/math.Sqrt(networks))
			worst, shares = max(worst, math.Abs(mean-e.Value)/allowed), append(shares, e.Error/allowed)
			near(t, fmt.Sprintf("case %d, value %d", c, j), mean, e.Value, allowed)
		}
	}
	slices.Sort(shares)
	t.Logf("the largest difference is %.2f of the error; the limit's own is typically %.2f",
		worst, shares[len(shares)/2])
}

func TestDiscreteKey(t *testing.T) {
	key := func(discrete bool, edits ...func(*model.Model)) string {
		m := newModel(table(30, 3), tanh, "w", 1, append([]func(*model.Model){withSteps(0.5, 30)}, edits...)...)
		return Key(m, []float64{1}, Options{Discrete: discrete})
	}
	seed := func(m *model.Model) { m.Seed = 7 }
	sameSamples := func(m *model.Model) { m.Seed, m.SampleSeed, m.N = 7, new(uint64(0)), 50 }
	if key(true) != key(true, sameSamples) || key(true, cyclic) != key(true, cyclic, seed) {
		t.Error("runs with the same samples do not share their limit")
	}
	keys := []string{
		key(false), key(true), key(true, seed), key(true, cyclic),
		key(true, withSteps(0.25, 30)), key(true, withSteps(0.5, 1)),
	}
	if len(slices.Compact(slices.Sorted(slices.Values(keys)))) != len(keys) {
		t.Errorf("other steps share a limit: %v", keys)
	}
}

func TestDiscreteLimitThatIsTooLongOrDiverges(t *testing.T) {
	m := newModel(gaussian(8, "x1^2"), square, "w", 0.5)
	_, err := Solve(t.Context(), m, []float64{10}, Options{Discrete: true})
	var effort float64
	_, advice, _ := strings.Cut(fmt.Sprint(err), "raise the effort to ")
	if _, other := fmt.Sscan(advice, &effort); other != nil || !strings.Contains(err.Error(), "10000000 steps") {
		t.Fatalf("ten million steps gave %v", err)
	}
	if CheckDiscrete(m, 10, Options{Effort: effort}) != nil ||
		CheckDiscrete(m, 10, Options{Effort: effort - 1}) == nil {
		t.Errorf("%g is not the least effort that serves", effort)
	}
	m.Epsilon = 2
	_, err = Solve(t.Context(), m, []float64{100}, Options{Discrete: true})
	if !strings.Contains(fmt.Sprint(err), "diverges") {
		t.Errorf("a step of 2 gave %v", err)
	}
}

// Over seeds that share their samples, a network's scatter about the discrete limit is √(A/N).
func TestDiscreteSpreadIsTheScatterOfSGD(t *testing.T) {
	signs := withA(model.Signs, 0, 1)
	cases := map[string]*model.Model{
		"noisy sphere": newModel(table(20, 3), tanh, "aw", 1, withSteps(0.3, 2), withSphere(1), withNoise(0.1, 0.05)),
		"same kinks":   newModel(table(20, 3), relu, "w", 1, withSteps(0.5, 20), cyclic),
	}
	seeds, n := 600, 256
	if *discreteCases > 3 {
		seeds, n = 1000, 1024
		maps.Copy(cases, map[string]*model.Model{
			"full batch": newModel(table(20, 2), tanh, "abw", 1, withSteps(0.5, 20), cyclic, signs),
			"mirrored":   newModel(table(20, 3), erf, "aw", 1, withSteps(0.3, 4), mirrored, withAlpha(3)),
			"sphere": newModel(table(20, 3), tanh, "w", 1, withSteps(0.5, 1), withSphere(2),
				withRates(1, 1, 2)),
			"Gauss rule":     newModel(table(20, 2), tanh, "w", 1, withSteps(0.5, 4)),
			"square":         newModel(table(60, 50), typed("z^2/4"), "aw", 1, withSteps(0.2, 60), cyclic),
			"fresh kinks":    newModel(table(200, 10), relu, "abw", 1, withSteps(0.4, 16), signs),
			"single kinks":   newModel(table(100, 8), relu, "aw", 1, withSteps(0.1, 1), signs),
			"reused kinks":   newModel(table(30, 10), relu, "abw", 1, withSteps(0.4, 16), signs),
			"mirrored kinks": newModel(table(20, 3), relu, "aw", 1, withSteps(0.3, 8), mirrored),
			"teacher":        newModel(gaussian(6, "relu(x1)"), relu, "w", 1, withSteps(0.3, 8)),
			"noisy kinks":    newModel(table(20, 3), relu, "w", 1, withSteps(0.3, 8), withNoise(0.1, 0.05)),
		})
	}
	for name, m := range cases {
		t.Run(name, func(t *testing.T) { checkScatter(t, m, n, seeds) })
	}
}

func checkScatter(t *testing.T, m *model.Model, n, seeds int) {
	const steps = 10
	m.N, m.Steps, m.SampleSeed, m.Schedule = n, steps, new(uint64(1)), "1/(1+t/4)"
	if m.Data.IsGaussian() {
		m.N = policy.ClosedParticles // so that its risk is quick
	}
	s := solveDiscrete(t, m, 0.005, 0, steps)
	spread := must(s.Spread(t.Context(), m, nil))[1]
	values, population := map[string][]float64{}, must(NewPopulation(m, m.N, Options{Threads: 1}))
	for m.Seed = range uint64(seeds) {
		_, rows := train(t, m, steps*m.Epsilon)
		risk, _, err := population.Risk(t.Context(), rows)
		if err != nil {
			t.Fatal(err)
		}
		var w1 float64
		for row := range slices.Chunk(rows, m.Width()) {
			w1 += row[2] / float64(m.N)
		}
		values["risk"], values["mean_w1"] = append(values["risk"], risk), append(values["mean_w1"], w1)
	}
	for quantity, scattered := range values {
		deviation, why := spread[quantity].Deviation(m)
		ratio := stat.StdDev(scattered, nil) / deviation
		t.Logf("%s: the scatter is %.3f of the deviation %s", quantity, ratio, why)
		near(t, "the scatter over the deviation of "+quantity, ratio, 1, 0.1)
	}
}
