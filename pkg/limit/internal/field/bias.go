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
}

// AnyBias implements Field.
func (h *Hermite) AnyBias() Field {
	if !h.fixedBias {
		return h
	}
	return newHermite(h.space, h.expander.Unit, h.classes, h.basis, h.expander.asked)
}
