package enginetest

import (
	"fmt"
	"math/rand/v2"

	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// Activations has every form of table but that of a typed formula.
var Activations = []model.Activation{
	{Kind: model.Piecewise, Knots: [][2]float64{{0, -0.5}, {0.5, -1}, {1.5, 1.5}}},
	{Kind: model.Piecewise, Knots: [][2]float64{{-0.5, 1}, {0.5, -2}}},
	{Kind: model.ReLU}, {Kind: model.Erf}, {Kind: model.Tanh}, {Kind: model.Sigmoid},
	{Kind: model.Polynomial, Coefficients: []float64{0, 1}},
	{Kind: model.Polynomial, Coefficients: []float64{0.1, -0.2, 0.5, 0.05}},
}

func pick[T any](rng *rand.Rand, options ...T) T { return options[rng.IntN(len(options))] }

// Isotropic is two Gaussians that differ in their deviation.
func Isotropic(n, dim int) *model.Model {
	return &model.Model{
		Seed: 1, N: n, Epsilon: 1e-6, Steps: 200, Train: model.Groups{W: true},
		Data:       samples.Law{Kind: samples.TwoGaussians, Dim: dim, Delta: 0.8, Informative: dim},
		Activation: model.Activation{Kind: model.Piecewise, Knots: [][2]float64{{0.5, -2.5}, {1.5, 7.5}}},
		Init:       model.Init{A: model.Law{Mean: 1}, W: model.Law{Kind: model.Normal, Scale: 0.8}},
	}
}

// Teacher is the network that most papers train: a, b and w all move, towards one ReLU unit.
func Teacher(n, dim int, activation model.ActivationKind) *model.Model {
	return &model.Model{
		Seed: 1, N: n, Epsilon: 1e-5, Steps: 200, Train: model.Groups{A: true, B: true, W: true},
		Data:       samples.Law{Kind: samples.Gaussian, Dim: dim, Target: "relu(x1)"},
		Activation: model.Activation{Kind: activation},
		Init:       model.Init{A: model.Law{Mean: 1}, W: model.Law{Kind: model.Normal, Scale: 1}},
	}
}

// Quadratic can diverge.
func Quadratic(n int) *model.Model {
	m := Isotropic(n, 8)
	m.Data = samples.Law{Kind: samples.Gaussian, Dim: 8, Target: "x1^2 + 0.5*x2^2"}
	m.Activation, m.Init.W.Scale = model.Activation{Kind: model.Polynomial, Coefficients: []float64{0, 0, 1}}, 0.5
	return m
}

// RandomModel covers every option, at awkward sizes.
func RandomModel(seed int) *model.Model {
	rng := rand.New(rand.NewPCG(uint64(seed), 0))
	m := Isotropic(pick(rng, 1, 2, 17, 64, 65, 333, 700), pick(rng, 1, 2, 5, 13, 40, 67))
	m.Seed, m.Activation = uint64(seed), Activations[seed%len(Activations)]
	groups := 1 + rng.IntN(7)
	m.Train = model.Groups{A: groups&1 != 0, B: groups&2 != 0, W: groups&4 != 0}
	m.Batch, m.Epsilon = pick(rng, 1, 1, 1, 2, 5, 64, 100), pick(rng, 1e-6, 1e-4, 1e-3)
	m.Steps = int64(max(150/m.Batch, 5))
	m.Decay, m.Temperature = pick(rng, 0, 0, 0.3, 20), pick(rng, 0, 0, 0, 0.01)
	m.Schedule = pick(rng, "", "", "t^(-1/4)/10", "1/(1+100*t)")
	m.Stops, m.Every = pick(rng, nil, []int64{0, 1, 3, 41}), pick[int64](rng, 0, 0, 0, 1, 7)
	m.Init.A = pick(rng, model.Law{Mean: 0.7},
		model.Law{Kind: model.Normal, Scale: 1}, model.Law{Kind: model.Signs, Scale: 1})
	m.Init.B = pick(rng, model.Law{}, model.Law{Mean: 0.3}, model.Law{Kind: model.Uniform, Scale: 0.5})
	m.Init.W.Kind = pick(rng, model.Normal, model.Sphere)
	if seed%5 == 4 { // a ramp with a fixed a, for which the CPU has kernels of its own
		m.Activation = Activations[1+rng.IntN(2)]
		m.Train = pick(rng, model.Groups{B: true}, model.Groups{W: true}, model.Groups{B: true, W: true})
	}
	m.Data.Kind = pick(rng, samples.TwoGaussians, samples.Gaussian, samples.Hypercube, samples.File)
	switch m.Data.Kind {
	case samples.TwoGaussians:
		m.Data.Informative = 1 + rng.IntN(m.Data.Dim)
	case samples.File:
		x, y := Must(samples.NewStream(Isotropic(1, m.Data.Dim).Data, 9, samples.Training)).Rows(0, 23)
		m.Data.Table, m.Data.Cyclic = &samples.Table{X: x, Y: y}, rng.IntN(2) == 0
	default:
		m.Data.Target, m.Data.Noise = fmt.Sprintf("relu(x1) + 0.5*x%d^2", m.Data.Dim), pick(rng, 0, 0.2)
	}
	return m
}

// VariedModel is a RandomModel with any of the losses, scales, rates, spheres, seeds and typed activations.
func VariedModel(seed int) *model.Model {
	m, rng := RandomModel(seed), rand.New(rand.NewPCG(uint64(seed), 2))
	if seed%3 == 0 {
		m.Activation = model.Activation{Kind: model.Formula, Formula: pick(rng, formulas...)}
	}
	m.Loss = pick(rng, model.Square, model.Square, model.Logistic, model.Exponential)
	if m.Loss != model.Square && m.Data.Target != "" {
		m.Data.Target, m.Data.Noise = "sign(x1)", 0
	}
	m.OutputScale = pick(rng, 0, 0, 0.5, 3)
	m.Rates = model.Rates{A: pick(rng, 0, 0.01, 2), B: pick(rng, 0, 0.5), W: pick(rng, 0, 0.5, 2)}
	m.Cooling = pick(rng, "", "1/(1+1000*t)")
	if m.Train.W && m.Data.Dim > 1 { // in one dimension, w would not move
		m.Sphere = pick(rng, 0, 1, 0.7)
	}
	m.Init.Mirror = rng.IntN(3) == 0
	if m.Init.Mirror {
		m.N += m.N % 2
	}
	m.SampleSeed, m.Init.Seed = pick(rng, nil, new(uint64(7))), pick(rng, nil, new(uint64(8)))
	m.ParticleMeans = pick(rng, nil, []model.Mean{{Name: "mixed", Formula: "a*w1^2 + norm"}})
	return m
}

var formulas = []string{"softplus(z)", "gelu(z)", "erf(z/sqrt(2))", "max(z, 0.1*z)", "hermite(3, z)/10"}
