// Package quad builds quadrature rules: Gauss rules for a law on any part of a line, and
// quasi-random points.
package quad

import (
	"math"
	"slices"
	"sort"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mat"
)

// Axis is a law on the interval Lo … Hi.
type Axis struct {
	Lo, Hi float64

	logDensity func(x float64) float64 // nil for two atoms, at Lo and Hi
	periodic   bool
	total      float64
	cdf        func() []float64
}

// negligible is the fall in log density at which an axis ends.
const negligible = 30

// Uniform is the uniform law on lo … hi.
func Uniform(lo, hi float64) *Axis { return smooth(lo, hi, lo, func(float64) float64 { return 0 }) }

// Circle is the uniform law of an angle.
func Circle() *Axis {
	// Starting off the coordinate axes keeps nodes away from a problem's mirror lines.
	a := Uniform(0.1, 0.1+2*math.Pi)
	a.periodic = true
	return a
}

// Signs is ±1, each with probability ½.
func Signs() *Axis { return &Axis{Lo: -1, Hi: 1} }

// Normal is the standard normal law.
func Normal() *Axis { return smooth(-10, 10, 0, func(x float64) float64 { return -x * x / 2 }) }

// Chi is the law of the norm of dim standard normal numbers.
func Chi(dim int) *Axis {
	mode := math.Sqrt(float64(dim - 1))
	return smooth(0, mode+10, mode, func(x float64) float64 { return logPower(x, dim-1) - x*x/2 })
}

// Angle is the law of the angle between a uniform direction in near+far dimensions and its first
// near coordinates. If signed, near is 1 and the angle reaches π.
func Angle(near, far int, signed bool) *Axis {
	hi := math.Pi / 2
	if signed {
		hi = math.Pi
	}
	mode := math.Atan2(math.Sqrt(float64(far-1)), math.Sqrt(float64(near-1)))
	return smooth(0, hi, mode, func(x float64) float64 {
		return logPower(math.Cos(x), near-1) + logPower(math.Sin(x), far-1)
	})
}

func logPower(x float64, n int) float64 {
	if n == 0 {
		return 0
	}
	return float64(n) * math.Log(x)
}

func smooth(lo, hi, mode float64, logDensity func(float64) float64) *Axis {
	peak := logDensity(mode)
	end := func(far float64) float64 {
		near := mode
		for range 40 {
			if middle := (near + far) / 2; logDensity(middle) > peak-negligible {
				near = middle
			} else {
				far = middle
			}
		}
		return far
	}
	a := &Axis{Lo: end(lo), Hi: end(hi), total: 1, logDensity: func(x float64) float64 { return logDensity(x) - peak }}
	_, w := a.discretise(a.Lo, a.Hi, 128)
	a.total = floats.Sum(w)
	a.cdf = sync.OnceValue(a.tabulate)
	return a
}

// Atomic reports whether the law is two atoms, which every rule holds exactly.
func (a *Axis) Atomic() bool { return a.logDensity == nil }

// Periodic reports whether the two ends of the axis are one point.
func (a *Axis) Periodic() bool { return a.periodic }

// Density is the density of a law that is not Atomic.
func (a *Axis) Density(x float64) float64 { return math.Exp(a.logDensity(x)) / a.total }

// Legendre returns the Gauss–Legendre rule of n points on lo … hi.
func Legendre(lo, hi float64, n int) (x, w []float64) {
	x, w = make([]float64, n), make([]float64, n)
	quad.Legendre{}.FixedLocations(x, w, lo, hi)
	return x, w
}

func (a *Axis) discretise(lo, hi float64, n int) (x, w []float64) {
	x, w = Legendre(lo, hi, n)
	for i := range w {
		w[i] *= a.Density(x[i])
	}
	return x, w
}

// Rule integrates over part of an axis: its weights add up to the mass of that part.
type Rule struct {
	X, W []float64
	// Tail holds the two highest orthonormal modes at X: their share of a function shows how
	// badly the rule resolves it. An exact rule has none.
	Tail [][]float64
}

