package field

import (
	"math"

	"github.com/meanfield/meanfield/internal/lanes"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// pairs is the network's own part of the residual, from Mehler's series U = a·a′·Σ cₙc′ₙ cosⁿ summed
// over pairs of particles. Its time is quadratic in the rows, but hardly grows with the order or dimension.
type pairs struct {
	dim      int
	classes  []Class
	expander *expander
	roots    []float64 // √n
	scratch  spares[pairBatch]
}

func newPairs(dim int, unit *Unit, classes []Class, order int) *pairs {
	p := &pairs{dim: dim, classes: classes, expander: newExpander(unit, order, order)}
	for n := range order + 2 {
		p.roots = append(p.roots, math.Sqrt(float64(n)))
	}
	return p
}

func (p *pairs) newBatch() *pairBatch {
	degrees := p.expander.order + 1
	return &pairBatch{
		expansion: p.expander.newExpansion(), u: make([]lanes.Row, p.dim), pull: make([]lanes.Row, p.dim),
		powers: make([]lanes.Row, degrees), byDegree: make([]lanes.Row, degrees),
	}
}

type pairBatch struct {
	expansion
	r, b             lanes.Row
	u, pull          []lanes.Row // a row for each coordinate
	powers, byDegree []lanes.Row
}

func (p *pairs) load(t *pairBatch, class Class, rows []float64) {
	width := len(t.u) + model.ColumnW
	clear(t.u)
	t.r, t.b = lanes.Row{}, lanes.Row{}
	var inverse lanes.Row
	for l := range len(rows) / width {
		var square float64
		for j, w := range rows[l*width+model.ColumnW : (l+1)*width] {
			t.u[j][l] = class.deviation(j) * w
			square += t.u[j][l] * t.u[j][l]
		}
		t.r[l], t.b[l] = math.Sqrt(square), rows[l*width+model.ColumnB]
		if square > 0 {
			inverse[l] = 1 / t.r[l]
		}
	}
	lanes.Scale(t.u, t.u, &inverse)
	p.expander.expand(&t.r, &t.b, &t.expansion)
}

// A source is one particle as one class sees it: u, then −weight·a·cₙ, then the same times √n.
func (p *pairs) sourceWidth() int { return p.dim + 2*(p.expander.order+1) }

// Residual lists the sources, class by class.
func (p *pairs) Residual(job *work.Job, law Nodes) Residual {
	dim, n, order := p.dim, len(law.Weights), p.expander.order
	width, r := dim+model.ColumnW, make(Residual, len(p.classes)*n*p.sourceWidth())
	job.Split(n, lanes.Width, copyCost*float64(len(r))+float64(n)*p.expander.cost(), func(from, to int) {
		t := p.scratch.take(p.newBatch)
		defer p.scratch.put(t)
		for c, class := range p.classes {
			p.load(t, class, law.Rows[from*width:to*width])
			for l := range to - from {
				source := r[(c*n+from+l)*p.sourceWidth():]
				for j := range dim {
					source[j] = t.u[j][l]
				}
				mass := -law.Weights[from+l] * law.Rows[(from+l)*width+model.ColumnA]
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
	width, each := p.dim+model.ColumnW, len(r)/len(p.classes)
	count := float64(len(r)/p.sourceWidth()) * float64(len(rows)/width+lanes.Width/2)
	job.Split(len(rows)/width, lanes.Width, count*pairCost(p.dim, p.expander.order), func(from, to int) {
		t := p.scratch.take(p.newBatch)
		defer p.scratch.put(t)
		for c, class := range p.classes {
			p.load(t, class, rows[from*width:to*width])
			clear(t.pull)
			clear(t.byDegree)
			for i := c * each; i < (c+1)*each; i += p.sourceWidth() {
				p.addSource(t, r[i:][:p.sourceWidth()])
			}
			p.addDrift(t, class, rows[from*width:to*width], out[from*width:])
		}
	})
}

// addSource adds one particle's share of Pₙ(u), and of Σ dₙ₋₁∇Pₙ/√n; see Hermite.addDrift.
func (p *pairs) addSource(t *pairBatch, source []float64) {
	dim, order := len(t.u), p.expander.order
	var cosine, along lanes.Row
	lanes.Combine(&cosine, lanes.Ones, t.u, source[:dim])
	const shortSeries = 16 // costs less than finding where to stop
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

func (p *pairs) addDrift(t *pairBatch, class Class, rows, out []float64) {
	width, share := len(t.u)+model.ColumnW, 1/float64(len(p.classes))
	for l := range len(rows) / width {
		value, bias, outward := t.mean[l]*t.byDegree[0][l], 0.0, 0.0
		for n := range t.byDegree {
			correlation := t.byDegree[n][l]
			if n > 0 {
				value += t.r[l] * t.slopes[n-1][l] / p.roots[n] * correlation
			}
			bias += t.slopes[n][l] * correlation
			outward += p.roots[n+1] * t.slopes[n+1][l] * correlation
		}
		row, a := out[l*width:][:width], share*rows[l*width+model.ColumnA]
		row[model.ColumnA] += share * value
		row[model.ColumnB] += a * bias
		for j := range t.u {
			row[model.ColumnW+j] += a * class.deviation(j) * (outward*t.u[j][l] + t.pull[j][l])
		}
	}
}
