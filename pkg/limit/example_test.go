package limit_test

import (
	"context"
	"fmt"
	"log"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

func ExampleSolve() {
	m := &model.Model{
		Data:       samples.Law{Kind: samples.Gaussian, Dim: 16, Target: "relu(x1)"},
		Activation: model.Activation{Kind: model.ReLU},
		Train:      model.Groups{A: true, W: true},
		Init:       model.Init{A: model.Law{Mean: 1}, W: model.Law{Kind: model.Normal, Scale: 1}},
	}
	solution, err := limit.Solve(context.Background(), m, []float64{0, 1, 4}, limit.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range solution.Points {
		fmt.Printf("t = %g: risk %.4f, E‖w‖² = %.4f\n", p.T, p.Risk, p.MeanNorm2)
	}
	// Output:
	// t = 0: risk 0.3358, E‖w‖² = 1.0000
	// t = 1: risk 0.1171, E‖w‖² = 1.1596
	// t = 4: risk 0.0158, E‖w‖² = 1.2194
}

// The least risk of N particles exceeds the least risk over all laws by at most C/N.
func ExampleLeastRiskOf() {
	m := &model.Model{
		Data:       samples.Law{Kind: samples.TwoGaussians, Dim: 40, Informative: 40, Delta: 0.8},
		Activation: model.Activation{Kind: model.Piecewise, Knots: [][2]float64{{0.5, -2.5}, {1.5, 7.5}}},
		Train:      model.Groups{W: true},
		Init:       model.Init{A: model.Law{Mean: 1}, W: model.Law{Kind: model.Normal, Scale: 0.8}},
	}
	least, err := limit.LeastRisk(context.Background(), m, limit.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("all laws: %.4f\n", least)
	for n := 8; n <= 64; n *= 2 {
		risk, err := limit.LeastRiskOf(context.Background(), m, n, limit.Options{})
		if err != nil {
			log.Fatal(err)
		}
		excess := float64(n) * (risk - least)
		fmt.Printf("N = %2d: between 2/N and 4/N above: %v\n", n, 2 < excess && excess < 4)
	}
	// Output:
	// all laws: 0.0031
	// N =  8: between 2/N and 4/N above: true
	// N = 16: between 2/N and 4/N above: true
	// N = 32: between 2/N and 4/N above: true
	// N = 64: between 2/N and 4/N above: true
}

// linearModel learns y = x1 with σ(z) = z. The mean of w1 is then 1 − e⁻²ᵗ, and nothing else moves.
func linearModel() *model.Model {
	return &model.Model{
		Data:       samples.Law{Kind: samples.Gaussian, Dim: 3, Target: "x1"},
		Activation: model.Activation{Kind: model.Polynomial, Coefficients: []float64{0, 1}},
		Train:      model.Groups{W: true},
		Init:       model.Init{A: model.Law{Mean: 1}, W: model.Law{Kind: model.Normal, Scale: 1}},
	}
}

// The limit predicts at any point, and at any time up to the last that was solved.
func ExampleState_Predict() {
	ctx := context.Background()
	solution, err := limit.Solve(ctx, linearModel(), []float64{1}, limit.Options{})
	if err != nil {
		log.Fatal(err)
	}
	state, err := solution.At(ctx, 0.5)
	if err != nil {
		log.Fatal(err)
	}
	predictions, err := state.Predict(ctx, []float64{
		1, 0, 0,
		-2, 1, 3,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.4f\n", predictions)
	// Output: [0.6321 -1.2642]
}

// Draws from the limit's law are rows a, b, w1 … wd.
func ExampleSolution_Sample() {
	const draws, seed = 100_000, 7
	ctx, m := context.Background(), linearModel()
	solution, err := limit.Solve(ctx, m, []float64{1}, limit.Options{})
	if err != nil {
		log.Fatal(err)
	}
	rows, err := solution.Sample(ctx, 1, seed, model.Span{To: draws})
	if err != nil {
		log.Fatal(err)
	}
	var mean float64
	for row := range slices.Chunk(rows, m.Width()) {
		mean += row[model.ColumnW] / draws
	}
	fmt.Printf("E w1 = %.4f, and the draws have %.1f\n", solution.Points[0].MeanW1, mean)
	// Output: E w1 = 0.8647, and the draws have 0.9
}

// A solution is saved as bytes, and comes back without being solved again.
func ExampleLoad() {
	solution, err := limit.Solve(context.Background(), linearModel(), []float64{1}, limit.Options{})
	if err != nil {
		log.Fatal(err)
	}
	data, err := solution.MarshalBinary()
	if err != nil {
		log.Fatal(err)
	}
	loaded, err := limit.Load(data, limit.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("risk %.6f\n", loaded.Points[0].Risk)
	// Output: risk 0.018316
}

// An observable is a result of your own, with an error of its own. Here every particle moves by 1 − e⁻²ᵗ.
func ExampleObservable() {
	moved := limit.Observable{Name: "moved", Of: func(v *limit.View) float64 {
		return v.MeanWithStart(func(particle, start []float64) float64 { return floats.Distance(particle, start, 2) })
	}}
	solution, err := limit.Solve(context.Background(), linearModel(), []float64{1}, limit.Options{}, moved)
	if err != nil {
		log.Fatal(err)
	}
	result := solution.Points[0].Values["moved"]
	fmt.Printf("%.4f, with an error below 1e-5: %t\n", result.Value, result.Error < 1e-5)
	// Output: 0.8647, with an error below 1e-5: true
}
