package calibration

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/mat"

	"github.com/meanfield/meanfield/internal/numeric"
	"github.com/meanfield/meanfield/pkg/formula"
)

// This file has the oracles' integrator and quadrature rules.

// The tableau of Dormand and Prince. Its last row gives the step, and dormandError the estimate of its error.
var (
	dormandStages = [][]float64{
		{1. / 5}, {3. / 40, 9. / 40}, {44. / 45, -56. / 15, 32. / 9},
		{19372. / 6561, -25360. / 2187, 64448. / 6561, -212. / 729},
		{9017. / 3168, -355. / 33, 46732. / 5247, 49. / 176, -5103. / 18656},
		{35. / 384, 0, 500. / 1113, 125. / 192, -2187. / 6784, 11. / 84},
	}
	dormandError = []float64{71. / 57600, 0, -71. / 16695, 71. / 1920, -17253. / 339200, 22. / 525, -1. / 40}
)

// integrator solves dy/du = slope(u, y), where u = ∫ξ dt, to a tolerance relative to the norm of y.
type integrator struct {
	slope     func(u float64, y []float64) []float64
	tolerance float64
	stepsLeft int
	u, step   float64
}

// advance moves y to the time end, and reports whether the steps lasted.
func (in *integrator) advance(y []float64, end float64) bool {
	var first []float64
	for ; in.u < end; in.stepsLeft-- {
		if in.stepsLeft <= 0 {
			return false
		}
		if first == nil {
			first = in.slope(in.u, y)
		}
		h, stages, next := min(max(in.step, 1e-9), end-in.u), [][]float64{first}, slices.Clone(y)
		for _, shares := range dormandStages {
			copy(next, y)
			for i, share := range shares {
				floats.AddScaled(next, h*share, stages[i])
			}
			stages = append(stages, in.slope(in.u+h*floats.Sum(shares), next))
		}
		miss := make([]float64, len(y))
		for i, share := range dormandError {
			floats.AddScaled(miss, h*share, stages[i])
		}
		ratio := floats.Norm(miss, 2) / (in.tolerance * floats.Norm(y, 2))
		if math.IsNaN(ratio) {
			ratio = math.Inf(1)
		}
		if ratio <= 1 {
			copy(y, next)
			in.u, first = min(in.u+h*(1+1e-15), end), stages[6]
		}
		if ratio > 1 || in.u < end {
			in.step = h * min(max(0.85*math.Pow(ratio, -0.2), 0.2), 4)
		}
	}
	return true
}

// temperatureAt returns τ as a function of u.
func (s *setting) temperatureAt() func(u float64) float64 {
	if s.temperature == "" {
		return func(float64) float64 { return 0 }
	}
	tau := must(formula.Parse(s.temperature, "t"))
	return func(u float64) float64 {
		t, _ := numeric.Bisect(0, slices.Max(s.times), func(t float64) bool { return s.schedule.integral(t) < u })
		return tau.At([]float64{t})
	}
}

// rule is a quadrature rule on a line, whose weights add up to 1.
type rule struct{ x, weights []float64 }

func (r rule) normalised() rule {
	floats.Scale(1/floats.Sum(r.weights), r.weights)
	return r
}

func legendre(n int, from, to float64) rule {
	r := rule{make([]float64, n), make([]float64, n)}
	quad.Legendre{}.FixedLocations(r.x, r.weights, from, to)
	return r
}

// gauss is the Gauss rule of a density on an interval. Stieltjes' procedure finds the Jacobi matrix.
func gauss(n int, from, to float64, density func(x float64) float64) rule {
	fine, jacobi := legendre(400+4*n, from, to), mat.NewSymDense(n, nil)
	previous, current, link := make([]float64, len(fine.x)), make([]float64, len(fine.x)), 0.0
	for i, x := range fine.x {
		current[i] = math.Sqrt(fine.weights[i] * density(x))
	}
	floats.Scale(1/floats.Norm(current, 2), current)
	for k := range n {
		next := floats.MulTo(make([]float64, len(current)), fine.x, current)
		jacobi.SetSym(k, k, floats.Dot(next, current))
		floats.AddScaled(next, -jacobi.At(k, k), current)
		floats.AddScaled(next, -link, previous)
		link = floats.Norm(next, 2)
		if k+1 < n {
			jacobi.SetSym(k, k+1, link)
		}
		previous, current = current, floats.ScaleTo(next, 1/link, next)
	}
	values, vectors := eigen(jacobi)
	first := mat.Row(nil, 0, vectors)
	return rule{values, floats.MulTo(first, first, first)}
}

