package study

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/compare"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

const (
	// cheapStart is the most numbers in a start that is made again rather than read from the engine.
	cheapStart = 1 << 21
	// cloudParticles are drawn where the reduced space is a plane.
	cloudParticles = 1000
)

// paths holds, for each observed time, the rows of the first particles under other dynamics.
type paths struct {
	tracers [][]float64 // nil if there are none
	compare.Chain
}

// compare sets the next observation against the limit. Step 0 of a small run is compared together
// with the observation after it, so that a run that diverges at once never waits for its limit.
func (r *runner) compare(ctx context.Context, probe *compare.Probe, o *store.Observation) error {
	m, earlier := &r.Model, r.record.Observations
	postponed := o.Step == 0 && m.Steps > 0 && m.N*m.Width() <= cheapStart
	if r.limit == nil || r.record.LimitFailure != "" || postponed {
		return nil
	}
	startIsDue := len(earlier) == 1 && earlier[0].Step == 0 && earlier[0].Comparison == nil
	solved, err := r.prepare(ctx, len(earlier))
	if err == nil && startIsDue {
		_, err = r.prepare(ctx, 0)
	}
	if stopped := cmp.Or(ctx.Err(), r.limit.storeErr); stopped != nil {
		return stopped
	}
	if err != nil {
		r.giveUpLimit(err)
		return nil
	}
	r.record.LimitKey = r.limit.key
	if startIsDue {
		if err := r.compareStart(ctx, solved); err != nil {
			return err
		}
	}
	return r.compareWith(ctx, solved, len(earlier), probe, o)
}

// prepare does the limit's share of comparison i.
func (r *runner) prepare(ctx context.Context, i int) (*compare.Limit, error) {
	solved, err := r.limit.get(ctx)
	if err != nil {
		return nil, err
	}
	if r.paths == nil {
		r.paths, err = r.trace(ctx, solved)
		if err != nil {
			return nil, err
		}
	}
	return solved, solved.Prepare(ctx, r.Model.N, i)
}

// giveUpLimit lets training go on without comparisons. Those made so far stand, with the limit that they name.
func (r *runner) giveUpLimit(err error) {
	r.Log.Warn("the limit could not be solved, so training goes on without it", zap.Error(err))
	r.record.LimitFailure = err.Error()
}

// trace moves the first particles of the start by the dynamics that they are compared with.
func (r *runner) trace(ctx context.Context, solved *compare.Limit) (*paths, error) {
	m, count := &r.Model, solved.Affordable(r.Observe.Tracers)
	if count == 0 {
		return &paths{}, nil
	}
	if !r.whole {
		defer r.tracker.enter(solving)()
	}
	if count < r.Observe.Tracers {
		r.Log.Info("tracers are costly in this limit, so there are fewer; limit.effort buys more",
			zap.Int("tracers", count))
	}
	tracers, err := solved.Trace(ctx, m.StartRows(model.Span{To: count}))
	if errors.Is(err, limit.ErrNoTracers) || err == nil && !allFinite(tracers) {
		r.Log.Warn("the coupling is left out", zap.Error(cmp.Or(err, errRunsOff)))
		return &paths{}, nil
	}
	if err != nil || !r.Observe.Terms || r.Model.Flows() {
		return &paths{tracers: tracers}, err
	}
	chain, err := solved.Chain(ctx, m, r.Observe.Steps, count, r.ownThreads())
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil || !allFinite(chain.Descent) || !allFinite(chain.Flow) {
		r.Log.Warn("the coupling's terms are left out", zap.Error(cmp.Or(err, errRunsOff)))
		return &paths{tracers: tracers}, nil
	}
	return &paths{tracers, chain}, nil
}

var errRunsOff = errors.New("a particle runs off to infinity")

func allFinite(path [][]float64) bool {
	return !slices.ContainsFunc(path, func(rows []float64) bool { return slices.ContainsFunc(rows, notFinite) })
}

