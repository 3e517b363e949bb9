// Package running averages numbers one at a time, without keeping them.
package running

import "math"

// Mean is a running mean and variance, by Welford's updates. The mean is a plain sum over the count, so that a share
// such as 7/8 comes out exactly. The zero value has seen no numbers.
type Mean struct{ count, sum, mean, squares float64 }

// Add takes in one more number.
func (m *Mean) Add(x float64) {
	change := x - m.mean
	m.count++
	m.sum += x
	m.mean = m.sum / m.count
	m.squares += float64(change * (x - m.mean)) // the conversion forbids a fused multiply-add, which not all CPUs have
}

// Count is how many numbers were added.
func (m *Mean) Count() int { return int(m.count) }

// Estimate returns the mean and its standard error. It takes the numbers as drawn without replacement from a
// population of the given size, which may be +Inf.
func (m *Mean) Estimate(population float64) (mean, se float64) {
	unseen := 1 - m.count/population
	return m.mean, math.Sqrt(unseen * max(m.squares, 0) / max(m.count-1, 1) / m.count)
}
