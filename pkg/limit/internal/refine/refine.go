// Package refine runs a solver at finer and finer settings, and estimates its error from what changes.
//
// A solver has several knobs, such as its time step and its number of nodes. Each turn of one knob
// measures that knob's share of the error, and the next turn goes to the knob with the largest share.
package refine

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// Table holds some quantities, a row for each time.
type Table [][]float64

// Risk is the column of the risk, in a Table of several times.
const Risk = 0

// Goal says when to stop.
type Goal struct {
	Tolerance float64
	Budget    float64
	// Steering is how many of the first quantities must meet the tolerance. The others only get estimates. 0 means all.
	Steering int
	// Overdraft is the further work that the first turn of each knob may take, since there is no estimate without them.
	Overdraft float64
	// Pooled is how many of the last quantities are judged together, so that their changes cannot all be 0 by chance.
	Pooled int
	// Report, if set, is shown the errors after each run. They are nil until each knob has had a turn.
	Report func(errors Table)
}

// Scale is what the tolerance is multiplied by for a quantity: large ones are held to a relative error.
func Scale(value float64) float64 { return max(1, math.Abs(value)/policy.LargeValue) }

// Result is the finest solution that was reached.
type Result[T any] struct {
	Values, Errors Table
	Detail         T
	// Excess is the factor by which the error would yet fall before an endless budget were left unspent.
	Excess float64
}

// refinement is the state between two runs.
type refinement struct {
	Goal
	knobs  []*Knob
	values Table
	cost   float64 // of the last run
}

// Run refines until the goal is met. Solve reads the knobs and charges its work to the job. If that does not last
// for a turn of each knob, the errors are as large as the values. If the first run shows that it will not, the error
// is work.ErrSpent.
func Run[T any](job *work.Job, knobs []*Knob, goal Goal, solve func() (Table, T, error)) (best Result[T], err error) {
	r := refinement{Goal: goal, knobs: knobs}
	end := job.Spent + goal.Budget
	defer func() { job.Allowed = math.Inf(1) }()
	// The first run turns no knob.
	for k := new(Knob); k != nil; k = r.choose(end - job.Spent) {
		needed := k.changes == nil
		job.Allowed = end
		if r.values == nil {
			job.Allowed = job.Spent + policy.FirstShare*(goal.Budget+goal.Overdraft)
		} else if needed {
			job.Allowed += goal.Overdraft
		}
		levels := r.stride(k, end-job.Spent)
		k.Level += levels
		before := job.Spent
		values, detail, err := solve()
		if err == nil && !r.finite(values) {
			err = ode.ErrBlowUp
		}
		switch {
		case err == nil:
			r.record(k, levels, values, job.Spent-before)
			best = Result[T]{values, r.total(knobs...), detail, r.excess()}
			r.report(best.Errors)
		case !needed && (errors.Is(err, work.ErrSpent) || errors.Is(err, ode.ErrBlowUp)):
			k.Level -= levels
			k.stuck = true
		case best.Values != nil && errors.Is(err, work.ErrSpent):
			k.Level -= levels
			best.Errors, best.Excess = r.unknown(), math.Inf(1)
			return best, nil
		default:
			return best, err
		}
	}
	return best, nil
}

// Once runs a solver a single time, for values whose errors are as large as they are.
func Once[T any](job *work.Job, goal Goal, solve func() (Table, T, error)) (Result[T], error) {
	job.Allowed = job.Spent + max(goal.Budget, goal.Overdraft)
	defer func() { job.Allowed = math.Inf(1) }()
	values, detail, err := solve()
	r := refinement{Goal: goal, values: values}
	if errors.Is(err, ode.ErrBlowUp) || err == nil && !r.finite(values) {
		err = work.ErrSpent // shorter steps might have lasted
	}
	if err != nil {
		return Result[T]{}, err
	}
	return Result[T]{values, r.unknown(), detail, math.Inf(1)}, nil
}

