package cpu_test

import (
	"bytes"
	"reflect"
	"runtime"
	"testing"

	"github.com/meanfield/meanfield/internal/engine/cpu"
	"github.com/meanfield/meanfield/internal/engine/enginetest"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

func on(threads int, kernelName string) enginetest.Opener {
	return func(m *model.Model, span model.Span, start particles.Start) (particles.Engine, error) {
		return particles.NewShard(m, span, start, particles.Options{Threads: threads, Kernel: kernelName})
	}
}

func TestBitsDoNotDependOnThreadsShardsOrPolicy(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
	for seed := range 36 {
		enginetest.WithSeed(t, seed, func(t *testing.T) {
			m, windowing := enginetest.VariedModel(seed), enginetest.Windowing(seed)
			kernelName := kernel.Sets[seed%len(kernel.Sets)].Name
			m.N = 2100 + 6*seed // several slabs
			if m.Data.Dim <= 5 && m.BatchSize() <= 5 && m.Temperature == 0 {
				m.N, m.Every, windowing, kernelName = m.N+15_000, 0, particles.Progress{}, "" // and a pilot
			}
			checkSameBits(t, m, windowing, kernelName, seed%2 == 0)
		})
	}
}

func TestBitsOfSeveralOutputsDoNotDependOnThreadsShardsOrPolicy(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
	for seed := range 36 {
		enginetest.WithSeed(t, seed, func(t *testing.T) {
			m, kernelName := enginetest.SeveralOutputs(seed), ""
			m.N = 520 + 6*seed // slabs of two and three tiles
			if m.Width() < 20 {
				kernelName = kernel.Sets[seed%len(kernel.Sets)].Name
			}
			checkSameBits(t, m, enginetest.Windowing(seed), kernelName, seed%2 == 0)
		})
	}
}

func checkSameBits(t *testing.T, m *model.Model, windowing particles.Progress, kernelName string, keepsZ bool) {
	want, wantProgress := enginetest.Train(t, m, on(1, kernelName).All(t, m), windowing)
	frugal := on(2, kernelName).All(t, m)
	frugal.(*cpu.Shard).Economise(keepsZ)
	for name, e := range map[string]particles.Engine{
		"5 threads": on(5, kernelName).All(t, m),
		"3 shards":  enginetest.Fleet(t, m, on(2, kernelName), on(2, kernelName), on(2, kernelName)),
		"frugal":    frugal,
	} {
		got, progress := enginetest.Train(t, m, e, windowing)
		if !bytes.Equal(got, want) || !reflect.DeepEqual(progress, wantProgress) {
			t.Errorf("%s: the run differs", name)
		}
	}
}

// At steps that learn, a moves so far within a block that the sums depend on it. The slabs have several tiles.
func TestSeveralOutputsMatchPlainLoopAtLargeSteps(t *testing.T) {
	for _, c := range []struct {
		batch, window int
		decay         float64
	}{{1, 0, 0}, {1, 1, 0.3}, {1, 5, 0}, {1, 96, 0}, {3, 16, 0.3}, {150, 3, 0.3}, {500, 0, 0}} {
		m := enginetest.Classes(601, 20, 10, model.Tanh)
		m.Epsilon, m.Batch, m.Decay, m.Blocks.Steps = 0.05, c.batch, c.decay, 48
		m.Steps, m.Data.Cyclic = int64(max(200/c.batch, 4)), true
		state, _ := enginetest.Train(t, m, on(0, "").All(t, m), particles.Progress{Window: c.window})
		e := enginetest.RelativeError(m, particles.DecodeRows(state), enginetest.PlainSGD(m))
		if !(e < enginetest.Tolerance) {
			t.Errorf("%+v: error %.2g of the distance moved", c, e)
		}
	}
}

func TestEverySettingMatchesPlainLoopWithAPilot(t *testing.T) {
	piloted := 0
	for seed := range 100 {
		m := enginetest.VariedModel(seed)
		m.N, m.Every = 16_002, 0
		if m.Sphere > 0 || m.Batch > 1 { // or it might take single steps, which have no pilot
			m.Blocks.Steps = 12
		}
		if m.Data.Dim > 5 || !layout.Of(m).HasPilot() {
			continue
		}
		piloted++
		if piloted%3 == 0 {
			m.Epsilon = 1e-9
		}
		kernelName := kernel.Sets[seed%len(kernel.Sets)].Name
		state, _ := enginetest.Train(t, m, on(0, kernelName).All(t, m), particles.Progress{})
		e := enginetest.RelativeError(m, particles.DecodeRows(state), enginetest.PlainSGD(m))
		if !(e < enginetest.Tolerance) {
			t.Errorf("seed %d, %s: error %.2g of the distance moved", seed, kernelName, e)
		}
	}
	if piloted < 20 {
		t.Errorf("only %d models had a pilot", piloted)
	}
}

// These sizes bring in what small shards leave out: prefetching, a pilot, and long blocks and windows.
func TestLargeShardsMatchPlainLoop(t *testing.T) {
	ramp := func(n, dim int, epsilon float64, steps int64) *model.Model {
		m := enginetest.Isotropic(n, dim)
		m.Epsilon, m.Steps, m.Activation = epsilon, steps, enginetest.Activations[1]
		return m
	}
	onSphere := enginetest.Teacher(16_000, 3, model.Tanh)
	onSphere.Sphere, onSphere.Decay, onSphere.Rates.B = 1, 0.3, 2
	onSphere.Init.A = model.Law{Kind: model.Normal, Scale: 1}
	onSphere.Steps = 100
	for i, m := range []*model.Model{
		ramp(33_001, 3, 1e-7, 100), ramp(130, 600, 1e-6, 200), ramp(70, 20, 1e-5, 2500),
		enginetest.Teacher(16_000, 12, model.ReLU), onSphere,
	} {
		state, _ := enginetest.Train(t, m, on(0, "").All(t, m), particles.Progress{})
		e := enginetest.RelativeError(m, particles.DecodeRows(state), enginetest.PlainSGD(m))
		if !(e < enginetest.Tolerance) {
			t.Errorf("model %d: error %.2g of the distance moved", i, e)
		}
	}
}

// A shard that keeps nothing updates from the slopes, and the others from the values alone.
func TestKeepingOnlyValuesGivesTheSameBitsInBlocksOfAnyLength(t *testing.T) {
	units := []model.ActivationKind{model.ReLU, model.Tanh, model.Sigmoid}
	trained := []model.Groups{{A: true, B: true, W: true}, {A: true}, {A: true, B: true}, {A: true, W: true}}
	for steps := 2; steps <= 48; steps++ {
		m := enginetest.Teacher(70+steps, 1+steps%7, units[steps%len(units)])
		m.Blocks.Steps, m.Steps, m.Train = int64(steps), 100, trained[steps%len(trained)]
		m.Rates.B, m.Init.B.Mean = float64(steps/4%2)/2, 0.1
		if !layout.Of(m).KeepsValuesOnly() {
			t.Fatalf("blocks of %d steps keep their slopes", steps)
		}
		open, windowing := on(1, kernel.Sets[steps/3%len(kernel.Sets)].Name), particles.Progress{Window: steps}
		got, _ := enginetest.Train(t, m, open.All(t, m), windowing)
		frugal := open.All(t, m)
		frugal.(*cpu.Shard).Economise(true)
		if want, _ := enginetest.Train(t, m, frugal, windowing); !bytes.Equal(got, want) {
			t.Errorf("blocks of %d steps: the run differs", steps)
		}
		e := enginetest.RelativeError(m, particles.DecodeRows(got), enginetest.PlainSGD(m))
		if !(e < enginetest.Tolerance) {
			t.Errorf("blocks of %d steps: error %.2g of the distance moved", steps, e)
		}
	}
}
