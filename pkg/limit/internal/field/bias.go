package field

import (
	"math"

	"github.com/meanfield/meanfield/internal/lanes"
)

// FixBias promises that every particle keeps the given bias, whose drift is then not wanted.
// A unit that is a line plus an odd or even function about that bias lacks every other degree, and those are skipped.
func (h *Hermite) FixBias(bias float64) {
	const normRatio = 1.5 // between the lanes, which then try norms from 10⁻³ to 400
	h.fixedBias, h.inBias = true, nil
	h.properties = Properties{Cusp: h.expander.KinkedAt(bias), CuspBias: bias}
	var r, b lanes.Row
	for l := range r {
		r[l], b[l] = math.Pow(normRatio, float64(l-lanes.Width/2)), bias
	}
	e := h.expander.newExpansion()
	h.expander.expand(&r, &b, &e)
	for n := 1; n < len(h.idle); n++ {
		h.idle[n] = e.slopes[n-1] == lanes.Row{} && e.slopes[n+1] == lanes.Row{}
	}
	if h.expander.KinkedAt(bias) || h.expander.Kinked() && h.space.Dim == 1 {
		h.scaleUpperDegrees(1 + truncationRatio(h.basis.order, h.space.Dim))
	}
}

// truncationRatio is what the degrees above the order add to the mean square of a ReLU network with uniform directions,
// divided by what the upper half of the kept degrees adds. Degree n adds cₙ²·E cosⁿ.
func truncationRatio(order, dim int) float64 {
	const summed = 64 // times the order; the terms beyond are replaced by an integral
	var upper, truncated float64
	n, term := 2, 1.0
	for ; n < summed*order; n += 2 {
		if n > order {
			truncated += term
		} else if 2*n > order {
			upper += term
		}
		term *= float64(n-1) * float64(n-1) / (float64(n+2) * float64(n+dim))
	}
	if !(upper > 0) {
		return 0
	}
	return (truncated + term*(0.5+float64(n)/float64(dim+2))) / upper
}

// scaleUpperDegrees multiplies what the upper half of the degrees adds to the risk.
//
// This is a tail correction. With the bias on a kink the terms of the series fall only as a power of the degree, but at
// a known rate. So the last terms that are kept predict the sum of those that are cut off, and fewer are needed.
func (h *Hermite) scaleUpperDegrees(factor float64) {
	b, root := h.basis, math.Sqrt(factor)
	for p, g := range b.grades {
		for m := range g.powers {
			if 2*(b.degree*p+2*m) <= b.order {
				continue
			}
			for i := g.offset + m*g.count; i < g.offset+(m+1)*g.count; i++ {
				b.weights[i] *= root
				for j := i; j < len(h.target); j += len(b.weights) {
					h.beyond -= (factor - 1) * h.target[j] * h.target[j] / float64(len(h.classes))
					h.target[j] *= root
				}
			}
		}
	}
}

// AnyBias implements Field.
func (h *Hermite) AnyBias() Field {
	if !h.fixedBias {
		return h
	}
	return NewHermite(h.space, h.expander.Unit, h.classes, h.expander.asked)
}
