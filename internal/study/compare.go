package study

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"
	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/measure"
	"github.com/meanfield/meanfield/pkg/particles"
)

// cheapStart is the most numbers in a start that is made again rather than read from the engine.
const cheapStart = 1 << 21

// paths holds, for each observed time, the rows of the first particles under other dynamics.
type paths struct {
	count                  int // of the tracers
	tracers, flow, descent [][]float64
}

// compare sets the next observation against the limit. Step 0 of a small run is compared together
// with the observation after it, so that a run that diverges at once never waits for its limit.
func (r *runner) compare(ctx, engineCtx context.Context, o *store.Observation) error {
	earlier := r.record.Observations
	if r.limit == nil || r.record.LimitFailure != "" || o.Step == 0 && r.Model.Steps > 0 && r.Model.N*r.Model.Width() <= cheapStart {
		return nil
	}
	solved, err := r.limit.get(ctx)
	if err == nil && r.paths == nil {
		r.paths, err = r.trace(ctx, solved)
	}
	if stopped := cmp.Or(ctx.Err(), r.limit.storeErr); stopped != nil {
		return stopped
	} else if err != nil {
		r.giveUpLimit(err)
		return nil
	}
	defer func(began time.Time) { r.record.Summary.ObserveSeconds += time.Since(began).Seconds() }(time.Now())
	r.record.LimitKey = solved.record.Key
	if len(earlier) == 1 && earlier[0].Comparison == nil {
		start := r.Model.StartRows(particles.Span{To: r.Model.N})
		if err := r.compareWith(ctx, solved, 0, &earlier[0], projectorOf(start, r.Model.Width()), start); err != nil {
			return err
		}
	}
	var first []float64
	for rows, err := range r.rows(engineCtx, r.paths.count) {
		if err != nil {
			return err
		}
		first = append(first, rows...)
	}
	return r.compareWith(engineCtx, solved, len(earlier), o, r.session.Project, first)
}

// giveUpLimit lets training go on without comparisons.
func (r *runner) giveUpLimit(err error) {
	r.Log.Warn("the limit could not be solved, so training goes on without it", zap.Error(err))
	r.record.LimitKey, r.record.LimitFailure = "", err.Error()
	for i := range r.record.Observations {
		o := &r.record.Observations[i]
		o.Comparison, o.Cloud, o.Bars = nil, nil, o.Bars[:min(len(o.Bars), 1)]
	}
}

func (r *runner) trace(ctx context.Context, solved *solvedLimit) (p *paths, err error) {
	m, p := &r.Model, &paths{}
	if r.Observe.Tracers == 0 {
		return p, nil
	}
	if !r.whole {
		defer r.tracker.enter(solving)()
	}
	if p.count = solved.Affordable(r.Observe.Tracers); p.count < r.Observe.Tracers {
		r.Log.Info("tracers are costly in this limit, so there are fewer; limit.effort buys more", zap.Int("tracers", p.count))
	}
	if p.tracers, err = solved.Trace(ctx, m.StartRows(particles.Span{To: p.count})); errors.Is(err, limit.ErrNoTracers) {
		r.Log.Warn("the coupling is left out", zap.Error(err))
		return p, nil
	} else if err != nil {
		return nil, err
	}
	if r.Observe.Terms {
		all, options := m.StartRows(particles.Span{To: m.N}), r.limit.options
		if p.flow, err = limit.Flow(ctx, m, all, r.Times(), options); err == nil {
			p.descent, err = limit.Descend(ctx, m, all, r.Observe.Steps, options)
		}
		if err != nil && ctx.Err() == nil {
			r.Log.Warn("the coupling's terms are left out", zap.Error(err))
		}
	}
	for _, rows := range slices.Concat(p.tracers, p.flow, p.descent) {
		if slices.ContainsFunc(rows, notFinite) {
			return nil, errNotFinite
		}
	}
	return p, nil
}

// compareWith fills in observation i. first holds the rows of the first particles.
func (r *runner) compareWith(ctx context.Context, solved *solvedLimit, i int, o *store.Observation, project projector, first []float64) error {
	seen, err := r.survey(ctx, solved.space, project)
	if err != nil {
		return err
	}
	target, err := solved.lawsAt(i)
	if err != nil {
		return err
	}
	c := solved.floors(i, r.Model.N, target)
	c.LimitRisk = solved.Points[i].Risk
	c.RiskGap = o.Risk - solved.Points[i].Risk
	for k, law := range seen.marginals {
		c.Distances[k].W1, c.Distances[k].W2 = measure.W1(law, target.marginals[k]), measure.W2(law, target.marginals[k])
	}
	if c.Sliced != nil {
		c.Sliced.W2, err = measure.SlicedW2(*seen.sliced, *target.sliced)
		if err != nil {
			return err
		}
	}
	if p := r.paths; p.tracers != nil {
		c.Coupling = r.coupling(first, p.tracers[i])
		if p.descent != nil {
			c.Terms = &store.Terms{
				Noise:     r.coupling(first, p.descent[i]).Mean,
				TimeStep:  r.coupling(p.descent[i], p.flow[i]).Mean,
				Particles: r.coupling(p.flow[i], p.tracers[i]).Mean,
			}
		}
	}
	o.Comparison = &c
	if solved.record.States[i].Densities != nil {
		o.Bars, o.Cloud = seen.bars(r.Model.N), seen.cloud
	}
	return nil
}

// coupling measures ‖θᵢ − θ̄ᵢ‖ over the first particles.
func (r *runner) coupling(rows, others []float64) *store.Coupling {
	c, width := &store.Coupling{Particles: r.paths.count}, r.Model.Width()
	for i := range c.Particles {
		distance := floats.Distance(rows[i*width:][:width], others[i*width:][:width], 2)
		c.Mean, c.Max = c.Mean+distance, max(c.Max, distance)
	}
	c.Mean /= float64(c.Particles)
	return c
}

func projectorOf(rows []float64, width int) projector {
	return func(_ context.Context, span particles.Span, onto particles.Projection) ([]float64, error) {
		projected := make([]float64, span.Len()*onto.Width())
		for i := range span.Len() {
			onto.Apply(projected[i*onto.Width():][:onto.Width()], rows[(span.From+i)*width:][:width])
		}
		return projected, nil
	}
}
