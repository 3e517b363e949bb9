package diffuse

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
	"github.com/meanfield/meanfield/pkg/limit/internal/transport"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// Grid is the Medium that solves the Fokker–Planck equation on an even grid in one or two columns.
//
// The scheme is semi-Lagrangian. The flow carries the nodes off the grid. Diffuse then fits a new
// grid around them, and shares out each node's mass by the mean, over the noise, of the weights of
// Lagrange interpolation. That keeps the moments below the stencil's size exactly, bounds no time
// step, and holds for a law narrower than a cell, at the price of some negative masses.
type Grid struct {
	*transport.Dynamics
	columns []int
	points  int
	kicks   [][]kick // for each column
}

// kick is a node of the quadrature of the noise, in units of its deviation: along the coordinate,
// and for a norm the square across it.
type kick struct{ along, across, weight float64 }

const stencil = 8

// NewGrid returns the grid with so many points along each of the columns. All others must be constant.
func NewGrid(d *transport.Dynamics, columns []int, points int) *Grid {
	g := &Grid{Dynamics: d, columns: columns, points: points}
	normal := quad.Normal()
	along := normal.Gauss(normal.Lo, normal.Hi, 5)
	for _, column := range columns {
		across := quad.Rule{X: []float64{0}, W: []float64{1}}
		if block := column - d.Space.FirstBlock(); block >= 0 && d.Space.BlockDim(block) > 1 {
			across = quad.Chi(d.Space.BlockDim(block) - 1).Squared(3)
		}
		var kicks []kick
		for i, x := range along.X {
			for j, square := range across.X {
				kicks = append(kicks, kick{x, square, along.W[i] * across.W[j]})
			}
		}
		if !d.Trained(column) {
			kicks = []kick{{weight: 1}}
		}
		g.kicks = append(g.kicks, kicks)
	}
	return g
}

// line is the grid along one column. A mirrored one starts half a cell above 0, and folds what falls below.
type line struct {
	first, spacing float64
	points         int
	mirrored       bool
}

// spread adds mass times the weights that interpolate at x to a slice over the line, and returns the range touched.
func (l line) spread(x, mass float64, out []float64) (from, to int) {
	at := min((x-l.first)/l.spacing, float64(l.points-stencil/2)-1e-9)
	if !(at >= stencil/2-1) && !(l.mirrored && at >= -1) {
		at = stencil/2 - 1
	}
	start := int(math.Floor(at)) - (stencil/2 - 1)
	at -= float64(start)
	var weights [stencil]float64
	for j, product := 0, mass; j < stencil; j++ {
		weights[j], product = product*barycentric[j], product*(at-float64(j))
	}
	for j, product := stencil-1, 1.0; j >= 0; j-- {
		i := start + j
		out[max(i, -1-i)] += weights[j] * product
		product *= at - float64(j)
	}
	return max(start, 0), start + stencil
}

var barycentric = [stencil]float64{-1. / 5040, 1. / 720, -1. / 240, 1. / 144, -1. / 144, 1. / 240, -1. / 720, 1. / 5040}

func (g *Grid) isNorm(axis int) bool { return g.columns[axis] >= g.Space.FirstBlock() }

func (g *Grid) kicked(axis int, x, deviation float64, k kick) float64 {
	if x += deviation * k.along; g.isNorm(axis) {
		return math.Sqrt(x*x + deviation*deviation*k.across)
	}
	return x
}

