package plan

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// point is what one run measured of a part of second order. That part is c₀·x₀ + c₁·x₁ on average, where x₀ is 1/N and
// x₁ a power of ε.
type point struct {
	x           [2]float64
	y, variance float64
	seed        uint64
}

// line holds the estimate of c, and the covariance of its errors. The zero line is 0 everywhere.
type line struct {
	unit       [2]float64 // in which x is measured
	c          [2]float64
	covariance *mat.Dense
}

// fitLine is a weighted least-squares fit.
//
// One run, or runs along ε ∝ 1/N, tell only the sum of the two terms. So a weak prior is added, by which the terms are
// equal at the average run, give or take twice their sum. The fit is then as good as the runs where both x fall alike,
// and its error grows as they part.
func fitLine(points []point) (l line) {
	for _, p := range points {
		for j, x := range p.x {
			l.unit[j] += x / float64(len(points))
		}
	}
	normal, right, prior := mat.NewSymDense(2, nil), mat.NewVecDense(2, nil), 0.0
	for _, p := range points {
		x := l.scaled(p.x)
		if p.variance > 0 && mat.Max(x) > 0 {
			normal.SymRankOne(normal, 1/p.variance, x)
			right.AddScaledVec(right, p.y/p.variance, x)
			prior += 4 * (p.y*p.y + p.variance) / (mat.Max(x) * mat.Max(x)) / float64(len(points))
		}
	}
	if prior == 0 {
		return line{}
	}
	ofPrior := mat.NewSymDense(2, []float64{1 / prior, -1 / prior, -1 / prior, 1 / prior})
	ofRuns := mat.DenseCopyOf(normal)
	normal.AddSym(normal, ofPrior)
	a, b, d := normal.At(0, 0), normal.At(0, 1), normal.At(1, 1)
	inverse := mat.NewDense(2, 2, []float64{d, -b, -b, a})
	inverse.Scale(1/(a*d-b*b), inverse)
	mat.NewVecDense(2, l.c[:]).MulVec(inverse, right)

	scatter := l.scatterOfSeeds(points, ofRuns)
	scatter.Add(scatter, ofPrior)
	l.covariance = new(mat.Dense)
	l.covariance.Product(inverse, scatter, inverse)
	return l
}

// scatterOfSeeds is the covariance of the right side of the normal equations. The runs of one seed share their start
// and samples, and so most of their errors. It is therefore measured from seed to seed (a cluster-robust estimate),
// and what it would be for independent runs counts as one more seed.
func (l line) scatterOfSeeds(points []point, independent *mat.Dense) *mat.Dense {
	scores := map[uint64]*mat.VecDense{}
	for _, p := range points {
		if scores[p.seed] == nil {
			scores[p.seed] = mat.NewVecDense(2, nil)
		}
		if x := l.scaled(p.x); p.variance > 0 {
			miss := p.y - mat.Dot(x, mat.NewVecDense(2, l.c[:]))
			scores[p.seed].AddScaledVec(scores[p.seed], miss/p.variance, x)
		}
	}
	scatter := new(mat.Dense)
	scatter.Scale(1/float64(len(scores)), independent)
	for _, seed := range slices.Sorted(maps.Keys(scores)) {
		scatter.RankOne(scatter, 1, scores[seed], scores[seed])
	}
	return scatter
}

// scaled leaves at 0 a term that no run has.
func (l line) scaled(x [2]float64) *mat.VecDense {
	scaled := mat.NewVecDense(2, nil)
	for j, unit := range l.unit {
		if unit > 0 {
			scaled.SetVec(j, x[j]/unit)
		}
	}
	return scaled
}

// at returns the fitted value and its standard error.
func (l line) at(x [2]float64) (value, se float64) {
	if l.covariance == nil {
		return 0, 0
	}
	v := l.scaled(x)
	return l.c[0]*v.AtVec(0) + l.c[1]*v.AtVec(1), math.Sqrt(mat.Inner(v, l.covariance, v))
}

// fitSquares fits values that are positive and scatter in proportion to their mean, by gamma regression. It returns
// the variance of a value over its squared mean too. The guess at that counts as much as two runs.
func fitSquares(points []point, guess float64) (l line, scatter float64) {
	const rounds, guessed = 8, 2
	means := make([]float64, len(points))
	for i, p := range points {
		means[i] = p.y
	}
	scatter = guess
	for range rounds {
		for i := range points {
			points[i].variance = scatter * means[i] * means[i]
		}
		l = fitLine(points)
		l.c = [2]float64{max(l.c[0], 0), max(l.c[1], 0)}
		misses := guessed * guess
		for i, p := range points {
			means[i], _ = l.at(p.x)
			if means[i] > 0 {
				miss := p.y/means[i] - 1
				misses += miss * miss
			}
		}
		scatter = misses / float64(guessed+max(len(points)-len(l.c), 0))
	}
	return l, scatter
}
