package field

import "github.com/meanfield/meanfield/internal/lanes"

// This file evaluates a series in two variables: one leading variable, and the last block's squared norm t. That is the
// usual case, as when the target reads one direction.
//
// Each grade then has one monomial, so summing grade by grade would take a call of the lanes for every term. Here one
// call sums all the terms of a degree. Let q be the square of the leading coordinate x, or the leading squared norm.
// The terms of degree 2k are qⁱ·tᵏ⁻ⁱ, and those of degree 2k + 1 are the same times x.

// inTwoVariables reports whether this file serves the basis.
func (b *basis) inTwoVariables() bool { return b.leading == 1 && b.tail }

// lowestPower is the least i among the terms of a degree, since the powers of t are cut off.
func (b *basis) lowestPower(degree int) int { return max(degree/2+1-b.grades[0].powers, 0) }

// byDegree lists the coefficients of a derivative in variable j by their degree, and then by i.
func (b *basis) byDegree(derivative []float64, j int) []float64 {
	sorted := make([]float64, 0, len(derivative))
	_, lost := b.reach(j, 0)
	for degree := 0; degree+lost <= b.order; degree += b.degree {
		for i := b.lowestPower(degree); i <= degree/2; i++ {
			p, m := (2*i+degree%2)/b.degree, degree/2-i
			sorted = append(sorted, derivative[b.grades[p].offset+m])
		}
	}
	return sorted
}

// evaluateByDegree is evaluate for derivatives that byDegree has sorted.
func (h *Hermite) evaluateByDegree(t *seriesBatch, derivatives [][]float64) {
	b, last := h.basis, len(t.tail)-1
	if t.rising == nil {
		t.rising, t.falling = make([]lanes.Row, b.order/2+1), make([]lanes.Row, len(t.tail))
	}
	var q [1]lanes.Row
	lanes.Scale(q[:], t.u, &t.u[0])
	t.rising[0] = *lanes.Ones
	lanes.Scale(t.rising[1:], t.rising, &q[0])
	for m := range t.tail {
		t.falling[last-m] = t.tail[m]
	}
	for j, coefficients := range derivatives {
		_, lost := b.reach(j, 0)
		for degree := 0; degree+lost <= b.order; degree += b.degree {
			first, sum := b.lowestPower(degree), t.byDegree[j][degree+lost:][:1]
			count := degree/2 + 1 - first
			if !h.idle[degree+lost] {
				lanes.Inner(&sum[0], t.rising[first:], t.falling[last+1-count:], coefficients[:count])
				if degree%2 == 1 {
					lanes.Scale(sum, sum, &t.u[0])
				}
			}
			coefficients = coefficients[count:]
		}
	}
}