func eigen(m mat.Symmetric) (values []float64, vectors *mat.Dense) {
	var e mat.EigenSym
	e.Factorize(m, true)
	vectors = &mat.Dense{}
	e.VectorsTo(vectors)
	return e.Values(nil), vectors
}

// lattice is the trapezoid rule for a standard normal law. It converges fast on a smooth integrand. Its random shift
// leaves no bias on a rough one, so that the scatter between lattices shows their error.
func lattice(n int, random *rand.Rand) (r rule) {
	reach, shift := min(3+float64(n)/5, 7.5), random.Float64()
	for i := range n {
		x := reach * (2*(float64(i)+shift)/float64(n) - 1)
		r.x, r.weights = append(r.x, x), append(r.weights, math.Exp(-x*x/2))
	}
	return r.normalised()
}

// rule is the law's quadrature, with n points if it is normal.
func (l law) rule(n int, random *rand.Rand) rule {
	r := rule{[]float64{0}, []float64{1}}
	switch l.kind {
	case "signs":
		r = rule{[]float64{-1, 1}, []float64{0.5, 0.5}}
	case "uniform":
		r = legendre(2+n/3, -1, 1).normalised()
	case "normal":
		r = lattice(n, random)
	}
	floats.Scale(l.scale, r.x)
	floats.AddConst(l.mean, r.x)
	return r
}

// tensor appends a coordinate to some points.
func tensor(points []sample, r rule) (product []sample) {
	for _, p := range points {
		for i, x := range r.x {
			if weight := p.weight * r.weights[i]; math.Abs(weight) > 1e-15 {
				product = append(product, sample{x: append(slices.Clone(p.x), x), y: p.y, weight: weight})
			}
		}
	}
	return product
}

// panels is a rule for a standard normal law. It resolves a kink at any multiple of ½, and a narrow bump in [−1, 1].
func panels(n int) (r rule) {
	var to float64
	for from := -9.0; from < 9; from = to {
		to = from + 0.5
		if -1 <= from && from < 1 {
			to = from + 1./16
		}
		panel := legendre(n, from, to)
		for i, x := range panel.x {
			r.x, r.weights = append(r.x, x), append(r.weights, panel.weights[i]*math.Exp(-x*x/2))
		}
	}
	return r.normalised()
}

// cubature integrates polynomials of degree 5 in dim standard normal variables exactly.
func cubature(dim int) []sample {
	n := float64(dim)
	points := []sample{{x: make([]float64, dim), weight: 1 + (n*n-7*n)/18}}
	for i := range 2 * dim {
		x := make([]float64, dim)
		x[i/2] = math.Sqrt(3) * float64(1-i%2*2)
		points = append(points, sample{x: x, weight: (4 - n) / 18})
		for j := range i / 2 * 2 {
			pair := slices.Clone(x)
			pair[j/2] = math.Sqrt(3) * float64(1-j%2*2)
			points = append(points, sample{x: pair, weight: 1. / 36})
		}
	}
	return points
}

// data is the law of the data, without the labels' noise. normal is a rule for dim standard normal variables.
func (s *setting) data(normal func() []sample) (points []sample) {
	switch s.kind {
	case "file":
		return s.train
	case "two-gaussians":
		for _, y := range []float64{-1, 1} {
			for _, p := range normal() {
				floats.Scale(1+y*s.delta, p.x[:s.informative])
				points = append(points, sample{x: p.x, y: y, weight: p.weight / 2})
			}
		}
		return points
	case "hypercube":
		points = []sample{{weight: 1}}
		for range s.dim {
			points = tensor(points, law{"signs", 0, 1}.rule(2, nil))
		}
	default:
		points = normal()
	}
	target := must(formula.ParseTarget(s.target, s.dim))
	for k := range points {
		points[k].y = target.At(points[k].x)
	}
	return points
}
