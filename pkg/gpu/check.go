package gpu

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

// checkTolerance is how far a GPU may be from the CPU, over the greatest distance moved. Rounding gives about 1e-6.
const checkTolerance = 1e-4

// checkModels are small, and between them use every sweep kernel, every form of activation and every kind of step.
func checkModels() []*model.Model {
	all := model.Groups{A: true, B: true, W: true}
	small := func(dim int, activation string, change func(*model.Model)) *model.Model {
		m := &model.Model{
			Seed: 1, N: 100, Epsilon: 1e-5, Steps: 100, Train: all,
			Data:          samples.Law{Kind: samples.Gaussian, Dim: dim, Target: "1 + x1"},
			Activation:    model.Activation{Kind: model.Formula, Formula: activation},
			ParticleMeans: []model.Mean{{Name: "overlap", Formula: "a*w1"}},
			Init: model.Init{
				A: model.Law{Kind: model.Signs, Scale: 1}, B: model.Law{Kind: model.Uniform, Scale: 1},
				W: model.Law{Kind: model.Normal, Scale: 1},
			},
		}
		change(m)
		m.Blocks.Steps = cmp.Or(m.Blocks.Steps, BlockSteps(m))
		return m
	}
	models := []*model.Model{
		small(40, "relu(z)", func(m *model.Model) { m.Train = model.Groups{W: true} }),
		small(10, "tanh(z)", func(m *model.Model) { m.Decay = 1 }),
		small(3, "gelu(z)", func(m *model.Model) { m.Temperature, m.Steps = 0.01, 4 }),
		small(130, "z^2", func(m *model.Model) { m.Batch, m.Steps = 50, 2 }),
		small(5, "max(z, 0.1*z)", func(m *model.Model) { m.Sphere, m.Init.Mirror, m.Rates.B = 2, true, 3 }),
	}
	for _, rows := range chunkRows {
		oneBlock := func(m *model.Model) { m.Steps, m.Blocks.Steps = int64(rows), int64(rows) }
		models = append(models, small(smallDim+1, "erf(z)", oneBlock))
	}
	return models
}

// check refuses a GPU that computes other particles or other means than the CPU does.
func (d *Device) check() error {
	for _, m := range checkModels() {
		all := model.Span{To: m.N}
		onCPU, err := particles.NewShard(m, all, particles.Start{}, particles.Options{Threads: 1})
		if err != nil {
			return err
		}
		want, err := trainAndClose(m, onCPU)
		if err != nil {
			return err
		}
		onGPU, err := d.NewShard(m, all, particles.Start{})
		if err != nil {
			return fmt.Errorf("checking the GPU (%s) on a small run: %w", d.Name(), err)
		}
		got, err := trainAndClose(m, onGPU)
		if err == nil {
			err = compare(got, want, m.StartRows(all))
		}
		if err != nil {
			return fmt.Errorf("the GPU (%s) is refused, since a small run with σ = %s differs from the CPU's: %w",
				d.Name(), m.Activation.Formula, err)
		}
	}
	return nil
}

// trainAndClose returns the particles at the end, followed by their means.
func trainAndClose(m *model.Model, e particles.Engine) ([]float64, error) {
	defer e.Close()
	ctx := context.Background()
	trainErr := particles.NewTrainer(m, e, particles.Progress{Link: particles.GPU}).Advance(ctx, m.Steps)
	state, exportErr := e.Export(ctx, model.Span{To: m.N})
	summary, summaryErr := e.Summarise(ctx)
	values := particles.DecodeRows(state)
	for _, sum := range summary.Sums {
		values = append(values, sum.Value()/float64(m.N))
	}
	return values, cmp.Or(trainErr, exportErr, summaryErr)
}

func compare(got, want, start []float64) error {
	moved := floats.Distance(want[:len(start)], start, math.Inf(1))
	for i := range want {
		if !(math.Abs(got[i]-want[i]) <= checkTolerance*moved) {
			return fmt.Errorf("it has %.9g for %.9g", got[i], want[i])
		}
	}
	return nil
}