// fit returns a line around all but a negligible part of the law, once kicked.
func (g *Grid) fit(axis int, law field.Nodes, deviation float64) line {
	width, column := g.Space.Width(), g.columns[axis]
	lo, hi, mean, fourth := math.Inf(1), math.Inf(-1), 0.0, 0.0
	for i, weight := range law.Weights {
		x := law.Rows[i*width+column]
		if mean += weight * x; math.Abs(weight)*float64(len(law.Weights)) > 1e-9 {
			lo, hi = min(lo, x), max(hi, x)
		}
	}
	for i, weight := range law.Weights {
		offset := law.Rows[i*width+column] - mean
		fourth += weight * offset * offset * offset * offset
	}
	// Interpolation leaves ripples beside a narrow peak, which would widen the line without end.
	// They do not show in the fourth moment, so that bounds it.
	reach := 2.2 * math.Pow(float64(g.points), 0.25) * math.Pow(math.Abs(fourth), 0.25)
	ends := [2]float64{max(lo, mean-reach), min(hi, mean+reach)}
	lo, hi = math.Inf(1), math.Inf(-1)
	for _, k := range g.kicks[axis] {
		for _, end := range ends {
			lo, hi = min(lo, g.kicked(axis, end, deviation, k)), max(hi, g.kicked(axis, end, deviation, k))
		}
	}
	spacing := max(hi-lo, 1e-9*(1+math.Abs(hi))) / float64(g.points-stencil+1)
	first := lo - (stencil/2-1)*spacing
	if g.isNorm(axis) && (first < spacing/2 || ends[0] < 3*deviation && g.Space.BlockDim(column-g.Space.FirstBlock()) == 1) {
		spacing = max(hi, 1e-9) / (float64(g.points-stencil/2) + 0.5)
		return line{spacing / 2, spacing, g.points, true}
	}
	return line{first, spacing, g.points, false}
}

// Diffuse implements Medium.
func (g *Grid) Diffuse(job *work.Job, law field.Nodes, variance float64) field.Nodes {
	lines, size := g.lines(law, variance)
	deviation, width := math.Sqrt(variance), g.Space.Width()
	cost := 150.0
	for _, kicks := range g.kicks {
		cost += 22 * float64(len(kicks))
	}
	masses := job.Sum(size, len(law.Weights), 256, cost*float64(len(law.Weights)), func(masses []float64, from, to int) {
		shares := [2][]float64{make([]float64, g.points), make([]float64, g.points)}
		for i := from; i < to; i++ {
			shares[1][0] = 1 // stands if there is no second axis
			ranges := [2][2]int{1: {0, 1}}
			for axis, l := range lines {
				shares[axis][0], ranges[axis] = 0, [2]int{g.points, 0}
				for _, k := range g.kicks[axis] {
					lo, hi := l.spread(g.kicked(axis, law.Rows[i*width+g.columns[axis]], deviation, k), k.weight, shares[axis])
					ranges[axis] = [2]int{min(ranges[axis][0], lo), max(ranges[axis][1], hi)}
				}
			}
			first := shares[0][ranges[0][0]:ranges[0][1]]
			for j := ranges[1][0]; j < ranges[1][1]; j++ {
				floats.AddScaled(masses[j*g.points+ranges[0][0]:][:len(first)], law.Weights[i]*shares[1][j], first)
				shares[1][j] = 0
			}
			clear(first)
		}
	})
	next := field.Nodes{Rows: make([]float64, 0, size*width)}
	for i, mass := range masses {
		if math.Abs(mass)*float64(size) > 1e-11 {
			next.Rows, next.Weights = g.appendAt(next.Rows, law, lines, float64(i%g.points), float64(i/g.points)), append(next.Weights, mass)
		}
	}
	if next.Weights == nil { // the job was stopped
		return law
	}
	return next
}

func (g *Grid) lines(law field.Nodes, variance float64) (lines []line, size int) {
	size = 1
	for axis := range g.columns {
		lines, size = append(lines, g.fit(axis, law, math.Sqrt(variance))), size*g.points
	}
	return lines, size
}

// appendAt adds the row at the given indices along the lines. Its constant columns come from the law.
func (g *Grid) appendAt(rows []float64, law field.Nodes, lines []line, indices ...float64) []float64 {
	width := g.Space.Width()
	rows = append(rows, law.Rows[:width]...)
	for axis, l := range lines {
		rows[len(rows)-width+g.columns[axis]] = l.first + indices[axis]*l.spacing
	}
	return rows
}
