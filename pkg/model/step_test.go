package model_test

import (
	"fmt"
	"log"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"

	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// Fit y = 2·x1 with ten linear units, a step at a time.
func ExampleNetwork() {
	network, err := model.NewNetwork(&model.Model{
		N:          10,
		Data:       samples.Law{Kind: samples.Gaussian, Dim: 2, Target: "2*x1"},
		Activation: model.Activation{Kind: model.Formula, Formula: "z"},
		Train:      model.Groups{W: true},
		Init:       model.Init{A: model.Law{Mean: 1}, W: model.Law{Kind: model.Normal, Scale: 1}},
		Epsilon:    0.01,
	})
	if err != nil {
		log.Fatal(err)
	}
	for range 1000 {
		network.Step()
	}
	fmt.Printf("%.4f\n", network.Predict([]float64{1, 5}))
	// Output: 2.0000
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func small() *model.Model {
	normal := model.Law{Kind: model.Normal, Scale: 1}
	return &model.Model{
		Seed: 3, N: 4, Epsilon: 0.01,
		Data:       samples.Law{Kind: samples.TwoGaussians, Dim: 3, Informative: 2, Delta: 0.5},
		Activation: model.Activation{Kind: model.Tanh},
		Train:      model.Groups{A: true, B: true, W: true},
		Init:       model.Init{A: normal, B: normal, W: normal},
	}
}

// A step descends the batch's loss times N/α², plus λ‖θ‖², whose gradient is taken here by differences.
func TestAStepFollowsTheGradient(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := small()
		m.Loss = rapid.SampledFrom([]model.Loss{model.Square, model.Logistic, model.Exponential}).Draw(t, "loss")
		if rapid.Bool().Draw(t, "several outputs") {
			m = threeClasses(rapid.SampledFrom([]model.Loss{model.Square, model.CrossEntropy}).Draw(t, "their loss"))
		}
		m.Seed = rapid.Uint64().Draw(t, "seed")
		m.Batch = rapid.IntRange(1, 3).Draw(t, "batch")
		formula := rapid.SampledFrom([]string{"tanh(z)", "sin(z^2/8)"}).Draw(t, "activation")
		m.Activation = model.Activation{Kind: model.Formula, Formula: formula}
		m.OutputScale = rapid.Float64Range(0.5, 2).Draw(t, "scale")
		m.Decay = rapid.Float64Range(0, 1).Draw(t, "decay")
		m.Train.B = rapid.Bool().Draw(t, "b")
		m.Rates, m.Schedule = model.Rates{A: 0.3, B: 2}, "1+100*t"

		varied, stepped := must(model.NewNetwork(m)), must(model.NewNetwork(m))
		stepped.Step()
		xs, ys := must(m.Samples(samples.Training)).Rows(0, m.Batch)
		objective := func() (total float64) {
			for at, k, predictions := 0, m.Outputs(), varied.Predictions(xs); at < len(ys); at += k {
				total += m.Loss.Of(ys[at:][:k], predictions[at:][:k])
			}
			scale := float64(m.N) / (m.OutputScale * m.OutputScale * float64(m.Batch))
			return scale*total + m.Decay*floats.Dot(varied.Rows, varied.Rows)
		}
		rates := append(slices.Repeat([]float64{0.3}, m.Outputs()), 0, 1, 1, 1)
		if m.Train.B {
			rates[m.Layout().B.From] = 2
		}
		for at, start := range varied.Rows {
			const h, size = 1e-5, 0.02 // size is ε·ξ(ε)
			varied.Rows[at] = start + h
			above := objective()
			varied.Rows[at] = start - h
			below := objective()
			varied.Rows[at] = start
			want := start - rates[at%m.Width()]*size*(above-below)/(2*h)
			if !(math.Abs(stepped.Rows[at]-want) < 1e-8*(1+math.Abs(want))) {
				t.Fatalf("number %d moved to %v, want %v", at, stepped.Rows[at], want)
			}
		}
	})
}

func TestTemperatureSpreadsTheParticles(t *testing.T) {
	m := small()
	m.N, m.Train, m.Rates.W = 4000, model.Groups{W: true}, 2
	m.Init = model.Init{W: model.Law{Kind: model.Normal}} // a = 0, so there is no force
	m.Temperature, m.Cooling = 0.5, "100*t"
	network := must(model.NewNetwork(m))
	network.Step()
	network.Step()
	var w []float64
	for row := range slices.Chunk(network.Rows, m.Width()) {
		w = append(w, m.Layout().W.Of(row)...)
	}
	want := 4 * (0.5 + 1) * 2 * m.Epsilon
	if got := stat.Variance(w, nil); !(math.Abs(got/want-1) < 0.05) {
		t.Errorf("the variance is %v, want %v", got, want)
	}
}

func TestMirrorAndSphere(t *testing.T) {
	m := small()
	m.N, m.Sphere, m.Init.Mirror = 130, 2, true
	network := must(model.NewNetwork(m))
	if got := network.Predict([]float64{1, -2, 3}); got != 0 {
		t.Errorf("a mirrored start predicts %v", got)
	}
	if !slices.Equal(m.StartRows(model.Span{From: 63, To: 130}), network.Rows[63*m.Width():]) {
		t.Error("a particle's start depends on the span")
	}
	for range 2 {
		for row := range slices.Chunk(network.Rows, m.Width()) {
			if norm := floats.Norm(m.Layout().W.Of(row), 2); !(math.Abs(norm-2) < 1e-14) {
				t.Fatalf("‖w‖ = %v after %d steps", norm, network.Steps)
			}
		}
		network.Step()
	}
}

func TestEachSeedDecidesItsOwnPart(t *testing.T) {
	parts := func(m *model.Model) (start, xs []float64) {
		xs, _ = must(m.Samples(samples.Training)).Rows(0, 2)
		return m.StartRows(model.Span{To: m.N}), xs
	}
	otherStart, otherSamples := small(), small()
	otherStart.Init.Seed, otherSamples.SampleSeed = new(uint64(0)), new(uint64(0))
	start, xs := parts(small())
	if s, x := parts(otherStart); slices.Equal(s, start) || !slices.Equal(x, xs) {
		t.Error("Init.Seed must change the start alone")
	}
	if s, x := parts(otherSamples); !slices.Equal(s, start) || slices.Equal(x, xs) {
		t.Error("SampleSeed must change the samples alone")
	}
}

func TestAScheduleMayEndAtZero(t *testing.T) {
	for _, schedule := range []string{"1-t/3", "1e9*(3-t)", "sqrt(1-t/3)", "(1-t/3)^1.5", "cos(pi*t/6)"} {
		m := &model.Model{Schedule: schedule, Epsilon: 1e-5}
		if got := must(m.Sizes()).Size(299_999); !(got >= 0 && got < 1e-10) {
			t.Errorf("%s ends with a step of %v", schedule, got)
		}
		if got := must(m.Sizes()).Size(300_000); got >= 0 {
			t.Errorf("%s goes on past its end with a step of %v", schedule, got)
		}
	}
}
