package gpu

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/meanfield/meanfield/internal/engine/block"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/internal/kernel/tabulate"
	"github.com/meanfield/meanfield/pkg/gpu/internal/driver"
	"github.com/meanfield/meanfield/pkg/particles"
)

// Shard is a particles.Engine that holds a span of the particles on a card.
// After an Exchange that failed on the card or was cancelled, it can only be closed.
type Shard struct {
	shape
	card   *Card
	model  *particles.Model
	span   particles.Span
	tiles  int
	feed   *block.Feed
	block  block.Block
	unit   unitArgument
	broken error

	state      driver.Buffer // a record for each tile
	spare      driver.Buffer // records for tries
	spareTiles int
	// What kernels read besides, and the rows that go to and from the host.
	table, chunkBuffer, residualBuffer, lists, values driver.Buffer
	totals                                            totals

	ledger
}

var _ particles.Engine = (*Shard)(nil)

// NewShard makes the particles of a span, which must be whole slabs. The model must not change
// while the shard is open.
func (c *Card) NewShard(m *particles.Model, span particles.Span, start particles.Start) (*Shard, error) {
	if err := layout.CheckShard(m, span, start); err != nil {
		return nil, err
	}
	feed, err := block.NewFeed(layout.Of(m), kernel.Tiers[0])
	if err != nil {
		return nil, err
	}
	s := &Shard{shape: shapeOf(m), card: c, model: m, span: span, tiles: ceilDiv(span.Len(), kernel.Tile), feed: feed}
	s.closed, s.queue = start.Step, chunks{shape: s.shape, train: m.Train}
	if err = c.device.Use(s.claim); err == nil {
		err = c.device.Use(func(q *driver.Queue) error { return s.begin(q, start.State) })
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
	if err := s.card.CheckFit(s.model, s.span.Len()); err != nil {
		return err
	}
	s.spareTiles = s.scratchTiles(s.tiles)
	if 3*ShardBytes(s.model, s.span.Len()) <= q.FreeBytes() {
		s.spareTiles = s.tiles
	}
	s.state.Reserve(q, int64(s.tiles)*int64(s.tileBytes()))
	s.spare.Reserve(q, int64(s.spareTiles)*int64(s.tileBytes()))

	unit, err := tabulate.Activation(s.model.Activation)
	if err != nil {
		return err
	}
	table := make([]float32, max(len(unit.Table), 4)) // a kernel reads the first four at once
	for i, constant := range unit.Table {
		table[i] = constant[0]
	}
	driver.Upload(q, &s.table, table)
	s.unit = unitArgument{table: s.table.Address, gain: unit.Gain, form: int32(unit.Form), size: int32(len(unit.Table))}
	return nil
}

func (s *Shard) begin(q *driver.Queue, state io.ReaderAt) error {
	m := s.model
	defer q.Wait()
	if state != nil {
		return s.unpack(q, m.Width(), func(piece particles.Span) ([]byte, error) {
			bytes := make([]byte, piece.Len()*layout.Of(m).StateSize())
			if n, err := state.ReadAt(bytes, int64(piece.From)*int64(layout.Of(m).StateSize())); n < len(bytes) {
				return nil, fmt.Errorf("reading the starting particles: %w", err)
			}
			return bytes, nil
		})
	}
	if m.Init.Rows != nil {
		return s.unpack(q, m.Width(), func(piece particles.Span) ([]byte, error) {
			return particles.EncodeRows(m.Init.Rows[piece.From*m.Width() : piece.To*m.Width()]), nil
		})
	}
	driver.Launch(q, "start", s.tiles, lanes, 0, startArgument{
		shard: s.argument(), a: lawOf(m.Init.A), b: lawOf(m.Init.B),
		scale: m.Init.W.Scale, sphere: asInt[int64](m.Init.W.Kind == particles.Sphere),
	})
	if m.Init.A.Kind != particles.Uniform && m.Init.B.Kind != particles.Uniform {
		return nil
	}
	// A uniform law goes through erf, whose last bits only the host's own code gives.
	return s.unpack(q, particles.ColumnW, func(piece particles.Span) ([]byte, error) {
		var scalars []float64
		for row := range slices.Chunk(m.StartRows(piece), m.Width()) {
			scalars = append(scalars, row[:particles.ColumnW]...)
		}
		return particles.EncodeRows(scalars), nil
	})
}

func lawOf(law particles.Law) lawArgument {
	if law.Kind == particles.Constant {
		law.Scale = 0
	}
	return lawArgument{mean: law.Mean, scale: law.Scale, signs: asInt[int64](law.Kind == particles.Signs)}
}

// unpack overwrites the first columns of all the particles with state, which it asks for in order.
func (s *Shard) unpack(q *driver.Queue, columns int, state func(piece particles.Span) ([]byte, error)) error {
	for piece := range pieces(s.span, columns) {
		bytes, err := state(piece)
		if err != nil || q.Err() != nil {
			return err
		}
		driver.Upload(q, &s.values, bytes)
		s.launchRows(q, "unpack", piece, rowsArgument{width: int64(columns)})
	}
	return nil
}

func (s *Shard) argument() shardArgument {
	return shardArgument{
		state: s.state.Address, seed: s.model.Seed, firstTile: int64(s.span.From / kernel.Tile), particles: int64(s.span.Len()),
		dim: int32(s.dim), padded: int32(s.padded),
	}
}

// Kernel implements particles.Engine.
func (s *Shard) Kernel() string { return s.card.Kernel() }

// Close implements particles.Engine.
func (s *Shard) Close() error {
	s.broken = errors.New("the shard is closed")
	return s.card.device.Use(func(q *driver.Queue) error {
		for _, b := range []*driver.Buffer{
			&s.state, &s.spare, &s.table, &s.chunkBuffer, &s.residualBuffer, &s.lists, &s.values, &s.totals.replicas, &s.totals.out,
		} {
			b.Free(q)
		}
		return nil
	})
}
