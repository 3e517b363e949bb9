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

// Predict adds Σᵢ weights[i]·σ*(xₖ;θᵢ) to the outputs of point k, for the points that lie one after another in x.
func (p Plain) Predict(out, x, rows, weights []float64) {
	dim, outputs := p.Layout.W.Len(), p.Layout.A.Len()
	for i, weight := range weights {
		a, b, w := p.Layout.Split(p.Layout.Row(rows, i))
		for k := range len(out) / outputs {
			value, _ := p.At(floats.Dot(w, x[k*dim:][:dim]) + b[0])
			for c, own := range a {
				out[k*outputs+c] += weight * own * value
			}
		}
	}
}

// Gradient adds Σₖ ∇⟨rₖ,σ*(xₖ;θᵢ)⟩ to row i of out.
func (p Plain) Gradient(out, x, rows, residuals []float64) {
	dim, outputs := p.Layout.W.Len(), p.Layout.A.Len()
	for i := range len(rows) / p.Layout.Width() {
		a, b, w := p.Layout.Split(p.Layout.Row(rows, i))
		inA, inB, inW := p.Layout.Split(p.Layout.Row(out, i))
		for k := range len(residuals) / outputs {
			point := x[k*dim:][:dim]
			value, slope := p.At(floats.Dot(w, point) + b[0])
			var factor float64
			for c, residual := range residuals[k*outputs:][:outputs] {
				factor += residual * a[c]
				inA[c] += residual * value
			}
			factor *= slope
			inB[0] += factor
			floats.AddScaled(inW, factor, point)
		}
	}
}
