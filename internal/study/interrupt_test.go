package study

import (
	"context"
	"errors"
	"math"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/meanfield/meanfield/internal/cluster/worker"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

// slowLooks is a backend that is interrupted in the first observation after step 0, whose calls then take seconds.
type slowLooks struct {
	Embedded
	interrupt func()
}

type slowSession struct {
	Session
	interrupt func()
}

func (s slowLooks) Open(
	ctx context.Context, m *model.Model, start particles.Start, p particles.Progress, serial bool,
) (Session, error) {
	session, err := s.Embedded.Open(ctx, m, start, p, serial)
	return slowSession{session, s.interrupt}, err
}

func (s slowSession) Evaluate(ctx context.Context, first, count int, out *particles.Outcome) error {
	if s.Step() > 0 {
		s.interrupt()
		time.Sleep(grace * 2 / 3)
	}
	return s.Session.Evaluate(ctx, first, count, out)
}

func TestAnInterruptedObservationLeavesACheckpoint(t *testing.T) {
	settings := []string{"observe.risk_samples=200000", "observe.limit=false", "observe.times=[0.25]"}
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		device, err := worker.CPU("", 2, math.MaxInt64)
		check(t, err)
		s, err := Open(load(t, settings...), dir, Options{
			Backend: slowLooks{Embedded{device}, cancel}, Threads: 2, CheckpointEvery: time.Hour, Log: zap.NewNop(),
		})
		check(t, err)
		defer s.Close()
		if _, err := s.Run(ctx); !errors.Is(err, context.Canceled) {
			t.Fatalf("the run ended with %v", err)
		}
	})
	resumed, serial := finish(t, dir, settings...).Runs[0], finish(t, t.TempDir(), settings...).Runs[0]
	if resumed.Summary.ResumedFromStep != 250 || !reflect.DeepEqual(resumed.Observations, serial.Observations) {
		t.Errorf("resumed from step %d with %+v", resumed.Summary.ResumedFromStep, resumed.Observations)
	}
}

func TestEvaluatingInPiecesChangesNoBit(t *testing.T) {
	m := &load(t).Runs[0].Model
	shard, err := particles.NewShard(m, model.Span{To: m.N}, particles.Start{}, particles.Options{Threads: 1})
	check(t, err)
	defer shard.Close()
	var serial, pieces particles.Outcome
	check(t, shard.Evaluate(t.Context(), 7, 1000, &serial))
	check(t, interruptible{shard, t.Context(), 96}.Evaluate(t.Context(), 7, 1000, &pieces))
	if !reflect.DeepEqual(serial.Sums, pieces.Sums) || !reflect.DeepEqual(serial.Labels, pieces.Labels) {
		t.Error("the outcomes differ")
	}
}
