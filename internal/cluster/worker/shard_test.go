package worker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/pkg/gpu"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
	pb "github.com/meanfield/meanfield/proto/meanfield/v1"
)

// sleeper is an engine whose exchanges take a set time.
type sleeper struct {
	particles.Engine
	delay time.Duration
}

func (sleeper) Kernel() string { return "go" }

func (s sleeper) Exchange(context.Context, []float64, []float64, []float64, *particles.Outcome) error {
	time.Sleep(s.delay)
	return nil
}

func (sleeper) Close() error { return nil }

func TestAShardIsStuckOnlyIfItsWorkCannotExplainTheTime(t *testing.T) {
	for n, want := range map[int]bool{20: true, 100_000_000: false} {
		synctest.Test(t, func(t *testing.T) {
			device := Device{Threads: 1, Memory: 1 << 40}
			device.Open = func(*model.Model, model.Span, particles.Start, int) (particles.Engine, error) {
				return sleeper{delay: 10 * time.Minute}, nil
			}
			open := opening(func(m *model.Model, o *pb.Open) {
				m.N = n
				o.EndSlab = int64(layout.Of(m).Slabs())
			})
			stream := &script{orders: bytes.NewReader(encode(open, exchange(nil, []float64{0})))}
			var stuck atomic.Bool
			err := NewHost(device).Hold(t.Context(), stream, func() { stuck.Store(true) })
			if stuck.Load() != want || stream.failure != "" || err != nil {
				t.Errorf("ten minutes for %d particles: stuck is %v, and the failure %q", n, stuck.Load(),
					stream.failure)
			}
		})
	}
}

func TestAWorkerOwnsUpToItsOwnFaults(t *testing.T) {
	for _, c := range []struct {
		cause         error
		unfit, broken bool
	}{
		{fmt.Errorf("allocating: %w", syscall.ENOMEM), true, false},
		{fmt.Errorf("launching: %w", gpu.ErrDevice), true, true},
		{errors.New("no engine takes this"), false, false},
	} {
		device := Device{Threads: 1, Memory: 1 << 40}
		device.Open = func(*model.Model, model.Span, particles.Start, int) (particles.Engine, error) {
			return nil, c.cause
		}
		stream := &script{orders: bytes.NewReader(encode(plain))}
		err := NewHost(device).Hold(t.Context(), stream, func() {})
		if stream.failure != c.cause.Error() || stream.unfit != c.unfit || (err != nil) != c.broken {
			t.Errorf("%v gave the failure %q, unfit %v and the error %v", c.cause, stream.failure, stream.unfit, err)
		}
	}
}
