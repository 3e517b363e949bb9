package study

import (
	"context"
	"slices"
	"time"

	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/compare"
	"github.com/meanfield/meanfield/pkg/measure"
	"github.com/meanfield/meanfield/pkg/particles"
)

const (
	// pictureTimes is the most times at which histograms and clouds are kept for the report.
	pictureTimes = 40
	// comparedShare is the most held-out samples that comparisons take for each training sample. One costs about half
	// as much as a training sample, so observing stays within a fifth of the run.
	comparedShare = 0.25
	// All rows of a table are evaluated at each time if that is within comparedShare, or takes a run at most
	// wholeTableSeconds of one core.
	wholeTableSeconds = 2
)

// pictured reports whether the i-th of n times keeps histograms and a cloud. The first and the last always do.
func pictured(i, n int) bool {
	stride := (n + pictureTimes - 1) / pictureTimes
	return i%stride == 0 || i == n-1
}

// observer is what a runner keeps from one observation to the next.
type observer struct {
	ruler         *compare.Ruler // nil until the first observation
	paths         *paths         // nil until the first comparison
	warnedOfNoise bool
}

// observeIfDue records the next observation, if training has reached its step. The record changes only if everything
// succeeds, so that a checkpoint can follow an interruption. The work stops when ctx ends, but calls to the engine run
// under engineCtx, since an engine that is cut short cannot be saved.
func (r *runner) observeIfDue(ctx, engineCtx context.Context) error {
	i, step := len(r.record.Observations), r.session.Step()
	if i == len(r.run.Observe.Steps) || r.run.Observe.Steps[i] != step {
		return nil
	}
	o := store.Observation{Step: step, T: r.run.Time(step)}
	engine := r.interruptible(engineCtx)
	network, err := r.measure(ctx, engine, &o)
	if err != nil {
		return err
	}
	if err := r.compare(ctx, network, &o); err != nil {
		return err
	}
	o.Records, err = r.recordsOf(ctx, network)
	if err != nil {
		return err
	}
	if err := r.noteFlowNoise(ctx, &o); err != nil {
		return err
	}
	if o.Bars == nil && r.drawn(i) {
		seen, err := r.observer.ruler.Survey(ctx, engine, compare.NormView(&r.run.Model))
		if err != nil {
			return err
		}
		o.Bars = barsOf(seen, r.run.Model.N)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := r.saveSnapshot(engineCtx, step); err != nil {
		return err
	}
	r.record.Observations = append(r.record.Observations, o)
	r.noteProgress()
	r.tracker.putRun(r.record)
	return nil
}

// drawn reports whether observation i keeps pictures.
func (r *runner) drawn(i int) bool {
	return r.kind != store.KindSweep && pictured(i, len(r.run.Observe.Steps))
}

// ownThreads is how many threads of this process the run may keep busy.
func (r *runner) ownThreads() int {
	if r.job.serial {
		return 1
	}
	return r.options.Threads
}

func (r *runner) countObserving(began time.Time) {
	r.record.Summary.ObserveSeconds += time.Since(began).Seconds()
}

func (r *runner) newRuler() (*compare.Ruler, error) {
	o := compare.Options{Classes: r.run.Classes, Threads: r.ownThreads()}
	if !r.run.Model.Flows() {
		trained := float64(r.run.Model.Steps) * float64(r.run.Model.BatchSize())
		o.MostSamples = max(int(comparedShare*trained/float64(len(r.run.Observe.Steps))), compare.UsualSamples)
	}
	o.WholeTable = sumsAllRows(r.run)
	r.record.MostSamples = max(o.SampleCap(), r.run.Observe.RiskSamples)
	return compare.NewRuler(&r.run.Model, o)
}

// sumsAllRows reports whether a run on a table can afford its exact risk at every observed time.
func sumsAllRows(run *experiment.Run) bool {
	m := &run.Model
	if m.Data.Table == nil {
		return false
	}
	predictions := float64(m.Data.Rows()) * float64(len(run.Observe.Steps))
	withinShare := !m.Flows() && predictions <= comparedShare*float64(m.Steps)*float64(m.BatchSize())
	return withinShare || predictions*sampleSeconds(m) <= wholeTableSeconds
}

func setupOf(run *experiment.Run) observe.Setup {
	return observe.Setup{Model: &run.Model, DrawnFrom: run.DrawnFrom, Test: run.Test, Classes: run.Classes}
}

// measure takes what needs no limit, and adds the network's pictures to the observation.
func (r *runner) measure(
	ctx context.Context, engine particles.Engine, o *store.Observation,
) (network *observe.Network, err error) {
	defer r.countObserving(time.Now())
	if r.observer.ruler == nil {
		r.observer.ruler, err = r.newRuler()
		if err != nil {
			return nil, err
		}
	}
	network, err = setupOf(r.run).Measure(ctx, r.observer.ruler, engine, o.Step, r.run.Observe.RiskSamples)
	if err != nil {
		return nil, err
	}
	if err := r.checkRisk(ctx, o.Step, network.Risk()); err != nil {
		return nil, err
	}
	return network, r.picture(ctx, slices.Index(r.run.Observe.Steps, o.Step), engine, o)
}

func (r *runner) recordsOf(ctx context.Context, network *observe.Network) (observe.Records, error) {
	defer r.countObserving(time.Now())
	return network.Records(ctx)
}

// gather adds this step to the series of observe.every.
func (r *runner) gather(ctx context.Context) error {
	step := r.session.Step()
	summary, err := r.session.Summarise(ctx)
	if err != nil {
		return err
	}
	means, err := observe.ParticleMeans(&r.run.Model, summary, step)
	if err != nil {
		return err
	}
	return r.series.Add(step, r.run.Time(step), r.run.Model.Means(), means, summary.Histogram)
}

func barsOf(seen compare.Laws, n int) []measure.Histogram {
	bars := make([]measure.Histogram, len(seen.Marginals))
	for k, law := range seen.Marginals {
		bars[k] = law.Bars(n)
	}
	return bars
}
