// Package refine runs a solver at finer and finer settings, and estimates its error from what changes.
//
// A solver has several knobs, such as its time step and its number of nodes. Each turn of one knob
// measures that knob's share of the error, and the next turn goes to the knob with the largest share.
package refine

import (
	"errors"
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// Table holds some quantities, a row for each time.
type Table [][]float64

// Fall says how a knob's error falls from level to level.
type Fall int

// The ways in which an error falls.
const (
	Steady   Fall = iota // at a rate that hardly changes
	Uneven               // fast, but one level may be no better than the last
	Wavering             // as if Random until the changes are small, and Steady from then on
	Random               // slowly, and as if each level were a new sample
)

// Knob is a setting that the solver reads from Level, which starts at 0.
type Knob struct {
	Level int
	Top   int  // the highest level
	Exact bool // the highest level has no error
	Fall  Fall
	// Turns is how many turns it gets, work allowing, however small its error seems: two samples,
	// or three, may agree by chance.
	Turns int

	changes []Table // from each turn
	growth  float64 // of the cost, in the last turn
	stuck   bool
}

// Goal says when to stop.
type Goal struct {
	Tolerance float64
	Budget    float64 // work in all
	First     float64 // work in all until each knob has had one turn, without which there is no estimate
	// If Growth is set, the budget is at most that many times the first run: a small problem is
	// refined as far as a middling one, and no further.
	Growth float64
	// If Enough is set, the budget falls to Patience once the error is below it, unless the budget
	// would plausibly bring the error down to the tolerance.
	Enough, Patience float64
	// If Suffices is set, the budget falls to Haste once it accepts the errors.
	Suffices func(values, errors Table) bool
	Haste    float64
	// Quick, if set, says how far the solution in Result.Quick may be from one with these values.
	Quick func(values Table) float64
}

// Scale is what the tolerance is multiplied by for a quantity: large ones are held to a relative error.
func Scale(value float64) float64 { return max(1, math.Abs(value)/10) }

// leastGrowth allows four doublings.
const leastGrowth = 40

// Result is the finest solution that was reached.
type Result[T any] struct {
	Values, Errors Table
	Detail         T
	// Quick is the detail of an early solution that is within Goal.Quick of the finest.
	Quick T
}

// Run refines until the goal is met. Solve reads the knobs and charges its work to the job.
func Run[T any](job *work.Job, knobs []*Knob, goal Goal, solve func() (Table, T, error)) (Result[T], error) {
	var best Result[T]
	var cost float64
	var quick Table
	turn := func(k *Knob) error {
		before := job.Spent
		values, detail, err := solve()
		if err == nil && slices.ContainsFunc(slices.Concat(values...), func(x float64) bool { return math.IsNaN(x - x) }) {
			err = ode.ErrBlowUp
		}
		if err != nil {
			return err
		}
		if k != nil {
			k.changes, k.growth = append(k.changes, change(best.Values, values)), (job.Spent-before)/cost
		}
		for _, earlier := range []Result[T]{{Values: values, Quick: detail}, {Values: best.Values, Quick: best.Detail}, {Values: quick, Quick: best.Quick}} {
			if goal.Quick != nil && earlier.Values != nil && largest(change(earlier.Values, values), values) <= goal.Quick(values) {
				quick, best.Quick = earlier.Values, earlier.Quick
			}
		}
		best.Values, best.Detail, cost = values, detail, job.Spent-before
		return nil
	}
	job.Allowed = job.Spent + goal.First/8
	if err := turn(nil); err != nil {
		return best, err
	}
	if goal.Growth > 0 {
		goal.Budget = min(goal.Budget, max(goal.Growth, leastGrowth)*cost)
	}
	for {
		k := choose(knobs, best.Values, goal, job.Spent, cost)
		if k == nil {
			break
		}
		if job.Allowed = goal.First; k.changes != nil {
			job.Allowed = 1.5 * goal.Budget
		}
		k.Level++
		if err := turn(k); err != nil {
			if k.changes == nil || !Stalled(err) {
				return best, err
			}
			k.Level, k.stuck = k.Level-1, true
		}
	}
	best.Errors, job.Allowed = estimate(knobs, best.Values, goal), math.Inf(1)
	return best, job.Err()
}

// estimate returns the errors of a solver that stops here.
func estimate(knobs []*Knob, values Table, goal Goal) Table {
	if errs := total(knobs, values); largest(errs, values) <= max(goal.Tolerance, goal.Enough) {
		return errs
	}
	// A solver that ran out of work may not have reached the rates that the estimate counts on.
	// Random samples count on none; every other knob's error is doubled.
	doubtful := slices.DeleteFunc(slices.Clone(knobs), func(k *Knob) bool { return k.random(values) })
	return total(slices.Concat(knobs, doubtful), values)
}

// Stalled reports whether an error may be the fault of the settings, rather than of the problem.
func Stalled(err error) bool { return errors.Is(err, work.ErrSpent) || errors.Is(err, ode.ErrBlowUp) }

// choose returns the knob to turn next, or nil.
func choose(knobs []*Knob, values Table, goal Goal, spent, cost float64) (next *Knob) {
	within := func(k *Knob, budget float64) bool {
		return !k.stuck && k.Level < k.Top && spent+cost*min(max(k.growth, 1.2), 4) <= budget
	}
	for _, k := range knobs {
		if k.changes == nil && k.Level < k.Top || len(k.changes) < k.Turns && within(k, goal.Budget) {
			return k
		}
	}
	worst, budget := largest(total(knobs, values), values), goal.Budget
	if worst <= goal.Enough && spent+1.3*cost*worst/goal.Tolerance > budget { // an error falls about as 1/work
		budget = min(budget, goal.Patience)
	}
	if goal.Suffices != nil && goal.Suffices(values, estimate(knobs, values, goal)) {
		budget = min(budget, goal.Haste)
	}
	var share, beyondReach float64
	for _, k := range knobs {
		own := largest(total([]*Knob{k}, values), values)
		if !within(k, budget) {
			beyondReach = max(beyondReach, own)
		} else if own > share {
			next, share = k, own
		}
	}
	if worst <= goal.Tolerance || share < beyondReach/3 {
		return nil
	}
	return next
}

func largest(t, values Table) (most float64) {
	for i, row := range t {
		for j, x := range row {
			most = max(most, x/Scale(values[i][j]))
		}
	}
	return most
}

func like(t Table) Table {
	zeros := make(Table, len(t))
	for i := range zeros {
		zeros[i] = make([]float64, len(t[i]))
	}
	return zeros
}

// change returns |after − before|. A difference may pass through 0 at one time by chance, so each
// entry is raised to those at the neighbouring times and to a share of the largest at any.
func change(before, after Table) Table {
	out := like(after)
	for j := range after[0] {
		var most float64
		for i := range after {
			difference := math.Abs(after[i][j] - before[i][j])
			most = max(most, difference/Scale(after[i][j]))
			for near := max(i-1, 0); near <= min(i+1, len(after)-1); near++ {
				out[near][j] = max(out[near][j], difference*min(1, Scale(after[near][j])/Scale(after[i][j])))
			}
		}
		for i := range out {
			out[i][j] = max(out[i][j], most/3*Scale(after[i][j]))
		}
	}
	return out
}

// total adds up the errors of the knobs, and that of rounding.
func total(knobs []*Knob, values Table) Table {
	sum := like(values)
	for i, row := range sum {
		for j := range row {
			row[j] = 1e-12 * max(1, math.Abs(values[i][j]))
		}
	}
	for _, k := range knobs {
		if k.Exact && k.Level == k.Top {
			continue
		}
		factors := k.factors(values)
		for i, row := range sum {
			for j := range row {
				var own float64
				for age, factor := range factors[:min(len(factors), len(k.changes))] {
					own = max(own, factor*k.changes[len(k.changes)-1-age][i][j])
				}
				row[j] += own
			}
		}
	}
	return sum
}

func (k *Knob) random(values Table) bool {
	const small = 3e-4
	return k.Fall == Random || k.Fall == Wavering && k.changes != nil && largest(k.changes[len(k.changes)-1], values) > small
}

// factors turns a knob's last changes, newest first, into bounds on the error that is left.
func (k *Knob) factors(values Table) []float64 {
	n := len(k.changes)
	// Each change measures a sample's error anew, and the fewer there are, the likelier that all fall short.
	switch random := k.random(values); {
	case random && n < 4:
		return []float64{4, 2.8, 1.8}
	case random && n == 4:
		return []float64{3, 2.1, 1.4, 0.9}
	case random:
		return []float64{2.4, 1.7, 1.1, 0.7, 0.4}
	}
	if n < 2 {
		return []float64{2}
	}
	ratio := func(age int) float64 {
		return min(largest(k.changes[n-1-age], values)/(largest(k.changes[n-2-age], values)+1e-300), 0.6)
	}
	// Changes that fall by q a turn leave q/(1−q) of the last. One that fell much faster than the
	// one before may have done so by chance, so what that one foretold counts too.
	q, before := ratio(0), 0.15
	least := 1.5
	if n > 2 {
		before = ratio(1)
		least = min(least, max(0.5, 5*before))
	}
	if k.Fall == Uneven {
		least = 2
	}
	return []float64{max(least, 3*q/(1-q)), min(10*q, 1.5*before*before/(1-before))}
}
