// Package numeric has two small routines that gonum lacks: bisection and Lagrange interpolation.
package numeric

// Bisect finds where a test stops holding, between a point at which it holds and one at which it does not. The points
// may come in either order. It returns two neighbouring floats: the last at which the test holds, and the next.
func Bisect(inside, outside float64, holds func(x float64) bool) (last, next float64) {
	for {
		middle := (inside + outside) / 2
		if !(min(inside, outside) < middle && middle < max(inside, outside)) {
			return inside, outside
		}
		if holds(middle) {
			inside = middle
		} else {
			outside = middle
		}
	}
}

// Lagrange interpolates by the polynomial through a fixed set of nodes.
type Lagrange struct {
	nodes       []float64
	barycentric []float64 // for each node xⱼ, 1/∏(xⱼ − xₖ) over the other nodes
}

// NewLagrange keeps the nodes, which must be distinct.
func NewLagrange(nodes ...float64) Lagrange {
	l := Lagrange{nodes, make([]float64, len(nodes))}
	for j, node := range nodes {
		product := 1.0
		for k, other := range nodes {
			if k != j {
				product *= node - other
			}
		}
		l.barycentric[j] = 1 / product
	}
	return l
}

// Weights overwrites dst with the weight of each node's value in the polynomial at x. Its time is linear in the nodes.
func (l Lagrange) Weights(dst []float64, x float64) {
	before, after := 1.0, 1.0
	for j, node := range l.nodes {
		dst[j] = before * l.barycentric[j]
		before *= x - node
	}
	for j := len(l.nodes) - 1; j >= 0; j-- {
		dst[j] *= after
		after *= x - l.nodes[j]
	}
}
