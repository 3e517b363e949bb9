package refine

import (
	"cmp"
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
)

// choose returns the knob to turn next with the work that is left, or nil.
func (r *refinement) choose(left float64) *Knob {
	open := func(k *Knob) bool {
		return !k.stuck && k.Level < k.Top && r.cost*k.expectedGrowth() <= left
	}
	samples := slices.DeleteFunc(slices.Clone(r.knobs), func(k *Knob) bool { return k.Fall != Random || !open(k) })
	if k := r.needed(samples); k != nil {
		return k
	}
	var next *Knob
	var beyondReach float64
	for _, k := range r.knobs {
		if !open(k) {
			beyondReach = max(beyondReach, r.share(k))
		} else if next == nil || r.share(k) > r.share(next) {
			next = k
		}
	}
	if next == nil || r.share(r.knobs...) <= r.Tolerance || r.share(next) < policy.WorthTurning*beyondReach {
		return nil
	}
	if next.Fall != Random {
		r.turnBack(func(k *Knob) bool { return k != next && r.share(k) <= policy.SpareShare*r.Tolerance })
		return next
	}
	// A turn of another knob pays if its error exceeds what the samples would lose by the dearer runs.
	final := max(r.forecast(samples, left), r.Tolerance, beyondReach)
	settled := func(k *Knob) bool { return r.share(k) <= policy.SettledShare*final*math.Sqrt(k.expectedGrowth()-1) }
	for _, k := range r.knobs {
		if k.Fall != Random && open(k) && !k.behind && !settled(k) {
			return k
		}
	}
	r.turnBack(settled)
	return next
}

// turnBack undoes the last turn of each settled knob. It served only to measure, and would make later runs dearer.
func (r *refinement) turnBack(settled func(*Knob) bool) {
	for _, k := range r.knobs {
		if k.Fall == Steady && k.changes != nil && k.Level < k.Top && !k.behind && settled(k) {
			k.Level--
			r.cost /= k.expectedGrowth()
			k.behind = true
		}
	}
}

// needed returns a knob that must be turned before the errors mean anything, or nil.
func (r *refinement) needed(samples []*Knob) *Knob {
	for _, k := range samples {
		if r.cost <= policy.CheapShare*r.Budget && (len(k.changes) < policy.RandomTurns || r.share(k) > r.Tolerance) {
			return slices.MinFunc(samples, func(a, b *Knob) int { return cmp.Compare(a.Level, b.Level) })
		}
	}
	for _, k := range r.knobs {
		if !k.measured() {
			return k
		}
	}
	for _, k := range samples {
		if len(k.changes) < policy.RandomTurns {
			return k
		}
	}
	return nil
}

// stride is how many levels a turn takes. A sample's last two doublings become one, which saves a third of the work.
func (r *refinement) stride(k *Knob, left float64) int {
	if k.Fall != Random || k.Exact || len(k.changes) < policy.RandomTurns {
		return 1
	}
	growth := k.expectedGrowth()
	double := r.cost * growth * growth
	last := k.Level+2 == k.Top || k.Level+2 < k.Top && r.cost*growth+double*growth > left
	alone := r.share(k) > math.Sqrt(k.gain())*max(r.share(r.knobs...)-r.share(k), r.Tolerance)
	if last && alone && double*policy.LeastGrowth <= left {
		return 2
	}
	return 1
}

// excess is the error of the knobs that can still be turned, over that at which they no longer would be.
func (r *refinement) excess() float64 {
	open, enough := []*Knob{}, r.Tolerance
	for _, k := range r.knobs {
		if k.Level < k.Top {
			open = append(open, k)
		} else {
			enough = max(enough, policy.WorthTurning*r.share(k))
		}
	}
	return r.share(open...) / enough
}

// share is the largest error that some knobs make together.
func (r *refinement) share(knobs ...*Knob) float64 { return r.largest(r.total(knobs...)) }

// forecast is the error that the samples will have when the work is spent. The last run then takes half of it.
func (r *refinement) forecast(samples []*Knob, left float64) (total float64) {
	doublings := max(math.Log2(left/2/r.cost), 0) / float64(len(samples))
	for _, k := range samples {
		turns := min(doublings, float64(k.Top-k.Level))
		if !k.Exact || turns < float64(k.Top-k.Level) {
			total += r.share(k) / math.Pow(k.gain(), turns/2)
		}
	}
	return total
}
