package study

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/meanfield/meanfield/internal/cluster"
	"github.com/meanfield/meanfield/internal/cluster/worker"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/pkg/gpu"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

// Backend is where runs are computed.
type Backend interface {
	// Open holds a run's particles. A serial run uses one thread, and any other uses all there are.
	Open(ctx context.Context, m *model.Model, start particles.Start, p particles.Progress, serial bool) (Session, error)
	// Link says how a new run reaches its particles, which decides the length of its windows.
	Link(serial bool) particles.Link
	// Threads is how many serial runs can train at once, at present.
	Threads() int
	// Workers describes what computes.
	Workers() []cluster.Status
	// LocalBytes is the memory that a run's particles take in this process.
	LocalBytes(m *model.Model) int64
	// CheckFit refuses a run that memory outside this process is already known to have no room for.
	CheckFit(m *model.Model) error
	// Admit waits for the workers, and refuses a run that they cannot hold. Open would wait for more.
	Admit(ctx context.Context, m *model.Model, serial bool) error
}

// withBlocks returns a new run's model as the backend is to get it.
func (o Options) withBlocks(m model.Model) *model.Model {
	m.Blocks.Steps = o.Block
	return &m
}

// forGPU gives a model the blocks that suit a GPU, unless it has its own.
func forGPU(m *model.Model) *model.Model {
	suited := *m
	suited.Blocks.Steps = cmp.Or(m.Blocks.Steps, gpu.BlockSteps(m))
	return &suited
}

// Session is an engine together with its trainer; see particles.Trainer.
type Session interface {
	particles.Engine
	Advance(ctx context.Context, stop int64) error
	Pause()
	Step() int64
	Progress() particles.Progress
	// Checkpointed offers a start to rebuild from, which stays readable until the next call or Close.
	Checkpointed(particles.Start)
}

// Embedded computes in this process.
type Embedded struct{ Device worker.Device }

type embeddedSession struct {
	particles.Engine
	*particles.Trainer
}

func (embeddedSession) Checkpointed(particles.Start) {}

// Open implements Backend.
func (e Embedded) Open(
	_ context.Context, m *model.Model, start particles.Start, p particles.Progress, serial bool,
) (Session, error) {
	threads := e.Device.Threads
	if serial {
		threads = 1
	}
	if e.Device.GPU != nil {
		m = forGPU(m)
	}
	shard, err := e.Device.Open(m, model.Span{To: m.N}, start, threads)
	if err != nil {
		return nil, err
	}
	return embeddedSession{shard, particles.NewTrainer(m, shard, p)}, nil
}

// Link implements Backend.
func (e Embedded) Link(bool) particles.Link {
	if e.Device.GPU != nil {
		return particles.GPU
	}
	return particles.Embedded
}

// Threads implements Backend.
func (e Embedded) Threads() int { return e.Device.Threads }

// Workers implements Backend.
func (e Embedded) Workers() []cluster.Status {
	return []cluster.Status{{Name: "embedded", Kernel: e.Device.Kernel, Threads: e.Device.Threads}}
}

// LocalBytes implements Backend.
func (e Embedded) LocalBytes(m *model.Model) int64 {
	if e.Device.GPU != nil && particles.Accelerated(m) == nil {
		return gpu.HostBytes(forGPU(m))
	}
	return layout.Of(m).ShardBytes(m.N)
}

// CheckFit implements Backend.
func (e Embedded) CheckFit(m *model.Model) error {
	if e.Device.GPU == nil {
		return nil
	}
	if err := gpu.Supports(m); err != nil || particles.Accelerated(m) != nil {
		return err
	}
	return e.Device.GPU.CheckFit(forGPU(m), m.N)
}

// refusedKey is the key to name when a Backend refuses a run.
func refusedKey(refusal error) string {
	if errors.Is(refusal, gpu.ErrOutputs) {
		return "data.target"
	}
	if errors.Is(refusal, cluster.ErrBatch) {
		return "sgd.batch"
	}
	return "network.particles"
}

// Admit implements Backend.
func (Embedded) Admit(context.Context, *model.Model, bool) error { return nil }

// Cluster computes on a pool of workers.
type Cluster struct{ *cluster.Pool }

type clusterSession struct {
	*cluster.Engine
	*particles.Trainer
}

// Open implements Backend.
func (c *Cluster) Open(
	ctx context.Context, m *model.Model, start particles.Start, p particles.Progress, serial bool,
) (Session, error) {
	m = c.forWorkers(m)
	if serial {
		return c.OpenSerial(ctx, m, start, p)
	}
	engine, err := c.Pool.Open(ctx, m, start)
	if err != nil {
		return nil, err
	}
	return clusterSession{engine, particles.NewTrainer(m, engine, p)}, nil
}

// forWorkers is forGPU if all the workers that are present have GPUs.
func (c *Cluster) forWorkers(m *model.Model) *model.Model {
	workers := c.Workers()
	onCPU := func(w cluster.Status) bool { return !gpu.IsKernel(w.Kernel) }
	if len(workers) == 0 || slices.ContainsFunc(workers, onCPU) {
		return m
	}
	return forGPU(m)
}

// Admit implements Backend.
func (c *Cluster) Admit(ctx context.Context, m *model.Model, serial bool) error {
	if err := c.Gather(ctx); err != nil {
		return err
	}
	for _, w := range c.Workers() {
		if err := gpu.Supports(m); err != nil && gpu.IsKernel(w.Kernel) {
			return fmt.Errorf("worker %s: %w", w.Name, err)
		}
	}
	return c.Pool.Admit(ctx, c.forWorkers(m), serial)
}

// Link implements Backend.
func (*Cluster) Link(serial bool) particles.Link {
	if serial {
		return particles.Embedded
	}
	return particles.Cluster
}

// LocalBytes implements Backend.
func (*Cluster) LocalBytes(*model.Model) int64 { return 0 }

// CheckFit implements Backend. The workers are not known before Admit.
func (*Cluster) CheckFit(*model.Model) error { return nil }
