package field

import (
	"math"

	"github.com/meanfield/meanfield/internal/lanes"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// pairs gives the network's own part of the residual from Mehler's series, U = a·a′·Σ cₙc′ₙ⟨u,u′⟩ⁿ, summed over pairs
// of particles. Its time is quadratic in the rows, but hardly grows with the order or the dimension.
type pairs struct {
	space    Space // keeps all of w
	classes  []Class
	expander *expander
	roots    []float64 // √n
	scratch  spares[pairBatch]
}

func newPairs(space Space, unit *Unit, classes []Class, order int) *pairs {
	p := &pairs{space: space, classes: classes, expander: newExpander(unit, order, order)}
	for n := range order + 2 {
		p.roots = append(p.roots, math.Sqrt(float64(n)))
	}
	return p
}

// pairBatch is a batch, with room for its sums over the other particles.
type pairBatch struct {
	batch
	pull             []lanes.Row // a row for each coordinate
	powers, byDegree []lanes.Row
}

func (p *pairs) newBatch() *pairBatch {
	degrees := p.expander.order + 1
	return &pairBatch{
		batch: p.expander.newBatch(p.space), pull: make([]lanes.Row, p.space.Dim),
		powers: make([]lanes.Row, degrees), byDegree: make([]lanes.Row, degrees),
	}
}

// A source is one particle under one class. It lists u, then −weight·a·cₙ for each n, and then the same times √n.
func (p *pairs) sourceWidth() int { return p.space.Dim + 2*(p.expander.order+1) }

// Residual lists the sources, class by class.
func (p *pairs) Residual(job *work.Job, law Nodes) Residual {
	dim, n, order := p.space.Dim, len(law.Weights), p.expander.order
	width, r := p.space.Width(), make(Residual, len(p.classes)*n*p.sourceWidth())
	job.Split(n, lanes.Width, copyCost*float64(len(r))+float64(n)*p.expander.cost(), func(from, to int) {
		t := p.scratch.take(p.newBatch)
		defer p.scratch.put(t)
		for c, class := range p.classes {
			p.expander.load(&t.batch, p.space, class, law.Rows[from*width:to*width])
			for l := range to - from {
				source := r[(c*n+from+l)*p.sourceWidth():]
				for j := range dim {
					source[j] = t.u[j][l]
				}
				mass := -law.Weights[from+l] * t.a[l]
				source[dim] = mass * t.mean[l]
				for k := 1; k <= order; k++ {
					rooted := mass * t.r[l] * t.slopes[k-1][l]
					source[dim+k], source[dim+order+1+k] = rooted/p.roots[k], rooted
				}
			}
		}
	})
	return r
}

func (p *pairs) Drift(job *work.Job, r Residual, rows, out []float64) {
	clear(out)
	width, each := p.space.Width(), len(r)/len(p.classes)
	count := float64(len(r)/p.sourceWidth()) * float64(len(rows)/width+lanes.Width/2)
	job.Split(len(rows)/width, lanes.Width, count*pairCost(p.space.Dim, p.expander.order), func(from, to int) {
		t := p.scratch.take(p.newBatch)
		defer p.scratch.put(t)
		for c, class := range p.classes {
			p.expander.load(&t.batch, p.space, class, rows[from*width:to*width])
			clear(t.pull)
			clear(t.byDegree)
			for i := c * each; i < (c+1)*each; i += p.sourceWidth() {
				p.addSource(t, r[i:][:p.sourceWidth()])
			}
			p.addDrift(t, class, out[from*width:to*width])
		}
	})
}

// addSource adds one particle's share of Pₙ(u), and of Σ dₙ₋₁∇Pₙ/√n; see Hermite.addDrift.
func (p *pairs) addSource(t *pairBatch, source []float64) {
	dim, order := len(t.u), p.expander.order
	var cosine, along lanes.Row
	lanes.Combine(&cosine, lanes.Ones, t.u, source[:dim])
	const shortSeries = 16 // a series this short costs less than finding where to stop it
	if order > shortSeries {
		var largest float64
		for _, c := range &cosine {
			if c*c > largest {
				largest = c * c
			}
		}
		const logNegligible = -46 // of a squared power
		logarithm := math.Log(largest)
		if logarithm*float64(order) < logNegligible {
			order = min(order, 1+int(logNegligible/logarithm))
		}
	}
	t.powers[0] = *lanes.Ones
	lanes.Scale(t.powers[1:order+1], t.powers, &cosine)
	lanes.Spread(t.byDegree, t.powers, 1, source[dim:][:order+1])
	lanes.Inner(&along, t.powers, t.slopes, source[dim+p.expander.order+2:][:order])
	lanes.Spread(t.pull, []lanes.Row{along}, 0, source[:dim])
}

func (p *pairs) addDrift(t *pairBatch, class Class, out []float64) {
	layout, share := p.space.Layout(), 1/float64(len(p.classes))
	for l := range len(out) / layout.Width() {
		value, bias, outward := t.mean[l]*t.byDegree[0][l], 0.0, 0.0
		for n := range t.byDegree {
			correlation := t.byDegree[n][l]
			if n > 0 {
				value += t.r[l] * t.slopes[n-1][l] / p.roots[n] * correlation
			}
			bias += t.slopes[n][l] * correlation
			outward += p.roots[n+1] * t.slopes[n+1][l] * correlation
		}
		inA, inB, inW := layout.Split(layout.Row(out, l))
		a := share * t.a[l]
		inA[0] += share * value
		inB[0] += a * bias
		for j := range t.u {
			inW[j] += a * class.deviation(j) * (outward*t.u[j][l] + t.pull[j][l])
		}
	}
}
