package particles

import (
	"cmp"
	"context"
	"math"
	"sort"

	"github.com/meanfield/meanfield/pkg/formula"
	"github.com/meanfield/meanfield/pkg/model"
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
	if s.broken == nil && len(s.parts[0].log) > 0 {
		return ErrNotAtRest
	}
	return s.broken
}

// Evaluate implements Engine.
func (s *Shard) Evaluate(ctx context.Context, first, count int, out *Outcome) error {
	if err := cmp.Or(s.atRest(), CheckEvaluate(first, count)); err != nil {
		return err
	}
	return s.ask(call{ctx: ctx, heldOut: Span{From: first, To: first + count}}, float64(count)*s.stepWork, out)
}

func (p *part) evaluate(ctx context.Context, samples Span) error {
	p.out.reset(samples.Len())
	rows := p.model.HeldOutRows()
	// As many samples as stay in the second-level cache while the tiles pass.
	perSweep := max(min(1<<16/p.model.Width(), 1024)/rows, 1) * rows
	for done := 0; done < samples.Len(); done += perSweep {
		size := min(perSweep, samples.Len()-done)
		for k := 0; k < size; k += rows {
			b := p.newBlock()
			if err := b.draw(p.heldOut, int64(samples.From+done+k), min(rows, size-k), p.model.Data.Dim+1); err != nil {
				return err
			}
			p.planOpen(b, scratch)
			p.planFrozen(b, scratch, b.rows(), k)
			p.plan.retired = append(p.plan.retired, b)
			copy(p.out.Labels[done+k:], b.Y)
		}
		if err := p.run(ctx, p.out.Sums[done:][:size]); err != nil {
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
	means, err := s.model.CompileMeans()
	if err != nil {
		return total, err
	}
	summaries := make([]Summary, len(s.parts))
	s.team.Run(s.threads, len(s.parts), func(i int) { summaries[i] = s.parts[i].summarise(means) })
	for _, summary := range summaries {
		total.Merge(summary)
	}
	return total, ctx.Err()
}

func (p *part) summarise(means []*formula.Formula) Summary {
	all := tally{Summary: Summary{Sums: make([]Sum, len(means))}}
	totals := make([]float64, len(means))
	variables := make([]float64, model.VariableRow+p.model.Width())
	for slab := range p.slabs() {
		clear(totals)
		for index := p.slabTiles[slab]; index < p.slabTiles[slab+1]; index++ {
			t, span := p.tile(index)
			squares := t.squaredNorms()
			for lane, square := range squares[:span.Len()] {
				variables[model.VariableNorm], variables[model.VariableNorm2] = math.Sqrt(square), square
				all.count(variables[model.VariableNorm])
				for i, mean := range means {
					for _, v := range mean.Uses() {
						if v >= model.VariableRow {
							variables[v] = t.at(v-model.VariableRow, lane)
						}
					}
					totals[i] += mean.At(variables)
				}
			}
		}
		for i, total := range totals {
			all.Sums[i].Add(total)
		}
	}
	return all.summary()
}

// eachTile visits the tiles of a span in parallel; place counts from the span's beginning.
func (s *Shard) eachTile(span Span, visit func(t tile, lanes Span, place int)) {
	first := span.From / tileSize * tileSize
	s.team.Run(s.threads, ceilDiv(span.To-first, tileSize)*min(span.Len(), 1), func(i int) {
		from := max(first+i*tileSize, span.From)
		p := s.parts[sort.Search(len(s.parts), func(j int) bool { return s.parts[j].span.To > from })]
		t, own := p.tile((from - p.span.From) / tileSize)
		visit(t, Span{From: from - own.From, To: min(span.To, own.To) - own.From}, from-span.From)
	})
}

// Project implements Engine.
func (s *Shard) Project(ctx context.Context, span Span, onto Projection) ([]float64, error) {
	if err := cmp.Or(s.span.CheckHolds(span), s.atRest(), onto.Check(s.model.Data.Dim)); err != nil {
		return nil, err
	}
	rows := make([]float64, span.Len()*onto.Width())
	s.eachTile(span, func(t tile, lanes Span, place int) {
		row := make([]float64, s.model.Width())
		for i := range lanes.Len() {
			t.row(lanes.From+i, row)
			onto.Apply(rows[(place+i)*onto.Width():], row)
		}
	})
	return rows, ctx.Err()
}

// Export implements Engine.
func (s *Shard) Export(ctx context.Context, span Span) ([]byte, error) {
	if err := cmp.Or(s.span.CheckHolds(span), s.atRest()); err != nil {
		return nil, err
	}
	size := s.model.StateSize()
	state := make([]byte, span.Len()*size)
	s.eachTile(span, func(t tile, lanes Span, place int) {
		for i := range lanes.Len() {
			row := state[(place+i)*size:][:size]
			for at := lanes.From + i; at < len(t.high); at, row = at+tileSize, row[valueBytes:] {
				putValue(row, t.high[at], t.low[at])
			}
		}
	})
	return state, ctx.Err()
}
