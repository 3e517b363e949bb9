package measure

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Grid is a law on the plane cut into equal cells, for drawing.
type Grid struct {
	X    []float64 `json:"x"` // the cells' centres
	Y    []float64 `json:"y"`
	Mass []float64 `json:"mass"` // the probability of the cell at X[i], Y[j] is Mass[j*len(X)+i]
}

// NewGrid smooths weighted points into a density, by a Gaussian kernel that narrows as they grow in
// number. Nil weights mean equal ones. The grid is empty if the points are not a law.
func NewGrid(x, y, weights []float64) Grid {
	const side = 56
	if len(x) != len(y) || check(x, weights) != nil || check(y, weights) != nil {
		return Grid{}
	}
	weights = normalised(weights, len(x))
	effective := 1 / floats.Dot(weights, weights)
	across, up := newGridAxis(x, weights, effective, side), newGridAxis(y, weights, effective, side)
	mass := make([]float64, side*side)
	for k, w := range weights {
		i, s, insideX := across.locate(x[k])
		j, t, insideY := up.locate(y[k])
		if !insideX || !insideY {
			continue
		}
		mass[j*side+i] += w * (1 - s) * (1 - t)
		mass[j*side+i+1] += w * s * (1 - t)
		mass[(j+1)*side+i] += w * (1 - s) * t
		mass[(j+1)*side+i+1] += w * s * t
	}
	mass = up.blurAndTranspose(across.blurAndTranspose(mass))
	for i := range mass {
		mass[i] = brief(mass[i])
	}
	return Grid{across.centres, up.centres, mass}
}

type gridAxis struct {
	centres []float64
	kernel  []float64 // by distance in cells
}

func newGridAxis(values, weights []float64, effective float64, side int) gridAxis {
	law, _ := Condense(values, weights) // NewGrid has checked them
	support := law.histogram(1)
	span := support.Hi - support.Lo
	// Half of Scott's rule: the nodes of a limit are more even than a random sample.
	bandwidth := min(max(deviation(values, weights), span/100), span) * math.Pow(effective, -1.0/6) / 2
	centres := floats.Span(make([]float64, side), support.Lo-3*bandwidth, support.Hi+3*bandwidth)
	width := max(bandwidth/(centres[1]-centres[0]), 0.6)
	kernel := make([]float64, int(3*width)+2)
	for i := range kernel {
		kernel[i] = math.Exp(-float64(i*i) / (2 * width * width))
	}
	floats.Scale(1/(2*floats.Sum(kernel)-kernel[0]), kernel)
	return gridAxis{centres, kernel}
}

// deviation is the standard deviation. It adds only squares, so rounding cannot make it the root of a negative number.
func deviation(values, probabilities []float64) float64 {
	mean, variance := floats.Dot(values, probabilities), 0.0
	for i, x := range values {
		variance += probabilities[i] * (x - mean) * (x - mean)
	}
	return math.Sqrt(variance)
}

// locate finds the cell centre just below x, and how far x lies towards the next.
func (a gridAxis) locate(x float64) (cell int, share float64, inside bool) {
	at := (x - a.centres[0]) / (a.centres[1] - a.centres[0])
	if !(at >= 0 && at < float64(len(a.centres)-1)) {
		return 0, 0, false
	}
	return int(at), at - math.Floor(at), true
}

// blurAndTranspose smooths each row of a square and transposes it.
func (a gridAxis) blurAndTranspose(square []float64) []float64 {
	side, reach := len(a.centres), len(a.kernel)-1
	turned := make([]float64, len(square))
	for at, mass := range square {
		row, column := at/side, at%side
		for i := max(column-reach, 0); mass > 0 && i <= min(column+reach, side-1); i++ {
			turned[i*side+row] += mass * a.kernel[max(i-column, column-i)]
		}
	}
	return turned
}
