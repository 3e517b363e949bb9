package measure

import (
	"math"

	"gonum.org/v1/gonum/floats"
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
	edges := floats.Span(make([]float64, len(h.Mass)+1), h.Lo, h.Hi)
	edges[len(h.Mass)] = h.Hi // or rounding could leave out an atom there
	return edges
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

const (
	// tail is the probability on each side that drawings leave out, so that one outlier cannot flatten them.
	tail = 2e-4
	// pointWidth is the relative width below which a law is drawn as a point: its bins would be rounding.
	pointWidth = 1e-9
)

func (l *Law) histogram(bins int) Histogram {
	lo, hi := l.Quantile(tail), l.Quantile(1-tail)
	if scale := max(math.Abs(lo), math.Abs(hi)); hi-lo <= max(pointWidth*scale, 1/maxValue) {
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
