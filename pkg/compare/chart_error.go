package compare

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// judgedDeviation widens the law under which errors are averaged, since W2 hangs on the tails.
	judgedDeviation = 1.3
	// A coordinate's deviation counts as at least this share of the particles' size: below it lies the solver's error.
	leastDeviation = 1e-2
	// meanOverPeak is the mean size of a cubic's error across an interval, over that at its middle.
	meanOverPeak = 0.65
)

// interval is a stretch between two nodes of an axis, with what it adds to the chart's error at its worst time.
type interval struct {
	axis          int
	middle, error float64
}

// judge estimates the mean error of interpolation, from fourth divided differences. It sets the chart's errors, and
// returns the worst of them relative to the coordinates' deviations, and each interval's share in that.
func (c *chart) judge() (intervals []interval, worst float64) {
	masses := c.masses()
	c.errors = make([]float64, len(c.values))
	for i, values := range c.values {
		deviations := c.deviations(values, masses)
		total, next := 0.0, 0
		for k, axis := range c.axes {
			for j := 0; j+1 < len(axis) && !c.coins[k]; j++ {
				if i == 0 {
					intervals = append(intervals, interval{axis: k, middle: (axis[j] + axis[j+1]) / 2})
				}
				var relative, absolute float64
				for column, size := range c.intervalErrors(values, masses, k, j) {
					relative, absolute = max(relative, size/deviations[column]), max(absolute, size)
				}
				intervals[next].error = max(intervals[next].error, relative)
				total, c.errors[i], next = total+relative, c.errors[i]+absolute, next+1
			}
		}
		worst = max(worst, total)
	}
	return intervals, worst
}

// mass is the probability of a stretch of scores, under the widened law.
func mass(from, to float64) float64 {
	widened := distuv.Normal{Sigma: judgedDeviation}
	return widened.CDF(to) - widened.CDF(from)
}

// nodeMass is the probability of the scores that are nearest to node j of an axis.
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
func (c *chart) masses() []float64 {
	masses := []float64{1}
	for _, axis := range c.axes {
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
func (c *chart) deviations(values, masses []float64) []float64 {
	columns := len(c.columns)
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
		deviations[column] = max(math.Sqrt(variance)/judgedDeviation, least)
	}
	return deviations
}

// intervalErrors returns what interval j of axis k adds to the mean error in each column.
func (c *chart) intervalErrors(values, masses []float64, k, j int) []float64 {
	axis, columns := c.axes[k], len(c.columns)
	// The error of the cubic is about its distance from the quartic through one more node.
	middle := (axis[j] + axis[j+1]) / 2
	cubicFrom, quarticFrom := firstOf(axis, j, cubic), firstOf(axis, j, cubic+1)
	var difference [cubic + 1]float64
	lagrange(difference[:], axis[quarticFrom:], middle)
	for n, weight := range lagrange(make([]float64, cubic), axis[cubicFrom:], middle) {
		difference[cubicFrom-quarticFrom+n] -= weight
	}

	errs, stride := make([]float64, columns), nodesOf(c.axes[k+1:])
	share := meanOverPeak * mass(axis[j], axis[j+1]) / nodeMass(axis, j)
	for outer := range nodesOf(c.axes[:k]) {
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
