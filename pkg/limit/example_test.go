package limit_test

import (
	"context"
	"fmt"
	"log"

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
