package worker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/meanfield/meanfield/internal/cluster/wire"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
	pb "github.com/meanfield/meanfield/proto/meanfield/v1"
)

// memoryWait is how long a new shard waits for the memory of those being closed.
const memoryWait = 30 * time.Second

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

	mutex       sync.Mutex
	table       *samples.Table // the last one received
	tableDigest []byte
}

// NewHost returns a host with no shards.
func NewHost(device Device) *Host {
	return &Host{device: device, threads: semaphore.NewWeighted(int64(device.Threads)), memory: semaphore.NewWeighted(device.Memory)}
}

// Hold opens a shard and carries out orders on it until the stream ends. An order that cannot be
// carried out gets a failure as its reply, and ends the shard. If one takes hundreds of times
// longer than its work explains, stuck is called, from another goroutine.
func (h *Host) Hold(ctx context.Context, stream Stream, stuck func()) {
	err := h.hold(ctx, stream, stuck)
	if ctx.Err() != nil || stream.Send(&pb.Reply{Failure: fmt.Sprintf("%.1000s", err)}) != nil {
		return
	}
	// The coordinator hears the failure only after it has sent all its chunks.
	for {
		if _, err := stream.Recv(); err != nil {
			return
		}
	}
}

// hold returns only with an error.
func (h *Host) hold(ctx context.Context, stream Stream, stuck func()) error {
	order, err := stream.Recv()
	if err != nil {
		return err
	}
	open := order.GetOpen()
	m, span, err := h.admit(open, stream)
	if err != nil {
		return err
	}
	need := m.ShardBytes(span.Len())
	if err := h.reserve(ctx, need, wire.TableBytes(m)); err != nil {
		return err
	}
	defer h.memory.Release(need)
	s, err := h.open(m, span, open, stream)
	if err != nil {
		return err
	}
	defer s.engine.Close()
	return s.serve(ctx, stream, h.threads, stuck)
}

// admit checks an Open order, gives its first reply and fetches the table.
func (h *Host) admit(open *pb.Open, stream Stream) (*particles.Model, particles.Span, error) {
	m, none := new(particles.Model), particles.Span{}
	if err := json.Unmarshal(open.GetModel(), m); err != nil {
		return nil, none, fmt.Errorf("the first order must bring a model: %w", err)
	}
	// Validate compiles the target for every coordinate, so sizes come first.
	rows, dim := open.GetTableRows(), int64(m.Data.Dim)
	if rows < 0 || 8*(float64(rows)+1)*(float64(dim)+1) > float64(h.device.Memory) || dim < 1 || dim > wire.MaxMessage/16 {
		return nil, none, fmt.Errorf("data of %d rows in dimension %d do not fit this worker's %.3g GB", rows, dim, gigabytes(h.device.Memory))
	}
	if err := h.fetchTable(m, open, stream); err != nil {
		return nil, none, err
	}
	if err := m.Validate(); err != nil {
		return nil, none, err
	}
	first, end := open.GetFirstSlab(), open.GetEndSlab()
	if first < 0 || first >= end || end > int64(m.Slabs()) {
		return nil, none, fmt.Errorf("slabs %d to %d are not among the model's %d", first, end, m.Slabs())
	}
	return m, m.SlabSpan(int(first), int(end)), nil
}

func (h *Host) fetchTable(m *particles.Model, open *pb.Open, stream Stream) (err error) {
	h.mutex.Lock()
	known := h.table != nil && bytes.Equal(h.tableDigest, open.GetTableDigest())
	if known && open.GetTableRows() > 0 {
		m.Data.Table = h.table
	}
	h.mutex.Unlock()
	wanted := !known && open.GetTableRows() > 0
	if err := stream.Send(&pb.Reply{WantsTable: wanted}); err != nil || !wanted {
		return err
	}
	if m.Data.Table, err = wire.ReadTable(&chunks{stream: stream}, int(open.GetTableRows()), m.Data.Dim); err != nil {
		return err
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.table != nil && bytes.Equal(h.tableDigest, open.GetTableDigest()) {
		m.Data.Table = h.table // another shard fetched it meanwhile, and one copy is enough
	}
	h.table, h.tableDigest = m.Data.Table, open.GetTableDigest()
	return nil
}

func (h *Host) reserve(ctx context.Context, need, table int64) error {
	ctx, cancel := context.WithTimeout(ctx, memoryWait)
	defer cancel()
	if need < 0 || need > h.device.Memory-table || h.memory.Acquire(ctx, need) != nil {
		return fmt.Errorf("a shard of %.3g GB does not fit in what is free of this worker's %.3g GB", gigabytes(need), gigabytes(h.device.Memory))
	}
	return nil
}

func (h *Host) open(m *particles.Model, span particles.Span, open *pb.Open, stream Stream) (*shard, error) {
	s := &shard{model: m, span: span, threads: h.device.Threads}
	start := particles.Start{Step: open.GetStep()}
	if open.GetHasState() {
		start.State = &chunks{stream: stream, offset: int64(span.From) * int64(m.StateSize())}
	}
	var progress *particles.Progress
	if len(open.GetProgress()) > 0 {
		s.threads, progress = 1, new(particles.Progress)
		if err := json.Unmarshal(open.GetProgress(), progress); err != nil {
			return nil, err
		}
		if span.Len() != m.N || progress.Step != start.Step || progress.Window < 0 || progress.Window > wire.MaxSamples/max(m.Batch, 1) {
			return nil, errors.New("a whole run needs all the particles, and a progress that suits its start")
		}
	}
	var err error
	if s.engine, err = h.device.Open(m, span, start, s.threads); err != nil {
		return nil, err
	}
	if progress != nil {
		s.trainer = particles.NewTrainer(m, s.engine, *progress)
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
		if c.left = order.GetChunk(); len(c.left) == 0 {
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

func gigabytes(bytes int64) float64 { return float64(bytes) / 1e9 }
