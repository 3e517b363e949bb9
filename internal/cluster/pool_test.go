package cluster

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/meanfield/meanfield/internal/cluster/fanout"
	"github.com/meanfield/meanfield/internal/cluster/relay"
	"github.com/meanfield/meanfield/internal/cluster/wire"
	"github.com/meanfield/meanfield/internal/cluster/worker"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/pkg/model"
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

func network(n int) *model.Model {
	return &model.Model{
		N: n, Epsilon: 1e-4, Steps: 100,
		Data:       samples.Law{Kind: samples.TwoGaussians, Dim: 40, Informative: 40, Delta: 0.5},
		Activation: model.Activation{Kind: model.ReLU},
		Train:      model.Groups{W: true},
		Init:       model.Init{A: model.Law{Mean: 1}, W: model.Law{Kind: model.Normal, Scale: 1}},
	}
}

const token = "a token for tests"

// join runs a worker in this process, and returns how it ends.
func join(t *testing.T, address string, device worker.Device) <-chan error {
	w := must(worker.New(worker.Config{Coordinator: address, Token: token, Device: device, Log: zap.NewNop()}))
	ctx, stop := context.WithCancel(context.Background())
	t.Cleanup(stop)
	ended := make(chan error, 1)
	go func() { ended <- w.Run(ctx) }()
	return ended
}

// poolOf returns a pool with a worker for each device. All must end well.
func poolOf(t *testing.T, devices ...worker.Device) *Pool {
	pool := must(Listen(Config{Address: "127.0.0.1:0", Token: token, Scratch: t.TempDir(), Log: zap.NewNop()}))
	var ends []<-chan error
	for _, device := range devices {
		ends = append(ends, join(t, pool.Addr().String(), device))
	}
	t.Cleanup(func() {
		pool.Finish()
		for _, ended := range ends {
			if err := <-ended; err != nil {
				t.Error(err)
			}
		}
	})
	must(pool, pool.wait(t.Context(), len(devices)))
	return pool
}

func cpu(threads int) worker.Device { return must(worker.CPU("", threads, 1<<30)) }

