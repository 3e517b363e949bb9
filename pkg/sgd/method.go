package sgd

import "math"

// Method moves x by one step of size γ, given a gradient estimate g. Formulas act on each coordinate.
type Method interface {
	Move(x, g []float64, size float64)
}

// Plain is x ← x − γg.
type Plain struct{}

// Move implements Method.
func (Plain) Move(x, g []float64, size float64) {
	for j := range x {
		x[j] -= size * g[j]
	}
}

const defaultEpsilon = 1e-8

// Momentum is the heavy ball: v ← βv + g, x ← x − γv.
type Momentum struct {
	Beta     float64
	velocity []float64
}

// NewMomentum returns the method for dim coordinates, with β = 0.9.
func NewMomentum(dim int) *Momentum { return &Momentum{Beta: 0.9, velocity: make([]float64, dim)} }

// Move implements Method.
func (m *Momentum) Move(x, g []float64, size float64) {
	for j := range x {
		m.velocity[j] = m.Beta*m.velocity[j] + g[j]
		x[j] -= size * m.velocity[j]
	}
}

// Adagrad is s ← s + g², x ← x − γg/(√s + ε).
type Adagrad struct {
	Epsilon float64
	squares []float64
}

// NewAdagrad returns the method for dim coordinates, with ε = 1e-8.
func NewAdagrad(dim int) *Adagrad {
	return &Adagrad{Epsilon: defaultEpsilon, squares: make([]float64, dim)}
}

// Move implements Method.
func (a *Adagrad) Move(x, g []float64, size float64) {
	for j := range x {
		a.squares[j] += g[j] * g[j]
		x[j] -= size * g[j] / (math.Sqrt(a.squares[j]) + a.Epsilon)
	}
}

// RMSProp is s ← βs + (1−β)g², x ← x − γg/(√s + ε).
type RMSProp struct {
	Beta, Epsilon float64
	squares       []float64
}

// NewRMSProp returns the method for dim coordinates, with β = 0.9 and ε = 1e-8.
func NewRMSProp(dim int) *RMSProp {
	return &RMSProp{Beta: 0.9, Epsilon: defaultEpsilon, squares: make([]float64, dim)}
}

// Move implements Method.
func (r *RMSProp) Move(x, g []float64, size float64) {
	for j := range x {
		r.squares[j] = r.Beta*r.squares[j] + (1-r.Beta)*g[j]*g[j]
		x[j] -= size * g[j] / (math.Sqrt(r.squares[j]) + r.Epsilon)
	}
}

// Adam is m ← β₁m + (1−β₁)g, s ← β₂s + (1−β₂)g², x ← x − γm̂/(√ŝ + ε),
// where m̂ = m/(1−β₁ᵗ) and ŝ = s/(1−β₂ᵗ) undo the start at zero.
type Adam struct {
	Beta1, Beta2, Epsilon float64
	mean, squares         []float64
	weight1, weight2      float64 // 1−β₁ᵗ and 1−β₂ᵗ
}

// NewAdam returns the method for dim coordinates, with β₁ = 0.9, β₂ = 0.999 and ε = 1e-8.
func NewAdam(dim int) *Adam {
	return &Adam{
		Beta1: 0.9, Beta2: 0.999, Epsilon: defaultEpsilon,
		mean: make([]float64, dim), squares: make([]float64, dim),
	}
}

// Move implements Method.
func (a *Adam) Move(x, g []float64, size float64) {
	a.weight1 = a.Beta1*a.weight1 + (1 - a.Beta1)
	a.weight2 = a.Beta2*a.weight2 + (1 - a.Beta2)
	for j := range x {
		a.mean[j] = a.Beta1*a.mean[j] + (1-a.Beta1)*g[j]
		a.squares[j] = a.Beta2*a.squares[j] + (1-a.Beta2)*g[j]*g[j]
		x[j] -= size * (a.mean[j] / a.weight1) / (math.Sqrt(a.squares[j]/a.weight2) + a.Epsilon)
	}
}
