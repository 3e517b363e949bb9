package compare

import (
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/meanfield/meanfield/internal/sobol"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
)

const (
	// cubic is the number of nodes that interpolation reads along an axis.
	cubic = 4
	// Scores are drawn with this deviation, and weighted back, so that the tails get points too.
	drawnDeviation = 1.4
	// A score takes one of at most maxLevels values, for which the interpolation is worked out beforehand.
	maxLevels = 1 << 15
	// termsPerParticle bounds the work of interpolating a law, to about that of a thousand steps of the network.
	termsPerParticle = 1024
	// cloudJob is the number of points that a thread takes at a time.
	cloudJob = 1 << 10
)

// stencil interpolates along one axis at one score.
type stencil struct {
	offset  int // in the chart's values, of the first node that it reads
	weights [cubic]float64
	odds    float64 // the score's density over that with which it is drawn
}

// firstOf is the first of so many nodes about interval j.
func firstOf(axis []float64, j, nodes int) int { return max(min(j+1-nodes/2, len(axis)-nodes), 0) }

// lagrange overwrites weights with those of the polynomial through as many nodes, at x.
func lagrange(weights, nodes []float64, x float64) []float64 {
	for n := range weights {
		weights[n] = 1
		for other := range weights {
			if other != n {
				weights[n] *= (x - nodes[other]) / (nodes[n] - nodes[other])
			}
		}
	}
	return weights
}

// affordable is the most points that a law may have, for networks of a class. As many as particles are always enough.
func (c *chart) affordable(class int) int {
	terms := len(c.columns)
	for _, coin := range c.coins {
		if !coin {
			terms *= cubic
		}
	}
	return min(termsPerParticle*class/terms, class)
}

// tabulate works out the stencils of equally likely scores along each axis.
func (c *chart) tabulate(class int) {
	levels := min(class, maxLevels)
	for k, axis := range c.axes {
		stride := nodesOf(c.axes[k+1:]) * len(c.columns)
		if c.coins[k] {
			one := [cubic]float64{1}
			c.tables = append(c.tables, []stencil{{0, one, 1}, {stride, one, 1}})
			continue
		}
		table, drawn := make([]stencil, levels), distuv.Normal{Sigma: drawnDeviation}
		for level := range table {
			score := drawn.Quantile((float64(level) + 0.5) / float64(levels))
			first := firstOf(axis, sort.SearchFloat64s(axis, score)-1, cubic)
			table[level] = stencil{offset: first * stride, odds: distuv.UnitNormal.Prob(score) / drawn.Prob(score)}
			lagrange(table[level].weights[:], axis[first:], score)
		}
		c.tables = append(c.tables, table)
	}
}

// cloud returns some points of a Sobol sequence at the i-th time, projected. Its weights have a mean of about 1.
func (c *chart) cloud(workers crew, i, from, count int) limit.Cloud {
	width := c.onto.Width()
	cloud := limit.Cloud{Rows: make([]float64, count*width), Weights: make([]float64, count)}
	workers.each((count+cloudJob-1)/cloudJob, func(job int) {
		in := c.newInterpolator(i)
		first, dim := job*cloudJob, len(c.axes)
		size := min(cloudJob, count-first)
		levels := sobol.Points(from+first, size, dim, 0)
		for k := range size {
			point := first + k
			cloud.Weights[point] = in.move(levels[k*dim:][:dim])
			c.onto.Apply(cloud.Rows[point*width:][:width], in.row)
		}
	})
	return cloud
}

// interpolator reads a chart at one time.
type interpolator struct {
	*chart
	now []float64
	// offsets lists the nodes of a stencil, from its first, and weights has room for theirs.
	offsets []int
	weights []float64
	moving  []int // the columns that are not constant
	row     []float64
}

func (c *chart) newInterpolator(i int) *interpolator {
	columns := len(c.columns)
	in := &interpolator{chart: c, now: c.values[i], offsets: []int{0}, row: slices.Clone(c.values[i][:columns])}
	for k := range c.axes {
		earlier := len(in.offsets)
		for n := 1; n < cubic && !c.coins[k]; n++ {
			for _, offset := range in.offsets[:earlier] {
				in.offsets = append(in.offsets, offset+n*nodesOf(c.axes[k+1:])*columns)
			}
		}
	}
	in.weights = make([]float64, len(in.offsets))
	for column, first := range in.row {
		for at := column; at < len(in.now); at += columns {
			if in.now[at] != first {
				in.moving = append(in.moving, column)
				break
			}
		}
	}
	return in
}

// move sets the row to where the start with these quantiles of its scores has got to, and returns its weight.
func (in *interpolator) move(levels []float64) (odds float64) {
	odds, in.weights[0] = 1, 1
	first, size := 0, 1
	for k, table := range in.tables {
		s := &table[int(levels[k]*float64(len(table)))]
		first, odds = first+s.offset, odds*s.odds
		if in.coins[k] {
			continue
		}
		for n := cubic - 1; n >= 0; n-- {
			for j, weight := range in.weights[:size] {
				in.weights[n*size+j] = weight * s.weights[n]
			}
		}
		size *= cubic
	}
	for _, column := range in.moving {
		values, sum := in.now[first+column:], 0.0
		for n, offset := range in.offsets {
			sum += in.weights[n] * values[offset]
		}
		in.row[column] = sum
	}
	if w := in.row[model.ColumnW:]; in.model.Sphere > 0 {
		floats.Scale(in.model.Sphere/floats.Norm(w, 2), w)
	}
	return odds
}
