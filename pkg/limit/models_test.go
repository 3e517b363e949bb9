package limit

import (
	"math/rand/v2"
	"strings"

	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

var (
	relu      = particles.Activation{Kind: particles.ReLU}
	erf       = particles.Activation{Kind: particles.Erf}
	tanh      = particles.Activation{Kind: particles.Tanh}
	sigmoid   = particles.Activation{Kind: particles.Sigmoid}
	linear    = particles.Activation{Kind: particles.Polynomial, Coefficients: []float64{0, 1}}
	square    = particles.Activation{Kind: particles.Polynomial, Coefficients: []float64{0, 0, 1}}
	saturated = particles.Activation{Kind: particles.Piecewise, Knots: [][2]float64{{0.5, -2.5}, {1.5, 7.5}}}
	dipped    = particles.Activation{Kind: particles.Piecewise, Knots: [][2]float64{{0, -2.5}, {0.5, -4}, {1.5, 7.5}}}
)

func twoClasses(dim, informative int, delta float64) samples.Law {
	return samples.Law{Kind: samples.TwoGaussians, Dim: dim, Informative: informative, Delta: delta}
}

func gaussian(dim int, target string) samples.Law {
	return samples.Law{Kind: samples.Gaussian, Dim: dim, Target: target}
}

// newModel starts at a = 1, b = 0 and a normal w, and trains the groups that train names.
func newModel(data samples.Law, activation particles.Activation, train string, scale float64, edits ...func(*particles.Model)) *particles.Model {
	m := &particles.Model{
		N: 1, Epsilon: 1e-6, Data: data, Activation: activation,
		Train: particles.Groups{A: strings.Contains(train, "a"), B: strings.Contains(train, "b"), W: strings.Contains(train, "w")},
		Init:  particles.Init{A: particles.Law{Mean: 1}, W: particles.Law{Kind: particles.Normal, Scale: scale}},
	}
	for _, edit := range edits {
		edit(m)
	}
	return m
}

func withA(kind particles.LawKind, mean, scale float64) func(*particles.Model) {
	return func(m *particles.Model) { m.Init.A = particles.Law{Kind: kind, Mean: mean, Scale: scale} }
}

func withB(kind particles.LawKind, mean, scale float64) func(*particles.Model) {
	return func(m *particles.Model) { m.Init.B = particles.Law{Kind: kind, Mean: mean, Scale: scale} }
}

func withNoise(decay, temperature float64) func(*particles.Model) {
	return func(m *particles.Model) { m.Decay, m.Temperature = decay, temperature }
}

func onSphere(m *particles.Model) { m.Init.W.Kind = particles.Sphere }

func fromRows(n int, scale float64) func(*particles.Model) {
	return func(m *particles.Model) { m.N, m.Init.Rows = n, normals(n*m.Width(), scale, 1) }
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
