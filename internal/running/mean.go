// Package running averages numbers one at a time, without keeping them.
package running

import "math"

// Mean is a running weighted mean, with its standard error. The zero value has seen no numbers.
type Mean struct {
	count int
	// The error of a weighted mean is a sum over squared weights, so the moments are kept under both.
	byWeight, bySquare moments
}

// moments takes Welford's updates. The mean is a plain sum over the mass, so that a share such as 7/8 is exact.
type moments struct{ mass, sum, mean, squares float64 }

// add converts each product, which forbids a fused multiply-add: not all CPUs have one.
func (m *moments) add(x, weight float64) {
	change := x - m.mean
	m.mass += weight
	m.sum += float64(weight * x)
	m.mean = m.sum / m.mass
	m.squares += float64(weight * change * (x - m.mean))
}

// Add takes in one more number, with the weight 1.
func (m *Mean) Add(x float64) { m.AddWeighted(x, 1) }

// AddWeighted takes in one more number. One with no weight does not count.
func (m *Mean) AddWeighted(x, weight float64) {
	if weight*weight > 0 {
		m.count++
		m.byWeight.add(x, weight)
		m.bySquare.add(x, weight*weight)
	}
}

// Count is how many numbers were added.
func (m *Mean) Count() int { return m.count }

// Estimate returns the mean and its standard error. It takes the numbers as drawn without replacement from a
// population of the given size, which may be +Inf.
func (m *Mean) Estimate(population float64) (mean, se float64) {
	if m.count == 0 {
		return 0, 0
	}
	count, mean := float64(m.count), m.byWeight.mean
	offset := m.bySquare.mean - mean
	squares := max(m.bySquare.squares, 0) + float64(m.bySquare.mass*offset*offset)
	unseen := 1 - count/population
	return mean, math.Sqrt(unseen*squares*count/max(count-1, 1)) / m.byWeight.mass
}
