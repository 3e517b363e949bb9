package field

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/lanes"
	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
	"github.com/meanfield/meanfield/pkg/particles"
)

// term is gain·max(z − at, 0) for a ramp, and gain·Φ(z/at) for a step.
type term struct{ at, gain float64 }

// shape writes an activation as a sum of parts whose Hermite coefficients have closed forms.
type shape struct {
	base         float64
	ramps, steps []term
	polynomial   []float64
}

func shapeOf(s particles.Activation) shape {
	switch s.Kind {
	case particles.ReLU:
		return shape{ramps: []term{{0, 1}}}
	case particles.Erf:
		return shape{base: -1, steps: []term{{math.Sqrt2 / 2, 2}}}
	case particles.Sigmoid:
		return shape{steps: logistic()}
	case particles.Tanh:
		tanh := shape{base: -1}
		for _, step := range logistic() {
			tanh.steps = append(tanh.steps, term{step.at / 2, 2 * step.gain})
		}
		return tanh
	case particles.Polynomial:
		return shape{polynomial: s.Coefficients}
	}
	piecewise, before := shape{base: s.Knots[0][1]}, 0.0
	for i, knot := range s.Knots {
		slope := 0.0
		if i+1 < len(s.Knots) {
			slope = (s.Knots[i+1][1] - knot[1]) / (s.Knots[i+1][0] - knot[0])
		}
		piecewise.ramps, before = append(piecewise.ramps, term{knot[0], slope - before}), slope
	}
	return piecewise
}

// Kinks lists the points at which the activation's slope jumps.
func Kinks(s particles.Activation) []float64 {
	var kinks []float64
	for _, ramp := range shapeOf(s).ramps {
		kinks = append(kinks, ramp.at)
	}
	return kinks
}

// logistic writes the sigmoid as a mixture of normal distribution functions. A logistic variable is
// a normal one times twice a Kolmogorov variable (Andrews and Mallows, 1974), and a Gauss rule
// in the logarithm of that factor cuts the mixture to a few terms.
var logistic = sync.OnceValue(func() []term {
	const terms = 10
	logs, weights := quad.Legendre(math.Log(0.2), math.Log(4.5), 200)
	for i := range logs {
		x, density := math.Exp(logs[i]), 0.0
		for k := 1.0; k < 40; k++ {
			density -= math.Cos(math.Pi*k) * 8 * k * k * x * math.Exp(-2*k*k*x*x)
		}
		weights[i] *= x * max(density, 0)
	}
	floats.Scale(1/floats.Sum(weights), weights)
	rule, steps := quad.Compress(logs, weights, terms), make([]term, terms)
	for i := range steps {
		steps[i] = term{2 * math.Exp(rule.X[i]), rule.W[i]}
	}
	return steps
})

// unit expands σ(r·g + b), g standard normal, in the orthonormal Hermite polynomials hₙ(g).
// It gives the mean c₀ = E σ and the slopes dₙ = E σ′hₙ, from which cₙ₊₁ = r·dₙ/√(n+1).
type unit struct {
	shape
	order                              int
	stepUp, stepBack, rampUp, rampBack []float64   // recurrences of hₙ and of hₙ/√(n+1)
	derivatives                        [][]float64 // of the polynomial: σ⁽ⁿ⁺¹⁾/√n!
}

func newUnit(s particles.Activation, order int) *unit {
	u := &unit{shape: shapeOf(s), order: order}
	for n := 0.0; n < float64(order+2); n++ {
		u.stepUp, u.stepBack = append(u.stepUp, 1/math.Sqrt(n+1)), append(u.stepBack, math.Sqrt(n/(n+1)))
		u.rampUp, u.rampBack = append(u.rampUp, 1/math.Sqrt(n+2)), append(u.rampBack, n/math.Sqrt((n+1)*(n+2)))
	}
	for last := u.polynomial; len(last) > 1 && len(u.derivatives) < order+2; {
		next := make([]float64, len(last)-1)
		for j := range next {
			next[j] = float64(j+1) * last[j+1] / math.Sqrt(float64(max(len(u.derivatives), 1)))
		}
		u.derivatives, last = append(u.derivatives, next), next
	}
	return u
}

// cost is that of expanding one particle.
func (u *unit) cost() float64 {
	return float64(len(u.ramps)+len(u.steps))*(8+0.2*float64(u.order)) + 2*float64(len(u.polynomial))
}

// expansion holds the coefficients of a row of particles.
type expansion struct {
	mean    lanes.Row
	slopes  []lanes.Row // d₀ … d_{order+1}
	moments []lanes.Row
}

func (u *unit) newExpansion() expansion {
	return expansion{slopes: make([]lanes.Row, u.order+2), moments: make([]lanes.Row, len(u.polynomial)+1)}
}

func (u *unit) expand(r, b *lanes.Row, e *expansion) {
	clear(e.slopes)
	for l := range e.mean {
		e.mean[l] = u.base
	}
	for _, ramp := range u.ramps {
		u.addRamp(ramp, r, b, e)
	}
	for _, step := range u.steps {
		u.addStep(step, r, b, e)
	}
	if u.polynomial != nil {
		u.addPolynomial(r, b, e)
	}
}

func (u *unit) addRamp(ramp term, r, b *lanes.Row, e *expansion) {
	var g [2]lanes.Row
	var x lanes.Row
	for l := range x {
		cdf, density, cut := normal((b[l] - ramp.at) / r[l])
		e.mean[l] += ramp.gain * ((b[l]-ramp.at)*cdf + r[l]*density)
		e.slopes[0][l] += ramp.gain * cdf
		g[0][l], x[l] = ramp.gain*density, -cut
	}
	lanes.Recur(e.slopes[1:], &g, &x, lanes.Ones, u.rampUp, u.rampBack)
}

func (u *unit) addStep(step term, r, b *lanes.Row, e *expansion) {
	var g [2]lanes.Row
	var x, q lanes.Row
	for l := range x {
		narrowing := 1 / math.Sqrt(step.at*step.at+r[l]*r[l])
		cdf, density, cut := normal(b[l] * narrowing)
		share := r[l] * narrowing
		e.mean[l] += step.gain * cdf
		g[0][l], x[l], q[l] = step.gain*density*narrowing, -cut*share, share*share
	}
	lanes.Recur(e.slopes, &g, &x, &q, u.stepUp, u.stepBack)
}

func (u *unit) addPolynomial(r, b *lanes.Row, e *expansion) {
	m := e.moments // E(r·g + b)ʲ
	m[0], m[1] = *lanes.Ones, *b
	for j := 2; j < len(u.polynomial); j++ {
		for l := range r {
			m[j][l] = b[l]*m[j-1][l] + float64(j-1)*r[l]*r[l]*m[j-2][l]
		}
	}
	lanes.Combine(&e.mean, lanes.Ones, m, u.polynomial)
	power := [1]lanes.Row{*lanes.Ones}
	for n, derivative := range u.derivatives {
		lanes.Combine(&e.slopes[n], &power[0], m, derivative)
		lanes.Scale(power[:], power[:], r)
	}
}
