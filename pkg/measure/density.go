package measure

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Histogram is a law cut into equal bins, for drawing.
type Histogram struct {
	Lo   float64   `json:"lo"`
	Hi   float64   `json:"hi"`
	Mass []float64 `json:"mass"` // the probability of each bin; the far tails may lie outside
}

// Edges lists the ends of the bins.
func (h Histogram) Edges() []float64 {
	if len(h.Mass) == 0 {
		return nil
	}
	return floats.Span(make([]float64, len(h.Mass)+1), h.Lo, h.Hi)
}

// Heights lists the density in each bin.
func (h Histogram) Heights() []float64 {
	return floats.ScaleTo(make([]float64, len(h.Mass)), float64(len(h.Mass))/(h.Hi-h.Lo), h.Mass)
}

// Bars is a histogram of the empirical law of n values, with as many bins as n can fill.
func (l *Law) Bars(n int) Histogram {
	return l.histogram(min(max(int(4*math.Cbrt(float64(n))), 8), 120))
}

// Density is a histogram fine enough to be drawn as the law's density. It evens out the grain of the
// nodes over a few bins, but moves no mass across a jump, so that atoms stay sharp.
func (l *Law) Density() Histogram {
	grain := 0.0 // 1/n for n equal nodes; heavy atoms are no grain
	for _, p := range l.pieces {
		if mass := p.to - p.from; p.lo == p.hi && mass < 0.02 {
			grain += mass * mass
		}
	}
	h := l.histogram(int(min(max(1/(25*grain), 40), 160)))
	light := 0.5 / float64(len(h.Mass))
	for pass := range len(h.Mass) / 10 {
		for i := pass % 2; i+1 < len(h.Mass); i += 2 {
			if a, b := h.Mass[i], h.Mass[i+1]; max(a, b) < max(2*min(a, b), light) {
				h.Mass[i], h.Mass[i+1] = brief(a+(b-a)/6), brief(b+(a-b)/6)
			}
		}
	}
	return h
}

// tail is the probability on each side that drawings leave out, so that one outlier cannot flatten them.
const tail = 2e-4

func (l *Law) histogram(bins int) Histogram {
	lo, hi := l.Quantile(tail), l.Quantile(1-tail)
	if scale := max(math.Abs(lo), math.Abs(hi)); hi-lo <= 1e-9*scale { // a point mass
		margin := max(scale, 1) / 200
		return Histogram{lo - margin, hi + margin, []float64{1}}
	}
	h := Histogram{lo, hi, make([]float64, bins)}
	below := l.CDF(math.Nextafter(lo, math.Inf(-1)))
	for i, edge := range h.Edges()[1:] {
		upTo := l.CDF(edge)
		h.Mass[i], below = brief(upTo-below), upTo
	}
	return h
}

// brief rounds a probability to what a drawing can show, which keeps it short in JSON.
func brief(mass float64) float64 { return math.Round(mass*1e7) / 1e7 }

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
	total, effective := float64(len(x)), float64(len(x))
	if weights != nil {
		total = floats.Sum(weights)
		effective = total * total / floats.Dot(weights, weights)
	}
	across, up := newGridAxis(x, weights, effective, side), newGridAxis(y, weights, effective, side)
	mass := make([]float64, side*side)
	for k := range x {
		i, s, insideX := across.locate(x[k])
		j, t, insideY := up.locate(y[k])
		if !insideX || !insideY {
			continue
		}
		w := 1 / total
		if weights != nil {
			w *= weights[k]
		}
		mass[j*side+i] += w * (1 - s) * (1 - t)
		mass[j*side+i+1] += w * s * (1 - t)
		mass[(j+1)*side+i] += w * (1 - s) * t
		mass[(j+1)*side+i+1] += w * s * t
	}
	mass = up.blurAndTurn(across.blurAndTurn(mass))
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
	deviation := max(stat.PopStdDev(values, weights), (support.Hi-support.Lo)/100)
	// Half of Scott's rule: the nodes of a limit are more even than a random sample.
	bandwidth := min(deviation, support.Hi-support.Lo) * math.Pow(effective, -1.0/6) / 2
	centres := floats.Span(make([]float64, side), support.Lo-3*bandwidth, support.Hi+3*bandwidth)
	width := max(bandwidth/(centres[1]-centres[0]), 0.6)
	kernel := make([]float64, int(3*width)+2)
	for i := range kernel {
		kernel[i] = math.Exp(-float64(i*i) / (2 * width * width))
	}
	floats.Scale(1/(2*floats.Sum(kernel)-kernel[0]), kernel)
	return gridAxis{centres, kernel}
}

// locate finds the cell centre just below x, and how far x lies towards the next.
func (a gridAxis) locate(x float64) (cell int, share float64, inside bool) {
	at := (x - a.centres[0]) / (a.centres[1] - a.centres[0])
	if !(at >= 0 && at < float64(len(a.centres)-1)) {
		return 0, 0, false
	}
	return int(at), at - math.Floor(at), true
}

// blurAndTurn smooths each row of a square and transposes it.
func (a gridAxis) blurAndTurn(square []float64) []float64 {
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
