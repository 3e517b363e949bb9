package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/meanfield/meanfield/internal/cluster/wire"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/pkg/gpu"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
	pb "github.com/meanfield/meanfield/proto/meanfield/v1"
)

const (
	// memoryWait is how long a new shard waits for the memory of those being closed.
	memoryWait = 30 * time.Second
	// One particle must fit in a message, and arithmetic on slabs in an int.
	maxDim       = wire.MaxMessage / 16
	maxParticles = 1 << 38
)

// Stream is a conversation about one shard.
type Stream interface {
	Send(*pb.Reply) error
	Recv() (*pb.Order, error)
}

// Host holds the shards of one worker and shares its device among them.
type Host struct {
	device  Device
	threads *semaphore.Weighted
	memory  *semaphore.Weighted

	fetching sync.Mutex // held while a table arrives, so that the runs of a sweep share one copy
	tables   map[string]*sharedTable
}

// NewHost returns a host with no shards.
func NewHost(device Device) *Host {
	return &Host{
		device: device, tables: map[string]*sharedTable{},
		threads: semaphore.NewWeighted(int64(device.Threads)), memory: semaphore.NewWeighted(device.Memory),
	}
}

// unfitError is a failure that lies with this worker's memory, and not with the order.
type unfitError struct{ error }

// Hold opens a shard and carries out orders on it until the stream ends. An order that cannot be
// carried out gets a failure as its reply, and ends the shard. If one takes hundreds of times
// longer than its work explains, stuck is called, from another goroutine.
//
// Hold returns an error only if the device is of no more use.
func (h *Host) Hold(ctx context.Context, stream Stream, stuck func()) error {
	failure := h.hold(ctx, stream, stuck)
	broken := errors.Is(failure, gpu.ErrDevice)
	unfit := broken || errors.As(failure, new(unfitError)) || errors.Is(failure, syscall.ENOMEM)
	if ctx.Err() == nil {
		// The coordinator hears the failure only after it has sent all its chunks.
		err := stream.Send(&pb.Reply{Failure: fmt.Sprintf("%.*s", wire.MessageLength, failure), Unfit: unfit})
		for err == nil {
			_, err = stream.Recv()
		}
	}
	if broken {
		return failure
	}
	return nil
}

// hold returns only with an error.
func (h *Host) hold(ctx context.Context, stream Stream, stuck func()) error {
	order, err := stream.Recv()
	if err != nil {
		return err
	}
	open := order.GetOpen()
	m, err := decodeModel(open)
	if err != nil {
		return err
	}
	table, err := h.table(ctx, open, m.Data, stream)
	if err != nil {
		return err
	}
	if table != nil {
		defer table.users.Add(-1)
		m.Data.Table = table.Table
	}
	if err := m.Validate(); err != nil {
		return err
	}
	l := layout.Of(m)
	first, end := open.GetFirstSlab(), open.GetEndSlab()
	if first < 0 || first >= end || end > int64(l.Slabs()) {
		return fmt.Errorf("slabs %d to %d are not among the model's %d", first, end, l.Slabs())
	}
	span := l.SlabSpan(int(first), int(end))
	need := l.ShardBytes(span.Len())
	if err := h.reserve(ctx, "a shard", float64(need)); err != nil {
		return err
	}
	defer h.memory.Release(need)
	s, err := h.open(l, span, open, stream)
	if err != nil {
		return err
	}
	defer s.engine.Close()
	return s.serve(ctx, stream, h.threads, stuck)
}

func decodeModel(open *pb.Open) (*model.Model, error) {
	m := new(model.Model)
	if err := json.Unmarshal(open.GetModel(), m); err != nil {
		return nil, fmt.Errorf("the first order must bring a model: %w", err)
	}
	tooWide := m.Data.Dim > maxDim || m.Outputs() > samples.MostOutputs
	if m.Data.Dim < 1 || tooWide || m.N > maxParticles || m.Batch > wire.MaxResiduals/m.Outputs() {
		const problem = "%d particles in dimension %d, with batches of %d and %d outputs, are past a worker's limits"
		return nil, fmt.Errorf(problem, m.N, m.Data.Dim, m.Batch, m.Outputs())
	}
	return m, nil
}

// reserve comes before every allocation whose size the network chooses.
func (h *Host) reserve(ctx context.Context, what string, bytes float64) error {
	ctx, cancel := context.WithTimeout(ctx, memoryWait)
	defer cancel()
	if bytes < 0 || bytes > float64(h.device.Memory) || h.memory.Acquire(ctx, int64(bytes)) != nil {
		return unfitError{fmt.Errorf("%s of %.3g GB does not fit in what is free of this worker's %.3g GB",
			what, bytes/1e9, float64(h.device.Memory)/1e9)}
	}
	return nil
}

func (h *Host) open(l layout.Layout, span model.Span, open *pb.Open, stream Stream) (*shard, error) {
	s := &shard{layout: l, span: span, threads: h.device.Threads}
	start := particles.Start{Step: open.GetStep()}
	if open.GetHasState() {
		start.State = &chunks{stream: stream, offset: int64(span.From) * int64(l.StateSize())}
	}
	var progress *particles.Progress
	if len(open.GetProgress()) > 0 {
		s.threads, progress = 1, new(particles.Progress)
		if err := json.Unmarshal(open.GetProgress(), progress); err != nil {
			return nil, err
		}
		if span.Len() != l.N || progress.Step != start.Step {
			return nil, errors.New("a serial run needs all the particles, and a progress that suits its start")
		}
	}
	engine, err := h.device.Open(l.Model, span, start, s.threads)
	if err != nil {
		return nil, err
	}
	s.engine = engine
	if progress != nil {
		s.trainer = particles.NewTrainer(l.Model, engine, *progress)
	}
	return s, nil
}

// chunks reads the bytes that chunk orders bring.
type chunks struct {
	stream Stream
	left   []byte
	offset int64
}

func (c *chunks) Read(into []byte) (int, error) {
	if len(c.left) == 0 {
		order, err := c.stream.Recv()
		if err != nil {
			return 0, err
		}
		c.left = order.GetChunk()
		if len(c.left) == 0 {
			return 0, errors.New("a chunk is missing")
		}
	}
	n := copy(into, c.left)
	c.left, c.offset = c.left[n:], c.offset+int64(n)
	return n, nil
}

// ReadAt relies on a shard reading its state once and in order.
func (c *chunks) ReadAt(into []byte, offset int64) (int, error) {
	if offset != c.offset {
		return 0, fmt.Errorf("byte %d of the state was wanted before byte %d", offset, c.offset)
	}
	return io.ReadFull(c, into)
}
