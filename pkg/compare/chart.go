package compare

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
)

// N independent draws lie about 1/√N deviations from their law, and to resolve that takes about as many points of
// the limit. That is too many to trace. So a grid of starts is traced, and the points are interpolated between them.

const (
	// maxScores is the most dimensions in which a grid is of use.
	maxScores = 5
	// reach is how many deviations the grid spans each way. One particle in 10⁸ starts farther out.
	reach = 5.7
	// firstNodes along each score are the fewest that show the error of a cubic.
	firstNodes = 9
	// chartAim is the error sought, in units of a coordinate's deviation over √N. A floor is one or two of them.
	chartAim = 0.08
	// A chart whose error is more than this share of a deviation is worse than the solver's own cloud.
	worstChart = 0.01
	// Tracing may take baseSeconds of one core, and secondsPerParticle more: a small part of any run of that many.
	baseSeconds, secondsPerParticle = 0.5, 4e-6
	// Tracing may always take about as many nodes as a run has tracers.
	usualNodes = 1024
	// maxChartNumbers bounds a chart's memory.
	maxChartNumbers = 1 << 23
	// maxRounds of halving come down to a ten-millionth of the first spacing.
	maxRounds = 24
	// splitShare is the share of the worst interval's error at which an interval is halved in the same round.
	splitShare = 1.0 / 8
)

// chart is the limit's flow as a function of the start's scores, on a tensor grid whose last axis runs fastest.
type chart struct {
	origin
	onto   model.Projection // for rows of the origin's columns
	axes   [][]float64
	values [][]float64 // for each time, the origin's columns at each node
	errors []float64   // for each time, of the interpolation
	tables [][]stencil // for each axis
}

// newChart refines a grid until it serves networks of a class, or its budget is spent. It returns nil where the limit
// has no chart: its start has too many scores or none, or its particles do not move by a flow.
func (l *Limit) newChart(ctx context.Context, class int) (*chart, error) {
	m := l.model
	if m.Init.Rows != nil || m.Temperature > 0 {
		return nil, nil
	}
	c := &chart{origin: newOrigin(m, l.Projection)}
	if len(c.coins) > maxScores {
		return nil, nil
	}
	c.onto = c.narrow(l.Projection)
	affordable := (baseSeconds + secondsPerParticle*float64(class)) / l.Costs().Trace
	room := maxChartNumbers / len(l.Points) / len(c.columns)
	budget := int(min(max(affordable, float64(l.Affordable(usualNodes))), float64(room)))

	axes := make([][]float64, len(c.coins))
	for k, coin := range c.coins {
		axes[k] = floats.Span(make([]float64, firstNodes), -reach, reach)
		if coin {
			axes[k] = []float64{-1, 1}
		}
	}
	aim, relativeError := chartAim/math.Sqrt(float64(class)), math.Inf(1)
	for round := 0; round < maxRounds && nodesOf(axes) > c.nodes() && nodesOf(axes) <= budget; round++ {
		err := c.trace(ctx, l.Solution, axes)
		if errors.Is(err, limit.ErrNoTracers) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		var intervals []interval
		intervals, relativeError = c.judge()
		if !(relativeError > aim) {
			break
		}
		axes = c.halve(intervals, budget)
	}
	if !(relativeError < worstChart) {
		return nil, nil
	}
	c.tabulate(class)
	return c, nil
}

func nodesOf(axes [][]float64) int {
	nodes := 1
	for _, axis := range axes {
		nodes *= len(axis)
	}
	return nodes
}

func (c *chart) nodes() int {
	if c.values == nil {
		return 0
	}
	return nodesOf(c.axes)
}

// trace moves to a finer grid, and traces the nodes that are new.
func (c *chart) trace(ctx context.Context, s *limit.Solution, axes [][]float64) error {
	columns, width := len(c.columns), c.model.Width()
	values := make([][]float64, len(s.Points))
	for i := range values {
		values[i] = make([]float64, nodesOf(axes)*columns)
	}
	var fresh []int
	scores := make([]float64, len(axes))
	for node := range nodesOf(axes) {
		old, known := c.find(scoresOf(scores, axes, node))
		if !known {
			fresh = append(fresh, node)
			continue
		}
		for i := range values {
			copy(values[i][node*columns:][:columns], c.values[i][old*columns:])
		}
	}
	for nodes := range slices.Chunk(fresh, max(maxChartNumbers/len(values)/width, 1)) {
		starts := make([]float64, len(nodes)*width)
		for k, node := range nodes {
			c.start(starts[k*width:][:width], scoresOf(scores, axes, node))
		}
		paths, err := s.Trace(ctx, starts)
		if err != nil {
			return err
		}
		for i, rows := range paths {
			for k, node := range nodes {
				for j, column := range c.columns {
					values[i][node*columns+j] = rows[k*width+column]
				}
			}
		}
	}
	c.axes, c.values = axes, values
	return nil
}

// scoresOf overwrites dst with the scores of a node.
func scoresOf(dst []float64, axes [][]float64, node int) []float64 {
	for k, axis := range slices.Backward(axes) {
		dst[k], node = axis[node%len(axis)], node/len(axis)
	}
	return dst
}

// find returns the node that has these scores.
func (c *chart) find(scores []float64) (node int, found bool) {
	for k, axis := range c.axes {
		place, found := slices.BinarySearch(axis, scores[k])
		if !found {
			return 0, false
		}
		node = node*len(axis) + place
	}
	return node, c.values != nil
}

// halve returns the axes with their worst intervals halved, as far as a budget of nodes allows.
func (c *chart) halve(intervals []interval, budget int) [][]float64 {
	slices.SortStableFunc(intervals, func(a, b interval) int { return cmp.Compare(b.error, a.error) })
	axes := make([][]float64, len(c.axes))
	for k, axis := range c.axes {
		axes[k] = slices.Clone(axis)
	}
	for _, in := range intervals {
		nodes := nodesOf(axes)
		if in.error < splitShare*intervals[0].error || nodes+nodes/len(axes[in.axis]) > budget {
			break
		}
		axes[in.axis] = append(axes[in.axis], in.middle)
	}
	for _, axis := range axes {
		slices.Sort(axis)
	}
	return axes
}
