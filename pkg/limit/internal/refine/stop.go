package refine

import (
	"cmp"
	"slices"
)

// Reason says why a refinement stopped.
type Reason int

// The reasons.
const (
	Unchecked Reason = iota // the work did not last for one refinement of each parameter
	Met                     // the errors are within the tolerance, and a lower one would lead to further runs
	Spent                   // the next refinement would overspend the budget
	Finest                  // the parameter is at its last level, or the next one needs too much memory
	BlewUp                  // a run at the parameter's next level did not stay finite
)

// Stop says why a refinement went no further.
type Stop struct {
	Reason    Reason
	Parameter string  // the name of the one with the largest error
	Lacking   float64 // if the budget is Spent, the further work that its next refinement needs
}

// stop explains the end of a refinement that has so much work left. If the tolerance is met but a lower one would
// lead to no further run, it gives the reason for that.
func (r *refinement) stop(left float64) Stop {
	if len(r.parameters) == 0 {
		return Stop{Reason: Finest}
	}
	worst := slices.MaxFunc(r.parameters, func(a, b *Parameter) int { return cmp.Compare(r.errorOf(a), r.errorOf(b)) })
	stop, stricter := Stop{Parameter: worst.Name}, *r
	stricter.Tolerance = 0
	switch {
	case stricter.choose(left) != nil:
		stop.Reason = Met
	case worst.Level >= worst.MaxLevel:
		stop.Reason = Finest
	case worst.failed && worst.failure != Spent:
		stop.Reason = worst.failure
	default:
		stop.Reason, stop.Lacking = Spent, r.cost*worst.expectedGrowth()-left
	}
	return stop
}

// failure says why a run failed. One that ran out of memory reports the same error as one that ran out of work.
func failure(spent, overspent bool) Reason {
	switch {
	case !spent:
		return BlewUp
	case overspent:
		return Spent
	}
	return Finest
}
