package refine

import (
	"math"

	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
)

// Convergence is a model of how a parameter's error falls from one level to the next.
type Convergence interface {
	// estimate returns the error that is left in a quantity at the i-th time, given the changes, the newest first.
	estimate(changes []change, name string, i int) float64
	// varianceRatio is the factor by which a refinement divides the variance of a random error. It is 0 if the error is
	// systematic.
	varianceRatio() float64
}

// The models of systematic errors.
var (
	// Geometric is for an error that falls by about the same factor at each level. A method of fixed order does so
	// when each level divides its step by a constant.
	Geometric Convergence = geometric{}
	// GaussRule is for the number of points of a quadrature rule. Until the rule resolves its integrand, the error
	// jumps about like that of a sample. From then on it falls geometrically.
	GaussRule Convergence = gaussRule{}
	// Halving is for a scheme of second order whose steps are halved at each level.
	Halving Convergence = halving{}
)

type geometric struct{}

func (geometric) varianceRatio() float64 { return 0 }

// estimate sums the changes that are still to come, as in Richardson extrapolation. If each is q times the one before,
// they add up to q/(1−q) times the last.
func (geometric) estimate(changes []change, name string, i int) float64 {
	last := changes[0].of[name][i]
	ratio := func(age int) float64 {
		if age+1 == len(changes) { // one change shows no rate
			return policy.SlowestRatio
		}
		return min(changes[age].largest/(changes[age+1].largest+math.SmallestNonzeroFloat64), policy.SlowestRatio)
	}
	q := ratio(0)
	estimate := max(policy.GeometricMargin, policy.TailMargin*q/(1-q)) * last
	if len(changes) <= 2 {
		return estimate
	}
	// If the last change fell much faster than the one before, two levels may have agreed by luck. So the error that
	// the earlier ratio predicted counts too, unless the fall is too steep for luck to explain.
	earlier := ratio(1)
	predicted := min(policy.LuckyFactor*q, policy.GeometricMargin*earlier*earlier/(1-earlier))
	return max(estimate, predicted*changes[1].of[name][i])
}

type halving struct{}

func (halving) varianceRatio() float64 { return 0 }

// estimate is the last change. The changes that are still to come add up to a third of it, and the rest is a margin.
func (halving) estimate(changes []change, name string, i int) float64 { return changes[0].of[name][i] }

type gaussRule struct{}

func (gaussRule) varianceRatio() float64 { return 0 }

// estimate takes the larger of the two models while the changes are large. Over a kink a rule converges only as a
// power of its size, with changes of one sign, and the model of a sample would then fall short.
func (gaussRule) estimate(changes []change, name string, i int) float64 {
	estimate := Geometric.estimate(changes, name, i)
	if changes[0].largest > policy.ResolvedChange {
		return max(estimate, Sampling{}.estimate(changes, name, i))
	}
	return estimate
}

// Sampling is the model for a Monte Carlo sample. Each level draws a new, independent one of twice the size.
type Sampling struct {
	// Dimension is that of the points if they are quasi-random, and 0 if they are independent.
	Dimension int
	// ExtraMargin widens the estimate by this fraction, to cover a bias that falls along with the random error.
	ExtraMargin float64
}

// varianceRatio is 2 for independent points. Scrambled nets do a little better, even where the integrand jumps
// (He and Wang, 2015).
func (s Sampling) varianceRatio() float64 {
	if s.Dimension == 0 {
		return 2
	}
	return math.Pow(2, 1+1/float64(max(s.Dimension, 2)))
}

// estimate is a few standard deviations of the last sample. If that has the variance v, the one before had ratio·v,
// and their difference (1 + ratio)·v. So each change gives an estimate of v, and these are averaged.
func (s Sampling) estimate(changes []change, name string, i int) float64 {
	changes = changes[:min(len(changes), policy.PooledChanges)]
	variance, finer := 0.0, 1.0 // finer is the variance of the finer sample of a change, in units of v
	for _, c := range changes {
		coarser := finer * s.varianceRatio()
		variance += c.of[name][i] * c.of[name][i] / (coarser + finer) / float64(len(changes))
		finer = coarser
	}
	// The fewer the changes, the likelier it is that all of them are small by chance.
	fewChanges := math.Sqrt(max(1, policy.LeastDoublings/float64(len(changes))))
	return policy.RandomMargin * fewChanges * (1 + s.ExtraMargin) * math.Sqrt(variance)
}
