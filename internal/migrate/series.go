package migrate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/meanfield/meanfield/pkg/model"
)

// rescaleSeries makes the residuals of a Hermite series of format 2 give the same drift as they did.
//
// With the bias fixed on a kink, that format weighted the upper half of the degrees more heavily, to stand in for the
// degrees that the series leaves out. The root of that weight was in the stored residual, and the root was applied once
// more in computing the drift. The drift no longer does so, so the second root moves into the residual.
func (r *limitRun2) rescaleSeries(activation model.Activation) {
	if r == nil || !r.Spec.Fixed || !kinkedAtBias(activation, r.Spec) {
		return
	}
	degrees, order := seriesDegrees(r.Spec)
	root := math.Sqrt(1 + missingShare(order, r.Spec.Space.Dim))
	factors := slices.Repeat([]float64{1}, len(degrees))
	for i, degree := range degrees {
		if 2*degree > order {
			factors[i] = root
		}
	}
	for _, path := range []*limitPath{r.Path, r.CoarsePath} {
		if path == nil {
			continue
		}
		for _, leg := range path.Legs {
			for class := range slices.Chunk(leg.Opening, len(factors)) {
				floats.Mul(class, factors)
			}
			for _, residual := range leg.Stages {
				for class := range slices.Chunk(residual, len(factors)) {
					floats.Mul(class, factors)
				}
			}
		}
	}
}

// kinkedAtBias reports whether the slope of the activation jumps at the bias, or in one dimension anywhere.
func kinkedAtBias(activation model.Activation, spec fieldSpec) bool {
	shape, err := activation.Shape()
	return err == nil && slices.ContainsFunc(shape.Kinks, func(kink float64) bool {
		side := 1e-12 * max(math.Abs(kink), 1)
		_, left := shape.At(kink - side)
		_, right := shape.At(kink + side)
		return math.Abs(right-left) > 1e-9 && (kink == spec.Bias || spec.Space.Dim == 1)
	})
}

// seriesDegrees returns the degree of each entry in one class of a residual, and the order of the series.
//
// The entries are sorted by their degree p in the leading variables, and then by the power m of the last block's
// squared norm. The leading variables are the signed coordinates, or the squared norm of the first of two blocks.
func seriesDegrees(spec fieldSpec) (degrees []int, order int) {
	space, order := spec.Space, spec.Order
	leading, leadingDegree := len(space.Coordinates), 1
	if space.Frame != nil {
		leading = len(space.Frame)
	}
	if len(space.Blocks) == 2 {
		leading, leadingDegree = 1, 2
	}
	powers := 1
	if space.Blocks != nil {
		// Powers end where the mean of cos²ᵐ within the block falls below e⁻³⁶.
		dim, mean := len(space.Blocks[len(space.Blocks)-1])-len(space.Frame), 1.0
		for ; 2*powers <= order; powers++ {
			mean *= float64(2*powers-1) / float64(2*powers-2+dim)
			if mean < math.Exp(-36) {
				break
			}
		}
	}
	if leading == 0 {
		order = min(order, 2*powers-1)
	}
	for p := 0; p == 0 || leading > 0 && leadingDegree*p <= order; p++ {
		monomials := combin.Binomial(max(leading, 1)+p-1, p)
		for m := range min(powers, (order-leadingDegree*p)/2+1) {
			degrees = append(degrees, slices.Repeat([]int{leadingDegree*p + 2*m}, monomials)...)
		}
	}
	return degrees, order
}

// missingShare is what the degrees above the order add to a ReLU network's mean square, as a fraction of what the upper
// half of the kept degrees adds.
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
