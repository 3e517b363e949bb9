package plain_test

import (
	"bytes"
	"runtime"
	"testing"

	"github.com/meanfield/meanfield/internal/engine/enginetest"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

// The tests of package particles hold this engine to model.Network with every setting, as one of particles.Kernels.

func with(o particles.Options) enginetest.Opener {
	return func(m *model.Model, span model.Span, start particles.Start) (particles.Engine, error) {
		return particles.NewShard(m, span, start, o)
	}
}

func onThreads(threads int) enginetest.Opener {
	return with(particles.Options{Kernel: particles.Plain, Threads: threads})
}

func TestResidualsAloneRebuildTheParticles(t *testing.T) { onThreads(1).CheckReplay(t) }

func TestResumingAfterEveryPauseKeepsTheBits(t *testing.T) { onThreads(1).CheckResuming(t) }

func TestStartsDoNotDependOnN(t *testing.T) { onThreads(1).CheckStarts(t) }

func TestEveryWindowFindsTheSameDivergence(t *testing.T) { onThreads(1).CheckDivergence(t) }

func TestFormulasThatFailAreNamed(t *testing.T) { onThreads(1).CheckBadFormulas(t) }

func TestBitsDoNotDependOnThreadsOrShards(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	for seed := range 12 {
		m, windowing := enginetest.VariedModel(seed), enginetest.Windowing(seed)
		m.N, m.Steps = 2100+6*seed, min(m.Steps, 12) // several slabs
		want, _ := enginetest.Train(t, m, onThreads(1).All(t, m), windowing)
		got, _ := enginetest.Train(t, m, enginetest.Fleet(t, m, onThreads(3), onThreads(2)), windowing)
		if !bytes.Equal(got, want) {
			t.Errorf("seed %d: the run differs", seed)
		}
	}
}

func TestAModelThatNoVectorKernelHoldsTrainsHere(t *testing.T) {
	m := enginetest.Teacher(300, 4, model.Formula)
	m.Activation.Formula, m.Epsilon = "sin(z^2)", 1e-4
	want := enginetest.PlainSGD(m)
	for _, windowing := range []particles.Progress{{}, {Link: particles.Cluster}, {Link: particles.GPU}} {
		shard := with(particles.Options{}).All(t, m)
		if particles.Accelerated(m) == nil || shard.Kernel() != particles.Plain {
			t.Fatalf("the kernel is %s", shard.Kernel())
		}
		state, _ := enginetest.Train(t, m, shard, windowing)
		if e := enginetest.RelativeError(m, particles.DecodeRows(state), want); !(e < enginetest.Tolerance) {
			t.Errorf("%+v: error %.2g of the distance moved", windowing, e)
		}
	}
}
