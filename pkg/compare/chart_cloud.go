package compare

import (
	"cmp"
	"math"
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
	// A score takes one of levelsPerRoot·√N values, for which the interpolation is worked out beforehand. Their
	// spacing then costs a few hundredths of a floor.
	levelsPerRoot, maxLevels = 8, 1 << 17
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
	levels := min(max(levelsPerRoot*int(math.Sqrt(float64(class))), minPoints), maxLevels)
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
	shared := c.newInterpolator(i)
	workers.each((count+cloudJob-1)/cloudJob, func(job int) {
		in := *shared
		in.weights, in.row = slices.Clone(in.weights), slices.Clone(in.row)
		first, dim := job*cloudJob, len(c.axes)
		size := min(cloudJob, count-first)
		levels := c.levels(from+first, size)
		for k := range size {
			point := first + k
			cloud.Weights[point] = in.move(levels[k*dim:][:dim])
			c.onto.Apply(cloud.Rows[point*width:][:width], in.row)
		}
	})
	return cloud
}

// levels returns the quantiles of the scores of some points, from an even place and even in number. A mirrored start
// has exactly as many particles of each sign of a, and a floor of 0 there. So its points come in pairs too.
func (c *chart) levels(from, count int) []float64 {
	dim := len(c.axes)
	if !c.model.Init.Mirror || !c.coins[0] {
		return sobol.Points(from, count, dim, 0)
	}
	const heads, tails = 0.25, 0.75
	levels := make([]float64, 0, count*dim)
	for point := range slices.Chunk(sobol.Points(from/2, count/2, dim, 0), dim) {
		levels = append(append(levels, heads), point[1:]...)
		levels = append(append(levels, tails), point[1:]...)
	}
	return levels
}

// interpolator reads a chart at one time. It takes a stencil as runs of four nodes along the first smooth axis.
type interpolator struct {
	*chart
	now []float64
	// runs has the offset of each run from the stencil's first node, and weights has room for theirs.
	runs    []int
	weights []float64
	along   int   // the axis of the runs; none if all are coins
	stride  int   // between the nodes of a run
	moving  []int // the columns that are not constant
	row     []float64
	radius  float64 // if positive, the ‖w‖ of every node
}

func (c *chart) newInterpolator(i int) *interpolator {
	columns := len(c.columns)
	in := &interpolator{chart: c, now: c.values[i], runs: []int{0}, along: slices.Index(c.coins, false)}
	for k := range c.axes {
		earlier, stride := len(in.runs), nodesOf(c.axes[k+1:])*columns
		if k == in.along {
			in.stride = stride
			continue
		}
		for n := 1; n < cubic && !c.coins[k]; n++ {
			for _, offset := range in.runs[:earlier] {
				in.runs = append(in.runs, offset+n*stride)
			}
		}
	}
	in.radius = cmp.Or(c.model.Sphere, commonRadius(in.now, columns))
	in.weights, in.row = make([]float64, len(in.runs)), slices.Clone(in.now[:columns])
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

// commonRadius returns the ‖w‖ that all rows share, as they do on a starting sphere until w moves, or else 0.
func commonRadius(rows []float64, width int) float64 {
	const rounding = 1e-7
	radius := floats.Norm(rows[model.ColumnW:width], 2)
	for row := range slices.Chunk(rows, width) {
		if math.Abs(floats.Norm(row[model.ColumnW:], 2)-radius) > rounding*radius {
			return 0
		}
	}
	return radius
}

// move sets the row to where the start with these quantiles of its scores has got to, and returns its weight.
func (in *interpolator) move(levels []float64) (odds float64) {
	first, size, within := 0, 1, &[cubic]float64{1}
	odds, in.weights[0] = 1, 1
	for k, table := range in.tables {
		s := &table[int(levels[k]*float64(len(table)))]
		first, odds = first+s.offset, odds*s.odds
		if k == in.along {
			within = &s.weights
		} else if !in.coins[k] {
			for j, weight := range in.weights[:size] {
				for n, factor := range &s.weights {
					in.weights[n*size+j] = weight * factor
				}
			}
			size *= cubic
		}
	}
	for _, column := range in.moving {
		// Four sums side by side do not wait for each other.
		var s0, s1, s2, s3 float64
		values, weights, stride := in.now[first+column:], in.weights[:len(in.runs)], in.stride
		for j, at := range in.runs {
			weight := weights[j]
			s0 += weight * values[at]
			s1 += weight * values[at+stride]
			s2 += weight * values[at+2*stride]
			s3 += weight * values[at+3*stride]
		}
		in.row[column] = within[0]*s0 + within[1]*s1 + within[2]*s2 + within[3]*s3
	}
	if w := in.row[model.ColumnW:]; in.radius > 0 {
		floats.Scale(in.radius/floats.Norm(w, 2), w)
	}
	return odds
}
