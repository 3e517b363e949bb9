package gpu

import (
	"cmp"
	"context"
	"iter"

	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/pkg/gpu/internal/driver"
	"github.com/meanfield/meanfield/pkg/model"
)

// This file moves particles between the GPU and the host, as rows of words.

// Project implements particles.Engine.
func (s *Shard) Project(ctx context.Context, span model.Span, onto model.Projection) (rows []float64, err error) {
	err = s.read(ctx, cmp.Or(s.span.CheckHolds(span), onto.Check(s.model.Layout())), func(q *driver.Queue) error {
		var lists []int32
		for _, j := range onto.Coordinates {
			lists = append(lists, 1, int32(j))
		}
		for _, block := range onto.Blocks {
			lists = append(lists, int32(len(block)))
			for _, j := range block {
				lists = append(lists, int32(j))
			}
		}
		driver.Upload(q, &s.lists, append(lists, 0)) // never empty, so it has an address
		rows = make([]float64, span.Len()*onto.Width())
		argument := rowsArgument{
			width: int64(onto.Width()), lists: s.lists.Address, coordinates: int64(len(onto.Coordinates)),
		}
		return inPieces(ctx, q, span, onto.Width(), func(piece model.Span) error {
			s.launchRows(q, "project", piece, argument)
			driver.Download(q, within(rows, span, piece), s.values)
			return nil
		})
	})
	return rows, err
}

// Export implements particles.Engine.
func (s *Shard) Export(ctx context.Context, span model.Span) (state []byte, err error) {
	err = s.read(ctx, s.span.CheckHolds(span), func(q *driver.Queue) error {
		state = make([]byte, span.Len()*s.model.StateSize())
		return inPieces(ctx, q, span, s.model.Width(), func(piece model.Span) error {
			s.pack(q, piece, within(state, span, piece))
			return nil
		})
	})
	return state, err
}

// pack fills state with that of some particles: of as many of their first columns as it has room for.
func (s *Shard) pack(q *driver.Queue, piece model.Span, state []byte) {
	s.launchRows(q, "pack", piece, rowsArgument{width: int64(len(state) / wordBytes / piece.Len())})
	driver.Download(q, state, s.values)
}

// unpack undoes pack.
func (s *Shard) unpack(q *driver.Queue, piece model.Span, state []byte) {
	driver.Upload(q, &s.values, state)
	s.launchRows(q, "unpack", piece, rowsArgument{width: int64(len(state) / wordBytes / piece.Len())})
}

// launchRows runs a kernel between the particles of a piece and their rows in s.values.
func (s *Shard) launchRows(q *driver.Queue, name string, piece model.Span, argument rowsArgument) {
	s.values.Reserve(q, wordBytes*argument.width*int64(piece.Len()))
	from, to := piece.From-s.span.From, piece.To-s.span.From
	argument.shard, argument.values = s.argument(), s.values.Address
	argument.from, argument.to = int64(from), int64(to)
	driver.Launch(q, name, ceilDiv(to, kernel.Tile)-from/kernel.Tile, lanes, 0, argument)
}

// within is the part of a span's rows that belongs to a piece of it.
func within[T any](rows []T, span, piece model.Span) []T {
	row := len(rows) / span.Len()
	return rows[(piece.From-span.From)*row:][:piece.Len()*row]
}

// inPieces visits the pieces of a span, until something fails.
func inPieces(ctx context.Context, q *driver.Queue, span model.Span, width int, visit func(model.Span) error) error {
	for piece := range pieces(span, width) {
		if err := cmp.Or(visit(piece), q.Err(), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// pieces cuts a span, whose rows have so many words, into what crosses the bus together.
func pieces(span model.Span, width int) iter.Seq[model.Span] {
	return span.Pieces(max(pieceBytes/(wordBytes*width), 1))
}
