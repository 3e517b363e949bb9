package field

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
)

// sigmoid is an odd function that rises from −1 to 1, and is a scale mixture of normal distribution functions. Each of
// those has Hermite coefficients in closed form, which cost far less than a quadrature and allow a longer series.
type sigmoid struct {
	at      func(z float64) float64
	slope   float64       // at 0
	mixture func() []term // the steps whose sum is (1 + at)/2
}

var sigmoids = []sigmoid{
	{math.Erf, 2 / math.SqrtPi, func() []term { return []term{{math.Sqrt2 / 2, 1}} }},
	{math.Tanh, 1, sync.OnceValue(tanhMixture)},
}

// findSteps reports whether the unit is centre + height·f(rate·z), and if so writes it as a constant and steps.
func (u *Unit) findSteps(f sigmoid) bool {
	const farOut, reach, checks = 500, 20, 200
	centre, slope := u.At(0)
	top, _ := u.At(farOut)
	height := top - centre
	rate := slope / (height * f.slope)
	if len(u.Kinks) > 0 || !(rate > 0) || math.IsInf(rate, 0) {
		return false
	}
	for _, z := range floats.Span(make([]float64, checks), -reach, reach) {
		value, _ := u.At(z / rate)
		if !(math.Abs(value-centre-height*f.at(z)) <= sameShape*math.Abs(height)) {
			return false
		}
	}
	u.polynomial = []float64{centre - height}
	for _, step := range f.mixture() {
		u.steps = append(u.steps, term{step.at / rate, 2 * height * step.gain})
	}
	return true
}

// tanhMixture approximates (1 + tanh z)/2 = E Φ(z/K), where K has the Kolmogorov distribution (Andrews and Mallows,
// 1974). The expectation is taken by a Gauss rule in log K.
func tanhMixture() []term {
	const (
		terms       = 10       // leave an error of 10⁻⁹
		least, most = 0.2, 4.5 // K is outside this range with a probability of 10⁻¹²
		finePoints  = 200      // of the discrete law from which the Gauss rule is made
		seriesTerms = 40       // of the series for the density of K
	)
	logs, weights := quad.Legendre(math.Log(least), math.Log(most), finePoints)
	for i := range logs {
		x, density := math.Exp(logs[i]), 0.0
		for k := 1.0; k < seriesTerms; k++ {
			density -= math.Cos(math.Pi*k) * 8 * k * k * x * math.Exp(-2*k*k*x*x)
		}
		weights[i] *= x * max(density, 0)
	}
	floats.Scale(1/floats.Sum(weights), weights)
	rule, steps := quad.Compress(logs, weights, terms), make([]term, terms)
	for i := range steps {
		steps[i] = term{math.Exp(rule.X[i]), rule.W[i]}
	}
	return steps
}
