package study

import (
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/meanfield/meanfield/internal/cluster/worker"
	"github.com/meanfield/meanfield/pkg/model"
)

func oneThread(t *testing.T) Embedded {
	t.Helper()
	device, err := worker.CPU("", 1, math.MaxInt64)
	check(t, err)
	return Embedded{Device: device}
}

func TestCheckpointsKeepToTheirShareOfTheTime(t *testing.T) {
	// Each of 100 stops takes a second to reach, and each checkpoint a second to write.
	secondsOfRun := func(t *testing.T, every time.Duration) float64 {
		trained := int64(-1)
		backend := &spy{Embedded: oneThread(t), exportTakes: time.Second}
		backend.before = func(_ *model.Model, step int64) error {
			if step/10 > trained {
				trained = step / 10
				time.Sleep(time.Second)
			}
			return nil
		}
		options := Options{Backend: backend, CheckpointEvery: every, CheckpointShare: 0.1}
		s, err := Open(load(t, unobserved, "observe.every=10"), t.TempDir(), options)
		check(t, err)
		defer s.Close()
		began := time.Now()
		_, err = s.Run(t.Context())
		check(t, err)
		return time.Since(began).Seconds()
	}
	synctest.Test(t, func(t *testing.T) {
		with, without := secondsOfRun(t, time.Second), secondsOfRun(t, 0)
		const untimed = 1 // the first checkpoint is taken before its cost is known
		if share := (with - without - untimed) / with; share > 0.1 || share < 0.08 {
			t.Errorf("checkpoints took %.3f of the time", share)
		}
	})
}

// crowd plays workers with many threads.
type crowd struct{ Embedded }

func (crowd) Threads() int { return 16 }

func TestLimitsWaitForTheCoordinatorsOwnThreads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := load(t, "sweep.sgd.decay=[0, 0.1, 0.2]")
		s, err := Open(e, t.TempDir(), Options{Backend: crowd{oneThread(t)}, Threads: 1})
		check(t, err)
		defer s.Close()
		release, ended := s.awaitSolver(), make(chan error)
		go func() {
			_, err := s.Run(t.Context())
			ended <- err
		}()
		synctest.Wait()
		early := len(s.Results().Limits)
		release()
		check(t, <-ended)
		if solved := len(s.Results().Limits); early != 0 || solved != 3 {
			t.Errorf("%d limits were solved while the only thread was taken, and %d in all", early, solved)
		}
	})
}
