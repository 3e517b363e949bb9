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
	// Dimension, if set, is that of a sample that is quasi-random.
	Dimension int
	// Biased says that a sample also has a systematic error, which falls a little faster than its own.
	Biased bool

	rungs   []int
	changes []turn  // the newest first
	growth  float64 // of the cost, in the last turn
	stuck   bool
	behind  bool // it has gone back a level, whose error its last change also bounds
}

// turn is what one turn of a knob changed.
type turn struct {
	Table
	size   float64 // the largest entry, in units of its Scale
	levels int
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

// expectedGrowth is the factor by which the next turn should raise the cost of a run.
func (k *Knob) expectedGrowth() float64 {
	return min(max(k.growth, policy.LeastGrowth), policy.MostGrowth)
}

// measured reports whether there is an estimate of the knob's error.
func (k *Knob) measured() bool { return k.changes != nil || k.Level >= k.Top }

// errorAt estimates what the knob leaves wrong in quantity j at time i.
func (k *Knob) errorAt(i, j int) float64 {
	switch {
	case k.Whole() || k.changes == nil:
		return 0
	case k.Fall == Random || k.Fall == Wavering && k.changes[0].size > policy.SettledChange:
		return k.randomError(i, j)
	}
	return k.steadyError(i, j)
}

// gain is the factor by which a doubling lowers a sample's variance. Scrambled nets do a little better than random
// points even where the integrand jumps (He and Wang, 2015).
func (k *Knob) gain() float64 {
	if k.Dimension == 0 {
		return 2
	}
	return math.Pow(2, 1+1/float64(max(k.Dimension, 2)))
}

// randomError pools the changes. If the last sample has the variance v, its change has (1 + gain)·v.
func (k *Knob) randomError(i, j int) float64 {
	changes, gain := k.changes[:min(len(k.changes), policy.RandomMemory)], k.gain()
	variance, after := 0.0, 1.0
	for _, change := range changes {
		before := after * math.Pow(gain, float64(change.levels))
		variance += change.Table[i][j] * change.Table[i][j] / (before + after) / float64(len(changes))
		after = before
	}
	// The fewer the changes, the likelier that all fall short.
	shortage := math.Sqrt(max(1, policy.RandomTurns/float64(len(changes))))
	if k.Biased {
		shortage *= policy.BiasMargin
	}
	return policy.RandomMargin * shortage * math.Sqrt(variance)
}

// steadyError sums the changes to come: those that fall by q a turn leave q/(1−q) of the last.
func (k *Knob) steadyError(i, j int) float64 {
	if len(k.changes) == 1 {
		return policy.SteadyMargin * k.changes[0].Table[i][j]
	}
	fall := func(age int) float64 {
		return min(k.changes[age].size/(k.changes[age+1].size+math.SmallestNonzeroFloat64), policy.SlowestFall)
	}
	q := fall(0)
	tail := policy.TailMargin * q / (1 - q)
	if k.behind {
		tail++
	}
	estimate := max(policy.SteadyMargin, tail) * k.changes[0].Table[i][j]
	if len(k.changes) == 2 {
		return estimate
	}
	// A change that fell much faster than the one before may have done so by chance, so what that foretold counts too.
	before := fall(1)
	foretold := min(policy.LuckyFall*q, policy.SteadyMargin*before*before/(1-before))
	return max(estimate, foretold*k.changes[1].Table[i][j])
}
