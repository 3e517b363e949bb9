package cpu

import (
	"cmp"
	"context"
	"math"
	"sort"

	"github.com/meanfield/meanfield/internal/engine"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/pkg/formula"
	"github.com/meanfield/meanfield/pkg/model"
)

func (s *Shard) checkAtStop() error {
	if s.broken == nil && !s.parts[0].log.UpToDate() {
		return engine.ErrNotAtStop
	}
	return s.broken
}

// Evaluate implements particles.Engine.
func (s *Shard) Evaluate(ctx context.Context, first, count int, out *engine.Outcome) error {
	if err := cmp.Or(s.checkAtStop(), engine.CheckEvaluate(first, count)); err != nil {
		return err
	}
	return s.ask(call{ctx: ctx, heldOut: span{From: first, To: first + count}}, float64(count)*s.stepSeconds, out)
}

func (p *part) evaluate(ctx context.Context, samples span) error {
	p.expect(samples.Len() * p.outputs)
	// As many samples as stay in the second-level cache while the tiles pass.
	const mostFloats, mostSamples = 1 << 16, 1024
	rows := p.model.HeldOutSamples()
	perSweep := max(min(mostFloats/p.model.Width(), mostSamples)/rows, 1) * rows
	for done := 0; done < samples.Len(); done += perSweep {
		size := min(perSweep, samples.Len()-done)
		for k := 0; k < size; k += rows {
			b := p.newBlock()
			if err := p.builder.HeldOut(b, samples.From+done+k, min(rows, size-k)); err != nil {
				return err
			}
			p.planFrozen(b, scratch, len(b.Y), k*p.outputs)
			p.plan.retired = append(p.plan.retired, b)
			copy(p.out.Labels[(done+k)*p.outputs:], b.Y)
		}
		if err := p.run(ctx, p.out.Sums[done*p.outputs:][:size*p.outputs]); err != nil {
			return err
		}
	}
	return nil
}

// Summarise implements particles.Engine.
func (s *Shard) Summarise(ctx context.Context) (total engine.Summary, err error) {
	if err := s.checkAtStop(); err != nil {
		return total, err
	}
	if s.means == nil {
		s.means, err = s.model.CompileMeans()
	}
	if err != nil {
		return total, err
	}
	summaries := make([]engine.Summary, len(s.parts))
	s.team.Run(s.threads, len(s.parts), func(i int) { summaries[i] = s.parts[i].summarise(s.means) })
	for _, summary := range summaries {
		total.Merge(summary)
	}
	return total, ctx.Err()
}

// columns is the variables of the means, for each lane of a tile.
type columns [][tileSize]float64

func (p *part) summarise(means []*formula.Formula) engine.Summary {
	tally := engine.NewTally(len(means))
	totals, variables := make([]float64, len(means)), make([]float64, model.VariableRow+p.model.Width())
	values := make(columns, lastVariable(means)+1)
	for slab := range p.slabs() {
		clear(totals)
		for index := p.slab(slab).From; index < p.slab(slab).To; index++ {
			t, particles := p.tile(index)
			t.squaredNorms(p.rows.W, &values[model.VariableNorm2])
			for lane, square := range values[model.VariableNorm2][:particles.Len()] {
				values[model.VariableNorm][lane] = math.Sqrt(square)
				tally.Add(values[model.VariableNorm][lane])
			}
			for i, mean := range means {
				totals[i] = values.add(totals[i], mean, t, particles.Len(), variables)
			}
		}
		for i, total := range totals {
			tally.Sums[i].Add(total)
		}
	}
	return tally.Finish()
}

func lastVariable(means []*formula.Formula) int {
	last := model.VariableNorm2
	for _, mean := range means {
		for _, variable := range mean.Uses() {
			last = max(last, variable)
		}
	}
	return last
}

// add adds a formula to a total, for each of a tile's first particles.
func (c columns) add(total float64, mean *formula.Formula, t tile, particles int, variables []float64) float64 {
	for _, variable := range mean.Uses() {
		if variable >= model.VariableRow {
			t.column(variable-model.VariableRow, &c[variable])
		}
	}
	if variable, bare := mean.Variable(); bare {
		for _, value := range c[variable][:particles] {
			total += value
		}
		return total
	}
	for lane := range particles {
		for _, variable := range mean.Uses() {
			variables[variable] = c[variable][lane]
		}
		total += mean.At(variables)
	}
	return total
}

// eachTile visits the tiles of some particles in parallel; place counts from the first of those.
func (s *Shard) eachTile(particles span, visit func(t tile, lanes span, place int)) {
	first := particles.From / tileSize * tileSize
	s.team.Run(s.threads, layout.CeilDiv(particles.To-first, tileSize)*min(particles.Len(), 1), func(i int) {
		from := max(first+i*tileSize, particles.From)
		p := s.parts[sort.Search(len(s.parts), func(j int) bool { return s.parts[j].span.To > from })]
		t, own := p.tile((from - p.span.From) / tileSize)
		visit(t, span{From: from - own.From, To: min(particles.To, own.To) - own.From}, from-particles.From)
	})
}

// Project implements particles.Engine.
func (s *Shard) Project(ctx context.Context, particles model.Span, onto model.Projection) ([]float64, error) {
	if err := cmp.Or(s.span.CheckHolds(particles), s.checkAtStop(), onto.Check(s.model.Layout())); err != nil {
		return nil, err
	}
	rows := make([]float64, particles.Len()*onto.Width())
	s.eachTile(particles, func(t tile, lanes span, place int) {
		t.project(rows[place*onto.Width():], lanes, s.model.Layout().W, onto)
	})
	return rows, ctx.Err()
}

// project is Projection.Apply for some lanes, a column at a time.
func (t tile) project(rows []float64, lanes, w span, onto model.Projection) {
	var values, squares [tileSize]float64
	width, next := onto.Width(), 0
	put := func() {
		for i, value := range values[lanes.From:lanes.To] {
			rows[i*width+next] = value
		}
		next++
	}
	putNorms := func() {
		for lane, square := range &squares {
			values[lane] = math.Sqrt(square)
		}
		put()
	}
	for column := range w.From {
		t.column(column, &values)
		put()
	}
	t.squaredNorms(w, &squares)
	putNorms()
	for _, j := range onto.Coordinates {
		t.column(w.From+j, &values)
		put()
	}
	for _, block := range onto.Blocks {
		clear(squares[:])
		for _, j := range block {
			t.column(w.From+j, &values)
			for lane, value := range &values {
				squares[lane] += float64(value * value)
			}
		}
		putNorms()
	}
}

// Export implements particles.Engine.
func (s *Shard) Export(ctx context.Context, particles model.Span) ([]byte, error) {
	if err := cmp.Or(s.span.CheckHolds(particles), s.checkAtStop()); err != nil {
		return nil, err
	}
	size := s.model.StateSize()
	state := make([]byte, particles.Len()*size)
	s.eachTile(particles, func(t tile, lanes span, place int) {
		values := state[place*size:]
		for lane := lanes.From; lane < lanes.To; lane++ {
			for at := lane; at < len(t.high); at += tileSize {
				engine.PutValue(values, t.high[at], t.low[at])
				values = values[engine.ValueBytes:]
			}
		}
	})
	return state, ctx.Err()
}
