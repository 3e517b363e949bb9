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

// Only a should move here, since ⟨a,r⟩ is 0. Its many equal terms all round the same way, which moves w.
func TestAConstantAOfManyClassesMatchesPlainLoop(t *testing.T) {
	m := enginetest.Classes(4, 784, samples.MostOutputs, model.ReLU)
	m.Init.A, m.Epsilon, m.Steps = model.Law{Mean: 0.7}, 1e-9, 50
	want := enginetest.PlainSGD(m)
	onEveryKernel(t, func(open enginetest.Opener, t *testing.T) {
		state, _ := enginetest.Train(t, m, open.All(t, m), particles.Progress{})
		if e := enginetest.RelativeError(m, particles.DecodeRows(state), want); !(e < enginetest.Tolerance) {
			t.Errorf("error %.2g of the distance moved", e)
		}
	})
}

func TestALargeRunMatchesPlainLoop(t *testing.T) { best.CheckLarge(t, particles.Embedded) }

func TestTinyStepsAreNotRoundedAway(t *testing.T) { onEveryKernel(t, enginetest.Opener.CheckTinySteps) }

func TestALongBatchIsNotRoundedAway(t *testing.T) { onEveryKernel(t, enginetest.Opener.CheckLongBatch) }

func TestLargeStepsOnASphere(t *testing.T) {
	onEveryKernel(t, enginetest.Opener.CheckLargeStepsOnASphere)
}
