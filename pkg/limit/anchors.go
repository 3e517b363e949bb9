package limit

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/interp"

	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
)

// anchorsOf returns the times at which to solve a limit with noise. Each costs a whole step, so of
// very many only some are kept, more of them early on.
func anchorsOf(times []float64) []float64 {
	if len(times) <= policy.MostAnchors {
		return times
	}
	anchors := make([]float64, policy.MostAnchors)
	for i := range anchors {
		x := float64(i) / (policy.MostAnchors - 1)
		anchors[i] = times[int(math.Round(x*x*float64(len(times)-1)))]
	}
	return slices.Compact(anchors)
}

// interpolate turns tables at the anchors into tables at all times. A cubic gives the values, and its distance from a
// straight line counts as error.
func interpolate(anchors, times []float64, values, errs refine.Table) (allValues, allErrs refine.Table, err error) {
	if len(anchors) == len(times) {
		return values, errs, nil
	}
	allValues, allErrs = refine.Table{}, refine.Table{}
	for name, known := range values {
		for _, t := range times {
			next, _ := slices.BinarySearch(anchors, t)
			allValues[name] = append(allValues[name], known[next])
			allErrs[name] = append(allErrs[name], errs[name][next])
		}
		if len(anchors) <= 2 {
			continue
		}
		var cubic interp.FritschButland
		var straight interp.PiecewiseLinear
		if err := errors.Join(cubic.Fit(anchors, known), straight.Fit(anchors, known)); err != nil {
			return nil, nil, err
		}
		for i, t := range times {
			allValues[name][i] = cubic.Predict(t)
			allErrs[name][i] += math.Abs(cubic.Predict(t) - straight.Predict(t))
		}
	}
	return allValues, allErrs, nil
}
