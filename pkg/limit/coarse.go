package limit

import (
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
)

// coarseSolutions are the runs so far whose results are close to those of the newest, the oldest first.
//
// The last runs of a refinement mostly serve to confirm the digits that an earlier one already had, and a replay of
// them can cost many times as much. So predictions and draws use the oldest run that is close enough.
type coarseSolutions []refine.Result[run]

// with adds a run, and drops the earlier ones that it shows to be too far off.
func (c coarseSolutions) with(p *problem, values refine.Table, r run) coarseSolutions {
	// A tighter tolerance, a large α and a law that lies close to w = 0 each call for a smaller difference.
	allowed := policy.CoarseError * min(p.Tolerance/DefaultTolerance, 1) / max(p.model.Alpha(), 1)
	allowed *= min(1, policy.LargeValue*slices.Min(values["mean_norm"]))
	c = slices.DeleteFunc(c, func(earlier refine.Result[run]) bool {
		for _, name := range controlled() {
			for i, value := range values[name] {
				if !(math.Abs(earlier.Values[name][i]-value) <= allowed*refine.Scale(value)) {
					return true
				}
			}
		}
		return false
	})
	return append(c, refine.Result[run]{Values: values, Detail: r})
}

// coarsest returns the oldest of the runs, or nil if only the newest is left.
func (c coarseSolutions) coarsest() *run {
	if len(c) < 2 {
		return nil
	}
	return &c[0].Detail
}
