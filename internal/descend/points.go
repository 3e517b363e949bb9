package descend

import "math/rand/v2"

// points is the finite sum with terms fᵢ(a, b) = ½(axᵢ + b − yᵢ)².
type points struct {
	x, y  []float64
	count int64 // gradients of single terms computed so far
}

// newPoints draws x ~ N(0, 1) and y = curve(x) + noise·N(0, 1).
func newPoints(n int64, curve func(float64) float64, noise float64, r *rand.Rand) *points {
	p := &points{x: make([]float64, n), y: make([]float64, n)}
	for i := range p.x {
		p.x[i] = r.NormFloat64()
		p.y[i] = curve(p.x[i]) + noise*r.NormFloat64()
	}
	return p
}

func straight(x float64) float64 { return 2*x + 1 }

// Terms implements sgd.FiniteSum.
func (p *points) Terms() int { return len(p.x) }

// MeanGradient implements sgd.FiniteSum.
func (p *points) MeanGradient(dst, line []float64, terms []int) {
	var da, db float64
	for _, i := range terms {
		residual := line[0]*p.x[i] + line[1] - p.y[i]
		da, db = da+residual*p.x[i], db+residual
	}
	p.store(dst, da, db, len(terms))
}

// Gradient implements sgd.Oracle with the exact gradient.
func (p *points) Gradient(dst, line []float64) {
	var da, db float64
	a, b, y := line[0], line[1], p.y[:len(p.x)]
	for i, x := range p.x {
		residual := a*x + b - y[i]
		da, db = da+residual*x, db+residual
	}
	p.store(dst, da, db, len(p.x))
}

func (p *points) store(dst []float64, da, db float64, terms int) {
	dst[0], dst[1] = da/float64(terms), db/float64(terms)
	p.count += int64(terms)
}
