package limit

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/interp"

	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
)

// thinTimes returns the times at which to solve where each costs work, as it costs a step of a splitting scheme. Of
// very many times only some are kept, and more of them early on, when the law moves fastest.
func thinTimes(times []float64, most int) []float64 {
	if len(times) <= most {
		return times
	}
	solved := make([]float64, most)
	for i := range solved {
		x := float64(i) / float64(most-1)
		solved[i] = times[int(math.Round(x*x*float64(len(times)-1)))]
	}
	return slices.Compact(solved)
}

// interpolate turns tables at the solved times into tables at all times. A monotone cubic gives the values. Its
// distance from the piecewise linear interpolant is added to the errors.
func interpolate(solved, times []float64, values, errs refine.Table) (allValues, allErrs refine.Table, err error) {
	if len(solved) == len(times) {
		return values, errs, nil
	}
	allValues, allErrs = refine.Table{}, refine.Table{}
	for name, known := range values {
		for _, t := range times {
			next, exact := slices.BinarySearch(solved, t)
			before := next
			if !exact {
				before--
			}
			allValues[name] = append(allValues[name], known[next])
			allErrs[name] = append(allErrs[name], max(errs[name][before], errs[name][next]))
		}
		if len(solved) <= 2 {
			continue
		}
		var cubic interp.FritschButland
		var straight interp.PiecewiseLinear
		if err := errors.Join(cubic.Fit(solved, known), straight.Fit(solved, known)); err != nil {
			return nil, nil, err
		}
		for i, t := range times {
			allValues[name][i] = cubic.Predict(t)
			allErrs[name][i] += math.Abs(cubic.Predict(t) - straight.Predict(t))
		}
	}
	return allValues, allErrs, nil
}