// compareStart makes the particles of step 0 again, and adds their comparison to the record.
func (r *runner) compareStart(ctx context.Context, solved *compare.Limit) error {
	engine, err := r.openLocally(particles.Start{})
	if err != nil {
		return err
	}
	defer engine.Close()
	o := r.record.Observations[0] // look gives it maps of its own, since the tracker's copy shares these
	o.MeanSE = nil
	probe, err := r.look(ctx, engine, &o)
	if err != nil {
		return err
	}
	if err := r.compareWith(ctx, solved, 0, probe, &o); err != nil {
		return err
	}
	r.record.Observations[0] = o
	return nil
}

// compareWith fills in the comparison of observation i.
func (r *runner) compareWith(
	ctx context.Context, solved *compare.Limit, i int, probe *compare.Probe, o *store.Observation,
) error {
	defer r.countObserving(time.Now())
	o.Comparison = &store.Comparison{LimitRisk: solved.Points[i].Risk}
	// Each has stretches of work for one thread, which the other fills.
	var group errgroup.Group
	group.SetLimit(r.ownThreads())
	group.Go(func() error { return r.compareFunctions(ctx, solved, i, probe, o) })
	group.Go(func() error { return r.compareLaws(ctx, solved, i, probe.Network, o) })
	if err := group.Wait(); err != nil {
		return err
	}
	if err := r.pictureLimit(ctx, i, solved, o); err != nil {
		return err
	}
	return r.couple(ctx, i, probe.Network, o.Comparison)
}

// compareFunctions adds the function distance and the gap, and sharpens the risk and the means over the data.
func (r *runner) compareFunctions(
	ctx context.Context, solved *compare.Limit, i int, probe *compare.Probe, o *store.Observation,
) error {
	found, err := probe.Against(ctx, solved, i)
	if err != nil {
		return err
	}
	r.note(o, found.Reading)
	c := o.Comparison
	c.RiskGap, c.RiskGapSE, c.Function = found.Gap.Value, &found.Gap.SE, new(store.Estimate(found.Distance))
	return checkFinite(o.Step, o.Risk, o.RiskSE, found.Gap.SE, found.Distance.Value, found.Distance.SE)
}

// compareLaws adds the Wasserstein distances, and at some times pictures of the particles.
func (r *runner) compareLaws(
	ctx context.Context, solved *compare.Limit, i int, network compare.Network, o *store.Observation,
) error {
	n, view := r.Model.N, solved.View
	seen, err := r.ruler.Survey(ctx, network, view)
	if err != nil {
		return err
	}
	distances, err := solved.Distances(ctx, seen, n, i)
	if err != nil {
		return err
	}
	for _, d := range distances.Marginals {
		o.Comparison.Distances = append(o.Comparison.Distances, store.Distance(d))
	}
	if seen.Sliced != nil {
		o.Comparison.Sliced = &store.Sliced{W2: distances.Sliced, Floor: distances.SlicedFloor}
	}
	if !r.drawn(i) {
		return nil
	}
	o.Bars = barsOf(seen, n)
	plane := view.Plane()
	if plane == nil {
		return nil
	}
	rows, err := network.Project(ctx, model.Span{To: min(n, cloudParticles)}, view.Projection)
	for row := range slices.Chunk(rows, view.Projection.Width()) {
		o.Cloud = append(o.Cloud, [2]float64{row[plane[0].Column], row[plane[1].Column]})
	}
	return err
}

// couple adds the distances from the first particles to their tracers.
func (r *runner) couple(ctx context.Context, i int, network compare.Network, c *store.Comparison) error {
	m, p := &r.Model, r.paths
	if p.tracers == nil {
		return nil
	}
	count := len(p.tracers[i]) / m.Width()
	first, err := compare.FirstRows(ctx, m, network, count)
	if err != nil {
		return err
	}
	c.Coupling = &store.Coupling{Particles: count}
	c.Coupling.Mean, c.Coupling.Max = compare.Coupling(m, first, p.tracers[i])
	switch {
	case r.Observe.Terms && r.Model.Flows():
		c.Terms = &store.Terms{Particles: c.Coupling.Mean}
	case p.Descent != nil:
		c.Terms = &store.Terms{}
		c.Terms.Noise, _ = compare.Coupling(m, first, p.Descent[i])
		c.Terms.TimeStep, _ = compare.Coupling(m, p.Descent[i], p.Flow[i])
		c.Terms.Particles, _ = compare.Coupling(m, p.Flow[i], p.tracers[i])
	}
	return nil
}
