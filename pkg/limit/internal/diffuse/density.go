package diffuse

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// Refine turns a law that Diffuse returned into one with positive weights, on a finer grid of
// about so many points. It also estimates the W2 distance that this leaves to the truth.
func (g *Grid) Refine(law field.Nodes, points int) (fine field.Nodes, distance float64) {
	factor := max(int(math.Pow(float64(points), 1/float64(len(g.columns))))/g.points, 1)
	lines, coarse := g.unpack(law)
	masses := coarse.interpolate(lagrangeKernel(factor), factor)
	blur := 0.3 / float64(factor)
	// Negative masses show a law narrower than a cell. Cutting them off would make mass from nothing.
	if lost := masses.negative() / floats.Sum(masses.values); lost > 1e-4 {
		blur += min(0.4+10*lost, 1.5)
		coarse.cancelNegatives()
		masses = coarse.interpolate(linearKernel(factor), factor)
	}
	least := 1e-7 * floats.Max(masses.values)
	for i, mass := range masses.values {
		if mass > least {
			fine.Rows, fine.Weights = g.appendFine(fine.Rows, law, lines, masses, i, factor), append(fine.Weights, mass)
		}
	}
	for i, x := range fine.Rows {
		if i%g.Space.Width() >= g.Space.FirstBlock() {
			fine.Rows[i] = math.Abs(x)
		}
	}
	floats.Scale(1/floats.Sum(fine.Weights), fine.Weights)
	for _, l := range lines {
		distance = max(distance, blur*l.spacing)
	}
	return fine, distance
}

// MeanNorm returns E‖w‖ for a law that Diffuse returned. The norm has a kink at 0, which the
// nodes straddle at random, so it is summed over the interpolated masses.
func (g *Grid) MeanNorm(job *work.Job, law field.Nodes) float64 {
	factor := []int{32, 3}[len(g.columns)-1]
	lines, coarse := g.unpack(law)
	masses := coarse.interpolate(lagrangeKernel(factor), factor)
	job.Spent += 40 * float64(len(masses.values))
	var sum float64
	var row []float64
	for i, mass := range masses.values {
		row = g.appendFine(row[:0], law, lines, masses, i, factor)
		sum += mass * g.Space.Norm(row)
	}
	return sum / floats.Sum(masses.values)
}

// appendFine adds the row at entry i of an interpolated sheet.
func (g *Grid) appendFine(rows []float64, law field.Nodes, lines []line, fine sheet, i, factor int) []float64 {
	at := func(index int) float64 { return float64(index)/float64(factor) - stencil/2 }
	return g.appendAt(rows, law, lines, at(i%fine.width), at(i/fine.width))
}

// sheet holds masses on a grid, row by row. A line is one row.
type sheet struct {
	values []float64
	width  int
}

// unpack finds the lines on which a law's nodes lie, and lays its masses out on them.
func (g *Grid) unpack(law field.Nodes) (lines []line, masses sheet) {
	places, stride := make([]int, len(law.Weights)), 1
	for _, column := range g.columns {
		values := make([]float64, len(places))
		for i := range values {
			values[i] = law.Rows[i*g.Space.Width()+column]
		}
		distinct := slices.Compact(slices.Sorted(slices.Values(values)))
		l := line{first: distinct[0]}
		for i := 1; i < len(distinct); i++ {
			if gap := distinct[i] - distinct[i-1]; i == 1 || gap < l.spacing {
				l.spacing = gap
			}
		}
		for i, x := range values {
			if l.spacing > 0 {
				places[i] += stride * min(int(math.Round((x-l.first)/l.spacing)), g.points-1)
			}
		}
		lines, stride = append(lines, l), stride*g.points
	}
	masses = sheet{make([]float64, stride), g.points}
	for i, place := range places {
		masses.values[place] += law.Weights[i]
	}
	return lines, masses
}

// interpolate replaces each mass by the kernel, which spans a stencil of coarse cells.
func (s sheet) interpolate(kernel []float64, factor int) sheet {
	width, height, across := (s.width+stencil)*factor, 1, []float64{1}
	if len(s.values) > s.width {
		height, across = width, kernel
	}
	fine := sheet{make([]float64, width*height), width}
	for i, mass := range s.values {
		for j, share := range across {
			floats.AddScaled(fine.values[(i/s.width*factor+j)*width+i%s.width*factor:][:len(kernel)], mass*share, kernel)
		}
	}
	return fine
}

func (s sheet) negative() (total float64) {
	for _, mass := range s.values {
		total -= min(mass, 0)
	}
	return total
}

// cancelNegatives passes each negative mass to its neighbours until positive ones have absorbed it.
func (s sheet) cancelNegatives() {
	for round := 0; round < 400 && s.negative() > 1e-6; round++ {
		for i, mass := range s.values {
			if mass >= 0 {
				continue
			}
			neighbours := make([]int, 0, 4)
			for _, j := range [...]int{i - 1, i + 1, i - s.width, i + s.width} {
				if j >= 0 && j < len(s.values) && (j/s.width == i/s.width || j%s.width == i%s.width) {
					neighbours = append(neighbours, j)
				}
			}
			s.values[i] = 0
			for _, j := range neighbours {
				s.values[j] += mass / float64(len(neighbours))
			}
		}
	}
}

// lagrangeKernel samples the interpolant of a unit mass at steps of 1/factor.
func lagrangeKernel(factor int) []float64 {
	unit, kernel := line{spacing: 1, points: 2*stencil + 1}, make([]float64, stencil*factor)
	for i := range kernel {
		weights := make([]float64, unit.points)
		unit.spread(stencil/2+float64(i)/float64(factor), 1, weights)
		kernel[i] = weights[stencil]
	}
	return kernel
}

func linearKernel(factor int) []float64 {
	kernel := make([]float64, stencil*factor)
	for i := range kernel {
		kernel[i] = max(0, 1-math.Abs(float64(i)/float64(factor)-stencil/2))
	}
	return kernel
}
