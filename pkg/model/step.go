package model

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Step takes one step of SGD. Step k ends at t = (k+1)ε, and moves each trained parameter by
//
//	θᵢ ← (1 − 2λs) θᵢ + (2s/α)·r·∇σ*(x;θᵢ) + √(4τ(t)s) gᵢ,    s = η·ε·ξ(t),
//
// where r is the residual of the sample (x, y), and g is standard normal. A batch averages the force r·∇σ* over its
// samples. On a sphere, w is then scaled back to the radius.
func (n *Network) Step() {
	m := n.Model
	width, batch := m.Width(), m.BatchSize()

	forces := make([]float64, len(n.Rows))
	xs, ys := n.stream.Rows(n.Steps*int64(batch), batch)
	for sample, y := range ys {
		x := xs[sample*m.Data.Dim:][:m.Data.Dim]
		r := m.Loss.Residual(y, n.Predict(x)) / float64(batch)
		for i := range m.N {
			theta, force := n.Rows[i*width:][:width], forces[i*width:][:width]
			value, slope := n.unit(theta, x)
			force[ColumnA] += r * value
			force[ColumnB] += r * theta[ColumnA] * slope
			floats.AddScaled(force[ColumnW:], r*theta[ColumnA]*slope, x)
		}
	}

	t := float64(n.Steps+1) * m.Epsilon
	xi, tau, noise := n.xi(t), n.tau(t), n.noise()
	for i := range m.N {
		theta, force, g := n.Rows[i*width:][:width], forces[i*width:], noise[i*width:]
		for j := range theta {
			s := m.Rate(j) * m.Epsilon * xi
			theta[j] += -2*m.Decay*s*theta[j] + 2*s/m.Alpha()*force[j] + math.Sqrt(4*tau*s)*g[j]
		}
		m.constrain(theta)
	}
	n.Steps++
}
