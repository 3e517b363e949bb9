package limit

import (
	"math/rand/v2"
	"strings"

	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

var (
	relu      = model.Activation{Kind: model.ReLU}
	erf       = model.Activation{Kind: model.Erf}
	tanh      = model.Activation{Kind: model.Tanh}
	sigmoid   = model.Activation{Kind: model.Sigmoid}
	linear    = model.Activation{Kind: model.Polynomial, Coefficients: []float64{0, 1}}
	square    = model.Activation{Kind: model.Polynomial, Coefficients: []float64{0, 0, 1}}
	saturated = model.Activation{Kind: model.Piecewise, Knots: [][2]float64{{0.5, -2.5}, {1.5, 7.5}}}
	dipped    = model.Activation{Kind: model.Piecewise, Knots: [][2]float64{{0, -2.5}, {0.5, -4}, {1.5, 7.5}}}
)

func twoClasses(dim, informative int, delta float64) samples.Law {
	return samples.Law{Kind: samples.TwoGaussians, Dim: dim, Informative: informative, Delta: delta}
}

func gaussian(dim int, target string) samples.Law {
	return samples.Law{Kind: samples.Gaussian, Dim: dim, Target: target}
}

// newModel starts at a = 1, b = 0 and a normal w, and trains the groups that train names.
func newModel(
	data samples.Law, activation model.Activation, train string, scale float64, edits ...func(*model.Model),
) *model.Model {
	m := &model.Model{
		N: 1, Epsilon: 1e-6, Data: data, Activation: activation,
		Train: model.Groups{A: strings.Contains(train, "a"), B: strings.Contains(train, "b"),
			W: strings.Contains(train, "w")},
		Init: model.Init{A: model.Law{Mean: 1}, W: model.Law{Kind: model.Normal, Scale: scale}},
	}
	for _, edit := range edits {
		edit(m)
	}
	return m
}

func withA(kind model.LawKind, mean, scale float64) func(*model.Model) {
	return func(m *model.Model) { m.Init.A = model.Law{Kind: kind, Mean: mean, Scale: scale} }
}

func withB(kind model.LawKind, mean, scale float64) func(*model.Model) {
	return func(m *model.Model) { m.Init.B = model.Law{Kind: kind, Mean: mean, Scale: scale} }
}

func withNoise(decay, temperature float64) func(*model.Model) {
	return func(m *model.Model) { m.Decay, m.Temperature = decay, temperature }
}

func onSphere(m *model.Model) { m.Init.W.Kind = model.Sphere }

func fromRows(n int, scale float64) func(*model.Model) {
	return func(m *model.Model) { m.N, m.Init.Rows = n, normals(n*m.Width(), scale, 1) }
}

func normals(n int, scale float64, seed uint64) []float64 {
	random, values := rand.New(rand.NewPCG(seed, 0)), make([]float64, n)
	for i := range values {
		values[i] = scale * random.NormFloat64()
	}
	return values
}

// table is n normal rows with a curved label.
func table(n, dim int) samples.Law {
	t := &samples.Table{X: normals(n*dim, 1, 7), Y: normals(n, 0.1, 8)}
	for i := range t.Y {
		t.Y[i] += max(t.X[i*dim], 0) - 0.5*t.X[i*dim]*t.X[(i+1)*dim-1]
	}
	return samples.Law{Kind: samples.File, Dim: dim, Table: t}
}

func cube(dim int, target string) samples.Law {
	return samples.Law{Kind: samples.Hypercube, Dim: dim, Target: target}
}

func typed(text string) model.Activation { return model.Activation{Kind: model.Formula, Formula: text} }

func withLoss(loss model.Loss) func(*model.Model) { return func(m *model.Model) { m.Loss = loss } }

func withSphere(radius float64) func(*model.Model) { return func(m *model.Model) { m.Sphere = radius } }

func withAlpha(alpha float64) func(*model.Model) {
	return func(m *model.Model) { m.OutputScale = alpha }
}

func withRates(a, b, w float64) func(*model.Model) {
	return func(m *model.Model) { m.Rates = model.Rates{A: a, B: b, W: w} }
}

func withMeans(formulas ...string) func(*model.Model) {
	return func(m *model.Model) {
		for _, text := range formulas {
			m.ParticleMeans = append(m.ParticleMeans, model.Mean{Name: text, Formula: text})
		}
	}
}

func mirrored(m *model.Model) { m.Init.Mirror = true }

// drawn starts from n particles of the model's own law.
func drawn(n int) func(*model.Model) {
	return func(m *model.Model) { m.N, m.Init.Rows = n, m.StartRows(model.Span{To: n}) }
}
