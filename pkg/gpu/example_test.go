package gpu_test

import (
	"context"
	"fmt"
	"log"

	"github.com/meanfield/meanfield/pkg/gpu"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

func teacher(n int) *model.Model {
	return &model.Model{
		Seed: 1, N: n, Epsilon: 1e-5, Steps: 100_000,
		Data:       samples.Law{Kind: samples.Gaussian, Dim: 40, Target: "relu(x1)"},
		Activation: model.Activation{Kind: model.ReLU},
		Train:      model.Groups{W: true},
		Init:       model.Init{A: model.Law{Mean: 1}, W: model.Law{Kind: model.Normal, Scale: 1}},
	}
}

// Train a million units on the first GPU.
func Example() {
	device, err := gpu.Open(0)
	if err != nil {
		log.Fatal(err)
	}
	m := teacher(1e6)
	m.Blocks.Steps = gpu.BlockSteps(m)
	shard, err := device.NewShard(m, model.Span{To: m.N}, particles.Start{})
	if err != nil {
		log.Fatal(err)
	}
	defer shard.Close()

	ctx := context.Background()
	trainer := particles.NewTrainer(m, shard, particles.Progress{Link: particles.GPU})
	if err := trainer.Advance(ctx, m.Steps); err != nil {
		log.Fatal(err)
	}
	fmt.Println(particles.Risk(ctx, m, shard, 100_000))
}

func ExampleShardBytes() {
	m := teacher(1e8)
	fmt.Printf("%.0f GB\n", float64(gpu.ShardBytes(m, m.N))/1e9)
	// Output: 34 GB
}
