package refine

import (
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
)

// Table holds the results of one run, or their errors: for each quantity by name, a value at each time.
type Table map[string][]float64

// Map returns a table of the same shape, whose entries f gives.
func (t Table) Map(f func(name string, i int) float64) Table {
	out := make(Table, len(t))
	for name, values := range t {
		out[name] = make([]float64, len(values))
		for i := range values {
			out[name][i] = f(name, i)
		}
	}
	return out
}

// Scale is what the tolerance is multiplied by for a value. It is 1, except that large values are held to a relative
// error.
func Scale(value float64) float64 { return max(1, math.Abs(value)/policy.LargeValue) }

// change is what one refinement of a parameter did to the results.
type change struct {
	of      Table   // the size of the change in each entry
	largest float64 // over the controlled quantities, in units of their Scale
}

// differences returns |after − before|, raised where it may be small by chance.
//
// The difference between two runs is a function of time, which passes through 0 now and then although neither run is
// right there. So each entry is raised to a fraction of the quantity's largest difference at any time. A systematic
// error is estimated from its last change alone, so it is also raised to the differences at the neighbouring times.
func (g Goal) differences(before, after Table, systematic bool) Table {
	plain := after.Map(func(name string, i int) float64 { return math.Abs(after[name][i] - before[name][i]) })
	worst := map[string]int{}
	for name, values := range after {
		for i, value := range values {
			if w := worst[name]; plain[name][i]/Scale(value) > plain[name][w]/Scale(values[w]) {
				worst[name] = i
			}
		}
	}
	return plain.Map(func(name string, i int) float64 {
		differences, values := plain[name], after[name]
		if slices.Contains(g.Pooled, name) {
			return differences[i]
		}
		// factor converts a difference at another time to this one.
		factor := func(other int) float64 {
			if name == g.Square && values[i] > 0 && values[i] < values[other] {
				return math.Sqrt(values[i] / values[other])
			}
			return Scale(values[i]) / Scale(values[other])
		}
		raised := max(differences[i], policy.TimeShare*differences[worst[name]]*factor(worst[name]))
		for near := max(i-1, 0); systematic && near <= min(i+1, len(values)-1); near++ {
			raised = max(raised, differences[near]*min(1, factor(near)))
		}
		return raised
	})
}