func TestSerialRunsSpreadOverTheThreads(t *testing.T) {
	pool := poolOf(t, cpu(1), cpu(3))
	runs := make([]*SerialRun, pool.Threads())
	var group sync.WaitGroup
	for i := range runs {
		group.Go(func() {
			begin := particles.Progress{Link: particles.Embedded}
			runs[i] = must(pool.OpenSerial(t.Context(), network(10), particles.Start{}, begin))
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

func TestWorkersOnOneMachineAreAdmittedItsMemoryOnce(t *testing.T) {
	m := network(2e6)
	device := must(worker.CPU("", 1, layout.Of(m).ShardBytes(m.N*3/4)))
	apart := poolOf(t, device, device, device)
	if apart.Admit(t.Context(), m, false) != nil || apart.Admit(t.Context(), m, true) == nil {
		t.Error("three machines hold the run together, and none holds it whole")
	}
	device.Shared = []*pb.SharedMemory{{Id: "machine", Bytes: device.Memory}}
	err := poolOf(t, device, device, device).Admit(t.Context(), m, false)
	if err == nil || !strings.Contains(err.Error(), " GB") {
		t.Errorf("on one machine got %v", err)
	}
}

func TestSharedMemoryIsDividedAndNoneIsWasted(t *testing.T) {
	machine, job := &pb.SharedMemory{Id: "machine", Bytes: 100}, &pb.SharedMemory{Id: "job", Bytes: 20}
	with := func(memory int64, shared ...*pb.SharedMemory) *member {
		return &member{Worker: fanout.Worker{Memory: memory}, shared: shared}
	}
	var parts []int64
	for _, w := range shareMemory([]*member{
		with(100, machine), with(20, job, machine), with(100, machine), with(20, job, machine), with(70),
	}) {
		parts = append(parts, w.Memory)
	}
	if want := []int64{40, 10, 40, 10, 70}; !slices.Equal(parts, want) {
		t.Errorf("the parts are %v, not %v", parts, want)
	}
}

func TestAWorkerThatCannotAllocateIsTriedAgainLater(t *testing.T) {
	device := cpu(1)
	open := device.Open
	var tries atomic.Int64
	device.Open = func(m *model.Model, span model.Span, start particles.Start, threads int) (particles.Engine, error) {
		if tries.Add(1) <= 2 {
			return nil, syscall.ENOMEM
		}
		return open(m, span, start, threads)
	}
	pool := poolOf(t, device)
	pool.firstSuspension = time.Millisecond
	engine := must(pool.Open(t.Context(), network(10), particles.Start{}))
	defer engine.Close()
	if summary := must(engine.Summarise(t.Context())); summary.Count != 10 || tries.Load() != 3 {
		t.Errorf("after %d tries the summary counts %d", tries.Load(), summary.Count)
	}
}

func TestAWorkerThatReceivesATableSlowlyIsKept(t *testing.T) {
	t.Parallel()
	const bytesPerSecond, seconds = 150_000, 8 // a silent worker is dropped in five
	pool := poolOf(t)
	thin := must(relay.New(pool.Addr().String(), func(_ time.Time, size int) {
		time.Sleep(time.Duration(size) * time.Second / bytesPerSecond)
	}))
	defer thin.Close()
	join(t, thin.Addr().String(), cpu(1))
	must(pool, pool.wait(t.Context(), 1))

	m, rows := network(10), bytesPerSecond*seconds/16
	table := &samples.Table{X: make([]float64, rows), Y: make([]float64, rows)}
	m.Data = samples.Law{Kind: samples.File, Dim: 1, Table: table}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	pool.mutex.Lock()
	context.AfterFunc(pool.members[0].present, cancel)
	pool.mutex.Unlock()
	engine, err := pool.Open(ctx, m, particles.Start{})
	if err != nil {
		t.Fatal("the worker was dropped:", err)
	}
	engine.Close()
}

func TestAWorkerThatNeverComesIsNotAwaitedForEver(t *testing.T) {
	pool := poolOf(t, cpu(1))
	pool.config.Quorum, pool.config.Patience = 2, time.Millisecond
	if err := pool.Admit(t.Context(), network(10), false); err != nil {
		t.Error(err)
	}
}

func TestARefusalWaitsForTheWorkersThatAreExpected(t *testing.T) {
	t.Parallel()
	pool := must(Listen(Config{Address: "127.0.0.1:0", Token: token, Log: zap.NewNop(), Quorum: 1,
		Patience: time.Hour}))
	var refusing sync.WaitGroup
	refusing.Go(func() { pool.Refuse(errors.New("no such key")) })
	time.Sleep(2 * redialTime)
	err := <-join(t, pool.Addr().String(), cpu(1))
	if !errors.Is(err, worker.ErrBadInput) || !strings.Contains(err.Error(), "no such key") {
		t.Errorf("the late worker ended with %v", err)
	}
	refusing.Wait()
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
	device.Open = func(m *model.Model, span model.Span, start particles.Start, threads int) (particles.Engine, error) {
		engine, err := open(m, span, start, threads)
		return slow{engine, delay}, err
	}
	return device
}

func TestAWorkerInALongCallIsKept(t *testing.T) {
	t.Parallel()
	pool := poolOf(t, slowed(8*time.Second)) // a frozen one is dropped in five
	before := fleet{pool}.Workers()[0]
	engine := must(pool.Open(t.Context(), network(10), particles.Start{}))
	defer engine.Close()
	summary := must(engine.Summarise(t.Context()))
	if summary.Count != 10 || (fleet{pool}).Workers()[0] != before {
		t.Errorf("the summary counts %d, and the workers are %v", summary.Count, fleet{pool}.Workers())
	}
}

func TestACallCanBeCancelledWithoutLosingTheWorker(t *testing.T) {
	pool := poolOf(t, slowed(time.Hour))
	engine := must(pool.Open(t.Context(), network(10), particles.Start{}))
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
	const own, commit = "v1.0.0", "f00d"
	for _, c := range []struct {
		version, revision, protocol string
		match                       bool
	}{
		{own, "", wire.Protocol(), true},
		{own + "+dirty", "", wire.Protocol(), true},
		{"v0.0.0-20260101000000-f00d", commit, wire.Protocol(), true}, // a clone without the tag
		{"(devel)", "", wire.Protocol(), true},
		{"v1.0.1", "", wire.Protocol(), false},
		{"v1.0.1+dirty", "beef", wire.Protocol(), false},
		{own, commit, "other", false},
	} {
		hello := &pb.JoinRequest{Version: c.version, Revision: c.revision, Protocol: c.protocol}
		if err := checkBuild(hello, own, commit); (err == nil) != c.match {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
