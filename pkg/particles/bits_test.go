package particles_test

import (
	"bytes"
	"reflect"
	"runtime"
	"testing"

	"github.com/meanfield/meanfield/internal/engine/enginetest"
	"github.com/meanfield/meanfield/pkg/particles"
)

func TestBitsDoNotDependOnThreadsShardsOrPolicy(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(5))
	for seed := range 30 {
		m, pace := enginetest.RandomModel(seed), enginetest.Pace(seed)
		m.N = 3000 + 37*seed // several slabs
		on := func(threads int) enginetest.Opener {
			return with(particles.Options{Threads: threads, Kernel: particles.Kernels()[seed%len(particles.Kernels())]})
		}
		want, wantProgress := enginetest.Train(t, m, on(1).Whole(t, m), pace)
		frugal := on(2).Whole(t, m)
		frugal.(*particles.Shard).Economise(seed%2 == 0)
		for name, e := range map[string]particles.Engine{
			"5 threads": on(5).Whole(t, m),
			"3 shards":  enginetest.Fleet(t, m, on(2), on(2), on(2)),
			"frugal":    frugal,
		} {
			if got, progress := enginetest.Train(t, m, e, pace); !bytes.Equal(got, want) || !reflect.DeepEqual(progress, wantProgress) {
				t.Errorf("seed %d, %s: the run differs", seed, name)
			}
		}
	}
}

func TestResidualsAloneRebuildTheParticles(t *testing.T) { best.CheckReplay(t) }

func TestResumingAfterEveryPauseKeepsTheBits(t *testing.T) { best.CheckResuming(t) }

func TestStartsDoNotDependOnN(t *testing.T) { best.CheckStarts(t) }
