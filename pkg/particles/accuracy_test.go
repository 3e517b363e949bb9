package particles

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/meanfield/meanfield/pkg/samples"
)

var activations = []Activation{
	{Kind: Piecewise, Knots: [][2]float64{{0, -0.5}, {0.5, -1}, {1.5, 1.5}}},
	{Kind: Piecewise, Knots: [][2]float64{{-0.5, 1}, {0.5, -2}}},
	{Kind: ReLU}, {Kind: Erf}, {Kind: Tanh}, {Kind: Sigmoid},
	{Kind: Polynomial, Coefficients: []float64{0, 1}},
	{Kind: Polynomial, Coefficients: []float64{0.1, -0.2, 0.5, 0.05}},
}

func pick[T any](rng *rand.Rand, options ...T) T { return options[rng.IntN(len(options))] }

// randomModel covers every option, at awkward sizes.
func randomModel(seed int) *Model {
	rng := rand.New(rand.NewPCG(uint64(seed), 0))
	m := isotropic(pick(rng, 1, 2, 17, 64, 65, 333, 700), pick(rng, 1, 2, 5, 13, 40, 67))
	m.Seed, m.Activation = uint64(seed), activations[seed%len(activations)]
	groups := 1 + rng.IntN(7)
	m.Train = Groups{A: groups&1 != 0, B: groups&2 != 0, W: groups&4 != 0}
	m.Batch, m.Epsilon = pick(rng, 1, 1, 1, 2, 5, 64, 100), pick(rng, 1e-6, 1e-4, 1e-3)
	m.Steps = int64(max(150/m.Batch, 5))
	m.Decay, m.Temperature = pick(rng, 0, 0, 0.3, 20), pick(rng, 0, 0, 0, 0.01)
	m.Schedule = pick(rng, "", "", "t^(-1/4)/10", "1/(1+100*t)")
	m.Stops, m.Every = pick(rng, nil, []int64{0, 1, 3, 41}), pick[int64](rng, 0, 0, 0, 1, 7)
	m.Init.A = pick(rng, Law{Mean: 0.7}, Law{Kind: Normal, Scale: 1}, Law{Kind: Signs, Scale: 1})
	m.Init.B = pick(rng, Law{}, Law{Mean: 0.3}, Law{Kind: Uniform, Scale: 0.5})
	m.Init.W.Kind = pick(rng, Normal, Sphere)
	switch m.Data.Kind = pick(rng, samples.TwoGaussians, samples.Gaussian, samples.Hypercube, samples.File); m.Data.Kind {
	case samples.TwoGaussians:
		m.Data.Informative = 1 + rng.IntN(m.Data.Dim)
	case samples.File:
		x, y := must(samples.NewStream(isotropic(1, m.Data.Dim).Data, 9, samples.Training)).Rows(0, 23)
		m.Data.Table, m.Data.Cyclic = &samples.Table{X: x, Y: y}, rng.IntN(2) == 0
	default:
		m.Data.Target, m.Data.Noise = fmt.Sprintf("relu(x1) + 0.5*x%d^2", m.Data.Dim), pick(rng, 0, 0.2)
	}
	return m
}

func TestParticlesMatchPlainLoop(t *testing.T) {
	for seed := range 160 {
		m := randomModel(seed)
		want := plainSGD(m)
		for i, tier := range Kernels() {
			for _, p := range []Progress{{}, {Window: 1}, {Link: Cluster}, {Window: []int{3, 16, 100}[(seed+i)%3]}} {
				if tier == "go" && p.Link == Cluster {
					continue
				}
				state, p := train(t, m, whole(t, m, Options{Kernel: tier}), p)
				if e := relativeError(m, DecodeRows(state), want); !(e < 1e-4) {
					t.Errorf("seed %d, %s, %+v: error %.2g of the distance moved\n%+v", seed, tier, p, e, m)
				}
			}
		}
	}
}

func TestTinyStepsAreNotRoundedAway(t *testing.T) {
	for _, decay := range []float64{0, 0.5} {
		for _, train3 := range []Groups{{W: true}, {A: true, B: true, W: true}} {
			m := isotropic(100, 40)
			m.Epsilon, m.Decay, m.Steps, m.Train, m.Init.B.Mean = 1e-9, decay, 1500, train3, 0.1
			want := plainSGD(m)
			for _, tier := range Kernels() {
				for _, p := range []Progress{{}, {Window: 1}, {Link: Cluster}} {
					state, _ := train(t, m, whole(t, m, Options{Kernel: tier}), p)
					if e := relativeError(m, DecodeRows(state), want); !(e < 1e-4) {
						t.Errorf("decay %v, %+v, %s, %+v: error %.2g of the distance moved", decay, train3, tier, p, e)
					}
				}
			}
		}
	}
}