// Gauss returns the rule of n ≥ 2 points for the part lo … hi of the law.
func (a *Axis) Gauss(lo, hi float64, n int) Rule {
	switch {
	case a.Atomic():
		return Rule{X: []float64{a.Lo, a.Hi}, W: []float64{0.5, 0.5}}
	case a.periodic && lo == a.Lo && hi == a.Hi:
		return trapezoid(lo, n|1)
	}
	x, w := a.discretise(lo, hi, 2*n+80)
	return Compress(x, w, n)
}

func trapezoid(start float64, n int) Rule {
	rule := Rule{W: slices.Repeat([]float64{1 / float64(n)}, n), Tail: make([][]float64, 2)}
	for i := range n {
		x := start + 2*math.Pi*(float64(i)+0.5)/float64(n)
		rule.X = append(rule.X, x)
		// A symmetric function lacks every other mode, so each tail mixes two.
		top, next := float64(n/2)*x, float64(n/2-1)*x
		rule.Tail[0] = append(rule.Tail[0], math.Cos(top)+math.Cos(next))
		rule.Tail[1] = append(rule.Tail[1], math.Sin(top)+math.Sin(next))
	}
	return rule
}

// Compress returns the Gauss rule of n points for a law of many more, by the methods of
// Stieltjes and of Golub and Welsch.
func Compress(x, w []float64, n int) Rule {
	mass, centre := floats.Sum(w), (x[0]+x[len(x)-1])/2
	jacobi := mat.NewSymDense(n, nil)
	now, before := make([]float64, len(x)), make([]float64, len(x))
	for i := range now {
		now[i] = math.Sqrt(w[i] / mass)
	}
	for k, link := 0, 0.0; k < n; k++ {
		for i := range before {
			before[i] = (x[i]-centre)*now[i] - link*before[i]
		}
		diagonal := floats.Dot(before, now)
		floats.AddScaled(before, -diagonal, now)
		link = floats.Norm(before, 2)
		floats.Scale(1/link, before)
		jacobi.SetSym(k, k, diagonal)
		if k+1 < n {
			jacobi.SetSym(k, k+1, link)
		}
		now, before = before, now
	}
	var eigen mat.EigenSym
	var modes mat.Dense
	eigen.Factorize(jacobi, true)
	eigen.VectorsTo(&modes)
	rule := Rule{X: eigen.Values(nil), W: make([]float64, n), Tail: [][]float64{make([]float64, n), make([]float64, n)}}
	floats.AddConst(centre, rule.X)
	for i := range n {
		first := modes.At(0, i)
		rule.W[i] = mass * first * first
		rule.Tail[0][i], rule.Tail[1][i] = modes.At(n-1, i)/first, modes.At(n-2, i)/first
	}
	return rule
}

const cdfCells = 8192

func (a *Axis) tabulate() []float64 {
	cdf := make([]float64, cdfCells+1)
	for i := range cdfCells {
		cdf[i+1] = cdf[i] + a.Density(a.Lo+(a.Hi-a.Lo)*(float64(i)+0.5)/cdfCells)
	}
	floats.Scale(1/cdf[cdfCells], cdf)
	return cdf
}

// Quantile inverts the distribution function, to about 10⁻⁶ of the law's spread.
func (a *Axis) Quantile(p float64) float64 {
	if a.Atomic() {
		return math.Copysign(1, p-0.5)
	}
	cdf := a.cdf()
	cell := min(max(sort.SearchFloat64s(cdf, p), 1), cdfCells) - 1
	within := (p - cdf[cell]) / (cdf[cell+1] - cdf[cell])
	return a.Lo + (a.Hi-a.Lo)*(float64(cell)+within)/cdfCells
}

// Squared returns the Gauss rule of n points for the square of the variable.
func (a *Axis) Squared(n int) Rule {
	x, w := a.discretise(a.Lo, a.Hi, 2*n+80)
	floats.Mul(x, x)
	return Compress(x, w, n)
}
