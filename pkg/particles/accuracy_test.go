package particles_test

import (
	"testing"

	"github.com/meanfield/meanfield/internal/engine/enginetest"
	"github.com/meanfield/meanfield/internal/engine/plain"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

func with(o particles.Options) enginetest.Opener {
	return func(m *model.Model, span model.Span, start particles.Start) (particles.Engine, error) {
		return particles.NewShard(m, span, start, o)
	}
}

var best = with(particles.Options{})

func everyKernel() map[string]enginetest.Opener {
	all := map[string]enginetest.Opener{}
	for _, kernelName := range particles.Kernels() {
		all[kernelName] = with(particles.Options{Kernel: kernelName})
	}
	return all
}

func onEveryKernel(t *testing.T, check func(enginetest.Opener, *testing.T)) {
	for kernelName, open := range everyKernel() {
		t.Run(kernelName, func(t *testing.T) { check(open, t) })
	}
}

func TestParticlesMatchPlainLoop(t *testing.T) {
	enginetest.CheckAccuracy(t, particles.Cluster, everyKernel())
}

func TestEverySettingWorksWithEveryOther(t *testing.T) {
	enginetest.CheckSettings(t, particles.Cluster, everyKernel())
}

func TestSeveralOutputsWorkWithEverySetting(t *testing.T) {
	enginetest.CheckOutputs(t, particles.Cluster, everyKernel())
}

func TestClassifiersMatchPlainLoop(t *testing.T) {
	for name, open := range everyKernel() {
		if name != plain.Name { // which is that loop
			t.Run(name, open.CheckClassifiers)
		}
	}
}

func TestALargeRunMatchesPlainLoop(t *testing.T) { best.CheckLarge(t, particles.Embedded) }

func TestTinyStepsAreNotRoundedAway(t *testing.T) { onEveryKernel(t, enginetest.Opener.CheckTinySteps) }

// A full batch may have millions of samples, whose terms one float32 cannot add up.
func TestALongBatchIsNotRoundedAway(t *testing.T) {
	for name, change := range map[string]func(*model.Model){
		"both layers": func(m *model.Model) { m.Decay = 0.1 },
		"tiny steps":  func(m *model.Model) { m.Epsilon = 1e-9 },
		"a sphere":    func(m *model.Model) { m.Sphere = 1 },
		"slope bits":  func(m *model.Model) { m.Activation.Kind, m.Train.A, m.Decay = model.ReLU, false, 0.1 },
	} {
		// With few rows the terms repeat, and so their roundings do not cancel.
		m := enginetest.Teacher(3, 2, model.Tanh)
		rows := &samples.Table{X: []float64{1, 2, -1, 0.5, 0.25, -3}, Y: []float64{1, 2, 3}}
		m.Data = samples.Law{Kind: samples.File, Dim: 2, Table: rows, Cyclic: true}
		m.Epsilon, m.Steps, m.Batch = 0.1, 2, 3
		change(m)
		want := enginetest.PlainSGD(m)
		m.Batch *= 20_000
		onEveryKernel(t, func(open enginetest.Opener, t *testing.T) {
			state, _ := enginetest.Train(t, m, open.All(t, m), particles.Progress{})
			if e := enginetest.RelativeError(m, particles.DecodeRows(state), want); !(e < enginetest.Tolerance/10) {
				t.Errorf("%s: error %.2g of the distance moved", name, e)
			}
		})
	}
}

func TestLargeStepsOnASphere(t *testing.T) {
	onEveryKernel(t, enginetest.Opener.CheckLargeStepsOnASphere)
}
