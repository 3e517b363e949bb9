package particles_test

import (
	"context"
	"fmt"
	"log"

	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

// Train a network, and read its particles.
func ExampleTrain() {
	model := &particles.Model{
		N: 1000, Epsilon: 1e-3, Steps: 20_000,
		Data:       samples.Law{Kind: samples.Gaussian, Dim: 4, Target: "relu(x1)"},
		Activation: particles.Activation{Kind: particles.ReLU},
		Train:      particles.Groups{W: true},
		Init:       particles.Init{A: particles.Law{Mean: 1}, W: particles.Law{Kind: particles.Normal, Scale: 1}},
	}
	rows, err := particles.Train(context.Background(), model)
	if err != nil {
		log.Fatal(err)
	}
	first := rows[:model.Width()] // a, b, w1 … w4
	fmt.Printf("%d particles; the first has a = %g\n", len(rows)/model.Width(), first[particles.ColumnA])
	// Output: 1000 particles; the first has a = 1
}

// Train 2000 ReLU units on a ReLU teacher, and look at the risk on the way.
func Example() {
	model := &particles.Model{
		Seed:       1,
		N:          2000,
		Data:       samples.Law{Kind: samples.Gaussian, Dim: 16, Target: "relu(x1)"},
		Activation: particles.Activation{Kind: particles.ReLU},
		Train:      particles.Groups{A: true, W: true},
		Init:       particles.Init{A: particles.Law{Mean: 1}, W: particles.Law{Kind: particles.Normal, Scale: 1}},
		Epsilon:    1e-4,
		Steps:      40_000,
		Stops:      []int64{0, 10_000, 40_000},
	}
	shard, err := particles.NewShard(model, particles.Span{To: model.N}, particles.Start{}, particles.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer shard.Close()

	ctx := context.Background()
	trainer := particles.NewTrainer(model, shard, particles.Progress{})
	for _, stop := range model.Stops {
		if err := trainer.Advance(ctx, stop); err != nil {
			log.Fatal(err)
		}
		risk, _, err := particles.Risk(ctx, model, shard, 100_000)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("t = %g: risk %.2f\n", float64(stop)*model.Epsilon, risk)
	}
	// Output:
	// t = 0: risk 0.34
	// t = 1: risk 0.11
	// t = 4: risk 0.02
}
