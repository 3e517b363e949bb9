package field

import (
	"math"

	"github.com/meanfield/meanfield/internal/lanes"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// These are the costs of the loops for one particle, as measured with AVX-512. They are constants, so that a solver
// spends its budget in the same way on every machine.
const (
	ns = work.Nanosecond

	scalarCost  = 0.5 * ns  // a multiply-add in a plain loop
	copyCost    = 4 * ns    // laying a number out anew
	formulaCost = 25 * ns   // an activation in float64, or a short formula
	softmaxCost = 15 * ns   // each entry of a softmax
	letterCost  = 0.7 * ns  // each letter of a longer one
	drawCost    = 40 * ns   // a quasi-random normal number
	normalCost  = 8 * ns    // Φ and φ
	cubicCost   = 4 * ns    // a value and a slope from a table
	kernelCost  = 35 * ns   // a closed kernel, with its root and its arcsine
	termCost    = 0.05 * ns // a multiply-add in the lanes
	basisCost   = 40 * ns   // making a term of a series
	callCost    = 0.14 * ns // a call of the lanes
	degreeCost  = 0.2 * ns  // a step of a recurrence

	// cachedRows of the lanes fit the first cache. A pass over more is slower by the factor uncached.
	cachedRows, uncached = 128, 1.5
	// idleShare is what remains of a pass when every other degree is skipped.
	idleShare = 0.6
)

// cost is that of expanding one particle.
func (e *expander) cost() float64 {
	closed := float64(len(e.ramps)+len(e.steps)) * (normalCost + degreeCost*float64(e.order))
	quadrature := float64(len(e.points)) * (cubicCost + 2*termCost*float64(e.order))
	if e.Sharpness > 0 {
		quadrature += float64(len(e.points)) * 2 * formulaCost
	}
	return closed + quadrature + copyCost*float64(len(e.polynomial))
}

// cost is that of the given number of rows, each of which takes the given number of passes over the basis.
func (h *Hermite) cost(rows, passes int) float64 {
	b, calls := h.basis, 0
	for _, g := range b.grades {
		calls += g.powers
	}
	size := float64(len(b.weights))
	pass := termCost*size + callCost*float64(calls) + degreeCost*float64(b.order)
	if b.grades[len(b.grades)-1].count > cachedRows {
		pass *= uncached
	}
	if b.degree == 1 && (h.idle[b.order] || h.idle[max(b.order-1, 0)]) {
		pass *= idleShare
	}
	if !b.tail && passes > 1 {
		pass *= float64(b.grades[len(b.grades)-1].offset+1) / size
	}
	each := h.expander.cost() + copyCost*float64(h.space.Width()) + float64(passes)*pass
	return float64(len(h.classes)) * (float64(rows+lanes.Width/2)*each + copyCost*size)
}

// expansionCost is that of one particle in a series of all monomials up to the order.
func expansionCost(dim, order int) float64 {
	return callCost*Monomials(dim, order) + termCost*float64(dim)*Monomials(dim, max(order-1, 0))
}

// pairCost is that of two particles in Mehler's series. The series stops when the powers of their cosine, which is
// about 1/√dim, become negligible. So beyond the first few degrees, it needs fewer as the dimension grows.
func pairCost(dim, order int) float64 {
	const firstFew, calls = 12, 10
	degrees := min(float64(order), firstFew+float64(order)/(2*math.Sqrt(float64(dim))))
	return callCost * (calls + float64(dim) + 2*degrees)
}

// PredictionCost is that of one point of a Predictor, for a law of so many nodes.
func PredictionCost(s Space, unit *Unit, nodes int) float64 {
	if unit.Averages(s) {
		nodes, unit = nodes*len(unit.ramps), meanRamp(s.BlockDim(0))
	} else if s.Blocks != nil {
		nodes = min(max(nodes*policy.SmoothCosines.First, policy.PredictionTerms), nodes*policy.KinkedCosines.Most)
	}
	if unit.layer == nil {
		return plainCost(nodes, 1, s.Layout())
	}
	const batch = 1024 // points, which share the cost of laying the nodes out
	return ns * unit.layer.Cost(nodes, batch, s.Layout()) / batch
}

// Cost implements Field.
func (h *Hermite) Cost(n int) float64 { return h.cost(n, 1) + h.cost(n, h.basis.variables()) }

// Cost is that of a Residual and a Drift for n particles.
func (p *pairs) Cost(n int) float64 {
	return float64(len(p.classes)*n) * (2*p.expander.cost() + float64(n)*pairCost(p.space.Dim, p.expander.order))
}

// Cost implements Field.
func (f *finite) Cost(n int) float64 {
	reducing := 2 * copyCost * float64(n*f.labels.space.Dim)
	return reducing + f.labels.cost(n, f.labels.basis.variables()) + f.network.Cost(n)
}

// Cost implements Field.
func (c *closed) Cost(n int) float64 {
	return float64(len(c.classes)) * c.cost(n, n+len(c.classes[0].Teachers))
}
