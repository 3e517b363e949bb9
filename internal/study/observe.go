package study

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/measure"
	"github.com/meanfield/meanfield/pkg/particles"
)

// pictureTimes is the most times at which histograms and clouds are kept for the report.
const pictureTimes = 40

// pictured reports whether time i of n keeps them. The first and the last do.
func pictured(i, n int) bool {
	stride := (n + pictureTimes - 1) / pictureTimes
	return i%stride == 0 || i == n-1
}

// observer is what a runner keeps from one observation to the next.
type observer struct {
	paths *paths // nil until the first comparison
}

// observeIfDue records the next observation if training has reached it. The record changes only
// if all of it succeeds, so that a checkpoint can follow an interruption. Solving stops with ctx;
// the engine is called under engineCtx.
func (r *runner) observeIfDue(ctx, engineCtx context.Context) error {
	i, step := len(r.record.Observations), r.session.Step()
	if i == len(r.Observe.Steps) || r.Observe.Steps[i] != step {
		return nil
	}
	began := time.Now()
	o, err := r.look(engineCtx, step)
	if err != nil {
		return err
	}
	r.record.Summary.ObserveSeconds += time.Since(began).Seconds()
	if err := r.compare(ctx, engineCtx, &o); err != nil {
		return err
	}
	if o.Bars == nil && r.experiment.Plan.Kind != store.KindSweep && pictured(i, len(r.Observe.Steps)) {
		seen, err := r.survey(engineCtx, normOnly, r.session.Project)
		if err != nil {
			return err
		}
		o.Bars = seen.bars(r.Model.N)
	}
	if err := r.saveSnapshot(engineCtx, step); err != nil {
		return err
	}
	r.record.Observations = append(r.record.Observations, o)
	r.noteProgress()
	r.tracker.putRun(r.record)
	return nil
}

// look measures the moments and the risk.
func (r *runner) look(ctx context.Context, step int64) (store.Observation, error) {
	o := store.Observation{Step: step, T: r.Time(step)}
	summary, err := r.session.Summarise(ctx)
	if err != nil {
		return o, err
	}
	o.Means, err = r.meansOf(summary, step)
	if err != nil {
		return o, err
	}
	if o.Risk, o.RiskSE, err = particles.Risk(ctx, &r.Model, r.session, r.Observe.RiskSamples); err != nil {
		return o, err
	}
	return o, r.checkRisk(step, o.Risk, o.RiskSE)
}

// gather adds this step to the series of observe.every.
func (r *runner) gather(ctx context.Context) error {
	step := r.session.Step()
	summary, err := r.session.Summarise(ctx)
	if err != nil {
		return err
	}
	means, err := r.meansOf(summary, step)
	if err != nil {
		return err
	}
	return r.series.Add(step, r.Time(step), means, summary.Histogram)
}

// meansOf names the means over the particles.
func (r *runner) meansOf(s particles.Summary, step int64) (store.Means, error) {
	means := store.Means{}
	for i, mean := range r.Model.Means() {
		means[mean.Name] = s.Sums[i].Value() / float64(s.Count)
		if err := checkFinite(step, means[mean.Name]); err != nil {
			return nil, err
		}
	}
	return means, nil
}

// space is how particles are looked at.
type space struct {
	projection particles.Projection
	compared   []int // the columns of a projected row that are compared one by one; ‖w‖ is first
	reduced    []int // the columns that span the reduced space
}

const normColumn = 2

var normOnly = space{compared: []int{normColumn}}

// pick copies some columns out of projected rows.
func (s space) pick(rows []float64, columns ...int) []float64 {
	width := s.projection.Width()
	picked := make([]float64, 0, len(rows)/width*len(columns))
	for row := range slices.Chunk(rows, width) {
		for _, column := range columns {
			picked = append(picked, row[column])
		}
	}
	return picked
}

// laws is a law as the comparison sees it.
type laws struct {
	marginals []*measure.Law  // one for each compared column
	sliced    *measure.Sliced // nil where the reduced space is a point
}

// surveyed is the empirical measure.
type surveyed struct {
	laws
	cloud [][2]float64 // the first particles, where the reduced space is a plane
}

const cloudParticles = 1000

// projector is Engine.Project, or the like for particles that are not in an engine.
type projector func(context.Context, particles.Span, particles.Projection) ([]float64, error)

// survey reads all particles, a chunk at a time.
func (r *runner) survey(ctx context.Context, s space, project projector) (seen surveyed, err error) {
	marginals, slicer := make([]measure.Accumulator, len(s.compared)), measure.NewSlicer(max(len(s.reduced), 1))
	for span := range chunks(r.Model.N, s.projection.Width()) {
		rows, err := project(ctx, span, s.projection)
		if err != nil {
			return seen, err
		}
		for k, column := range s.compared {
			marginals[k].Add(s.pick(rows, column)...)
		}
		points := s.pick(rows, s.reduced...)
		slicer.Add(points)
		for ; len(s.reduced) == 2 && len(points) > 0 && len(seen.cloud) < cloudParticles; points = points[2:] {
			seen.cloud = append(seen.cloud, [2]float64(points))
		}
	}
	if len(s.reduced) > 0 {
		seen.sliced = new(measure.Sliced)
		*seen.sliced, err = slicer.Sliced()
	}
	for k := range marginals {
		law, lawErr := marginals[k].Law()
		seen.marginals, err = append(seen.marginals, law), errors.Join(err, lawErr)
	}
	return seen, err
}

func (s surveyed) bars(n int) []measure.Histogram {
	bars := make([]measure.Histogram, len(s.marginals))
	for k, law := range s.marginals {
		bars[k] = law.Bars(n)
	}
	return bars
}
