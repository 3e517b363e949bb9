package cluster

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/meanfield/meanfield/internal/cluster/wire"
	"github.com/meanfield/meanfield/internal/cluster/worker"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
	pb "github.com/meanfield/meanfield/proto/meanfield/v1"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func model(n int) *particles.Model {
	return &particles.Model{
		N: n, Epsilon: 1e-4, Steps: 100,
		Data:       samples.Law{Kind: samples.TwoGaussians, Dim: 40, Informative: 40, Delta: 0.5},
		Activation: particles.Activation{Kind: particles.ReLU},
		Train:      particles.Groups{W: true},
		Init:       particles.Init{A: particles.Law{Mean: 1}, W: particles.Law{Kind: particles.Normal, Scale: 1}},
	}
}

// poolOf returns a pool with a worker in this process for each device. All must end well.
func poolOf(t *testing.T, devices ...worker.Device) *Pool {
	pool := must(Listen(Config{Address: "127.0.0.1:0", Scratch: t.TempDir(), Log: zap.NewNop()}))
	var workers sync.WaitGroup
	for _, device := range devices {
		w := must(worker.New(worker.Config{Coordinator: pool.Addr().String(), Device: device, GiveUp: 10 * time.Second, Log: zap.NewNop()}))
		workers.Go(func() {
			if err := w.Run(context.Background()); err != nil {
				t.Error(err)
			}
		})
	}
	t.Cleanup(func() {
		pool.Finish()
		workers.Wait()
	})
	if err := pool.Wait(t.Context(), len(devices)); err != nil {
		t.Fatal(err)
	}
	return pool
}

func cpu(threads int) worker.Device { return must(worker.CPU("", threads, 1<<30)) }

func TestWholeRunsSpreadOverTheThreads(t *testing.T) {
	pool := poolOf(t, cpu(1), cpu(3))
	runs := make([]*Whole, pool.Threads())
	var group sync.WaitGroup
	for i := range runs {
		group.Go(func() {
			runs[i] = must(pool.OpenWhole(t.Context(), model(10), particles.Start{}, particles.Progress{Link: particles.Embedded}))
			if err := runs[i].Advance(t.Context(), 100); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	for _, w := range pool.Workers() {
		if w.Runs != w.Threads || w.Particles != 10*w.Threads {
			t.Errorf("with a run for each thread: %+v", w)
		}
	}
	for _, run := range runs {
		run.Close()
	}
	for _, w := range pool.Workers() {
		if w.Runs != 0 || w.Particles != 0 {
			t.Errorf("with all runs closed: %+v", w)
		}
	}
}

func TestARunTooLargeForTheWorkersIsRefused(t *testing.T) {
	_, err := poolOf(t, cpu(1)).Open(t.Context(), model(1e9), particles.Start{})
	if err == nil || !strings.Contains(err.Error(), "network.particles") {
		t.Errorf("got %v", err)
	}
}

// slow takes its time over a summary.
type slow struct {
	particles.Engine
	delay time.Duration
}

func (s slow) Summarise(ctx context.Context) (particles.Summary, error) {
	select {
	case <-time.After(s.delay):
	case <-ctx.Done():
	}
	return s.Engine.Summarise(ctx)
}

func slowed(delay time.Duration) worker.Device {
	device := cpu(1)
	open := device.Open
	device.Open = func(m *particles.Model, span particles.Span, start particles.Start, threads int) (particles.Engine, error) {
		engine, err := open(m, span, start, threads)
		return slow{engine, delay}, err
	}
	return device
}

func TestAWorkerInALongCallIsKept(t *testing.T) {
	t.Parallel()
	pool := poolOf(t, slowed(8*time.Second)) // a frozen one is dropped in five
	before := fleet{pool}.Workers()[0]
	engine := must(pool.Open(t.Context(), model(10), particles.Start{}))
	defer engine.Close()
	if summary := must(engine.Summarise(t.Context())); summary.Count != 10 || (fleet{pool}).Workers()[0] != before {
		t.Errorf("the summary counts %d, and the workers are %v", summary.Count, fleet{pool}.Workers())
	}
}

func TestACallCanBeCancelledWithoutLosingTheWorker(t *testing.T) {
	pool := poolOf(t, slowed(time.Hour))
	engine := must(pool.Open(t.Context(), model(10), particles.Start{}))
	defer engine.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := engine.Summarise(ctx); !errors.Is(err, context.DeadlineExceeded) || len(pool.Workers()) != 1 {
		t.Errorf("got %v, with %d workers left", err, len(pool.Workers()))
	}
}

func TestScratchFilesLeaveNoTrace(t *testing.T) {
	pool := poolOf(t)
	must(fleet{pool}.Scratch()).Close()
	if left := must(os.ReadDir(pool.config.Scratch)); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestBuildsMustMatch(t *testing.T) {
	for _, c := range []struct {
		worker, protocol, coordinator string
		match                         bool
	}{
		{"v1.0.0", wire.Protocol(), "v1.0.0", true},
		{"(devel)", wire.Protocol(), "v1.0.0", true},
		{"v1.0.1", wire.Protocol(), "v1.0.0", false},
		{"(devel)", "other", "(devel)", false},
	} {
		if err := checkBuild(&pb.JoinRequest{Version: c.worker, Protocol: c.protocol}, c.coordinator); (err == nil) != c.match {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
