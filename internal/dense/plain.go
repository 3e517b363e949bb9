package dense

import (
	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/model"
)

// An activation that no table of the vector kernels holds, such as sin(z²), is taken through plain loops.

// plainCost is about the nanoseconds that those take for a particle at a point.
const plainCost = 60

// point sets x to the coordinates of point k.
func (p *Points) point(x []float64, k int) {
	for j := range x {
		x[j] = float64(p.byInput[p.place(k)+(j+1)*chunk])
	}
}

// plainPredict sets out[k] = scale·Σᵢ weights[i]·σ*(xₖ;θᵢ). Nil weights are 1 each.
func (l *Layer) plainPredict(out []float64, points *Points, rows, weights []float64, scale float64) {
	layout := model.NewLayout(1, points.inputs-1)
	n := len(rows) / layout.Width()
	l.sum(out, 1, len(out), l.Cost(n, len(out), layout.W.Len()), func(sums []float64, _, k int) {
		x, total := make([]float64, layout.W.Len()), 0.0
		points.point(x, k)
		for i := range n {
			a, b, w := layout.Split(layout.Row(rows, i))
			value, _ := l.plain(floats.Dot(w, x) + b[0])
			if weights != nil {
				value *= weights[i]
			}
			total += a[0] * value
		}
		sums[k] = scale * total
	})
}

// plainGradient is Gradient.
func (l *Layer) plainGradient(out []float64, points *Points, rows, residuals []float64) {
	layout := model.NewLayout(1, points.inputs-1)
	n := len(rows) / layout.Width()
	l.sum(out[:len(rows)], 1, n, l.Cost(n, points.Len(), layout.W.Len()), func(sums []float64, _, i int) {
		x := make([]float64, layout.W.Len())
		a, b, w := layout.Split(layout.Row(rows, i))
		alongA, alongB, alongW := layout.Split(layout.Row(sums, i))
		for k, r := range residuals[:points.Len()] {
			points.point(x, k)
			value, slope := l.plain(floats.Dot(w, x) + b[0])
			alongA[0] += r * value
			alongB[0] += r * a[0] * slope
			floats.AddScaled(alongW, r*a[0]*slope, x)
		}
	})
}
