// Package limit solves the N → ∞, ε → 0 limit of mean-field SGD, at the model's own finite dimension:
//
//	∂ₜρ = 2ξ(t) ∇·(ρ η∇Ψ_λ) + 2ξ(t) τ(t) ∇·(η∇ρ),    Ψ_λ(θ;ρ) = Ψ(θ;ρ) + λ‖θ‖²/2.
//
// Here ρ is the law of a particle θ = (a, b, w), Ψ is the potential, λ the weight decay, ξ the schedule, η the rates of
// a, b and w, and τ the temperature. docs/mathematics.md derives the equation, and docs/solvers.md gives the methods.
//
// # How it is solved
//
// The law is represented by nodes, which are weighted particles. At time 0 they are a quadrature rule for the starting
// law ρ₀. Each node then follows an ODE, whose right side is an expectation over the data that depends on all nodes.
// With temperature they also diffuse. If the data are symmetric, a node needs only a few reduced coordinates: under a
// target that reads only x₁, those are a, b, w₁ and the norm of the rest of w.
//
// The number of nodes, the time step and the accuracy of the expectation are discretisation parameters. [Solve] runs
// the whole integration again and again, with one parameter refined each time, until the risk and the standard means
// meet the tolerance or the budget is spent. The changes between these runs give every result its error. A caller can
// add results of its own as an [Observable].
//
// With Options.Discrete only N → ∞: the nodes take the model's own steps of size ε, on its own samples.
//
// # What a solution gives
//
// A [Solution] has a [Point] for each time. It also keeps the residual y − ŷ at every time step. Given those, any
// particle moves on its own, so the solution can move tracers, draw particles and predict without solving again.
//
// [Flow] and [Descend] move a finite set of particles without sample noise, which is what lies between SGD and the
// tracers. [V], [U], [Potential], [Drift] and [Risk] evaluate the functions of the theory. [LeastRisk] and
// [LeastRiskOf] minimise the risk directly.
//
// # Conventions
//
// A particle is a row a, b, w1 … wd, and a slice called rows holds particles one after another. With k outputs a is k
// numbers, and so are the label, the prediction and the residual of each sample. In reduced coordinates
// the row has a, b, the signed coordinates and the norm of each block. The signed coordinates are those of w along the
// directions that the labels depend on. A block is a set of other coordinates, of which only the norm matters.
//
// A run is one integration from time 0 to the end. To replay it is to move other particles by its recorded residuals.
//
// Work is measured in seconds of one core, but it is computed from the sizes of the loops and never read from a clock.
// So results depend neither on the number of threads nor on the machine's speed.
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
	Tolerance float64 // the absolute error to aim for; a value v above 10 is allowed v/10 times as much
	Effort    float64 // multiplies the budget after which a solver stops refining; 0 means 1
	Threads   int     // 0 means all
	// Discrete makes Solve keep the model's ε, batch and samples, so that only N → ∞. Any time then stands for the
	// nearest step.
	Discrete bool
	// Progress, if set, is called after each run of the solver.
	Progress func(Progress)
}

// Progress says how far a solver has come.
type Progress struct {
	Share                float64 // the fraction of the budget that is spent
	RiskError, MeanError float64 // the largest over the times; +Inf until there is an estimate
}

func (o Options) filled() Options {
	o.Tolerance, o.Effort = cmp.Or(o.Tolerance, DefaultTolerance), cmp.Or(o.Effort, 1)
	return o
}

func (o Options) budget() float64 { return policy.Budget * o.Effort }

// overdraft is the further work that the first refinement of each parameter may use.
func (o Options) overdraft() float64 { return max(o.budget(), policy.LeastOverdraft) }

// Budget is the most work that Solve may spend on refining a solution, in seconds of one core.
func (o Options) Budget() float64 { return o.filled().budget() + o.filled().overdraft() }

// SpreadBudget is the most work that Spread may spend on a solution that took so much.
func (o Options) SpreadBudget(solving float64) float64 {
	return max(policy.SpreadShare*solving, policy.LeastSpreadBudget*max(o.Effort, 1))
}

// sideBudget is the work for each task beside the refinement, such as the clouds.
func (o Options) sideBudget() float64 { return policy.SideShare * o.budget() }

// Solution is the limit up to the last time that was asked for. It is safe for concurrent use.
type Solution struct {
	Solver     string           // "reduced", "general", "grid", "langevin" or "discrete"
	Converged  bool             // the errors of the risk and the standard means are within the tolerance
	Bottleneck Bottleneck       // what keeps them from being smaller
	Sampled    bool             // expectations are over a sample of the data, and not over their whole law
	Points     []Point          // one for each time that was asked for
	Projection model.Projection // the few coordinates in which a network's particles are compared with the limit
	Axes       []Axis           // the columns of Projection in which particles differ
	LeastRisk  *float64         // the least risk over all laws, where [LeastRisk] applies

	setting
	// fine replays the solver's last run, and moves the tracers. quick serves predictions and draws. It replays an
	// earlier and cheaper run if one was close enough, and is otherwise the same.
	fine, quick *history

	cloudLock sync.Mutex
	clouds    []Cloud
}

// ErrTooCostly says that the budget did not last for one run of the solver, even with long steps.
var ErrTooCostly = errors.New("even the coarsest solution of the limit takes too much work: " +
	"shorten the time, raise the effort, or standardize the features if they are large")

