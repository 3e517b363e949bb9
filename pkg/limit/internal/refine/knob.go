package refine

import (
	"math"

	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
)

// Fall says how a knob's error falls from level to level.
type Fall int

// The ways in which an error falls.
const (
	Steady   Fall = iota // about geometrically
	Wavering             // as if Random until the changes are small, and Steady from then on
	Random               // as if each level were a new sample of twice the size
)

// Knob is a setting that the solver reads from Level, which starts at 0, or from Value.
type Knob struct {
	Level int
	Top   int  // the highest level
	Exact bool // the highest level has no error
	Fall  Fall

	rungs   []int
	changes []Table   // from each turn, the newest first
	sizes   []float64 // the largest entry of each change, in units of its Scale
	growth  float64   // of the cost, in the last turn
	stuck   bool
}

// Fixed returns a knob that has one value and no error.
func Fixed(value int) *Knob { return &Knob{Exact: true, rungs: []int{value}} }

// Climb returns a knob that goes up a ladder in even steps, for as long as its values are allowed. Nil allows all.
// If not even the first is, its Top is negative.
func Climb(l policy.Ladder, fall Fall, allowed func(value int) bool) *Knob {
	k := &Knob{Top: -1, Fall: fall}
	for value := l.First; value <= l.Most && (allowed == nil || allowed(value)); {
		k.rungs = append(k.rungs, value)
		k.Top++
		value += 2 * int(math.Ceil(float64(value)*(l.Factor-1)/2))
	}
	return k
}

// Sample returns the knob for a sample from so many items, which may be infinitely many. If they are few it takes all.
// Otherwise it doubles, at least once, and ends with all of them if the ladder reaches so far.
func Sample(l policy.Ladder, few int, all float64) *Knob {
	l.Most = max(l.Most, 2*l.First)
	k := Climb(l, Random, func(n int) bool { return all > float64(few) && math.Sqrt2*float64(n) < all })
	if all <= float64(max(l.Most, few)) {
		k.rungs = append(k.rungs, int(all))
		k.Top++
		k.Exact = true
	}
	return k
}

// Value is the number at the knob's level.
func (k *Knob) Value() int { return k.Ahead(0) }

// Ahead is the number after so many more turns, or the last.
func (k *Knob) Ahead(turns int) int { return k.rungs[min(k.Level+turns, len(k.rungs)-1)] }

// Whole reports whether the knob has come to where it has no error.
func (k *Knob) Whole() bool { return k.Exact && k.Level == k.Top }

// measured reports whether there is an estimate of the knob's error.
func (k *Knob) measured() bool { return k.changes != nil || k.Level >= k.Top }

// errorAt estimates what the knob leaves wrong in quantity j at time i.
func (k *Knob) errorAt(i, j int) float64 {
	switch {
	case k.Whole() || k.changes == nil:
		return 0
	case k.Fall == Random || k.Fall == Wavering && k.sizes[0] > policy.SettledChange:
		return k.randomError(i, j)
	}
	return k.steadyError(i, j)
}

// randomError pools the changes. If the last sample has the variance v, the one before has 2v and their change 3v.
func (k *Knob) randomError(i, j int) float64 {
	changes := k.changes[:min(len(k.changes), policy.RandomMemory)]
	var variance float64
	for age, change := range changes {
		variance += change[i][j] * change[i][j] / float64(int(3)<<age) / float64(len(changes))
	}
	// The fewer the changes, the likelier that all fall short.
	shortage := math.Sqrt(max(1, policy.RandomTurns/float64(len(changes))))
	return policy.RandomMargin * shortage * math.Sqrt(variance)
}

// steadyError sums the changes to come: those that fall by q a turn leave q/(1−q) of the last.
func (k *Knob) steadyError(i, j int) float64 {
	if len(k.changes) == 1 {
		return policy.SteadyMargin * k.changes[0][i][j]
	}
	fall := func(age int) float64 {
		return min(k.sizes[age]/(k.sizes[age+1]+math.SmallestNonzeroFloat64), policy.SlowestFall)
	}
	q := fall(0)
	estimate := max(policy.SteadyMargin, policy.TailMargin*q/(1-q)) * k.changes[0][i][j]
	if len(k.changes) == 2 {
		return estimate
	}
	// A change that fell much faster than the one before may have done so by chance, so what that foretold counts too.
	before := fall(1)
	foretold := min(policy.LuckyFall*q, policy.SteadyMargin*before*before/(1-before))
	return max(estimate, foretold*k.changes[1][i][j])
}
