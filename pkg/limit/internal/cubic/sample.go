package cubic

import (
	"slices"
	"sort"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/meanfield/meanfield/internal/numeric"
)

const (
	// order is the number of nodes that a cubic reads along an axis.
	order = 4
	// The variables are drawn with this deviation and weighted back, so that the tails get points too.
	drawnDeviation = 1.4
)

// firstOf is the first of so many nodes about interval j.
func firstOf(axis []float64, j, nodes int) int { return max(min(j+1-nodes/2, len(axis)-nodes), 0) }

// stencil interpolates along one axis at one value.
type stencil struct {
	offset  int // in the grid's values, of the first node that it reads
	weights [order]float64
	ratio   float64 // of the standard normal density there to the density with which the value is drawn
}

// Sampler draws from the law of a Grid's function, by importance sampling. It is safe for concurrent use.
type Sampler struct {
	*Grid
	stencils [][]stencil // for each axis, at equally likely values

	// The nodes that a point reads are taken as lines of four along one axis, which is the first that is no sign.
	along  int   // that axis, or −1
	stride int   // between the nodes of a line
	lines  []int // the offset of each line from the first node
}

// NewSampler lets each variable take so many values, and works out the interpolation at each of them beforehand.
func (g *Grid) NewSampler(values int) *Sampler {
	s := &Sampler{Grid: g, along: slices.Index(g.Signs, false), lines: []int{0}}
	for k, axis := range g.axes {
		stride := nodesOf(g.axes[k+1:]) * g.Width
		if g.Signs[k] {
			s.stencils = append(s.stencils, []stencil{{offset: 0, ratio: 1}, {offset: stride, ratio: 1}})
			continue
		}
		s.stencils = append(s.stencils, stencilsOf(axis, stride, values))
		if k == s.along {
			s.stride = stride
			continue
		}
		earlier := s.lines
		for n := 1; n < order; n++ {
			for _, offset := range earlier {
				s.lines = append(s.lines, offset+n*stride)
			}
		}
	}
	return s
}

func stencilsOf(axis []float64, stride, values int) []stencil {
	stencils, drawn := make([]stencil, values), distuv.Normal{Sigma: drawnDeviation}
	for i := range stencils {
		x := drawn.Quantile((float64(i) + 0.5) / float64(values))
		first := firstOf(axis, sort.SearchFloat64s(axis, x)-1, order)
		stencils[i] = stencil{offset: first * stride, ratio: distuv.UnitNormal.Prob(x) / drawn.Prob(x)}
		numeric.NewLagrange(axis[first:][:order]...).Weights(stencils[i].weights[:], x)
	}
	return stencils
}

// Terms is the number of multiplications that one draw takes.
func (s *Sampler) Terms() int { return order * len(s.lines) * s.Width }

// Draw turns points of the unit cube into rows at the time with an index, and their weights, whose mean is about 1.
func (s *Sampler) Draw(rows, weights, points []float64, time int) {
	dim, factors := len(s.axes), make([]float64, len(s.lines))
	for point := range weights {
		first, within, ratio := s.locate(factors, points[point*dim:][:dim])
		weights[point] = ratio
		for column := range s.Width {
			// The four sums do not wait for each other, as the terms of one long sum would.
			var s0, s1, s2, s3 float64
			values := s.values[time][first+column:]
			// Differences from one node are interpolated, so that a constant column stays exact.
			base := values[0]
			for j, at := range s.lines {
				s0 += factors[j] * (values[at] - base)
				s1 += factors[j] * (values[at+s.stride] - base)
				s2 += factors[j] * (values[at+2*s.stride] - base)
				s3 += factors[j] * (values[at+3*s.stride] - base)
			}
			rows[point*s.Width+column] = base + within[0]*s0 + within[1]*s1 + within[2]*s2 + within[3]*s3
		}
	}
}

// locate overwrites factors with the weight of each line at a point. It returns the offset of the first node, the
// weights within a line, and the point's importance weight.
func (s *Sampler) locate(factors, point []float64) (first int, within [order]float64, ratio float64) {
	size := 1
	ratio, factors[0] = 1, 1
	for k, stencils := range s.stencils {
		at := &stencils[int(point[k]*float64(len(stencils)))]
		first, ratio = first+at.offset, ratio*at.ratio
		if k == s.along {
			within = at.weights
		} else if !s.Signs[k] {
			for j, factor := range factors[:size] {
				for n, weight := range &at.weights {
					factors[n*size+j] = factor * weight
				}
			}
			size *= order
		}
	}
	return first, within, ratio
}
