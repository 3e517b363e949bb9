package diffuse

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// Smooth returns the last law that Diffuse gave on a finer grid, with the same low moments. A mean of something with
// a kink, such as ‖w‖, needs that: the grid's own nodes straddle the kink at random.
func (g *Grid) Smooth(job *work.Job) field.Nodes {
	factors := []int{32, 3} // for one line and for two: each costs about as much as a step
	return g.interpolate(job, factors[len(g.axes)-1], false)
}

// Cloud returns that law as about so many points with positive weights, and estimates the W2 distance that this
// leaves in any one coordinate. Where the law is narrower than a cell, that is about a cell.
func (g *Grid) Cloud(job *work.Job, points int) (cloud field.Nodes, distance float64) {
	const (
		negligible = 1e-7 // of the largest weight
		// Cutting off negative weights moves as much mass by a few cells.
		cellsMoved = 3
	)
	factor := max(int(math.Pow(float64(points), 1/float64(len(g.axes))))/g.points, 1)
	fine := g.interpolate(job, factor, true)
	lost, least := 0.0, negligible*floats.Max(fine.Weights)
	for i, weight := range fine.Weights {
		lost -= min(weight, 0)
		if weight <= least {
			continue
		}
		cloud.Rows = append(cloud.Rows, fine.Rows[i*g.width:][:g.width]...)
		cloud.Weights = append(cloud.Weights, weight)
		for _, a := range g.axes {
			if a.isNorm() {
				x := &cloud.Rows[len(cloud.Rows)-g.width+a.column]
				*x = math.Abs(*x)
			}
		}
	}
	floats.Scale(1/floats.Sum(cloud.Weights), cloud.Weights)
	// The points of a column of the fine grid share out a fine cell between them.
	gap := 1 / float64(factor) / math.Sqrt(12*math.Pow(float64(factor*g.points), float64(len(g.axes)-1)))
	for j, l := range g.lines {
		distance = max(distance, (gap+cellsMoved*lost)*l.spacing*max(g.axes[j].radius, 1))
	}
	return cloud, distance
}

// interpolate gives the density at so many points to a cell. If staggered, no two of them share a coordinate.
func (g *Grid) interpolate(job *work.Job, factor int, staggered bool) (law field.Nodes) {
	firsts, counts := [2]float64{}, [2]int{1, 1}
	for j, l := range g.lines {
		firsts[j], counts[j] = -stencil/2-0.5, (l.points+stencil)*factor
		if l.mirrored {
			firsts[j], counts[j] = -0.5, (l.points+stencil/2)*factor
		}
	}
	job.Spent += nodeCost * float64(counts[0]*counts[1])
	for i := range counts[0] * counts[1] {
		indices, at := [2]int{i % counts[0], i / counts[0]}, [2]float64{}
		for j := range g.lines {
			share := 0.5
			if staggered {
				share = quad.Golden(indices[1-j])
			}
			at[j] = firsts[j] + (float64(indices[j])+share)/float64(factor)
		}
		if density := g.density(at); density != 0 {
			law.Rows = g.appendAt(law.Rows, at)
			law.Weights = append(law.Weights, density)
		}
	}
	floats.Scale(1/floats.Sum(law.Weights), law.Weights)
	return law
}

// density interpolates the masses at a position, in cells.
func (g *Grid) density(at [2]float64) float64 {
	along, start := lagrange(at[0])
	inRow := func(row int) (sum float64) {
		for j, weight := range along {
			if i, inside := g.lines[0].index(start + j); inside {
				sum += weight * g.masses[row*g.points+i]
			}
		}
		return sum
	}
	if len(g.lines) == 1 {
		return inRow(0)
	}
	var sum float64
	across, firstRow := lagrange(at[1])
	for j, weight := range across {
		if row, inside := g.lines[1].index(firstRow + j); inside {
			sum += weight * inRow(row)
		}
	}
	return sum
}

// index folds a point of a mirrored line, and says whether the line has it.
func (l line) index(i int) (folded int, inside bool) {
	if l.mirrored {
		i = max(i, -1-i)
	}
	return i, i >= 0 && i < l.points
}
