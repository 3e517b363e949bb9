package gpu

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/meanfield/meanfield/internal/engine"
	"github.com/meanfield/meanfield/internal/engine/block"
	"github.com/meanfield/meanfield/internal/engine/commitlog"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/pkg/gpu/internal/driver"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

// Shard is a particles.Engine that holds a span of the particles on a GPU.
// After an Exchange that failed on the GPU or was cancelled, it can only be closed.
type Shard struct {
	shape
	device *Device
	model  layout.Layout
	span   model.Span
	tiles  int
	log    *commitlog.Log
	broken error

	builder *block.Builder
	queue   chunks     // the blocks from where the particles stand, as far as they are prepared
	sent    model.Span // the chunks of chunkBuffer that are the first of the queue

	state      driver.Buffer // a record for each tile
	spare      driver.Buffer // records for tries
	partial    driver.Buffer // as many again, for the sums of a batch that takes several chunks
	spareTiles int
	// What kernels read besides, and the rows that go to and from the host.
	unit                        unitArgument
	table, lists, values        driver.Buffer
	chunkBuffer, residualBuffer driver.Staged[float32]
	totals                      totals
	forecaster                  forecaster

	// Memory that is reused.
	block     block.Block
	residuals []float32
	sums      []engine.Sum
}

var _ particles.Engine = (*Shard)(nil)

// ErrOutputs refuses a model with several outputs.
var ErrOutputs = errors.New("a GPU trains only networks with one output")

// Supports reports why a GPU refuses a model.
func Supports(m *model.Model) error {
	if m.Outputs() > 1 {
		return fmt.Errorf("%w, and this one has %d: train it on the CPU", ErrOutputs, m.Outputs())
	}
	return nil
}

// NewShard makes the particles of a span, which must be whole slabs. The model must not change
// while the shard is open. A model that is not particles.Accelerated is refused: particles.NewShard trains it.
// Set the model's Blocks.Steps to [BlockSteps], or it has the blocks that suit a CPU.
func (d *Device) NewShard(m *model.Model, span model.Span, start particles.Start) (*Shard, error) {
	if err := layout.CheckShard(m, span, start); err != nil {
		return nil, err
	}
	if err := cmp.Or(Supports(m), particles.Accelerated(m)); err != nil {
		return nil, err
	}
	s := &Shard{shape: shapeOf(m), device: d, model: layout.Of(m), span: span, tiles: ceilDiv(span.Len(), kernel.Tile)}
	builder, err := block.NewBuilder(s.model, kernel.Sets[0])
	if err != nil {
		return nil, err
	}
	s.builder, s.queue, s.log = builder, chunks{shape: s.shape}, commitlog.New(s.model, start.Step)
	err = d.driver.Use(s.claim)
	if err == nil {
		err = d.driver.Use(func(q *driver.Queue) error { return s.begin(q, start) })
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// claim takes the memory. If there is plenty, every tile gets a spare record, in which a try can be
// kept until it is committed. That changes no bits.
func (s *Shard) claim(q *driver.Queue) error {
	s.device.claiming.Lock()
	defer s.device.claiming.Unlock()
	if err := s.device.CheckFit(s.model.Model, s.span.Len()); err != nil {
		return err
	}
	s.spareTiles = s.scratchTiles(s.tiles)
	if s.splitsBatch() {
		s.partial.Reserve(q, int64(s.spareTiles)*int64(s.tileBytes()))
	} else if 3*ShardBytes(s.model.Model, s.span.Len()) <= q.FreeBytes() {
		s.spareTiles = s.tiles
	}
	s.state.Reserve(q, int64(s.tiles)*int64(s.tileBytes()))
	s.spare.Reserve(q, int64(s.spareTiles)*int64(s.tileBytes()))

	s.listPilotTiles(q)
	unit := s.builder.Unit
	driver.Upload(q, &s.table, unit.Table)
	s.unit = unitArgument{table: s.table.Address, gain: unit.Gain, form: int32(unit.Form), size: int32(len(unit.Table))}
	for i := range min(len(unit.Table), len(s.unit.head)) {
		s.unit.head[i] = unit.Table[i][0]
	}
	return nil
}

func (s *Shard) argument() shardArgument {
	return shardArgument{
		state: s.state.Address, firstTile: int64(s.span.From / kernel.Tile), particles: int64(s.span.Len()),
		dim: int32(s.dim), padded: int32(s.padded),
	}
}

// Kernel implements particles.Engine.
func (s *Shard) Kernel() string { return s.device.Kernel() }

// Close implements particles.Engine.
func (s *Shard) Close() error {
	s.broken = engine.ErrClosed
	return s.device.driver.Use(func(q *driver.Queue) error {
		for _, b := range []interface{ Free(*driver.Queue) }{
			&s.state, &s.spare, &s.partial, &s.table, &s.chunkBuffer, &s.residualBuffer, &s.lists, &s.values,
			&s.totals, &s.forecaster,
		} {
			b.Free(q)
		}
		return nil
	})
}
