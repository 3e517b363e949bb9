// Package limit solves the N → ∞, ε → 0 limit of mean-field SGD, at the model's own finite dimension:
//
//	∂ₜρ = 2ξ(t) ∇·(ρ η∇Ψ_λ) + 2ξ(t) τ(t) ∇·(η∇ρ),    Ψ_λ(θ;ρ) = Ψ(θ;ρ) + λ‖θ‖²/2.
//
// [Solve] picks a solver, refines it until the tolerance is met or its budget is spent, and estimates the error that
// is left. Its [Solution] predicts, draws particles, moves tracers, and can be saved. [Flow] and [Descend] are the
// dynamics that stand between SGD and the tracers. [V], [U], [Potential], [Drift] and [Risk] are the quantities of the
// theory, and [LeastRisk] and [LeastRiskOf] are its statics.
//
// A particle is a row a, b, w1 … wd, and "rows" are particles one after another. Costs are in seconds of one core,
// computed from sizes. Results depend neither on the number of threads nor on the machine's speed.
package limit

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"

	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// DefaultTolerance is the error that a solver aims for unless told otherwise.
const DefaultTolerance = 1e-6

// Options tunes a solver. The zero value is the default.
type Options struct {
	Tolerance float64 // the error to aim for; a quantity above 10 may have it times a tenth of its size
	Effort    float64 // multiplies the budget after which a solver stops refining; 0 means 1
	Threads   int     // 0 means all
	// Progress, if set, is called after each run of the solver.
	Progress func(Progress)
}

// Progress says how far a solver has come.
type Progress struct {
	Share                float64 // of the budget that is spent
	RiskError, MeanError float64 // the largest over the times; +Inf until there is an estimate
}

func (o Options) filled() Options {
	o.Tolerance, o.Effort = cmp.Or(o.Tolerance, DefaultTolerance), cmp.Or(o.Effort, 1)
	return o
}

func (o Options) budget() float64 { return policy.Budget * o.Effort }

// Budget is the work that Solve may spend on refining a solution, in seconds of one core.
func (o Options) Budget() float64 { return o.filled().budget() }

// sideBudget is for each thing beside the solution itself.
func (o Options) sideBudget() float64 { return policy.SideShare * o.budget() }

// Point describes the limit at one time. Each error is the solver's own estimate.
type Point struct {
	T, Risk, RiskError        float64
	Means, MeanErrors         []float64 // in the order of the model's Means; NaN where one is not finite
	DataMeans, DataMeanErrors []float64 // in the order of the model's DataMeans

	// Five of the Means, by name.
	MeanNorm, MeanNorm2, MeanA, MeanB, MeanW1 float64
	// MeanError is the largest error of the standard means.
	MeanError float64
	// PredictionError is the root mean square error of ŷ over the data, and TracerError the mean error of a tracer.
	// Unlike the other errors they are likely values, with no margin, as a standard error is.
	PredictionError, TracerError float64
}

// Solution is the limit up to the last time that was asked for. It is safe for concurrent use.
type Solution struct {
	Solver     string // "reduced", "general", "grid" or "langevin"
	Converged  bool   // the errors of the risk and the standard means are within the tolerance
	Sampled    bool   // expectations are over a sample of the data, and not over their whole law
	Points     []Point
	Projection model.Projection
	Axes       []Axis   // the columns of Projection in which particles differ: the reduced space
	LeastRisk  *float64 // the least risk over all laws, where [LeastRisk] applies

	setting
	// fine is the solver's last run, which tracers follow. Everything else is quick: an earlier run, if one was close.
	fine, quick *history

	excess float64 // as in refine.Result

	cloudLock sync.Mutex
	clouds    []Cloud
}

// ErrTooCostly says that the budget did not last for one run of the solver, even with long steps.
var ErrTooCostly = errors.New("even the coarsest solution of the limit takes too much work: " +
	"standardize the data, shorten the time, or raise the effort")

// Solve returns the limit at the given times, which must not decrease.
func Solve(ctx context.Context, m *model.Model, times []float64, o Options) (*Solution, error) {
	p, err := newProblem(m, times, o)
	if err != nil {
		return nil, err
	}
	job := work.NewJob(ctx, o.Threads)
	defer job.Close()
	s, err := p.solve(job, p.budget(), max(p.budget(), policy.LeastOverdraft))
	if err != nil {
		return nil, explain(err)
	}
	if err := s.addDataMeans(job); err != nil {
		return nil, err
	}
	if isotropic(p.model) {
		least, _, err := bestLaw(job, p.model, p.Options)
		if err != nil {
			return nil, err
		}
		s.LeastRisk = &least
	}
	return s, nil
}

