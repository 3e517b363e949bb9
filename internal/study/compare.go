package study

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/compare"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

const (
	// cheapStart is the most numbers in a start that is cheap enough to draw a second time.
	cheapStart = 1 << 21
	// cloudParticles is how many particles a figure shows where there are just two reduced coordinates.
	cloudParticles = 1000
)

// paths holds, for each observed time, the rows of the first particles under other dynamics.
type paths struct {
	tracers [][]float64 // nil if there are none
	compare.Intermediates
}

// at returns the rows of observation i.
func (p *paths) at(i int) (now observe.Paths) {
	if p.tracers != nil {
		now.Tracers = p.tracers[i]
	}
	if p.Descent != nil {
		now.Descent, now.Flow = p.Descent[i], p.Flow[i]
	}
	return now
}

// compare sets the next observation against the limit. In a small run, step 0 is compared only when the observation
// after it is due, so that a run that diverges at once does not first wait for its limit.
func (r *runner) compare(ctx context.Context, network *observe.Network, o *store.Observation) error {
	m, earlier := &r.run.Model, r.record.Observations
	postponed := o.Step == 0 && m.Steps > 0 && m.N*m.Width() <= cheapStart
	if r.job.limit == nil || r.record.LimitFailure != "" || postponed {
		return nil
	}
	startIsDue := len(earlier) == 1 && earlier[0].Step == 0 && !earlier[0].Compared()
	solved, err := r.prepare(ctx, len(earlier))
	if err == nil && startIsDue {
		_, err = r.prepare(ctx, 0)
	}
	if stopped := cmp.Or(ctx.Err(), r.job.limit.storeErr); stopped != nil {
		return stopped
	}
	if err != nil {
		r.giveUpLimit(err)
		return nil
	}
	r.record.LimitKey = r.job.limit.key
	if startIsDue {
		if err := r.compareStart(ctx, solved); err != nil {
			return err
		}
	}
	return r.compareWith(ctx, solved, len(earlier), network, o)
}

// prepare solves the limit and moves the tracers, if that is not done yet, and finds the limit's law for observation i.
// If it fails, the fault is the limit's and not the network's.
func (r *runner) prepare(ctx context.Context, i int) (*compare.Limit, error) {
	solved, err := r.job.limit.get(ctx)
	if err != nil {
		return nil, err
	}
	if r.observer.paths == nil {
		r.observer.paths, err = r.trace(ctx, solved)
		if err != nil {
			return nil, err
		}
	}
	return solved, solved.Prepare(ctx, r.run.Model.N, solved.IndexOf(r.run.Setup.Times[i]))
}

// giveUpLimit lets training go on without comparisons. Those made so far are kept.
func (r *runner) giveUpLimit(err error) {
	r.options.Log.Warn("the limit could not be solved, so training goes on without it", zap.Error(err))
	r.record.LimitFailure = err.Error()
}

// trace moves the first particles of the start along the limit's drift. With observe.terms it also moves them by
// population descent and by the population flow.
func (r *runner) trace(ctx context.Context, solved *compare.Limit) (*paths, error) {
	m, count := &r.run.Model, solved.Affordable(r.run.Observe.Tracers)
	if count == 0 {
		return &paths{}, nil
	}
	if !r.job.serial {
		defer r.tracker.enter(solving)()
	}
	if count < r.run.Observe.Tracers {
		r.options.Log.Info("tracers are costly in this limit, so there are fewer; limit.effort buys more",
			zap.Int("tracers", count))
	}
	tracers, err := solved.TraceAt(ctx, m.StartRows(model.Span{To: count}), r.run.Setup.Times)
	if errors.Is(err, limit.ErrNoTracers) || err == nil && !allFinite(tracers) {
		r.options.Log.Warn("the coupling is left out", zap.Error(cmp.Or(err, errRunsOff)))
		return &paths{}, nil
	}
	if err != nil || !r.run.Observe.Terms || r.run.Model.Flows() {
		return &paths{tracers: tracers}, err
	}
	between, err := solved.Intermediates(ctx, m, r.run.Observe.Steps, count, r.ownThreads())
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil || !allFinite(between.Descent) || !allFinite(between.Flow) {
		r.options.Log.Warn("the coupling's terms are left out", zap.Error(cmp.Or(err, errRunsOff)))
		return &paths{tracers: tracers}, nil
	}
	return &paths{tracers, between}, nil
}

var errRunsOff = errors.New("a particle runs off to infinity")

func allFinite(path [][]float64) bool {
	return !slices.ContainsFunc(path, func(rows []float64) bool { return slices.ContainsFunc(rows, notFinite) })
}

// compareStart draws the particles of step 0 again, and replaces the first observation by one that is compared.
func (r *runner) compareStart(ctx context.Context, solved *compare.Limit) error {
	engine, err := r.openLocally(particles.Start{})
	if err != nil {
		return err
	}
	defer engine.Close()
	o := r.record.Observations[0]
	network, err := r.measure(ctx, engine, &o)
	if err != nil {
		return err
	}
	if err := r.compareWith(ctx, solved, 0, network, &o); err != nil {
		return err
	}
	o.Records, err = r.recordsOf(ctx, network)
	if err == nil {
		r.record.Observations[0] = o
	}
	return err
}

// compareWith sets the network of observation i against the limit, and adds the pictures that need the limit.
func (r *runner) compareWith(
	ctx context.Context, solved *compare.Limit, i int, network *observe.Network, o *store.Observation,
) error {
	defer r.countObserving(time.Now())
	now := r.observer.paths.at(i)
	o.Traced = len(now.Tracers) / r.run.Model.Width()
	if r.run.Observe.Terms && r.run.Model.Flows() && o.Traced > 0 {
		// At ε = 0 the particles themselves are the population flow, and population descent is the same thing.
		first, err := compare.FirstRows(ctx, &r.run.Model, network.Particles, o.Traced)
		if err != nil {
			return err
		}
		now.Descent, now.Flow = first, first
	}
	index := solved.IndexOf(o.T)
	network.Spread, o.NoSpread = r.job.limit.spreads[index], !r.job.limit.study.spread
	seen, err := network.Compare(ctx, solved, index, now, r.ownThreads())
	if err != nil {
		return err
	}
	if r.drawn(i) {
		o.Bars = barsOf(seen, r.run.Model.N)
		o.Cloud, err = cloudOf(ctx, network.Particles, min(r.run.Model.N, cloudParticles), solved.View)
		if err != nil {
			return err
		}
	}
	return r.pictureLimit(ctx, i, solved, o)
}

// cloudOf returns the first n particles in the plane of the reduced coordinates, if there are just two.
func cloudOf(ctx context.Context, network compare.Network, n int, view compare.View) (cloud [][2]float64, err error) {
	plane := view.Plane()
	if plane == nil {
		return nil, nil
	}
	rows, err := network.Project(ctx, model.Span{To: n}, view.Projection)
	for row := range slices.Chunk(rows, view.Projection.Width()) {
		cloud = append(cloud, [2]float64{row[plane[0].Column], row[plane[1].Column]})
	}
	return cloud, err
}
