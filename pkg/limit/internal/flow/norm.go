package flow

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// Norm measures a change of weighted particles, such as the error of a step, relative to their own size. It has one
// scale for a and b and another for w, since a small w must be followed closely beside an a of order 1.
type Norm struct {
	job     *work.Job
	space   field.Space
	weights []float64

	// The scale of w is at least what it was at the start, and at least this share of the scale of a and b. The latter
	// keeps a step from chasing the rounding of the drift, which is proportional to a.
	startScale, leastShare float64
	// smallest, if set, makes a particle that has stayed smaller than the others count by its own size, down to this.
	//
	// That is needed where the drift jumps. A long step can throw a small particle across a kink, after which it takes
	// another course for good. It may be the one that would have grown, and taken the network off a saddle.
	smallest float64
}

const (
	// zeroScale stands in for the scale of a w that starts at 0.
	zeroScale = 1e-3
	// sharedWeight is spread evenly over the particles. Without it a light one could become unstable unnoticed.
	sharedWeight = 1e-3
	// farOut is the multiple of the typical size beyond which that weight counts a particle's relative error instead.
	farOut = 10
)

// NewNorm returns the norm for a law at the start of an integration.
func NewNorm(job *work.Job, space field.Space, law field.Nodes) *Norm {
	n := &Norm{job: job, space: space, weights: law.Weights}
	_, inner := n.scales(law.Rows)
	n.startScale = cmp.Or(inner, zeroScale)
	return n
}

// scales returns the root mean square size of a and b together, and that of w.
func (n *Norm) scales(rows []float64) (outer, inner float64) {
	layout, cost := n.space.Layout(), numberCost*float64(len(rows))
	squares := n.job.Sum(2, len(n.weights), rowGrain, cost, func(sums []float64, from, to int) {
		for i := from; i < to; i++ {
			a, b, w := layout.Split(layout.Row(rows, i))
			weight := math.Abs(n.weights[i])
			sums[0] += weight * (floats.Dot(a, a) + floats.Dot(b, b))
			sums[1] += weight * floats.Dot(w, w)
		}
	})
	outer = math.Sqrt(squares[0])
	inner = max(math.Sqrt(squares[1]), n.startScale, n.leastShare*outer)
	return max(outer, inner), inner
}

// Size is the weighted root mean square of a change of the rows, over their scale.
func (n *Norm) Size(rows, change []float64) float64 {
	layout, firstBlock, shared := n.space.Layout(), n.space.FirstBlock(), sharedWeight/float64(len(n.weights))
	outer, inner := n.scales(rows)
	if math.IsInf(outer, 0) {
		return outer
	}
	cost := numberCost * float64(len(rows))
	total := n.job.Sum(1, len(n.weights), rowGrain, cost, func(total []float64, from, to int) {
		for i := from; i < to; i++ {
			var changed, own float64
			row := layout.Row(rows, i)
			for column, x := range layout.Row(change, i) {
				at := row[column]
				if !layout.W.Contains(column) {
					x *= inner / outer
				} else if column >= firstBlock && at < 0 { // this norm will be raised to 0
					x = max(0, at+math.Abs(x))
				}
				changed += x * x
				own += at * at
			}
			if n.smallest > 0 {
				changed *= max(1, outer*outer/max(own, n.smallest*n.smallest))
			}
			total[0] += (math.Abs(n.weights[i]) + shared/(1+own/(farOut*farOut*outer*outer))) * changed
		}
	})
	return math.Sqrt(total[0]) / inner
}

// Variance is the expected square of the Size of normal noise, which has the given deviation in each coordinate of a
// column.
func (n *Norm) Variance(rows, deviations []float64) (total float64) {
	outer, inner := n.scales(rows)
	for column, deviation := range deviations {
		scale, dim := inner, 1
		if !n.space.Layout().W.Contains(column) {
			scale = outer
		} else if block := column - n.space.FirstBlock(); block >= 0 {
			dim = n.space.BlockDim(block)
		}
		total += float64(dim) * deviation * deviation / (scale * scale)
	}
	return total
}
