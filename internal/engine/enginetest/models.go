package enginetest

import (
	"fmt"
	"math/rand/v2"

	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

// Activations has every form of table.
var Activations = []particles.Activation{
	{Kind: particles.Piecewise, Knots: [][2]float64{{0, -0.5}, {0.5, -1}, {1.5, 1.5}}},
	{Kind: particles.Piecewise, Knots: [][2]float64{{-0.5, 1}, {0.5, -2}}},
	{Kind: particles.ReLU}, {Kind: particles.Erf}, {Kind: particles.Tanh}, {Kind: particles.Sigmoid},
	{Kind: particles.Polynomial, Coefficients: []float64{0, 1}},
	{Kind: particles.Polynomial, Coefficients: []float64{0.1, -0.2, 0.5, 0.05}},
}

func pick[T any](rng *rand.Rand, options ...T) T { return options[rng.IntN(len(options))] }

// Isotropic is two Gaussians that differ in their deviation.
func Isotropic(n, dim int) *particles.Model {
	return &particles.Model{
		Seed: 1, N: n, Epsilon: 1e-6, Steps: 200, Train: particles.Groups{W: true},
		Data:       samples.Law{Kind: samples.TwoGaussians, Dim: dim, Delta: 0.8, Informative: dim},
		Activation: particles.Activation{Kind: particles.Piecewise, Knots: [][2]float64{{0.5, -2.5}, {1.5, 7.5}}},
		Init:       particles.Init{A: particles.Law{Mean: 1}, W: particles.Law{Kind: particles.Normal, Scale: 0.8}},
	}
}

// Quadratic can diverge.
func Quadratic(n int) *particles.Model {
	m := Isotropic(n, 8)
	m.Data = samples.Law{Kind: samples.Gaussian, Dim: 8, Target: "x1^2 + 0.5*x2^2"}
	m.Activation, m.Init.W.Scale = particles.Activation{Kind: particles.Polynomial, Coefficients: []float64{0, 0, 1}}, 0.5
	return m
}

// RandomModel covers every option, at awkward sizes.
func RandomModel(seed int) *particles.Model {
	rng := rand.New(rand.NewPCG(uint64(seed), 0))
	m := Isotropic(pick(rng, 1, 2, 17, 64, 65, 333, 700), pick(rng, 1, 2, 5, 13, 40, 67))
	m.Seed, m.Activation = uint64(seed), Activations[seed%len(Activations)]
	groups := 1 + rng.IntN(7)
	m.Train = particles.Groups{A: groups&1 != 0, B: groups&2 != 0, W: groups&4 != 0}
	m.Batch, m.Epsilon = pick(rng, 1, 1, 1, 2, 5, 64, 100), pick(rng, 1e-6, 1e-4, 1e-3)
	m.Steps = int64(max(150/m.Batch, 5))
	m.Decay, m.Temperature = pick(rng, 0, 0, 0.3, 20), pick(rng, 0, 0, 0, 0.01)
	m.Schedule = pick(rng, "", "", "t^(-1/4)/10", "1/(1+100*t)")
	m.Stops, m.Every = pick(rng, nil, []int64{0, 1, 3, 41}), pick[int64](rng, 0, 0, 0, 1, 7)
	m.Init.A = pick(rng, particles.Law{Mean: 0.7}, particles.Law{Kind: particles.Normal, Scale: 1}, particles.Law{Kind: particles.Signs, Scale: 1})
	m.Init.B = pick(rng, particles.Law{}, particles.Law{Mean: 0.3}, particles.Law{Kind: particles.Uniform, Scale: 0.5})
	m.Init.W.Kind = pick(rng, particles.Normal, particles.Sphere)
	if seed%5 == 4 { // a ramp with a fixed a, for which the CPU has kernels of its own
		m.Activation = Activations[1+rng.IntN(2)]
		m.Train = pick(rng, particles.Groups{B: true}, particles.Groups{W: true}, particles.Groups{B: true, W: true})
	}
	switch m.Data.Kind = pick(rng, samples.TwoGaussians, samples.Gaussian, samples.Hypercube, samples.File); m.Data.Kind {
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

func batch(m *particles.Model) int { return max(m.Batch, 1) }
