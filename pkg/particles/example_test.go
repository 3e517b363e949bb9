package particles_test

import (
	"context"
	"fmt"
	"log"

	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

// Train a network, and read its particles.
func ExampleTrain() {
	m := &model.Model{
		N: 1000, Epsilon: 1e-3, Steps: 20_000,
		Data:       samples.Law{Kind: samples.Gaussian, Dim: 4, Target: "relu(x1)"},
		Activation: model.Activation{Kind: model.ReLU},
		Train:      model.Groups{W: true},
		Init:       model.Init{A: model.Law{Mean: 1}, W: model.Law{Kind: model.Normal, Scale: 1}},
	}
	rows, err := particles.Train(context.Background(), m)
	if err != nil {
		log.Fatal(err)
	}
	a, _, _ := m.Layout().Split(rows) // of the first particle
	fmt.Printf("%d particles; the first has a = %g\n", len(rows)/m.Width(), a[0])
	// Output: 1000 particles; the first has a = 1
}

// Train 2000 ReLU units on a ReLU teacher, and look at the risk on the way.
func Example() {
	m := &model.Model{
		Seed:       1,
		N:          2000,
		Data:       samples.Law{Kind: samples.Gaussian, Dim: 16, Target: "relu(x1)"},
		Activation: model.Activation{Kind: model.ReLU},
		Train:      model.Groups{A: true, W: true},
		Init:       model.Init{A: model.Law{Mean: 1}, W: model.Law{Kind: model.Normal, Scale: 1}},
		Epsilon:    1e-4,
		Steps:      40_000,
		Stops:      []int64{0, 10_000, 40_000},
	}
	shard, err := particles.NewShard(m, model.Span{To: m.N}, particles.Start{}, particles.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer shard.Close()

	ctx := context.Background()
	trainer := particles.NewTrainer(m, shard, particles.Progress{})
	for _, stop := range m.Stops {
		if err := trainer.Advance(ctx, stop); err != nil {
			log.Fatal(err)
		}
		risk, _, err := particles.Risk(ctx, m, shard, 100_000)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("t = %g: risk %.2f\n", float64(stop)*m.Epsilon, risk)
	}
	// Output:
	// t = 0: risk 0.34
	// t = 1: risk 0.11
	// t = 4: risk 0.02
}
