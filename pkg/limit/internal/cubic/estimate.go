package cubic

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/meanfield/meanfield/internal/numeric"
)

const (
	// averagedDeviation widens the law under which errors are averaged, since W2 depends much on the tails.
	averagedDeviation = 1.3
	// A column's deviation counts as at least this share of a row's size. Less is lost in the function's own error.
	leastDeviation = 1e-2
	// meanOverPeak is the mean size of a cubic's error across an interval, over that at its middle.
	meanOverPeak = 0.65
)

// interval is a stretch between two nodes of an axis, with what it adds to the grid's error at its worst time.
type interval struct {
	axis          int
	middle, error float64
}

// estimate sets the grid's Errors and RelativeError from fourth divided differences. It returns each interval's share
// in the latter.
func (g *Grid) estimate() (intervals []interval) {
	masses := g.masses()
	g.Errors, g.RelativeError = make([]float64, len(g.values)), 0
	for i, values := range g.values {
		deviations := g.deviations(values, masses)
		total, next := 0.0, 0
		for k, axis := range g.axes {
			for j := 0; j+1 < len(axis) && !g.Signs[k]; j++ {
				if i == 0 {
					intervals = append(intervals, interval{axis: k, middle: (axis[j] + axis[j+1]) / 2})
				}
				var relative, absolute float64
				for column, size := range g.intervalErrors(values, masses, k, j) {
					relative, absolute = max(relative, size/deviations[column]), max(absolute, size)
				}
				intervals[next].error = max(intervals[next].error, relative)
				total, g.Errors[i], next = total+relative, g.Errors[i]+absolute, next+1
			}
		}
		g.RelativeError = max(g.RelativeError, total)
	}
	return intervals
}

// mass is the probability of a stretch of an axis, under the widened law.
func mass(from, to float64) float64 {
	widened := distuv.Normal{Sigma: averagedDeviation}
	return widened.CDF(to) - widened.CDF(from)
}

// nodeMass is the probability of the values that are nearest to node j of an axis.
func nodeMass(axis []float64, j int) float64 {
	from, to := math.Inf(-1), math.Inf(1)
	if j > 0 {
		from = (axis[j-1] + axis[j]) / 2
	}
	if j+1 < len(axis) {
		to = (axis[j] + axis[j+1]) / 2
	}
	return mass(from, to)
}

// masses gives each node of the grid its probability.
func (g *Grid) masses() []float64 {
	masses := []float64{1}
	for _, axis := range g.axes {
		along := make([]float64, len(axis))
		for j := range axis {
			along[j] = nodeMass(axis, j)
		}
		wider := make([]float64, 0, len(masses)*len(axis))
		for _, outer := range masses {
			for _, inner := range along {
				wider = append(wider, outer*inner)
			}
		}
		masses = wider
	}
	return masses
}

// deviations returns the standard deviation of each column, roughly.
func (g *Grid) deviations(values, masses []float64) []float64 {
	columns := g.Width
	means, deviations, size2 := make([]float64, columns), make([]float64, columns), 0.0
	for at, value := range values {
		means[at%columns] += masses[at/columns] * value
		size2 += masses[at/columns] * value * value
	}
	for at, value := range values {
		deviations[at%columns] += masses[at/columns] * (value - means[at%columns]) * (value - means[at%columns])
	}
	least := max(leastDeviation*math.Sqrt(size2), math.SmallestNonzeroFloat32)
	for column, variance := range deviations {
		deviations[column] = max(math.Sqrt(variance)/averagedDeviation, least)
	}
	return deviations
}

// intervalErrors returns what interval j of axis k adds to the mean error in each column.
func (g *Grid) intervalErrors(values, masses []float64, k, j int) []float64 {
	axis, columns := g.axes[k], g.Width
	// The error of the cubic is about its distance from the quartic through one more node.
	middle := (axis[j] + axis[j+1]) / 2
	cubicFrom, quarticFrom := firstOf(axis, j, order), firstOf(axis, j, order+1)
	var difference [order + 1]float64
	var cubic [order]float64
	numeric.NewLagrange(axis[quarticFrom:][:order+1]...).Weights(difference[:], middle)
	numeric.NewLagrange(axis[cubicFrom:][:order]...).Weights(cubic[:], middle)
	for n, weight := range cubic {
		difference[cubicFrom-quarticFrom+n] -= weight
	}

	errs, stride := make([]float64, columns), nodesOf(g.axes[k+1:])
	share := meanOverPeak * mass(axis[j], axis[j+1]) / nodeMass(axis, j)
	for outer := range nodesOf(g.axes[:k]) {
		for inner := range stride {
			line := outer*len(axis)*stride + inner
			for column := range errs {
				sum := 0.0
				for n, weight := range difference {
					sum += weight * values[(line+(quarticFrom+n)*stride)*columns+column]
				}
				errs[column] += share * masses[line+j*stride] * math.Abs(sum)
			}
		}
	}
	return errs
}
