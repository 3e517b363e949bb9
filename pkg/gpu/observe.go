package gpu

import (
	"cmp"
	"context"
	"iter"
	"math"

	"github.com/meanfield/meanfield/internal/engine"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/pkg/gpu/internal/driver"
	"github.com/meanfield/meanfield/pkg/particles"
)

// look carries out a call that needs the shard to be at rest, unless its arguments are refused.
func (s *Shard) look(ctx context.Context, refusal error, work func(*driver.Queue) error) error {
	if len(s.log) > 0 || layout.Of(s.model).RestAfter(s.closed) != s.closed {
		refusal = particles.ErrNotAtRest
	}
	if err := cmp.Or(s.broken, refusal, ctx.Err()); err != nil {
		return err
	}
	return s.card.device.Use(work)
}

// Evaluate implements particles.Engine.
func (s *Shard) Evaluate(ctx context.Context, first, count int, out *particles.Outcome) error {
	return s.look(ctx, layout.CheckEvaluate(first, count), func(q *driver.Queue) error {
		out.Labels, out.Sums = out.Labels[:0], out.Sums[:0]
		heldOut, most := chunks{shape: s.shape}, s.pieceChunks()*s.rows
		for done := 0; done < count; done += most {
			block := &s.block
			err := s.feed.HeldOut(block, first+done, min(most, count-done))
			if err := cmp.Or(err, q.Err(), ctx.Err()); err != nil {
				return err
			}
			heldOut.drop(len(heldOut.labels))
			heldOut.add(block, 0)
			s.uploaded, s.skipped = false, 0
			driver.Upload(q, &s.chunkBuffer, heldOut.floats)
			driver.Upload(q, &s.residualBuffer, make([]float32, len(heldOut.counts)*s.rows))
			out.Labels = append(out.Labels, block.Y...)
			out.Sums = append(out.Sums, s.sweep(q, pass{count: len(heldOut.counts), still: true}, heldOut.counts)...)
		}
		return nil
	})
}

// Summarise implements particles.Engine.
func (s *Shard) Summarise(ctx context.Context) (summary particles.Summary, err error) {
	const moments, bins = 5, 1 << (31 - engine.BinShift)
	err = s.look(ctx, nil, func(q *driver.Queue) error {
		totals := s.totals.prepare(q, moments*sumWords+bins)
		driver.Launch(q, "summarise", s.tiles, lanes, 8*moments*lanes, summariseArgument{shard: s.argument(), totals: totals, binShift: engine.BinShift})
		words := s.totals.gather(q, totals)
		summary = particles.Summary{
			Sums:      []particles.Sum{sumAt(words, 0), sumAt(words, 1), sumAt(words, 2), sumAt(words, 3), sumAt(words, 4)},
			Histogram: map[int]int64{},
		}
		for leading, count := range words[moments*sumWords:] {
			if count > 0 {
				summary.Histogram[engine.BinOf(float64(math.Float32frombits(uint32(leading)<<engine.BinShift)))] += count
				summary.Count += count
			}
		}
		return nil
	})
	return summary, err
}

// Project implements particles.Engine.
func (s *Shard) Project(ctx context.Context, span particles.Span, onto particles.Projection) (rows []float64, err error) {
	err = s.look(ctx, cmp.Or(s.span.CheckHolds(span), onto.Check(s.dim)), func(q *driver.Queue) error {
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
		argument := rowsArgument{width: int64(onto.Width()), lists: s.lists.Address, coordinates: int64(len(onto.Coordinates))}
		return fetch(ctx, s, q, "project", span, argument, rows)
	})
	return rows, err
}

// Export implements particles.Engine.
func (s *Shard) Export(ctx context.Context, span particles.Span) (state []byte, err error) {
	err = s.look(ctx, s.span.CheckHolds(span), func(q *driver.Queue) error {
		state = make([]byte, span.Len()*layout.Of(s.model).StateSize())
		return fetch(ctx, s, q, "pack", span, rowsArgument{width: int64(s.model.Width())}, state)
	})
	return state, err
}

// fetch has a kernel write a row for each particle of a span, and copies the rows to the host.
func fetch[T any](ctx context.Context, s *Shard, q *driver.Queue, kernel string, span particles.Span, argument rowsArgument, rows []T) error {
	for piece := range pieces(span, int(argument.width)) {
		if err := cmp.Or(q.Err(), ctx.Err()); err != nil {
			return err
		}
		s.values.Reserve(q, 8*argument.width*int64(piece.Len()))
		s.launchRows(q, kernel, piece, argument)
		row := len(rows) / span.Len()
		driver.Download(q, rows[(piece.From-span.From)*row:][:piece.Len()*row], s.values)
	}
	return nil
}

// pieces cuts a span whose rows have so many eight-byte values.
func pieces(span particles.Span, width int) iter.Seq[particles.Span] {
	size := max(pieceBytes/(8*width), 1)
	return func(yield func(particles.Span) bool) {
		for from := span.From; from < span.To; from += size {
			if !yield(particles.Span{From: from, To: min(from+size, span.To)}) {
				return
			}
		}
	}
}

// launchRows runs a kernel between the particles of a piece and their rows in s.values.
func (s *Shard) launchRows(q *driver.Queue, name string, piece particles.Span, argument rowsArgument) {
	from, to := piece.From-s.span.From, piece.To-s.span.From
	argument.shard, argument.values, argument.from, argument.to = s.argument(), s.values.Address, int64(from), int64(to)
	driver.Launch(q, name, ceilDiv(to, kernel.Tile)-from/kernel.Tile, lanes, 0, argument)
}
