package plan

import (
	"fmt"
	"math"
	"slices"
	"sort"
	"strconv"

	"github.com/meanfield/meanfield/internal/figure"
)

const (
	// fewParticles is the least N that is advised, unless a run had fewer. The theory is one of large N.
	fewParticles = 50
	// The search ends at the limits of an experiment.
	mostParticles, mostSteps = 1e11, 1e12
)

// cheapest finds the size with the fewest particles × steps for which a test holds.
func (e *evidence) cheapest(holds func(size) bool) (size, error) {
	best, widths := size{}, e.widths()
	for _, epsilon := range e.steps() {
		if best.n > 0 { // a shorter step pays only with so many fewer particles
			most := float64(best.n) * epsilon / best.epsilon
			widths = widths[:sort.Search(len(widths), func(i int) bool { return float64(widths[i]) >= most })]
		}
		enough := func(i int) bool { return holds(size{widths[i], epsilon}) }
		if widest := len(widths) - 1; widest >= 0 && enough(widest) {
			best = size{widths[sort.Search(widest, enough)], epsilon}
		}
	}
	if best.n > 0 {
		return best, nil
	}
	bounds := "of up to " + figure.Count(int64(mostParticles), "particle")
	if e.fixesWidth() {
		bounds = fmt.Sprintf("from the %d particles of init.file", e.run().N)
	}
	const problem = "no run %s and of up to %s keeps %s within %g"
	return best, fmt.Errorf(problem, bounds, figure.Count(int64(mostSteps), "step"), e.subject(), e.Within)
}

func (e *evidence) fixesWidth() bool { return e.run().Settings.Start != "" }

// fixesStep reports whether the limit is that of this very step, or the runs take no steps.
func (e *evidence) fixesStep() bool { return e.run().Settings.Discrete || e.run().Epsilon == 0 }

// widths lists the N to choose from, in increasing order. They have two digits, and are even, for a mirrored start.
func (e *evidence) widths() (widths []int) {
	if e.fixesWidth() {
		return []int{e.run().N}
	}
	least := fewParticles
	for _, run := range e.runs {
		least = min(least, run[0].Run.N)
	}
	for n := 2; n <= mostParticles; n += max(2, int(math.Pow10(len(strconv.Itoa(n))-2))) {
		if n >= least {
			widths = append(widths, n)
		}
	}
	return widths
}

// decade divides a factor of ten about evenly in the logarithm, by steps that divide round times.
var decade = []float64{8, 6.25, 5, 4, 3.125, 2.5, 2, 1.6, 1.25, 1}

// steps lists the ε to choose from, in decreasing order. None is longer than one that was run, since neither the theory
// nor a fit foresees where SGD becomes unstable.
func (e *evidence) steps() []float64 {
	if e.fixesStep() {
		return []float64{e.run().Epsilon}
	}
	longest := 0.0
	for _, run := range e.runs {
		longest = max(longest, run[0].Run.Epsilon)
	}
	for _, s := range e.diverged {
		if s.epsilon > 0 {
			longest = min(longest, s.epsilon/2)
		}
	}
	var steps []float64
	top := int(math.Ceil(math.Log10(longest)))
	for power := top; power >= top-int(math.Log10(mostSteps))-1; power-- {
		for _, digits := range decade {
			epsilon, _ := strconv.ParseFloat(fmt.Sprintf("%ge%d", digits, power), 64) // a product would be rounded
			steps = append(steps, epsilon)
		}
	}
	return slices.DeleteFunc(steps, func(epsilon float64) bool {
		return epsilon > longest || e.end()/epsilon > mostSteps
	})
}
