package refine

import (
	"math"

	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
)

// Parameter is one discretisation parameter of a solver, such as its time step or its number of nodes.
// [Run] raises Level, and the solver reads it, or Value, at the start of each run.
type Parameter struct {
	Name        string
	Level       int // 0 is the coarsest
	MaxLevel    int
	Exact       bool // at MaxLevel the parameter causes no error, as when a sample has grown to be all rows
	Convergence Convergence

	values  []int    // at each level
	changes []change // one for each refinement, the newest first
	growth  float64  // the factor by which the last refinement raised the cost of a run
	failed  bool     // a run at the next level ran out of work or blew up
	failure Reason   // why, if it did
}

// UpTo returns a parameter with the levels 0 to maxLevel, which converges geometrically. It has no Value: the solver
// decides what a level means.
func UpTo(maxLevel int) *Parameter { return &Parameter{MaxLevel: maxLevel, Convergence: Geometric} }

// Fixed returns a parameter that has one value and causes no error.
func Fixed(value int) *Parameter {
	return &Parameter{Exact: true, Convergence: Geometric, values: []int{value}}
}

// Sequence returns a parameter whose values grow geometrically, by even increments, for as long as they are allowed.
// A nil function allows all. If not even the first value is allowed, MaxLevel is negative.
func Sequence(l policy.Levels, convergence Convergence, allowed func(value int) bool) *Parameter {
	p := &Parameter{MaxLevel: -1, Convergence: convergence}
	for value := l.First; value <= l.Most && (allowed == nil || allowed(value)); {
		p.values = append(p.values, value)
		p.MaxLevel++
		value += 2 * int(math.Ceil(float64(value)*(l.Factor-1)/2))
	}
	return p
}

// Sample returns the size of a sample from all items, which may be infinitely many. If there are at most few, it takes
// them all. Otherwise it doubles, at least once, and its last level takes all items if l.Most allows that.
func Sample(l policy.Levels, few int, all float64) *Parameter {
	l.Most = max(l.Most, 2*l.First)
	p := Sequence(l, Sampling{}, func(n int) bool { return all > float64(few) && math.Sqrt2*float64(n) < all })
	if all <= float64(max(l.Most, few)) {
		p.values = append(p.values, int(all))
		p.MaxLevel++
		p.Exact = true
	}
	return p
}

// Value is the parameter's value at its current level.
func (p *Parameter) Value() int { return p.Ahead(0) }

// Ahead is the value after so many more refinements, or the last value if there are not so many.
func (p *Parameter) Ahead(refinements int) int {
	return p.values[min(p.Level+refinements, len(p.values)-1)]
}

// IsExact reports whether the parameter causes no error at its current level.
func (p *Parameter) IsExact() bool { return p.Exact && p.Level == p.MaxLevel }

// isSample reports whether the parameter's error is random, and so independent of the other errors.
func (p *Parameter) isSample() bool { return p.Convergence.varianceRatio() > 0 }

// expectedGrowth is the factor by which the next refinement should raise the cost of a run.
func (p *Parameter) expectedGrowth() float64 {
	return min(max(p.growth, policy.LeastGrowth), policy.MostGrowth)
}

// measured reports whether there is an estimate of the parameter's error.
func (p *Parameter) measured() bool { return p.changes != nil || p.Level >= p.MaxLevel }

// errorAt estimates the error that the parameter causes in a quantity at the i-th time.
func (p *Parameter) errorAt(name string, i int) float64 {
	if p.IsExact() || p.changes == nil {
		return 0
	}
	return p.Convergence.estimate(p.changes, name, i)
}
