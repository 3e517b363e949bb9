// Package refine runs a solver at finer and finer discretisations, and estimates its error from the changes.
//
// A solver has several discretisation parameters, such as its time step and its number of nodes. Each run refines
// exactly one of them, so the change in the results measures the error that this parameter causes. Every parameter is
// refined once. After that, the one with the largest error is refined, until the errors add up to less than the
// tolerance or the next run would overspend the budget.
//
// convergence.go turns changes into errors, and choose.go decides which parameter is next.
package refine

import (
	"errors"
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// Goal says when to stop, and what is known of the quantities.
type Goal struct {
	Tolerance float64
	Budget    float64 // the work of all runs together
	// Overdraft is further work that only the first refinement of each parameter may use. Without those there is no
	// estimate at all.
	Overdraft float64

	// Controlled names the quantities that must meet the tolerance. The others only get estimates. Nil means all.
	Controlled []string
	// Square names a quantity that is the square of a residual, as a risk is. As it falls, so does its error, at least
	// as its square root.
	Square string
	// Pooled names quantities whose errors the caller will average. They cannot all be small by chance, so they need
	// no protection against that.
	Pooled []string

	// Report, if set, is given the errors after each run. They are nil until every parameter has been refined.
	Report func(errors Table)
}

// Result is the finest run that was completed.
type Result[T any] struct {
	Values, Errors Table
	Detail         T // whatever else the solver returned from that run
	Stop           Stop
}

// refinement is the state between two runs.
type refinement struct {
	Goal
	parameters []*Parameter
	values     Table   // of the last run
	cost       float64 // of the last run
}

// Run refines until the goal is met. Solve reads the parameters, charges its work to the job, and returns the same
// quantities each time.
//
// If the work does not last for one refinement of each parameter, the errors are as large as the values. If the first
// run is already too costly for that, Run returns work.ErrSpent.
func Run[T any](job *work.Job, parameters []*Parameter, goal Goal, solve func() (Table, T, error)) (Result[T], error) {
	defer func() { job.Allowed = math.Inf(1) }()
	r := refinement{Goal: goal, parameters: parameters}
	end := job.Spent + goal.Budget
	var detail T
	// attempt makes one run, which is cut off when the job's work passes allowed.
	attempt := func(allowed float64) error {
		job.Allowed = allowed
		before := job.Spent
		values, own, err := solve()
		if err != nil {
			return err
		}
		if !goal.finite(values) {
			return ode.ErrBlowUp
		}
		r.values, r.cost, detail = values, job.Spent-before, own
		return nil
	}
	if err := attempt(job.Spent + policy.FirstShare*(goal.Budget+goal.Overdraft)); err != nil {
		return Result[T]{}, err
	}
	r.report()
	for p := r.choose(end - job.Spent); p != nil; p = r.choose(end - job.Spent) {
		allowed, first, previous := end, p.changes == nil, r
		if first {
			allowed += goal.Overdraft
		}
		p.Level++
		err := attempt(allowed)
		if err == nil {
			r.record(p, previous)
			r.report()
			continue
		}
		p.Level--
		spent := errors.Is(err, work.ErrSpent)
		switch {
		case first && spent:
			return Result[T]{r.values, goal.Unknown(r.values), detail, Stop{Reason: Unchecked}}, nil
		case first || !spent && !errors.Is(err, ode.ErrBlowUp):
			return Result[T]{}, err
		}
		p.failed, p.failure = true, failure(spent, job.Spent > allowed)
	}
	return Result[T]{r.values, r.errors(), detail, r.stop(end - job.Spent)}, nil
}

// Once runs a solver a single time. Nothing checks its values, so their errors are as large as they are.
func Once[T any](job *work.Job, goal Goal, solve func() (Table, T, error)) (Result[T], error) {
	job.Allowed = job.Spent + max(goal.Budget, goal.Overdraft)
	defer func() { job.Allowed = math.Inf(1) }()
	values, detail, err := solve()
	if errors.Is(err, ode.ErrBlowUp) || err == nil && !goal.finite(values) {
		err = work.ErrSpent // with more work, shorter steps might have stayed finite
	}
	if err != nil {
		return Result[T]{}, err
	}
	return Result[T]{values, goal.Unknown(values), detail, Stop{Reason: Unchecked}}, nil
}

// maximum returns the largest value of f over the controlled entries of a table.
func (g Goal) maximum(t Table, f func(name string, i int) float64) (most float64) {
	for name, values := range t {
		if g.Controlled != nil && !slices.Contains(g.Controlled, name) {
			continue
		}
		for i := range values {
			most = max(most, f(name, i))
		}
	}
	return most
}

// size is the largest magnitude of a controlled quantity.
func (g Goal) size(t Table) float64 {
	return g.maximum(t, func(name string, i int) float64 { return math.Abs(t[name][i]) })
}

func (g Goal) finite(t Table) bool { return g.size(t) < math.Inf(1) }

// Unknown is the error of values that could not be checked: each may be off by as much as the largest of them.
func (g Goal) Unknown(t Table) Table {
	size := g.size(t)
	return t.Map(func(name string, i int) float64 { return max(size, math.Abs(t[name][i])) })
}

// record notes what the refinement of a parameter changed since the previous run.
func (r *refinement) record(p *Parameter, previous refinement) {
	differences := r.differences(previous.values, r.values, !p.isSample())
	largest := r.largest(func(name string, i int) float64 { return differences[name][i] })
	p.changes = slices.Insert(p.changes, 0, change{differences, largest})
	p.growth = r.cost / max(previous.cost, work.Nanosecond)
}

func (r *refinement) report() {
	switch {
	case r.Report == nil:
	case slices.ContainsFunc(r.parameters, func(p *Parameter) bool { return !p.measured() }):
		r.Report(nil)
	default:
		r.Report(r.errors())
	}
}

// largest returns the largest value of f over the controlled entries, each in units of its Scale.
func (r *refinement) largest(f func(name string, i int) float64) float64 {
	return r.maximum(r.values, func(name string, i int) float64 { return f(name, i) / Scale(r.values[name][i]) })
}

// errors is the estimate for each entry of the last run.
func (r *refinement) errors() Table { return r.values.Map(combined(r.parameters)) }

// errorOf is the largest error that some parameters cause together, in the units of the tolerance.
func (r *refinement) errorOf(parameters ...*Parameter) float64 {
	return r.largest(combined(parameters))
}

// combined gives the error that some parameters cause together in an entry. Systematic errors may all have the same
// sign, so they are added. Random ones are independent of each other and of the rest, so their squares are added.
func combined(parameters []*Parameter) func(name string, i int) float64 {
	return func(name string, i int) float64 {
		var random, systematic float64
		for _, p := range parameters {
			if p.isSample() {
				random = math.Hypot(random, p.errorAt(name, i))
			} else {
				systematic += p.errorAt(name, i)
			}
		}
		return math.Hypot(random, systematic)
	}
}
