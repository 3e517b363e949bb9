// Package cubic interpolates a function of a few independent standard normal variables, by piecewise cubics on an
// adaptive tensor grid. The function's value is a row of numbers at each of several times.
package cubic

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	// reach is how many deviations the grid spans each way. One draw in 10⁸ lies farther out.
	reach = 5.7
	// firstNodes along each axis are the fewest that show the error of a cubic.
	firstNodes = 9
	// maxRounds of halving come down to a ten-millionth of the first spacing.
	maxRounds = 24
	// splitShare is the share of the worst interval's error at which an interval is halved in the same round.
	splitShare = 1.0 / 8
)

// Function is what a Grid interpolates.
type Function struct {
	// Signs has an entry for each variable, which is true if only that variable's sign matters.
	Signs        []bool
	Times, Width int
	// At returns, for each time, a row for each of the points.
	At func(points [][]float64) ([][]float64, error)
}

// Grid holds a Function on a tensor grid, whose last axis runs fastest.
type Grid struct {
	Function
	// Errors estimates, for each time, the mean error of the interpolation in the worst column.
	Errors []float64
	// RelativeError is the same in units of each column's deviation, at the worst time. It is +Inf if the budget did
	// not allow for even the first grid, and the Grid is then empty.
	RelativeError float64

	axes   [][]float64
	values [][]float64 // for each time, a row for each node
}

// Fit refines a grid until its RelativeError is below the aim, or until it would have more nodes than the budget.
func Fit(f Function, aim float64, budget int) (*Grid, error) {
	g, axes := &Grid{Function: f, RelativeError: math.Inf(1)}, make([][]float64, len(f.Signs))
	for k, sign := range f.Signs {
		axes[k] = floats.Span(make([]float64, firstNodes), -reach, reach)
		if sign {
			axes[k] = []float64{-1, 1}
		}
	}
	for round, nodes := 0, 0; round < maxRounds && nodes < nodesOf(axes) && nodesOf(axes) <= budget; round++ {
		if err := g.extend(axes); err != nil {
			return nil, err
		}
		intervals := g.estimate()
		if !(g.RelativeError > aim) {
			break
		}
		nodes, axes = nodesOf(axes), g.halve(intervals, budget)
	}
	return g, nil
}

func nodesOf(axes [][]float64) int {
	nodes := 1
	for _, axis := range axes {
		nodes *= len(axis)
	}
	return nodes
}

// extend moves to a finer grid, and evaluates the function at the nodes that are new.
func (g *Grid) extend(axes [][]float64) error {
	var fresh [][]float64
	sources := make([]int, nodesOf(axes)) // of each node's row, among the old rows followed by the fresh ones
	known := 0
	if g.values == nil {
		g.values = make([][]float64, g.Times)
	} else {
		known = nodesOf(g.axes)
	}
	for node := range sources {
		point := pointOf(axes, node)
		source, found := g.find(point)
		if !found || known == 0 {
			source, fresh = known+len(fresh), append(fresh, point)
		}
		sources[node] = source
	}
	added, err := g.At(fresh)
	if err != nil {
		return err
	}
	for i := range g.values {
		rows := append(g.values[i], added[i]...)
		g.values[i] = make([]float64, 0, len(rows))
		for _, source := range sources {
			g.values[i] = append(g.values[i], rows[source*g.Width:][:g.Width]...)
		}
	}
	g.axes = axes
	return nil
}

// pointOf returns the coordinates of a node.
func pointOf(axes [][]float64, node int) []float64 {
	point := make([]float64, len(axes))
	for k, axis := range slices.Backward(axes) {
		point[k], node = axis[node%len(axis)], node/len(axis)
	}
	return point
}

// find returns the node at a point.
func (g *Grid) find(point []float64) (node int, found bool) {
	for k, axis := range g.axes {
		place, found := slices.BinarySearch(axis, point[k])
		if !found {
			return 0, false
		}
		node = node*len(axis) + place
	}
	return node, true
}

// halve returns the axes with their worst intervals halved, as far as a budget of nodes allows.
func (g *Grid) halve(intervals []interval, budget int) [][]float64 {
	slices.SortStableFunc(intervals, func(a, b interval) int { return cmp.Compare(b.error, a.error) })
	axes := make([][]float64, len(g.axes))
	for k, axis := range g.axes {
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
