// Package plain is the engine that serves every model. It moves its particles with model.Network, in float64 and one
// step at a time, so a new feature of the model trains here before any vector kernel knows of it.
package plain

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/meanfield/meanfield/internal/engine"
	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/internal/team"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
	"github.com/meanfield/meanfield/pkg/sgd"
)

// Name is what Kernel returns, and the value of MEANFIELD_KERNEL that asks for this engine.
const Name = "plain"

// Shard is a particles.Engine for a span of the particles.
type Shard struct {
	model   layout.Layout
	span    model.Span
	rows    []float64
	network *model.Network // has no rows of its own, and counts the steps that were committed

	training, heldOut *samples.Stream
	schedule          sgd.Schedule
	tau               func(t float64) float64

	team    *team.Team
	threads int
	broken  error
}

// NewShard makes the particles of a span, which must be whole slabs.
func NewShard(m *model.Model, span model.Span, start engine.Start, threads int) (*Shard, error) {
	if err := layout.CheckShard(m, span, start); err != nil {
		return nil, err
	}
	s := &Shard{model: layout.Of(m), span: span, threads: min(threads, layout.CeilDiv(span.Len(), kernel.Tile))}
	var errs [5]error
	s.network, errs[0] = model.NewEmptyNetwork(m)
	s.training, errs[1] = m.Samples(samples.Training)
	s.heldOut, errs[2] = m.Samples(samples.HeldOut)
	s.schedule, errs[3] = m.Sizes()
	s.tau, errs[4] = m.Tau()
	s.rows = make([]float64, span.Len()*m.Width())
	for chunk := range span.Chunks(m.Width()) {
		state, err := start.StateOf(m, chunk)
		if err != nil {
			return nil, err
		}
		copy(s.rowsOf(chunk), engine.DecodeRows(state))
	}
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	s.network.Steps, s.team = start.Step, team.New(s.threads)
	return s, nil
}

func (s *Shard) rowsOf(particles model.Span) []float64 {
	width := s.model.Width()
	return s.rows[(particles.From-s.span.From)*width:][:particles.Len()*width]
}

// Exchange implements particles.Engine. It takes every committed step afresh, so it ignores what was tried.
func (s *Shard) Exchange(ctx context.Context, commit, tried, guess []float64, out *engine.Outcome) error {
	refusal := s.model.CheckExchange(s.network.Steps, len(commit), len(tried), len(guess))
	if err := cmp.Or(s.broken, refusal); err != nil {
		return err
	}
	// A long replay goes a window at a time, or its samples would fill the memory.
	windowSteps := s.model.WindowSamples() / s.model.BatchSize()
	for residuals := range slices.Chunk(commit, windowSteps*s.model.ResidualsPerStep()) {
		s.broken = s.commit(ctx, residuals)
		if s.broken != nil {
			return s.broken
		}
	}
	return s.try(ctx, guess, cmp.Or(out, new(engine.Outcome)))
}

func (s *Shard) commit(ctx context.Context, residuals []float64) error {
	perStep, inputs := s.stepSizes()
	steps := len(residuals) / perStep
	xs, _, err := s.nextSamples(steps)
	if err != nil {
		return err
	}
	_, err = s.eachTile(ctx, 0, func(tile *model.Network, _ []engine.Sum) {
		for step := range steps {
			move(tile, xs[step*inputs:], residuals[step*perStep:])
		}
	})
	s.network.Steps += int64(steps)
	return err
}

// try takes a copy of each tile through the steps, and adds up its units on each batch before that batch moves it.
func (s *Shard) try(ctx context.Context, guess []float64, out *engine.Outcome) error {
	perStep, inputs := s.stepSizes()
	steps := len(guess) / perStep
	xs, ys, err := s.nextSamples(steps)
	if err != nil {
		return err
	}
	sums, err := s.eachTile(ctx, len(guess), func(tile *model.Network, sums []engine.Sum) {
		if steps > 1 {
			tile.Rows = slices.Clone(tile.Rows)
		}
		for step := range steps {
			if step > 0 {
				move(tile, xs[(step-1)*inputs:], guess[(step-1)*perStep:])
			}
			addUnits(sums[step*perStep:], tile, xs[step*inputs:][:inputs])
		}
	})
	*out = engine.Outcome{Labels: ys, Sums: sums}
	return err
}

// stepSizes is how many residuals a step has, and how many numbers its x have together.
func (s *Shard) stepSizes() (residuals, inputs int) {
	return s.model.ResidualsPerStep(), s.model.BatchSize() * s.model.Data.Dim
}

// move takes one step, and then rounds to what Export keeps. Otherwise a resumed run would have other bits.
func move(tile *model.Network, xs, residuals []float64) {
	tile.Move(xs, residuals)
	for i, value := range tile.Rows {
		tile.Rows[i] = engine.Join(engine.Split(value))
	}
}