// unknown is the error of values that could not be checked: each may be off by as much as the largest of them.
func (r *refinement) unknown() Table {
	var size float64
	for _, row := range r.values {
		size = max(size, floats.Norm(r.steering(row), math.Inf(1)))
	}
	errs := like(r.values)
	for i, row := range r.values {
		for j, value := range row {
			errs[i][j] = max(size, math.Abs(value))
		}
	}
	return errs
}

// finite reports whether all the quantities that steer are.
func (r *refinement) finite(t Table) bool {
	return !slices.ContainsFunc(t, func(row []float64) bool {
		sum := floats.Sum(r.steering(row))
		return math.IsNaN(sum) || math.IsInf(sum, 0)
	})
}

func (r *refinement) steering(row []float64) []float64 { return row[:cmp.Or(r.Steering, len(row))] }

func (r *refinement) record(k *Knob, levels int, values Table, cost float64) {
	before := r.values
	r.values = values
	if before != nil {
		if k.behind { // it has made that turn before
			k.changes, k.behind = k.changes[1:], false
		}
		changed := change(before, values, k.Fall != Random, r.Pooled)
		k.changes = slices.Insert(k.changes, 0, turn{changed, r.largest(changed), levels})
		k.growth = math.Pow(cost/max(r.cost, work.Nanosecond), 1/float64(levels))
	}
	r.cost = cost
}

func (r *refinement) report(errors Table) {
	if slices.ContainsFunc(r.knobs, func(k *Knob) bool { return !k.measured() }) {
		errors = nil
	}
	if r.Report != nil {
		r.Report(errors)
	}
}

// largest is the largest of the entries that steer, each in units of its quantity's Scale.
func (r *refinement) largest(t Table) (most float64) {
	for i, row := range t {
		for j, x := range r.steering(row) {
			most = max(most, x/Scale(r.values[i][j]))
		}
	}
	return most
}

// total is the error of some knobs together. Those of samples are independent of each other and of the rest, and add
// as squares.
func (r *refinement) total(knobs ...*Knob) Table {
	sum := like(r.values)
	for i, row := range sum {
		for j := range row {
			var random, systematic float64
			for _, k := range knobs {
				if k.Fall == Random {
					random = math.Hypot(random, k.errorAt(i, j))
				} else {
					systematic += k.errorAt(i, j)
				}
			}
			row[j] = math.Hypot(random, systematic)
		}
	}
	return sum
}

func like(t Table) Table {
	zeros := make(Table, len(t))
	for i := range zeros {
		zeros[i] = make([]float64, len(t[i]))
	}
	return zeros
}

// change returns |after − before|. A difference may pass through 0 at one time by chance, so each
// entry is raised to a share of the largest at any, and if it must stand alone, to those at the neighbouring times.
// The last columns, which are pooled, are not raised.
func change(before, after Table, alone bool, pooled int) Table {
	out := like(after)
	for j := range after[0] {
		difference := func(i int) float64 { return math.Abs(after[i][j] - before[i][j]) }
		worst := 0
		for i := range after {
			if difference(i)/Scale(after[i][j]) > difference(worst)/Scale(after[worst][j]) {
				worst = i
			}
		}
		for i := range after {
			out[i][j] = difference(i)
			if j >= len(after[0])-pooled {
				continue
			}
			out[i][j] = max(out[i][j], policy.TimeShare*difference(worst)*after.carry(worst, i, j))
			for near := max(i-1, 0); alone && near <= min(i+1, len(after)-1); near++ {
				out[i][j] = max(out[i][j], difference(near)*min(1, after.carry(near, i, j)))
			}
		}
	}
	return out
}

// carry is the factor by which an error of quantity j at one time counts at another. A risk is the square of a
// residual, so as it falls, its error falls at least as its root.
func (t Table) carry(from, to, j int) float64 {
	if j == Risk && t[to][j] > 0 && t[to][j] < t[from][j] {
		return math.Sqrt(t[to][j] / t[from][j])
	}
	return Scale(t[to][j]) / Scale(t[from][j])
}
