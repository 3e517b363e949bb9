package gpu_test

import (
	"context"
	"fmt"
	"log"

	"github.com/meanfield/meanfield/pkg/gpu"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

func teacher(n int) *particles.Model {
	return &particles.Model{
		Seed: 1, N: n, Epsilon: 1e-5, Steps: 100_000,
		Data:       samples.Law{Kind: samples.Gaussian, Dim: 40, Target: "relu(x1)"},
		Activation: particles.Activation{Kind: particles.ReLU},
		Train:      particles.Groups{W: true},
		Init:       particles.Init{A: particles.Law{Mean: 1}, W: particles.Law{Kind: particles.Normal, Scale: 1}},
	}
}

// Train a million units on the first card.
func Example() {
	card, err := gpu.Open(0)
	if err != nil {
		log.Fatal(err)
	}
	model := teacher(1e6)
	shard, err := card.NewShard(model, particles.Span{To: model.N}, particles.Start{})
	if err != nil {
		log.Fatal(err)
	}
	defer shard.Close()

	ctx := context.Background()
	trainer := particles.NewTrainer(model, shard, particles.Progress{Link: particles.GPU})
	if err := trainer.Advance(ctx, model.Steps); err != nil {
		log.Fatal(err)
	}
	fmt.Println(particles.Risk(ctx, model, shard, 100_000))
}

func ExampleShardBytes() {
	model := teacher(1e8)
	fmt.Printf("%.0f GB\n", float64(gpu.ShardBytes(model, model.N))/1e9)
	// Output: 34 GB
}
