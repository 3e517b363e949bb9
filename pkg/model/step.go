package model

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Step takes one step of SGD: it finds the residual of each sample in the next batch, and moves the particles by those.
func (n *Network) Step() {
	m := n.Model
	xs, ys := n.stream.Rows(n.Steps*int64(m.BatchSize()), m.BatchSize())
	residuals := make([]float64, len(ys))
	m.Residuals(residuals, ys, n.Predictions(xs))
	n.Move(xs, residuals)
}

// Move takes a step whose samples and residuals are given. Step k ends at t = (k+1)ε, and moves each parameter by
//
//	θᵢ ← (1 − 2λs) θᵢ + (2s/α)·r·∇σ*(x;θᵢ) + √(4τ(t)s) gᵢ,    s = η·ε·ξ(t),
//
// where r is the residual of the sample x, and g is standard normal. A batch averages the force r·∇σ* over its samples.
// With several outputs, r and a are vectors: the force on a is r·σ, and that on b and w has ⟨r,a⟩ in the place of r·a.
// On a sphere, w is then scaled back to the radius. No particle reads another, so a Part can move by itself.
func (n *Network) Move(xs, residuals []float64) {
	m, l := n.Model, n.layout
	t := float64(n.Steps+1) * m.Epsilon
	xi, tau, noise := n.xi(t), n.tau(t), n.noise()
	alpha, batch := m.Alpha(), m.BatchSize()

	force := make([]float64, l.Width())
	forceA, forceB, forceW := l.Split(force)
	for i := range len(n.Rows) / l.Width() {
		theta, g := l.Row(n.Rows, i), noise(i)
		clear(force)
		for k := range batch {
			x, r := xs[k*l.W.Len():][:l.W.Len()], residuals[k*l.A.Len():][:l.A.Len()]
			value, slope := n.activate(theta, x)
			delta := floats.Dot(r, l.A.Of(theta)) * slope
			floats.AddScaled(forceA, value, r)
			floats.AddConst(delta, forceB)
			floats.AddScaled(forceW, delta, x)
		}
		for j, rate := range n.rates {
			s := rate * m.Epsilon * xi
			theta[j] += -2*m.Decay*s*theta[j] + 2*s/(alpha*float64(batch))*force[j] + math.Sqrt(4*tau*s)*g[j]
		}
		m.constrain(theta)
	}
	n.Steps++
}
