package refine

import (
	"cmp"
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
)

// choose returns the parameter to refine next with the work that is left, or nil to stop.
func (r *refinement) choose(left float64) *Parameter {
	var open, samples []*Parameter // those that can still be refined, and the samples among them
	var irreducible float64        // the largest error of the others
	for _, p := range r.parameters {
		if p.failed || p.Level >= p.MaxLevel || r.cost*p.expectedGrowth() > left {
			irreducible = max(irreducible, r.errorOf(p))
			continue
		}
		open = append(open, p)
		if p.isSample() {
			samples = append(samples, p)
		}
	}
	if p := r.unmeasured(samples); p != nil {
		return p
	}
	// One change may be small by luck, and says nothing of the rate. So a second is taken while it costs little.
	once := slices.IndexFunc(open, func(p *Parameter) bool { return len(p.changes) == 1 })
	if once >= 0 && r.cost <= policy.CheapShare*max(r.Budget, policy.LeastOverdraft) {
		return open[once]
	}
	if open == nil || r.errorOf(r.parameters...) <= r.Tolerance {
		return nil
	}
	worst := slices.MaxFunc(open, func(a, b *Parameter) int { return cmp.Compare(r.errorOf(a), r.errorOf(b)) })
	if r.errorOf(worst) < policy.WorthRefining*irreducible {
		return nil
	}
	if !worst.isSample() {
		return worst
	}
	// Samples converge slowly and will take most of the budget, so the other parameters are refined first, while runs
	// are cheap. That makes all later runs costlier and leaves the samples smaller. It pays if the parameter's error
	// exceeds what the samples lose by it.
	final := max(r.finalError(samples, left), r.Tolerance, irreducible)
	for _, p := range open {
		if !p.isSample() && r.errorOf(p) > policy.FinalShare*final*math.Sqrt(p.expectedGrowth()-1) {
			return p
		}
	}
	return worst
}

// unmeasured returns a parameter that must be refined before the errors can be trusted, or nil.
func (r *refinement) unmeasured(samples []*Parameter) *Parameter {
	fewChanges := func(p *Parameter) bool { return len(p.changes) < policy.LeastDoublings }
	// While runs cost next to nothing, the samples grow first. Their noise would hide the other parameters' changes.
	noisy := slices.ContainsFunc(samples, func(p *Parameter) bool {
		return fewChanges(p) || r.errorOf(p) > r.Tolerance
	})
	// If that went on in proportion to a large budget, no effort would take the other parameters any further.
	if noisy && r.cost <= policy.CheapShare*min(r.Budget, policy.Budget) {
		return slices.MinFunc(samples, func(a, b *Parameter) int { return cmp.Compare(a.Level, b.Level) })
	}
	for _, p := range r.parameters {
		if !p.measured() {
			return p
		}
	}
	if i := slices.IndexFunc(samples, fewChanges); i >= 0 {
		return samples[i]
	}
	return nil
}

// finalError predicts the error of the samples when the work is spent. Each doubling doubles the cost of a run, so the
// last run will take half of what is left.
func (r *refinement) finalError(samples []*Parameter, left float64) (total float64) {
	affordable := max(math.Log2(left/2/r.cost), 0) / float64(len(samples))
	for _, p := range samples {
		possible := float64(p.MaxLevel - p.Level)
		if !p.Exact || affordable < possible {
			total += r.errorOf(p) / math.Pow(p.Convergence.varianceRatio(), min(affordable, possible)/2)
		}
	}
	return total
}
