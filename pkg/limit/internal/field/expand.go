package field

import (
	"math"

	"github.com/meanfield/meanfield/internal/lanes"
)

// expander expands σ(r·g + b), g standard normal, in the orthonormal Hermite polynomials hₙ(g).
// It gives the mean c₀ = E σ and the slopes dₙ = E σ′hₙ, from which cₙ₊₁ = r·dₙ/√(n+1).
type expander struct {
	*Unit
	order, asked                       int
	stepUp, stepBack, rampUp, rampBack []float64   // recurrences of hₙ and of hₙ/√(n+1)
	derivatives                        [][]float64 // of the polynomial: σ⁽ⁿ⁺¹⁾/√n!

	points   []float64 // of a trapezoid rule in g, for the remainder
	hermites []float64 // for each degree, hₙ at the points times their weights
}

// newExpander returns the expander up to an order. The unit's remainder is integrated as finely as suits the order that
// was asked for, which may be higher. So raising the order refines the quadrature too.
func newExpander(unit *Unit, order, asked int) *expander {
	e := &expander{Unit: unit, order: order, asked: asked}
	for n := 0.0; n < float64(order+2); n++ {
		e.stepUp = append(e.stepUp, 1/math.Sqrt(n+1))
		e.stepBack = append(e.stepBack, math.Sqrt(n/(n+1)))
		e.rampUp = append(e.rampUp, 1/math.Sqrt(n+2))
		e.rampBack = append(e.rampBack, n/math.Sqrt((n+1)*(n+2)))
	}
	for last := e.polynomial; len(last) > 1 && len(e.derivatives) < order+2; {
		next := make([]float64, len(last)-1)
		for j := range next {
			next[j] = float64(j+1) * last[j+1] / math.Sqrt(float64(max(len(e.derivatives), 1)))
		}
		e.derivatives, last = append(e.derivatives, next), next
	}
	if e.remainder != nil {
		e.prepareQuadrature()
	}
	return e
}

func (e *expander) prepareQuadrature() {
	const (
		reach = 8 // where hₙφ, which falls as √φ, is 10⁻⁷
		// The rule resolves a few times the frequency of hₙ, which is √n. The rest is left for the frequencies of σ.
		frequencies, spare = 5, 8
		highest            = 1e4 // of a sharp unit; no budget lasts for more points
	)
	spacing := 2 * math.Pi / (frequencies*math.Sqrt(float64(e.asked)) + spare + min(2*e.Sharpness, highest))
	count := 2 * int(math.Ceil(reach/spacing))
	e.hermites = make([]float64, (e.order+2)*count)
	for k := range count {
		p := newPoint((float64(k)-float64(count-1)/2)*spacing, spacing, e.order+1)
		e.points = append(e.points, p.x)
		for n, h := range p.hermite {
			e.hermites[n*count+k] = p.weight * h
		}
	}
}

// expansion holds the coefficients of a row of particles.
type expansion struct {
	mean    lanes.Row
	slopes  []lanes.Row // d₀ … d_{order+1}
	moments []lanes.Row
	sampled []lanes.Row // the remainder's slope at each point
}

func (e *expander) newExpansion() expansion {
	return expansion{
		slopes:  make([]lanes.Row, e.order+2),
		moments: make([]lanes.Row, len(e.polynomial)+1),
		sampled: make([]lanes.Row, len(e.points)),
	}
}

func (e *expander) expand(r, b *lanes.Row, out *expansion) {
	clear(out.slopes)
	out.mean = lanes.Row{}
	for _, ramp := range e.ramps {
		e.addRamp(ramp, r, b, out)
	}
	for _, step := range e.steps {
		e.addStep(step, r, b, out)
	}
	if e.polynomial != nil {
		e.addPolynomial(r, b, out)
	}
	if e.remainder != nil {
		e.addRemainder(r, b, out)
	}
}

func (e *expander) addRamp(ramp term, r, b *lanes.Row, out *expansion) {
	var g [2]lanes.Row
	var x lanes.Row
	for l := range x {
		cdf, density, cut := normal((b[l] - ramp.at) / r[l])
		out.mean[l] += ramp.gain * ((b[l]-ramp.at)*cdf + r[l]*density)
		out.slopes[0][l] += ramp.gain * cdf
		g[0][l], x[l] = ramp.gain*density, -cut
	}
	lanes.Recur(out.slopes[1:], &g, &x, lanes.Ones, e.rampUp, e.rampBack)
}

func (e *expander) addStep(step term, r, b *lanes.Row, out *expansion) {
	var g [2]lanes.Row
	var x, q lanes.Row
	for l := range x {
		narrowing := 1 / math.Sqrt(step.at*step.at+r[l]*r[l])
		cdf, density, cut := normal(b[l] * narrowing)
		share := r[l] * narrowing
		out.mean[l] += step.gain * cdf
		g[0][l], x[l], q[l] = step.gain*density*narrowing, -cut*share, share*share
	}
	lanes.Recur(out.slopes, &g, &x, &q, e.stepUp, e.stepBack)
}

func (e *expander) addPolynomial(r, b *lanes.Row, out *expansion) {
	m := out.moments // E(r·g + b)ʲ
	m[0], m[1] = *lanes.Ones, *b
	for j := 2; j < len(e.polynomial); j++ {
		for l := range r {
			m[j][l] = b[l]*m[j-1][l] + float64(j-1)*r[l]*r[l]*m[j-2][l]
		}
	}
	lanes.Combine(&out.mean, lanes.Ones, m, e.polynomial)
	power := [1]lanes.Row{*lanes.Ones}
	for n, derivative := range e.derivatives {
		lanes.Combine(&out.slopes[n], &power[0], m, derivative)
		lanes.Scale(power[:], power[:], r)
	}
}

func (e *expander) addRemainder(r, b *lanes.Row, out *expansion) {
	remainder := e.remainder()
	for k, g := range e.points {
		weight := e.hermites[k]
		for l := range r {
			value, slope := remainder.at(r[l]*g + b[l])
			out.mean[l] += weight * value
			out.sampled[k][l] = slope
		}
	}
	lanes.Multiply(out.slopes, out.sampled, e.hermites, len(e.points), 1)
}
