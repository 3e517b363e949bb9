package diffuse

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// Transition says how a Grid of one axis shared out the mass of each node of a law. Read backwards, it takes the mean
// of a function over the noise.
type Transition struct {
	points  int
	kept    []int // the points of the line that became nodes
	sources []source
}

// source is one node of the law before the noise.
type source struct {
	first          int       // the point of the line at which its shares begin
	shares, slopes []float64 // the slopes are those of the shares along the axis
	direction      []float64 // the gradient of the axis's coordinate, as a row
}

// Transition describes the last call of Diffuse, which must have had the same arguments.
func (g *Grid) Transition(job *work.Job, law field.Nodes, deviations []float64) *Transition {
	const shift = 1e-4 // in cells, for a central difference
	t, a, l := &Transition{points: g.points}, g.axes[0], g.lines[0]
	for i, mass := range g.masses {
		if math.Abs(mass)*float64(g.points) > leastMass {
			t.kept = append(t.kept, i)
		}
	}
	job.Spent += 2 * (nodeCost + stencilCost*float64(len(a.increments))) * float64(len(law.Weights))
	shares, slopes := make([]float64, g.points), make([]float64, g.points)
	for row := range slices.Chunk(law.Rows, g.width) {
		from, to := g.points, 0
		for i := range a.increments {
			for _, side := range [2]float64{-shift * l.spacing, shift * l.spacing} {
				k := &a.increments[i]
				x := a.perturbed(a.read(row)+side, deviations[a.column], k)
				lo, hi := l.spread(x, k.weight/2, shares)
				l.spread(x, k.weight/(2*side), slopes)
				from, to = min(from, lo), max(to, hi)
			}
		}
		s := source{from, slices.Clone(shares[from:to]), slices.Clone(slopes[from:to]), make([]float64, g.width)}
		s.direction[a.column] = 1
		if square := a.radius * a.radius; square > 0 {
			s.direction[a.column], s.direction[a.column+1] = -row[a.column+1]/square, row[a.column]/square
		}
		t.sources = append(t.sources, s)
		clear(shares[from:to])
		clear(slopes[from:to])
	}
	return t
}

// Expect takes a function at the nodes after the noise. For each node before it, it returns the function's mean and
// variance over the noise, and the gradient of that mean as a row.
func (t *Transition) Expect(values []float64) (means, variances, gradients []float64) {
	// A point of next to no mass was dropped, and takes the value of the nearest node below it, or of the first.
	onLine, next := make([]float64, t.points), 0
	for i := range onLine {
		if next+1 < len(t.kept) && t.kept[next+1] <= i {
			next++
		}
		onLine[i] = values[next]
	}
	for _, s := range t.sources {
		near := onLine[s.first:][:len(s.shares)]
		mean, variance, slope := floats.Dot(s.shares, near), 0.0, floats.Dot(s.slopes, near)
		for j, share := range s.shares {
			variance += share * (near[j] - mean) * (near[j] - mean)
		}
		means, variances = append(means, mean), append(variances, variance)
		for _, part := range s.direction {
			gradients = append(gradients, slope*part)
		}
	}
	return means, variances, gradients
}
