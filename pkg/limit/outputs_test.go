package limit

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// classTable is n normal rows in k classes, each of which lies mostly along one coordinate.
func classTable(n, dim, k int) samples.Law {
	t, scores := &samples.Table{X: normals(n*dim, 1, 7), Y: make([]float64, n*k)}, normals(n*k, 0.5, 8)
	for i := range n {
		own := scores[i*k:][:k]
		for c := range own {
			own[c] += t.X[i*dim+c%dim]
		}
		t.Y[i*k+floats.MaxIdx(own)] = 1
	}
	return samples.Law{Kind: samples.File, Dim: dim, Table: t, Outputs: k, Classes: true}
}

var crossEntropy = withLoss(model.CrossEntropy)

func networkOf(m *model.Model, rows []float64) *model.Network {
	own := *m
	own.N, own.Init = len(rows)/m.Width(), model.Init{Rows: rows}
	return must(model.NewNetwork(&own))
}

// With σ(z) = z and only w trained, ŷ = Mx for M = E a·wᵀ. On rows whose second moment is the identity,
// dM/dt = 2C(S − M), where C = E a·aᵀ and S = E y·xᵀ. So M = (I − exp(−2Ct))·S.
func TestSeveralLinearOutputsFollowTheirClosedForm(t *testing.T) {
	const dim, k, corners, mean, scale = 4, 3, 16, 0.5, 0.8
	x, y := mat.NewDense(corners, dim, nil), mat.NewDense(corners, k, normals(corners*k, 1, 3))
	x.Apply(func(i, j int, _ float64) float64 { return float64(1 - 2*(i>>j&1)) }, x)
	rows := &samples.Table{X: x.RawMatrix().Data, Y: y.RawMatrix().Data}
	m := newModel(samples.Law{Kind: samples.File, Dim: dim, Table: rows, Outputs: k}, linear, "w", 1,
		withA(model.Normal, mean, scale), withDataMeans("y2*prediction3"), withMeans("a3*w2"))
	s := solve(t, m, []float64{0, 0.3, 1}, Options{Effort: 0.005})
	for i, point := range s.Points {
		var decay, fit, rest, want mat.Dense
		exponent := mat.NewDense(k, k, slices.Repeat([]float64{mean * mean}, k*k))
		for c := range k {
			exponent.Set(c, c, mean*mean+scale*scale)
		}
		exponent.Scale(-2*point.T, exponent)
		decay.Exp(exponent)
		fit.Product(x, x.T(), y)
		fit.Scale(1./corners, &fit)
		rest.Mul(&fit, &decay)
		want.Sub(&fit, &rest)
		risk := math.Pow(floats.Distance(want.RawMatrix().Data, rows.Y, 2), 2) / corners
		near(t, "risk", point.Risk, risk, min(point.RiskError, 0.01))
		product := point.Values["y2*prediction3"]
		near(t, "data mean", product.Value, mat.Dot(y.ColView(1), want.ColView(2))/corners, min(product.Error, 0.01))
		own := point.Values["a3*w2"]
		near(t, "particle mean", own.Value, mat.Dot(x.ColView(1), want.ColView(2))/corners, min(own.Error, 0.01))
		state := must(s.At(t.Context(), point.T))
		for _, got := range [][]float64{s.Fitted(i), must(state.Predict(t.Context(), rows.X))} {
			miss := floats.Distance(got, want.RawMatrix().Data, 2) / math.Sqrt(corners)
			near(t, "predictions", miss, 0, min(point.PredictionBound(), 0.01))
		}
	}
}

// Two classes under the cross-entropy see only a₂ − a₁. That is the a of the logistic loss, at twice the rate.
func TestTwoClassesAreTheLogisticLoss(t *testing.T) {
	two := newModel(classTable(12, 2, 2), tanh, "abw", 1, crossEntropy, withA(model.Normal, 0, 1),
		withDataMeans("prediction2 - prediction1"))
	signs := &samples.Table{X: two.Data.Table.X}
	for y := range slices.Chunk(two.Data.Table.Y, 2) {
		signs.Y = append(signs.Y, y[1]-y[0])
	}
	one := newModel(samples.Law{Kind: samples.File, Dim: 2, Table: signs}, tanh, "abw", 1, withLoss(model.Logistic),
		withA(model.Normal, 0, math.Sqrt2), withRates(2, 1, 1), withDataMeans("prediction"))
	one.DataMeans[0].Name = two.DataMeans[0].Name
	times, options := []float64{2}, Options{Effort: 0.01}
	got, want := solve(t, two, times, options), solve(t, one, times, options)
	gotSpread, wantSpread := must(got.Spread(t.Context(), two, nil))[0], must(want.Spread(t.Context(), one, nil))[0]
	for _, name := range []string{riskName, "mean_norm2", two.DataMeans[0].Name} {
		a, b := got.Points[0].Values[name], want.Points[0].Values[name]
		near(t, name, a.Value, b.Value, min(a.Error+b.Error, 0.01))
		nearPart(t, name+": A", gotSpread[name].Particles, wantSpread[name].Particles.Value, 0.1)
		nearPart(t, name+": B", gotSpread[name].Samples, wantSpread[name].Samples.Value, 0.1)
	}
}

