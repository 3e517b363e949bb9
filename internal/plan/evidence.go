package plan

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/internal/migrate"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/shell"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/internal/trained"
	"github.com/meanfield/meanfield/pkg/limit"
)

// evidence is the finished runs of a folder that differ only in N, ε and their seeds.
type evidence struct {
	Question
	stored   *store.Stored
	quantity rates.Quantity
	runs     [][]rates.Sample // for each run, its samples in the order of time
	finest   []rates.Sample   // the run whose times the plan is for
	diverged []size
}

// gather reads a folder, and refuses one that lacks what a plan needs.
func gather(q Question) (*evidence, error) {
	stored, err := store.Load(q.Dir)
	if err != nil {
		return nil, err
	}
	if stored.Kind != store.KindRun && stored.Kind != store.KindSweep {
		return nil, fmt.Errorf("%s holds no trained network; a plan needs the results of `coordinator run`", q.Dir)
	}
	e := &evidence{Question: q, stored: stored, quantity: rates.Named(q.Of)}
	if err := e.chooseRuns(); err != nil {
		return nil, err
	}
	// A flow cannot stand for the runs that take steps. Otherwise, the most times and then the shortest step are best.
	e.finest = slices.MaxFunc(e.runs, func(a, b []rates.Sample) int {
		first, second := a[0].Run.Epsilon, b[0].Run.Epsilon
		if first == 0 || second == 0 {
			return cmp.Compare(first, second)
		}
		return cmp.Or(len(a)-len(b), cmp.Compare(second, first))
	})
	if err := e.checkAlike(); err != nil {
		return nil, err
	}
	return e, e.checkQuantity()
}

// run is the one from which the advised run differs only in N and ε.
func (e *evidence) run() *store.Run { return e.finest[0].Run }

func (e *evidence) end() float64 { return e.finest[len(e.finest)-1].T }

func sizeOf(run *store.Run) size { return size{run.N, run.Epsilon} }

func (e *evidence) chooseRuns() error {
	points, err := trained.Points(e.stored, e.Where)
	if err != nil {
		return err
	}
	results, err := migrate.Read(e.Dir)
	if err != nil {
		return err
	}
	chosen := map[string]bool{}
	for _, i := range points {
		chosen[e.stored.Keys[i]] = true
	}
	lack, limits := errors.New("has no finished run; the command that began it resumes it"), results.LimitsByKey()
	for i := range results.Runs {
		run := &results.Runs[i]
		samples := rates.Samples(run, limits[run.LimitKey])
		switch {
		case !chosen[run.Key] || run.Status == store.Running:
		case run.Status == store.Diverged:
			e.diverged = append(e.diverged, sizeOf(run))
			lack = fmt.Errorf("has no N and ε at which every run finished without diverging: %s", run.Remedy())
		case run.LimitFailure != "":
			lack = fmt.Errorf("has no limit to compare with: %s", run.LimitFailure)
		case !slices.ContainsFunc(samples, func(s rates.Sample) bool { return s.State == nil || !s.Compared() }):
			e.runs = append(e.runs, samples)
		default:
			lack = errors.New("was not compared with its limit; run it in a new folder with observe.limit = true")
		}
	}
	// The seeds that survived beside one that diverged are a biased sample.
	e.runs = slices.DeleteFunc(e.runs, func(run []rates.Sample) bool {
		return slices.Contains(e.diverged, sizeOf(run[0].Run))
	})
	if len(e.runs) == 0 {
		return fmt.Errorf("%s %w", e.Dir, lack)
	}
	return nil
}

// decidesLimit reports whether runs that differ in a swept key cannot be fitted together.
func (e *evidence) decidesLimit(key string) bool {
	return !rates.IsSeed(key) && !rates.IsRateKey(key) || key == rates.EpsilonKey && e.run().Settings.Discrete
}

// checkAlike asks the user to choose, if the runs differ in more than a plan may change.
func (e *evidence) checkAlike() error {
	for _, samples := range e.runs {
		run, end := samples[0].Run, samples[len(samples)-1].T
		sameEnd := math.Abs(end-e.end()) <= (run.Settings.Model.StepTime()+e.run().Settings.Model.StepTime())/2
		for k, axis := range slices.Backward(e.stored.Axes) {
			value := e.run().Values[k]
			if run.Values[k] == value {
				continue
			}
			choice := "choose one, as with --where " + shell.Quote(axis.Key+"="+value.Text)
			if e.decidesLimit(axis.Key) {
				return fmt.Errorf("%s holds runs with several values of %s: %s", e.Dir, axis.Key, choice)
			}
			if !sameEnd && rates.IsRateKey(axis.Key) {
				return fmt.Errorf("%s holds runs that end at different times: %s", e.Dir, choice)
			}
		}
	}
	return nil
}

// checkQuantity refuses a quantity that the runs lack, or whose variance the limit lacks.
func (e *evidence) checkQuantity() error {
	known := []string{observe.Risk, observe.FunctionDistance}
	for _, q := range rates.Means(e.finest) {
		if q.Name != observe.Accuracy && q.Name != observe.TestAccuracy {
			known = append(known, q.Name)
		}
	}
	if !slices.Contains(known, e.Of) {
		return fmt.Errorf("--of %s: a plan from %s can be of %s", e.Of, e.Dir, strings.Join(known, ", "))
	}
	for _, s := range slices.Concat(e.runs...) {
		if !s.Records.Has(observe.FunctionDistance) {
			return fmt.Errorf("%s has no function distance at t = %.4g; run its experiment in a new folder", e.Dir, s.T)
		}
		if _, known := e.constants(s); !known && e.Of != observe.FunctionDistance {
			const problem = "%s has no predicted variance of %s at t = %.4g, since %s; --of %s needs none"
			return fmt.Errorf(problem, e.Dir, e.Of, s.T, s.State.WhyNoVariance(e.Of), observe.FunctionDistance)
		}
		if math.IsNaN(e.quantity.Distance(s)) {
			return fmt.Errorf("%s has no finite gap in %s at t = %.4g", e.Dir, e.Of, s.T)
		}
	}
	return nil
}

// constants gives A and B at a sample, or the bound of one that the limit could only bound. It fails if the limit lacks
// one that the run needs.
func (e *evidence) constants(s rates.Sample) (constants [2]float64, known bool) {
	variance := s.State.Records[e.Of].Variance
	if variance == nil {
		return constants, false
	}
	for j, part := range []limit.Part{variance.Particles, variance.Samples} {
		if part.Absent != "" && part.Bound == 0 && termsOf(s.Run).variance[j] > 0 {
			return constants, false
		}
		constants[j] = max(part.Value, part.Bound)
	}
	return constants, true
}

// sameTime allows for the rounding of observed times to whole steps.
func sameTime(a, b float64) bool { return math.Abs(a-b) <= 0.02*max(a, b) }

// at returns the sample of a run that stands for a time, if it has one.
func at(run []rates.Sample, t float64) (rates.Sample, bool) {
	i, _ := slices.BinarySearchFunc(run, t, func(s rates.Sample, t float64) int { return cmp.Compare(s.T, t) })
	if i == len(run) || i > 0 && t-run[i-1].T < run[i].T-t {
		i--
	}
	return run[i], sameTime(run[i].T, t)
}
