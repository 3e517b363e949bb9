package particles

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/samples"
)

// Risk estimates R = E(y−ŷ)², with its standard error, on count held-out samples. For a table
// those are distinct rows; if it has no more than count, the risk is exact.
func Risk(ctx context.Context, m *Model, e Engine, count int) (risk, se float64, err error) {
	unseen := 1.0
	if m.Data.Kind == samples.File {
		count = min(count, len(m.Data.Table.Y))
		unseen -= float64(count) / float64(len(m.Data.Table.Y))
	}
	const chunk = 1 << 14
	var out Outcome
	var spread float64
	for first := 0; first < count; first += chunk {
		if err := e.Evaluate(ctx, first, min(chunk, count-first), &out); err != nil {
			return 0, 0, err
		}
		for k := range out.Labels {
			residual := out.Residual(k, m.N)
			gap := residual*residual - risk
			risk += gap / float64(first+k+1)
			spread += gap * (residual*residual - risk)
		}
	}
	return risk, math.Sqrt(unseen * spread / float64(max(count-1, 1)) / float64(count)), nil
}

func (s *Shard) atRest() error {
	if s.broken == nil && len(s.log) > 0 {
		return errors.New("the particles can be looked at only at a stop")
	}
	return s.broken
}

// Evaluate implements Engine.
func (s *Shard) Evaluate(ctx context.Context, first, count int, out *Outcome) error {
	if err := s.atRest(); err != nil {
		return err
	}
	const most = 1 << 21
	if first < 0 || count < 0 || count > most {
		return fmt.Errorf("held-out samples are evaluated from 0 on, %d at a time at most", most)
	}
	out.reset(count)
	rows := s.model.heldOutRows()
	// As many samples as stay in the second-level cache while the tiles pass.
	perSweep := max(min(1<<16/s.model.Width(), 1024)/rows, 1) * rows
	for done := 0; done < count; done += perSweep {
		size := min(perSweep, count-done)
		for range ceilDiv(size, rows) {
			s.plan.retired = append(s.plan.retired, s.newBlock())
		}
		blocks := s.plan.retired
		s.team.Run(len(s.threads), len(blocks), func(_, i int) {
			blocks[i].draw(s.heldOut, int64(first+done+i*rows), min(rows, size-i*rows), s.model.Data.Dim+1)
			blocks[i].decay = blocks[i].decay[:0]
		})
		var err error
		for i, b := range blocks {
			s.planOpen(b, scratch)
			s.planFrozen(b, scratch, b.rows(), i*rows)
			copy(out.Labels[done+i*rows:], b.Y)
			err = cmp.Or(err, b.err)
		}
		if err := cmp.Or(s.run(ctx, out.Sums[done:][:size]), err); err != nil {
			return err
		}
	}
	return nil
}

// Summarise implements Engine.
func (s *Shard) Summarise(ctx context.Context) (total Summary, err error) {
	if err := s.atRest(); err != nil {
		return total, err
	}
	parts := make([]tally, len(s.threads))
	s.team.Run(len(s.threads), s.slabs(), func(thread, slab int) {
		var norm, norm2, a, b, w1 float64
		part := &parts[thread]
		for index := s.slabTiles[slab]; index < s.slabTiles[slab+1]; index++ {
			t, span := s.tile(index)
			squares := t.squaredNorms()
			for lane, square := range squares[:span.Len()] {
				root := math.Sqrt(square)
				norm, norm2 = norm+root, norm2+square
				a, b, w1 = a+t.at(ColumnA, lane), b+t.at(ColumnB, lane), w1+t.at(ColumnW, lane)
				part.count(root)
			}
		}
		part.Norm.Add(norm)
		part.Norm2.Add(norm2)
		part.A.Add(a)
		part.B.Add(b)
		part.W1.Add(w1)
	})
	for i := range parts {
		total.Merge(parts[i].summary())
	}
	return total, ctx.Err()
}

// eachTile visits the tiles of a span in parallel; place counts from the span's beginning.
func (s *Shard) eachTile(span Span, visit func(thread int, t tile, lanes Span, place int)) {
	first := (span.From - s.span.From) / tileSize
	s.team.Run(len(s.threads), ceilDiv(span.To-s.span.From, tileSize)-first, func(thread, i int) {
		t, own := s.tile(first + i)
		from := max(span.From, own.From)
		visit(thread, t, Span{from - own.From, min(span.To, own.To) - own.From}, from-span.From)
	})
}

func (s *Shard) holds(span Span) error {
	if span.From < s.span.From || span.From > span.To || span.To > s.span.To {
		return fmt.Errorf("the shard does not hold particles %d to %d", span.From, span.To)
	}
	return s.atRest()
}

// Project implements Engine.
func (s *Shard) Project(ctx context.Context, span Span, onto Projection) ([]float64, error) {
	if err := s.holds(span); err != nil {
		return nil, err
	}
	for _, j := range slices.Concat(slices.Concat(onto.Blocks...), onto.Coordinates) {
		if j < 0 || j >= s.model.Data.Dim {
			return nil, fmt.Errorf("w has no coordinate %d", j)
		}
	}
	rows := make([]float64, span.Len()*onto.Width())
	s.eachTile(span, func(thread int, t tile, lanes Span, place int) {
		th := s.threads[thread]
		th.row = resized(th.row, s.model.Width())
		for i := range lanes.Len() {
			t.row(lanes.From+i, th.row)
			onto.Apply(rows[(place+i)*onto.Width():], th.row)
		}
	})
	return rows, ctx.Err()
}

// Export implements Engine.
func (s *Shard) Export(ctx context.Context, span Span) ([]byte, error) {
	if err := s.holds(span); err != nil {
		return nil, err
	}
	size := s.model.StateSize()
	state := make([]byte, span.Len()*size)
	s.eachTile(span, func(_ int, t tile, lanes Span, place int) {
		for i := range lanes.Len() {
			row := state[(place+i)*size:][:size]
			for at := lanes.From + i; at < len(t.high); at, row = at+tileSize, row[valueBytes:] {
				putValue(row, t.high[at], t.low[at])
			}
		}
	})
	return state, ctx.Err()
}
