package field

import (
	"math"

	"github.com/meanfield/meanfield/internal/lanes"
)

// FixBias promises that every particle keeps the given bias, whose drift is then not wanted.
// A unit that is odd or even about it, but for a line, lacks every other degree.
func (h *Hermite) FixBias(bias float64) {
	const normRatio = 1.5 // between the lanes, which then try norms from 10⁻³ to 400
	h.inBias = nil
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
		h.stress(1 + missingShare(h.basis.order, h.space.Dim))
	}
}

// missingShare is what the degrees above the order add to a ReLU network's mean square, for each
// unit that the upper half of those kept adds. Its terms are cₙ²·E cosⁿ, and fall only as a power of n.
func missingShare(order, dim int) float64 {
	const summed = 64 // times the order; the rest is an integral
	var upper, missing float64
	n, term := 2, 1.0
	for ; n < summed*order; n += 2 {
		if n > order {
			missing += term
		} else if 2*n > order {
			upper += term
		}
		term *= float64(n-1) * float64(n-1) / (float64(n+2) * float64(n+dim))
	}
	if !(upper > 0) {
		return 0
	}
	return (missing + term*(0.5+float64(n)/float64(dim+2))) / upper
}

// stress multiplies the upper half of the degrees in the risk, to stand in for those left out.
func (h *Hermite) stress(factor float64) {
	b, root := h.basis, math.Sqrt(factor)
	for p, g := range b.grades {
		for m := range g.powers {
			if 2*(b.degree*p+2*m) <= b.order {
				continue
			}
			for i := g.offset + m*g.count; i < g.offset+(m+1)*g.count; i++ {
				b.weights[i] *= root
				for j := i; j < len(h.target); j += len(b.weights) {
					h.floor -= (factor - 1) * h.target[j] * h.target[j] / float64(len(h.classes))
					h.target[j] *= root
				}
			}
		}
	}
}