// The columns of a solver's table. After the means come the witnesses, and last how much lower the risk is on the
// sample that was trained on than on another.
const (
	riskColumn = refine.Risk
	firstMean  = riskColumn + 1
)

// steering is the number of columns that must meet the tolerance.
func steering() int { return firstMean + len(model.StandardMeans) }

// solve refines the problem within a budget, which its first runs may overdraw by so much.
func (p *problem) solve(job *work.Job, budget, overdraft float64) (*Solution, error) {
	name, knobs, solveOnce := p.solver(job)
	var err error
	p.witnesses, err = p.newWitnesses()
	if err != nil {
		return nil, err
	}
	// The knobs get what rounding and the target's integrals leave of the tolerance.
	floor := policy.UsualValue * p.roundingError()
	goal := refine.Goal{Tolerance: max((1-policy.TargetShare)*p.Tolerance-floor, floor), Budget: budget}
	goal.Steering, goal.Overdraft = steering(), overdraft
	goal.Pooled = witnessColumns + 1 // and the last, whose error is not used
	if p.Progress != nil {
		goal.Report = func(errs refine.Table) { p.Progress(progressOf(min(job.Spent/budget, 1), errs)) }
	}
	var recent drafts
	result, err := refine.Run(job, knobs, goal, func() (refine.Table, run, error) {
		values, r, err := solveOnce()
		if err == nil && !p.summed() && r.Scattered == 0 && isFinite(values[len(values)-1][:steering()]) {
			recent = recent.with(p, values, r)
		}
		return values, r, err
	})
	if errors.Is(err, work.ErrSpent) {
		p.sketching = true
		result, err = refine.Once(job, goal, solveOnce)
	}
	if err != nil {
		return nil, err
	}
	p.addOtherErrors(result)
	if p.hasWildTails() {
		p.doubtTails(job, result)
	}
	values, errs, err := interpolate(p.anchors, p.times, result.Values, result.Errors)
	if err != nil {
		return nil, err
	}
	s := &Solution{Solver: name, Converged: true, setting: p.setting, excess: result.Excess}
	for i, t := range p.times {
		s.Points = append(s.Points, p.newPoint(t, values[i], errs[i]))
		p.judge(&s.Points[i], values[i], errs[i])
		for q := range steering() {
			s.Converged = s.Converged && errs[i][q] <= p.Tolerance*refine.Scale(values[i][q])
		}
	}
	var quick *run
	if len(recent) > 1 {
		quick = &recent[0].Detail
	}
	result.Detail.Spent = job.Spent
	s.open(job, result.Detail, quick)
	return s, job.Err()
}

// addOtherErrors adds what no knob measures: rounding, the target's integrals, and the gap between two samples.
// A network can fit a small sample at every level, so only that gap shows the error.
func (p *problem) addOtherErrors(result refine.Result[run]) {
	gap, target := 0.0, result.Detail.Field.Describe().TargetError
	for _, row := range result.Values {
		gap = max(gap, row[len(row)-1]/refine.Scale(row[riskColumn]))
	}
	for i, row := range result.Values {
		for q, value := range row {
			if math.IsInf(value, 0) {
				row[q] = math.NaN()
			}
			result.Errors[i][q] += (gap+target)*refine.Scale(value) + p.roundingError()*max(1, math.Abs(value))
		}
	}
}

func progressOf(share float64, errs refine.Table) Progress {
	if errs == nil {
		return Progress{share, math.Inf(1), math.Inf(1)}
	}
	progress := Progress{Share: share}
	for _, row := range errs {
		progress.RiskError = max(progress.RiskError, row[riskColumn])
		progress.MeanError = max(progress.MeanError, slices.Max(row[firstMean:steering()]))
	}
	return progress
}

func (p *problem) newPoint(t float64, values, errs []float64) Point {
	means := p.model.Means()
	point := Point{
		T: t, Risk: values[riskColumn], RiskError: errs[riskColumn],
		Means:      slices.Clone(values[firstMean:][:len(means)]),
		MeanErrors: slices.Clone(errs[firstMean:][:len(means)]),
		MeanError:  slices.Max(errs[firstMean:steering()]),
	}
	named := map[string]*float64{
		"mean_norm": &point.MeanNorm, "mean_norm2": &point.MeanNorm2,
		"mean_a": &point.MeanA, "mean_b": &point.MeanB, "mean_w1": &point.MeanW1,
	}
	for i, mean := range model.StandardMeans {
		if field, found := named[mean.Name]; found {
			*field = point.Means[i]
		}
	}
	return point
}

func explain(err error) error {
	switch {
	case errors.Is(err, work.ErrSpent):
		return ErrTooCostly
	case errors.Is(err, ode.ErrBlowUp):
		return errors.New("the limit blows up: its particles or its risk leave the range of floating point")
	}
	return err
}
