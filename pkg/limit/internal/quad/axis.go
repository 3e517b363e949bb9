// Package quad builds quadrature rules: Gauss rules for a law on any part of a line, and
// quasi-random points.
package quad

import (
	"math"
	"sort"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/numeric"
)

// Axis is a law on the interval Lo … Hi.
type Axis struct {
	Lo, Hi float64

	logDensity func(x float64) float64 // nil for two atoms, at Lo and Hi
	periodic   bool
	total      float64
	cdf        func() []float64
}

const (
	negligible = 30 // the fall in log density at which an axis ends
	farOut     = 10 // deviations from the mode, which is beyond that
	massPoints = 128
	cdfCells   = 8192
	// circleStart lies off the coordinate axes, which keeps nodes away from a problem's mirror lines.
	circleStart = 0.1
)

// Uniform is the uniform law on lo … hi.
func Uniform(lo, hi float64) *Axis { return smooth(lo, hi, lo, func(float64) float64 { return 0 }) }

// Circle is the uniform law of an angle.
func Circle() *Axis {
	a := Uniform(circleStart, circleStart+2*math.Pi)
	a.periodic = true
	return a
}

// Signs is ±1, each with probability ½.
func Signs() *Axis { return &Axis{Lo: -1, Hi: 1} }

// Normal is the standard normal law.
func Normal() *Axis { return smooth(-farOut, farOut, 0, func(x float64) float64 { return -x * x / 2 }) }

// Chi is the law of the norm of dim standard normal numbers.
func Chi(dim int) *Axis {
	mode := math.Sqrt(float64(dim - 1))
	return smooth(0, mode+farOut, mode, func(x float64) float64 { return logPower(x, dim-1) - x*x/2 })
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
		_, beyond := numeric.Bisect(mode, far, func(x float64) bool { return logDensity(x) > peak-negligible })
		return beyond
	}
	a := &Axis{Lo: end(lo), Hi: end(hi), total: 1}
	a.logDensity = func(x float64) float64 { return logDensity(x) - peak }
	_, w := a.discretise(a.Lo, a.Hi, massPoints)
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
