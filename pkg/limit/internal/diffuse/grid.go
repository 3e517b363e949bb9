package diffuse

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/flow"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// Grid is the Diffuser that solves the Fokker–Planck equation on an even grid in one or two coordinates.
// It serves one goroutine.
//
// The scheme is semi-Lagrangian. The flow carries the nodes off the grid. Diffuse then fits a new
// grid around them, and shares out each node's mass by the mean, over the noise, of the weights of
// Lagrange interpolation. That keeps the moments below the stencil's size exactly, bounds no time
// step, and holds for a law narrower than a cell, at the price of some negative masses.
//
// The Grid remembers the last law that Diffuse returned, for Smooth and Cloud.
type Grid struct {
	axes   []axis
	points int
	width  int

	// The last law that Diffuse returned.
	lines    []line
	masses   []float64 // the first axis varies fastest
	constant []float64 // a row, for the columns that are not on the grid
}

const (
	nodeCost    = 250 * work.Nanosecond // sharing out a node's mass, or interpolating at a point
	stencilCost = 32 * work.Nanosecond  // each increment of a node
	angleCost   = 50 * work.Nanosecond  // more, for an angle
	nodeGrain   = 256
	// A node is dropped if its mass is below leastMass times the mean.
	leastMass = 1e-11
)

// NewGrid returns the grid with so many points along each of the columns. All others must be constant. On a sphere,
// the first column of w stands for both.
func NewGrid(d *flow.Dynamics, columns []int, points int) *Grid {
	g := &Grid{points: points, width: d.Space.Width()}
	for _, column := range columns {
		g.axes = append(g.axes, newAxis(d.Model, d.Space, column))
	}
	return g
}

// Diffuse implements Diffuser.
func (g *Grid) Diffuse(job *work.Job, law field.Nodes, deviations []float64, _ uint64) field.Nodes {
	size, cost := 1, nodeCost
	g.lines, g.constant = nil, append(g.constant[:0], law.Rows[:g.width]...)
	for _, a := range g.axes {
		g.lines = append(g.lines, a.fit(law, deviations[a.column], g.points))
		size *= g.points
		cost += stencilCost * float64(len(a.increments))
		if a.radius > 0 {
			cost += angleCost * float64(len(a.increments))
		}
	}
	n := len(law.Weights)
	g.masses = job.Sum(size, n, nodeGrain, cost*float64(n), func(masses []float64, from, to int) {
		shares := [2][]float64{make([]float64, g.points), make([]float64, g.points)}
		for i := from; i < to; i++ {
			g.share(masses, shares, law.Rows[i*g.width:], law.Weights[i], deviations)
		}
	})
	next := field.Nodes{Rows: make([]float64, 0, size*g.width)}
	for i, mass := range g.masses {
		if math.Abs(mass)*float64(size) > leastMass {
			next.Rows = g.appendAt(next.Rows, [2]float64{float64(i % g.points), float64(i / g.points)})
			next.Weights = append(next.Weights, mass)
		}
	}
	if next.Weights == nil { // the job was stopped
		return law
	}
	return next
}

// share adds one node's mass to the grid. The shares along each line are scratch space, and are 0 before and after.
func (g *Grid) share(masses []float64, shares [2][]float64, row []float64, mass float64, deviations []float64) {
	var ranges [2][2]int
	if len(g.axes) == 1 {
		shares[1][0], ranges[1] = 1, [2]int{0, 1}
	}
	for j, a := range g.axes {
		x := a.read(row)
		ranges[j] = [2]int{g.points, 0}
		for i := range a.increments {
			k := &a.increments[i]
			lo, hi := g.lines[j].spread(a.perturbed(x, deviations[a.column], k), k.weight, shares[j])
			ranges[j] = [2]int{min(ranges[j][0], lo), max(ranges[j][1], hi)}
		}
	}
	first := shares[0][ranges[0][0]:ranges[0][1]]
	for j := ranges[1][0]; j < ranges[1][1]; j++ {
		floats.AddScaled(masses[j*g.points+ranges[0][0]:][:len(first)], mass*shares[1][j], first)
		shares[1][j] = 0
	}
	clear(first)
}

// appendAt adds the row at a position along each line, in cells.
func (g *Grid) appendAt(rows []float64, at [2]float64) []float64 {
	rows = append(rows, g.constant...)
	for j, l := range g.lines {
		g.axes[j].write(rows[len(rows)-g.width:], l.first+at[j]*l.spacing)
	}
	return rows
}