// addUnits adds a tile's a·σ(⟨w,x⟩ + b) to the sums of some samples. It takes a few samples at a time, so that they
// stay in the cache while the particles pass.
func addUnits(sums []engine.Sum, tile *model.Network, xs []float64) {
	const few = 128
	for some := range slices.Chunk(xs, few*tile.Model.Data.Dim) {
		terms := tile.Sums(some)
		for i, term := range terms {
			sums[i].Add(term)
		}
		sums = sums[len(terms):]
	}
}

// nextSamples draws the samples of the steps that follow the committed ones, and checks that those steps can be taken.
func (s *Shard) nextSamples(steps int) (xs, ys []float64, err error) {
	m, first := s.model.Model, s.network.Steps*int64(s.model.BatchSize())
	xs, ys = s.training.Rows(first, steps*m.BatchSize())
	err = engine.CheckLabels(m, first, ys)
	for i := 0; err == nil && i < steps; i++ {
		step := s.network.Steps + int64(i)
		err = engine.CheckStepSize(m, step, s.schedule.Size(step))
		if err == nil && m.Temperature > 0 {
			err = engine.CheckTemperature(step, s.tau(float64(step+1)*m.Epsilon))
		}
	}
	return xs, ys, err
}

// eachTile visits the tiles in parallel, and returns the total of so many sums that the visits add to. The sums are
// exact, so they do not depend on how the tiles are shared out.
func (s *Shard) eachTile(
	ctx context.Context, count int, visit func(tile *model.Network, sums []engine.Sum),
) ([]engine.Sum, error) {
	sums := make([][]engine.Sum, s.threads)
	s.team.Run(s.threads, s.threads, func(thread int) {
		sums[thread] = make([]engine.Sum, count)
		first, stride := s.span.From+thread*kernel.Tile, s.threads*kernel.Tile
		for from := first; from < s.span.To && ctx.Err() == nil; from += stride {
			visit(s.network.Part(from, s.rowsOf(s.model.TileSpan(from/kernel.Tile))), sums[thread])
		}
	})
	for _, others := range sums[1:] {
		engine.MergeSums(sums[0], others)
	}
	return sums[0], ctx.Err()
}

// Evaluate implements particles.Engine.
func (s *Shard) Evaluate(ctx context.Context, first, count int, out *engine.Outcome) error {
	if err := cmp.Or(s.broken, engine.CheckEvaluate(first, count)); err != nil {
		return err
	}
	*out = engine.Outcome{}
	for chunk := range (model.Span{From: first, To: first + count}).Chunks(s.model.Width()) {
		xs, ys := s.heldOut.Rows(int64(chunk.From), chunk.Len())
		sums, err := s.eachTile(ctx, len(ys), func(tile *model.Network, sums []engine.Sum) { addUnits(sums, tile, xs) })
		if err := cmp.Or(engine.CheckLabels(s.model.Model, int64(chunk.From), ys), err); err != nil {
			return err
		}
		out.Labels, out.Sums = append(out.Labels, ys...), append(out.Sums, sums...)
	}
	return nil
}

// Summarise implements particles.Engine.
func (s *Shard) Summarise(ctx context.Context) (engine.Summary, error) {
	means, err := s.model.CompileMeans()
	if err := cmp.Or(s.broken, err, ctx.Err()); err != nil {
		return engine.Summary{}, err
	}
	tally := engine.NewTally(len(means))
	var variables []float64
	for theta := range slices.Chunk(s.rows, s.model.Width()) {
		variables = s.model.Layout().MeanVariables(variables[:0], theta)
		tally.Add(variables[model.VariableNorm])
		for i, mean := range means {
			tally.Sums[i].Add(mean.At(variables))
		}
	}
	return tally.Finish(), nil
}

// Project implements particles.Engine.
func (s *Shard) Project(ctx context.Context, particles model.Span, onto model.Projection) ([]float64, error) {
	if err := cmp.Or(s.broken, s.span.CheckHolds(particles), onto.Check(s.model.Layout()), ctx.Err()); err != nil {
		return nil, err
	}
	rows, projected := s.rowsOf(particles), make([]float64, particles.Len()*onto.Width())
	for i := range particles.Len() {
		onto.Apply(onto.Layout().Row(projected, i), s.model.Layout().Row(rows, i))
	}
	return projected, nil
}

// Export implements particles.Engine.
func (s *Shard) Export(ctx context.Context, particles model.Span) ([]byte, error) {
	if err := cmp.Or(s.broken, s.span.CheckHolds(particles), ctx.Err()); err != nil {
		return nil, err
	}
	return engine.EncodeRows(s.rowsOf(particles)), nil
}

// Kernel implements particles.Engine.
func (s *Shard) Kernel() string { return Name }

// Close implements particles.Engine.
func (s *Shard) Close() error {
	s.team.Close()
	s.rows, s.broken = nil, engine.ErrClosed
	return nil
}
