package quad

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mat"
)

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
	x, w := a.discretise(lo, hi, finePoints(n))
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
	for k, coupling := 0, 0.0; k < n; k++ {
		for i := range before {
			before[i] = (x[i]-centre)*now[i] - coupling*before[i]
		}
		diagonal := floats.Dot(before, now)
		floats.AddScaled(before, -diagonal, now)
		coupling = floats.Norm(before, 2)
		floats.Scale(1/coupling, before)
		jacobi.SetSym(k, k, diagonal)
		if k+1 < n {
			jacobi.SetSym(k, k+1, coupling)
		}
		now, before = before, now
	}
	var eigen mat.EigenSym
	var modes mat.Dense
	eigen.Factorize(jacobi, true)
	eigen.VectorsTo(&modes)
	rule := Rule{X: eigen.Values(nil), W: make([]float64, n)}
	rule.Tail = [][]float64{make([]float64, n), make([]float64, n)}
	floats.AddConst(centre, rule.X)
	for i := range n {
		first := modes.At(0, i)
		rule.W[i] = mass * first * first
		rule.Tail[0][i], rule.Tail[1][i] = modes.At(n-1, i)/first, modes.At(n-2, i)/first
	}
	return rule
}

// finePoints is the size of a Legendre rule that holds a density times the polynomials of a Gauss rule of n points.
func finePoints(n int) int {
	const forDensity = 80
	return 2*n + forDensity
}

// Mapped returns the Gauss rule of n points for a function of the variable.
func (a *Axis) Mapped(f func(x float64) float64, n int) Rule {
	x, w := a.discretise(a.Lo, a.Hi, finePoints(2*n))
	for i := range x {
		x[i] = f(x[i])
	}
	return Compress(x, w, n)
}

// Cosines returns the Gauss rule of n points for one coordinate of a uniform direction in dim dimensions.
// Do not change it.
func Cosines(dim, n int) Rule {
	if dim == 1 {
		return Signs().Gauss(-1, 1, n)
	}
	key := [2]int{dim, n}
	known, found := cosineRules.Load(key)
	if !found {
		known, _ = cosineRules.LoadOrStore(key, Angle(1, dim-1, true).Mapped(math.Cos, n))
	}
	return known.(Rule)
}

// cosineRules remembers those few rules, since each prediction of each time wants them again.
var cosineRules sync.Map

// EvenCosines is Cosines for a function with a kink. Its angles are evenly spaced, and begin a share of their spacing
// along, so that its error has mean 0 over the shares between 0 and 1.
func EvenCosines(dim, n int, share float64) Rule {
	if dim == 1 {
		return Cosines(dim, n)
	}
	// The mass that is left out then falls a little faster than the error at a kink, which goes as 1/n².
	const tailPower = 2.5
	reach := min(math.Sqrt(2*tailPower*math.Log(float64(n))/float64(dim-1)), math.Pi/2)
	rule := Rule{X: make([]float64, n), W: make([]float64, n)}
	var mass, square float64
	for i := range n {
		x, sine := math.Sincos(reach * (2*(float64(i)+share)/float64(n) - 1))
		rule.X[i], rule.W[i] = x, math.Pow(sine, float64(dim-2))
		mass += rule.W[i]
		square += rule.W[i] * x * x
	}
	floats.Scale(1/mass, rule.W)
	floats.Scale(math.Sqrt(mass/square/float64(dim)), rule.X)
	return rule
}

// Golden returns the i-th of a sequence of numbers between 0 and 1 that spread as evenly as can be.
func Golden(i int) float64 {
	_, share := math.Modf(0.5 + float64(i)*math.Phi)
	return share
}
