package compare_test

import (
	"context"
	"fmt"
	"log"

	"github.com/meanfield/meanfield/pkg/compare"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// Train 2000 square units, and see how far they lie from their limit.
func Example() {
	ctx := context.Background()
	m := &model.Model{
		Seed:       1,
		N:          2000,
		Data:       samples.Law{Kind: samples.Gaussian, Dim: 8, Target: "x1^2"},
		Activation: model.Activation{Kind: model.Polynomial, Coefficients: []float64{0, 0, 1}},
		Train:      model.Groups{W: true},
		Init:       model.Init{A: model.Law{Mean: 1}, W: model.Law{Kind: model.Normal, Scale: 0.5}},
		Epsilon:    1e-5,
		Steps:      10_000,
	}
	network := must(particles.NewShard(m, model.Span{To: m.N}, particles.Start{}, particles.Options{}))
	if err := particles.NewTrainer(m, network, particles.Progress{}).Advance(ctx, m.Steps); err != nil {
		log.Fatal(err)
	}
	defer network.Close()
	solved := compare.NewLimit(m, must(limit.Solve(ctx, m, []float64{0.1}, limit.Options{})), compare.Options{})

	ruler := must(compare.NewRuler(m, compare.Options{}))
	probe := must(ruler.Probe(ctx, network, 1000))
	fmt.Printf("alone, the risk is known to %.1f\n", probe.Reading().Risk.SE)
	c := must(probe.Against(ctx, solved, 0))
	fmt.Printf("against the limit it is %.3f ± %.4f\n", c.Risk.Value, c.Risk.SE)
	fmt.Printf("the function distance is %.2f ± %.3f\n", c.Distance.Value, c.Distance.SE)

	norm := must(solved.Distances(ctx, must(ruler.Survey(ctx, network, solved.View)), m.N, 0)).Marginals[0]
	fmt.Printf("W1 in ‖w‖ is %.3f; independent draws would give %.3f\n", norm.W1, norm.W1Floor)
	// Output:
	// alone, the risk is known to 0.1
	// against the limit it is 1.533 ± 0.0001
	// the function distance is 0.04 ± 0.001
	// W1 in ‖w‖ is 0.010; independent draws would give 0.006
}
