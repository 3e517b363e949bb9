package gpu

import (
	"errors"

	"github.com/meanfield/meanfield/internal/engine"
	"github.com/meanfield/meanfield/internal/engine/block"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/engine/ledger"
	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/pkg/gpu/internal/driver"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

// Shard is a particles.Engine that holds a span of the particles on a card.
// After an Exchange that failed on the card or was cancelled, it can only be closed.
type Shard struct {
	shape
	card   *Card
	model  layout.Layout
	span   model.Span
	tiles  int
	ledger *ledger.Ledger
	broken error

	feed  *block.Feed
	queue chunks     // the blocks from where the particles stand, as far as they are prepared
	sent  model.Span // the chunks of chunkBuffer that are the first of the queue

	state      driver.Buffer // a record for each tile
	spare      driver.Buffer // records for tries
	spareTiles int
	// What kernels read besides, and the rows that go to and from the host.
	unit                        unitArgument
	table, lists, values        driver.Buffer
	chunkBuffer, residualBuffer driver.Staged[float32]
	totals                      totals
	lookouts                    lookouts

	// Memory that is reused.
	block     block.Block
	residuals []float32
	sums      []engine.Sum
}

var _ particles.Engine = (*Shard)(nil)

// Supports returns nil if the CUDA kernels can train the model, and otherwise the reason. They support the same models
// as the vector kernels do. particles.NewShard trains any other, on the CPU.
func Supports(m *model.Model) error { return particles.Accelerated(m) }

// NewShard makes the particles of a span, which must be whole slabs. The model must not change
// while the shard is open.
func (c *Card) NewShard(m *model.Model, span model.Span, start particles.Start) (*Shard, error) {
	if err := layout.CheckShard(m, span, start); err != nil {
		return nil, err
	}
	if err := Supports(m); err != nil {
		return nil, err
	}
	s := &Shard{shape: shapeOf(m), card: c, model: layout.Of(m), span: span, tiles: ceilDiv(span.Len(), kernel.Tile)}
	feed, err := block.NewFeed(s.model, kernel.Tiers[0])
	if err != nil {
		return nil, err
	}
	s.feed, s.queue, s.ledger = feed, chunks{shape: s.shape}, ledger.New(s.model, start.Step)
	err = c.device.Use(s.claim)
	if err == nil {
		err = c.device.Use(func(q *driver.Queue) error { return s.begin(q, start) })
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// claim takes the memory. If there is plenty, every tile gets a spare record, in which a try can be
// kept until it is committed. That changes no bits.
func (s *Shard) claim(q *driver.Queue) error {
	s.card.claiming.Lock()
	defer s.card.claiming.Unlock()
	if err := s.card.CheckFit(s.model.Model, s.span.Len()); err != nil {
		return err
	}
	s.spareTiles = s.scratchTiles(s.tiles)
	if 3*ShardBytes(s.model.Model, s.span.Len()) <= q.FreeBytes() {
		s.spareTiles = s.tiles
	}
	s.state.Reserve(q, int64(s.tiles)*int64(s.tileBytes()))
	s.spare.Reserve(q, int64(s.spareTiles)*int64(s.tileBytes()))

	s.postLookouts(q)
	unit := s.feed.Unit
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
func (s *Shard) Kernel() string { return s.card.Kernel() }

// Close implements particles.Engine.
func (s *Shard) Close() error {
	s.broken = engine.ErrClosed
	return s.card.device.Use(func(q *driver.Queue) error {
		for _, b := range []interface{ Free(*driver.Queue) }{
			&s.state, &s.spare, &s.table, &s.chunkBuffer, &s.residualBuffer, &s.lists, &s.values,
			&s.totals, &s.lookouts,
		} {
			b.Free(q)
		}
		return nil
	})
}