func TestAWideNetworkWithSeveralOutputsFollowsTheLimit(t *testing.T) {
	const end, n = 1, 4096
	full := func(m *model.Model) { m.Batch, m.Data.Cyclic = m.Data.Rows(), true }
	for name, m := range map[string]*model.Model{
		"cross-entropy": newModel(classTable(8, 5, 4), relu, "abw", 1, crossEntropy, withA(model.Normal, 0, 1)),
		"many signs":    newModel(classTable(8, 1, 24), tanh, "abw", 1, withA(model.Signs, 0, 0.5), mirrored),
		"sphere": newModel(classTable(8, 3, 3), typed("gelu(z)"), "aw", 1, withSphere(1.3), withRates(0.5, 1, 2),
			withAlpha(2), withA(model.Uniform, 0.2, 0.5)),
		"temperature": newModel(classTable(8, 2, 3), erf, "abw", 1, crossEntropy, withNoise(0.2, 0.05)),
	} {
		for _, discrete := range []bool{false, true} {
			m.N, m.Epsilon = n, map[bool]float64{false: 0.01, true: 0.25}[discrete]
			if m.Temperature > 0 { // its noise adds to a network's scatter
				m.N *= 8
			}
			full(m)
			first, last := train(t, m, end)
			solved := solve(t, m, []float64{end}, Options{Tolerance: 0.01, Effort: 0.003, Discrete: discrete})
			s := must(Load(must(solved.MarshalBinary()), Options{}))
			x, state := m.Data.Table.X, must(s.At(t.Context(), end))
			want := must(state.Predict(t.Context(), x))
			draws := must(s.Sample(t.Context(), end, 1, model.Span{To: 4 * n}))
			for what, rows := range map[string][]float64{"network": last, "draws": draws} {
				miss := floats.Distance(networkOf(m, rows).Predictions(x), want, 2) / floats.Norm(want, 2)
				near(t, name+": the "+what+"'s relative distance", miss, 0, 0.1)
			}
			if m.Temperature == 0 {
				coupling := meanDistance(last, must(s.Trace(t.Context(), first))[0], m.Width())
				near(t, name+": relative coupling", coupling/meanDistance(last, first, m.Width()), 0, 0.1)
			}
		}
	}
}

// The cross-entropy leaves the mean of a as it is, so from a constant start it does not scatter at all.
func TestTheCrossEntropyKeepsTheMeanOfA(t *testing.T) {
	m := newModel(classTable(8, 2, 3), tanh, "abw", 1, crossEntropy)
	s := solve(t, m, []float64{1}, Options{Tolerance: 0.01})
	near(t, "mean of a", s.Points[0].MeanA, 1, 1e-6)
	if got := must(s.Spread(t.Context(), m, nil))[0]["mean_a"]; got != (Variance{}) {
		t.Errorf("its variance is %v, want 0", got)
	}
}

func TestTiedOutputsStartWithRisksThatDoNotScatter(t *testing.T) {
	m, test := newModel(classTable(30, 2, 3), tanh, "abw", 1, crossEntropy), classTable(7, 2, 3).Table
	spreads := spreadOf(t, m, []float64{0, 0.1}, test, 0.3, riskName, testRiskName)
	for name, atStart := range spreads[0] {
		if later := spreads[1][name]; atStart != (Variance{}) || !(later.Particles.Value > 0) {
			t.Errorf("%s has the variance %v at the start, and %v later", name, atStart, later)
		}
	}
}

// On full batches of a table, SGD is gradient descent of the population risk, and short steps follow its flow.
func TestThePopulationFlowOfSeveralOutputs(t *testing.T) {
	m := newModel(classTable(70, 3, 5), tanh, "abw", 1, crossEntropy, withA(model.Normal, 0, 1))
	m.N, m.Epsilon, m.Batch, m.Data.Cyclic = 100, 0.005, 70, true
	first, last := train(t, m, 0.5)
	moved := meanDistance(last, first, m.Width())
	descent := must(Descend(t.Context(), m, first, []int64{m.Steps}, Options{}))[0]
	near(t, "descent", meanDistance(descent, last, m.Width())/moved, 0, 1e-5)
	flow := must(Flow(t.Context(), m, first, []float64{0.5}, Options{}))[0]
	near(t, "flow", meanDistance(flow, last, m.Width())/moved, 0, m.Epsilon)
	s := solve(t, m, []float64{0.5}, Options{Effort: 0.003})
	corrected := SampledDrift{Model: m, Samples: m.Data.Table, Limit: s}
	sampled := must(corrected.Move(t.Context(), first, 0, 0.5, 1e-6))
	near(t, "flow with the limit as a control variate", meanDistance(sampled, flow, m.Width())/moved, 0, 1e-4)
}

// The drift is the mean force, and −N/2α² times the gradient of the risk in one of N particles.
func TestTheForceOfSeveralOutputsDescendsTheRisk(t *testing.T) {
	const n, alpha, h = 5, 2, 1e-5
	m := newModel(classTable(9, 2, 3), tanh, "abw", 1, crossEntropy, withAlpha(alpha))
	rows, mean := normals(n*m.Width(), 1, 4), make([]float64, m.Width())
	theta := rows[:m.Width()]
	for i := range m.Data.Rows() {
		x, y := m.Data.Row(i)
		floats.AddScaled(mean, 1/float64(m.Data.Rows()), Force(m, theta, rows, x, y...))
	}
	drift := must(Drift(t.Context(), m, theta, rows))
	for j := range theta {
		risk := func(by float64) float64 {
			moved := slices.Clone(rows)
			moved[j] += by
			return must(Risk(t.Context(), m, moved))
		}
		want := -n * (risk(h) - risk(-h)) / (2 * h) / (2 * alpha * alpha)
		near(t, "mean force", mean[j], want, 1e-8)
		near(t, "drift", drift[j], want, 1e-8)
	}
}
