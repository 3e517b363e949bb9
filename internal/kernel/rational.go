package kernel

import "math"

// Two forms hold an odd function that levels off, as z·P(z²)/Q(z²) with z clamped. The fits are near-minimax, by
// reweighted least squares, and their errors are below float32's rounding. Their constant terms come first.
var (
	erfP = [RationalTerms]float64{
		1.128379131, 0.1909289832, 0.05283369538, 3.792529498e-3, 2.862761734e-4, 2.056431227e-6}
	erfQ  = [RationalTerms]float64{1, 0.5025388539, 0.1143396846, 0.01502219908, 1.170541906e-3, 3.82301098e-5}
	tanhP = [HyperbolicTerms]float64{1, 0.1341585369, 3.537071623e-3, 2.129926646e-5, 1.433285075e-8}
	tanhQ = [HyperbolicTerms]float64{1, 0.4674917994, 0.02603446492, 3.353760898e-4, 8.171819532e-7}
)

// The lengths of P and Q.
const (
	RationalTerms   = 6
	HyperbolicTerms = 5
)

// Where z is clamped.
const (
	erfLimit  = 3.9
	tanhLimit = 9.5 // there the fit has passed 1 by more than its rounding, so that a clamp gives exactly 1
)

// Places in the table of a rational unit; polynomials have their highest power first.
const (
	rationalLow = iota
	rationalHigh
	rationalInside // the largest z² that was not clamped
	rationalOne
	rationalCentre
	rationalP
	rationalQ    = rationalP + RationalTerms
	rationalR    = rationalQ + RationalTerms
	rationalSize = rationalR + 2*RationalTerms - 1
)

// NewErf tabulates σ(z) = centre + height·erf(rate·z). Inside the clamp σ′ = R(z²)/Q(z²)².
func NewErf(centre, height, rate float64) Unit {
	values := make([]float64, rationalSize)
	limit := float32(erfLimit / rate)
	values[rationalLow], values[rationalHigh] = float64(-limit), float64(limit)
	values[rationalInside] = float64(math.Nextafter32(limit*limit, 0))
	values[rationalOne], values[rationalCentre] = 1, centre
	p, q := stretched(erfP[:], height*rate, rate), stretched(erfQ[:], 1, rate)
	copy(values[rationalP:], p)
	copy(values[rationalQ:], q)
	for i := range p {
		for j := range q {
			values[rationalR+i+j] += float64(float64(1-2*i+2*j) * p[i] * q[j])
		}
	}
	return Unit{Rational, 1, table(values...)}
}

// stretched turns c(z²) into factor·c((rate·z)²), with its highest power first.
func stretched(c []float64, factor, rate float64) []float64 {
	out := make([]float64, len(c))
	for i := range c {
		out[len(c)-1-i] = c[i] * factor
		factor *= rate * rate
	}
	return out
}

func rational(t []Constant, z float32) (value, slope float32) {
	z = min(max(z, t[rationalLow][0]), t[rationalHigh][0])
	square := z * z
	inverse := 1 / horner(t[rationalQ:rationalR], square)
	if square <= t[rationalInside][0] {
		slope = horner(t[rationalR:rationalSize], square) * inverse * inverse
	}
	return float32(horner(t[rationalP:rationalQ], square)*z*inverse) + t[rationalCentre][0], slope
}

// Places in the table of a hyperbolic unit.
const (
	hyperbolicLow = iota
	hyperbolicHigh
	hyperbolicBottom
	hyperbolicTop
	hyperbolicCentre
	hyperbolicP
	hyperbolicQ       = hyperbolicP + HyperbolicTerms
	hyperbolicFloor   = hyperbolicQ + HyperbolicTerms // the least value, with the centre
	hyperbolicCeiling = hyperbolicFloor + 1
	hyperbolicSize    = hyperbolicCeiling + 1
)

// NewTanh tabulates σ(z) = centre + height·tanh(rate·z). Its Gain leaves u = rate·tanh(rate·z), whose slope
// follows from its value, as (rate − u)(rate + u).
func NewTanh(centre, height, rate float64) Unit {
	gain := height / rate
	values := []float64{-tanhLimit / rate, tanhLimit / rate, -rate, rate, centre / gain}
	values = append(values, stretched(tanhP[:], rate*rate, rate)...)
	values = append(values, stretched(tanhQ[:], 1, rate)...)
	middle, reach := float32(centre/gain), float32(rate)
	values = append(values, float64(middle-reach), float64(middle+reach))
	return Unit{Hyperbolic, gain, table(values...)}
}

func hyperbolic(t []Constant, z float32) (value, slope float32) {
	z = min(max(z, t[hyperbolicLow][0]), t[hyperbolicHigh][0])
	bottom, top := t[hyperbolicBottom][0], t[hyperbolicTop][0]
	u := horner(t[hyperbolicP:hyperbolicQ], z*z) * z / horner(t[hyperbolicQ:hyperbolicFloor], z*z)
	value = min(max(u, bottom), top) + t[hyperbolicCentre][0]
	return value, hyperbolicSlope(t, value)
}

func hyperbolicSlope(t []Constant, value float32) float32 {
	return (t[hyperbolicCeiling][0] - value) * (value - t[hyperbolicFloor][0])
}