// Solve returns the limit at the given times, which must not decrease. Each of its Points has the risk, the model's
// means and the given observables.
func Solve(
	ctx context.Context, m *model.Model, times []float64, o Options, observables ...Observable,
) (*Solution, error) {
	p, err := newProblem(m, times, o)
	if err != nil {
		return nil, err
	}
	if err := p.checkObservables(observables); err != nil {
		return nil, err
	}
	p.observables = observables
	job := work.NewJob(ctx, o.Threads)
	defer job.Close()
	solve := p.solveChecked
	if o.Discrete {
		solve = p.solveDiscrete
	}
	s, err := solve(job)
	if err != nil {
		return nil, explain(err)
	}
	if err := s.checkOwnMeans(job); err != nil {
		return nil, err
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

// solve refines the problem within a budget. The runs without which there is no estimate may exceed it by overdraft.
func (p *problem) solve(job *work.Job, budget, overdraft float64) (*Solution, error) {
	name, parameters, solveOnce := p.solver(job)
	var err error
	p.tests, err = p.newTestPoints()
	if err != nil {
		return nil, err
	}
	// Rounding and the integrals of the target use up a part of the tolerance. The parameters get the rest.
	floor := policy.UsualValue * p.roundingError()
	goal := newGoal(max((1-policy.TargetShare)*p.Tolerance-floor, floor), budget, overdraft)
	goal.Tolerance = max(goal.Tolerance, policy.WorthRefining*p.check.size())
	if p.Progress != nil {
		goal.Report = func(errs refine.Table) { p.Progress(progressOf(min(job.Spent/p.budget(), 1), errs)) }
	}
	var coarse coarseSolutions
	result, err := refine.Run(job, parameters, goal, func() (refine.Table, run, error) {
		values, r, err := solveOnce()
		// An earlier run may serve in place of the last if their means agree. Two that rest on samples, of the data or
		// of the start, can agree by chance, so they are no candidates.
		deterministic := !p.data.summed() && r.Nodes.Kind != sampledNodes
		if err == nil && deterministic && isFinite(entries(values, controlled(), len(p.stops)-1)) {
			coarse = coarse.with(p, values, r)
		}
		return values, r, err
	})
	if errors.Is(err, work.ErrSpent) {
		p.lastResort = true
		result, err = refine.Once(job, goal, solveOnce)
	}
	if err != nil {
		return nil, err
	}
	blame := p.addOtherErrors(result)
	// The floor stopped the refinement, and not the tolerance.
	if blame.Cause == ByTolerance && goal.Tolerance == floor {
		blame.Bottleneck = Bottleneck{Cause: ByRounding}
	}
	p.check.widen(p, goal, result, blame)
	if p.tailsMayDominate() {
		p.addTailErrors(job, result)
		blame.after(ByTails, result.Values, result.Errors)
	}
	values, errs, err := interpolate(p.solvedTimes, p.times, result.Values, result.Errors)
	if err != nil {
		return nil, err
	}
	blame.after(ByInterpolation, values, errs)
	s := &Solution{Solver: name, Converged: true, Bottleneck: blame.Bottleneck, setting: p.setting}
	for i := range p.times {
		s.Points = append(s.Points, p.pointAt(i, values, errs))
		for _, name := range goal.Controlled {
			s.Converged = s.Converged && errs[name][i] <= p.Tolerance*refine.Scale(values[name][i])
		}
	}
	result.Detail.Spent = job.Spent
	s.open(job, result.Detail, coarse.coarsest())
	s.addReplayErrors(job, p.tests, values)
	return s, job.Err()
}

// newGoal returns the goal for the results that an observer computes.
func newGoal(tolerance, budget, overdraft float64) refine.Goal {
	return refine.Goal{
		Tolerance: tolerance, Budget: budget, Overdraft: overdraft,
		Controlled: controlled(), Square: riskName, Pooled: slices.Concat(testPredictions, testTracers),
	}
}

// addOtherErrors adds the errors that no refinement shows: rounding, the integrals of the target, and overfitting.
// A network may fit its sample of the data perfectly at every size that was tried. The runs then agree, and only the
// gap to the risk on an independent sample shows that they are wrong.
func (p *problem) addOtherErrors(result refine.Result[run]) *blame {
	gap, target := 0.0, result.Detail.Field.Describe().TargetError
	for i, risk := range result.Values[riskName] {
		gap = max(gap, result.Values[sampleGapName][i]/refine.Scale(risk))
	}
	add := func(errorOf func(value float64) float64) {
		for name, values := range result.Values {
			for i, value := range values {
				result.Errors[name][i] += errorOf(value)
			}
		}
	}
	// A larger sample closes the gap, so whatever stopped the refinement is to blame for that too.
	add(func(value float64) float64 { return gap * refine.Scale(value) })
	blame := p.blameRefinement(result)
	add(func(value float64) float64 { return target * refine.Scale(value) })
	if target > policy.TargetShare*p.Tolerance && !result.Detail.Sampled {
		blame.after(ByTarget, result.Values, result.Errors)
	} else { // a lower tolerance makes the integrals more accurate, and a larger sample misses less of the target
		if target > blame.largest && blame.Cause == ByBudget {
			blame.Parameter = OfData
		}
		blame.largest = largestError(result.Values, result.Errors)
	}
	add(func(value float64) float64 { return p.roundingError() * max(1, math.Abs(value)) })
	blame.after(ByRounding, result.Values, result.Errors)
	return blame
}

func progressOf(share float64, errs refine.Table) Progress {
	if errs == nil {
		return Progress{share, math.Inf(1), math.Inf(1)}
	}
	progress := Progress{Share: share, RiskError: slices.Max(errs[riskName])}
	for _, mean := range model.StandardMeans {
		progress.MeanError = max(progress.MeanError, slices.Max(errs[mean.Name]))
	}
	return progress
}

var errBlowsUp = errors.New("the limit blows up: its particles or its risk leave the range of floating point")

func explain(err error) error {
	switch {
	case errors.Is(err, work.ErrSpent):
		return ErrTooCostly
	case errors.Is(err, ode.ErrBlowUp):
		return errBlowsUp
	}
	return err
}
