package study

import (
	"context"
	"slices"
	"time"

	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/compare"
	"github.com/meanfield/meanfield/pkg/measure"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

const (
	// pictureTimes is the most times at which histograms and clouds are kept for the report.
	pictureTimes = 40
	// comparedShare is the most held-out samples that comparisons take for each training sample. At half the cost of
	// one, that leaves room within a fifth of the run for the rest of observing.
	comparedShare = 0.25
	// wholeTableSeconds of one core may go into exact risks over a table in any run. Its limit takes longer.
	wholeTableSeconds = 2
)

// pictured reports whether time i of n keeps them. The first and the last do.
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

// observeIfDue records the next observation if training has reached it. The record changes only
// if all of it succeeds, so that a checkpoint can follow an interruption. It is given up as soon
// as ctx ends, but the engine is called under engineCtx.
func (r *runner) observeIfDue(ctx, engineCtx context.Context) error {
	i, step := len(r.record.Observations), r.session.Step()
	if i == len(r.Observe.Steps) || r.Observe.Steps[i] != step {
		return nil
	}
	o := store.Observation{Step: step, T: r.Time(step)}
	engine := r.shield(engineCtx)
	probe, err := r.look(ctx, engine, &o)
	if err != nil {
		return err
	}
	if err := r.compare(ctx, probe, &o); err != nil {
		return err
	}
	if err := r.noteFlowNoise(ctx, &o); err != nil {
		return err
	}
	if o.Bars == nil && r.drawn(i) {
		seen, err := r.ruler.Survey(ctx, engine, compare.NormView)
		if err != nil {
			return err
		}
		o.Bars = barsOf(seen, r.Model.N)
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
	return r.experiment.Plan.Kind != store.KindSweep && pictured(i, len(r.Observe.Steps))
}

// ownThreads is how many threads of this process the run may keep busy.
func (r *runner) ownThreads() int {
	if r.whole {
		return 1
	}
	return r.Threads
}

func (r *runner) countObserving(began time.Time) {
	r.record.Summary.ObserveSeconds += time.Since(began).Seconds()
}

func (r *runner) newRuler() (*compare.Ruler, error) {
	o := compare.Options{Classes: r.Classes, Threads: r.ownThreads()}
	if !r.Model.Flows() {
		trained := float64(r.Model.Steps) * float64(r.Model.BatchSize())
		o.MostSamples = max(int(comparedShare*trained/float64(len(r.Observe.Steps))), compare.UsualSamples)
	}
	if table := r.Model.Data.Table; table != nil {
		looks := float64(len(table.Y)) * float64(len(r.Observe.Steps))
		o.WholeTable = looks*layout.Of(&r.Model).LookSeconds() <= wholeTableSeconds
	}
	return compare.NewRuler(&r.Model, o)
}

// look measures what needs no limit: the means and the risks.
func (r *runner) look(ctx context.Context, engine particles.Engine, o *store.Observation) (*compare.Probe, error) {
	defer r.countObserving(time.Now())
	summary, err := engine.Summarise(ctx)
	if err == nil && r.ruler == nil {
		r.ruler, err = r.newRuler()
	}
	if err != nil {
		return nil, err
	}
	o.Means, err = r.meansOf(summary, o.Step)
	if err != nil {
		return nil, err
	}
	probe, err := r.ruler.Probe(ctx, engine, r.Observe.RiskSamples)
	if err != nil {
		return nil, err
	}
	r.note(o, probe.Reading())
	if err := r.checkRisk(o.Step, o.Risk, o.RiskSE); err != nil {
		return nil, err
	}
	if err := r.picture(ctx, slices.Index(r.Observe.Steps, o.Step), engine, o); err != nil {
		return nil, err
	}
	predict := func(x []float64) ([]float64, error) { return r.ruler.Predict(ctx, engine, x) }
	return probe, scoreTest(r.job.Run, o.Means, predict)
}

// note puts a reading into the observation.
func (r *runner) note(o *store.Observation, reading compare.Reading) {
	o.Risk, o.RiskSE = reading.Risk.Value, reading.Risk.SE
	for j, mean := range r.Model.DataMeans {
		putMean(o.Means, &o.MeanSE, mean.Name, reading.DataMeans[j])
	}
	if reading.Accuracy != nil {
		putMean(o.Means, &o.MeanSE, store.Accuracy, *reading.Accuracy)
	}
}

// putMean records a mean and its error. One that is not finite, such as that of log(a) where some a < 0, is left out.
func putMean(means store.Means, errs *store.Means, name string, e compare.Estimate) {
	if notFinite(e.Value) || notFinite(e.SE) {
		return
	}
	if *errs == nil {
		*errs = store.Means{}
	}
	means[name], (*errs)[name] = e.Value, e.SE
}

// scoreTest adds the risk and the accuracy on all the test rows, if the run has any.
func scoreTest(run *experiment.Run, means store.Means, predict func(x []float64) ([]float64, error)) error {
	if run.Test == nil {
		return nil
	}
	predictions, err := predict(run.Test.X)
	if err != nil {
		return err
	}
	risk, accuracy := compare.Score(run.Model.Loss, run.Classes, run.Test.Y, predictions)
	if !notFinite(risk) {
		means[store.TestRisk] = risk
	}
	if run.Classes != nil && !slices.ContainsFunc(predictions, notFinite) {
		means[store.TestAccuracy] = accuracy
	}
	return nil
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
	return r.series.Add(step, r.Time(step), r.Model.Means(), means, summary.Histogram)
}

// meansOf names the means over the particles. If a standard one is not finite, the run has diverged.
func (r *runner) meansOf(s particles.Summary, step int64) (store.Means, error) {
	means := store.Means{}
	for i, mean := range r.Model.Means() {
		value := s.Sums[i].Value() / float64(s.Count)
		if !notFinite(value) {
			means[mean.Name] = value
		} else if i < len(model.StandardMeans) {
			return nil, &particles.DivergedError{Step: step}
		}
	}
	return means, nil
}

func barsOf(seen compare.Laws, n int) []measure.Histogram {
	bars := make([]measure.Histogram, len(seen.Marginals))
	for k, law := range seen.Marginals {
		bars[k] = law.Bars(n)
	}
	return bars
}
