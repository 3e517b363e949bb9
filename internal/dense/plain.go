package dense

import (
	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/model"
)

// Plain takes particles through points in plain float64 loops, on one thread. It serves where float32 is too coarse,
// and for an activation that no table of the vector kernels holds, such as sin(z²).
type Plain struct {
	At     func(z float64) (value, slope float64)
	Layout model.Layout // of a particle
}

// plainCost is about the nanoseconds that it takes for a particle at a point.
const plainCost = 60

// Predict adds Σᵢ weights[i]·σ*(xₖ;θᵢ) to out[k], for the points that lie one after another in x.
func (p Plain) Predict(out, x, rows, weights []float64) {
	dim := p.Layout.W.Len()
	for i, weight := range weights {
		a, b, w := p.Layout.Split(p.Layout.Row(rows, i))
		for k := range out {
			value, _ := p.At(floats.Dot(w, x[k*dim:][:dim]) + b[0])
			out[k] += weight * a[0] * value
		}
	}
}

// Gradient adds Σₖ residuals[k]·∇σ*(xₖ;θᵢ) to row i of out.
func (p Plain) Gradient(out, x, rows, residuals []float64) {
	dim := p.Layout.W.Len()
	for i := range len(rows) / p.Layout.Width() {
		a, b, w := p.Layout.Split(p.Layout.Row(rows, i))
		inA, inB, inW := p.Layout.Split(p.Layout.Row(out, i))
		for k, residual := range residuals {
			point := x[k*dim:][:dim]
			value, slope := p.At(floats.Dot(w, point) + b[0])
			factor := residual * a[0] * slope
			inA[0] += residual * value
			inB[0] += factor
			floats.AddScaled(inW, factor, point)
		}
	}
}
