package field

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/lanes"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// Class is one Gaussian component of the data. The classes are equally likely.
type Class struct {
	Deviations []float64 // of x along each column of w in the Space; nil means 1
	Labels     []float64 // the Hermite coefficients of y in the signed coordinates, by degree
	Square     float64   // E y²
	Order      int       // of the Labels
	Error      float64   // estimates the error that the Labels cause in a risk

	Teachers []Teacher // if set, y is their sum plus normal noise, and closed kernels apply
	Noise    float64   // the deviation of that noise
}

func (c Class) deviation(column int) float64 {
	if c.Deviations == nil {
		return 1
	}
	return c.Deviations[column]
}

// Hermite is the Field for Gaussian classes that expands y − ŷ in Hermite polynomials. Each row stands for all
// directions within its blocks, and the time is linear in the number of rows.
//
// A particle's output is a·Σ cₙ(‖w‖, b)·hₙ(⟨u,x⟩), where u = w/‖w‖. The expander gives the cₙ, and the basis writes
// hₙ(⟨u,x⟩) in orthonormal functions of x, with coefficients that are monomials in u.
type Hermite struct {
	space    Space
	classes  []Class
	expander *expander
	basis    *basis
	target   []float64 // y in the basis, class by class, so that R = beyond + ‖target − ŷ‖²/classes
	beyond   float64   // the part of E y² that the basis does not hold
	idle     []bool    // the degrees that no particle has

	fixedBias  bool // see FixBias
	properties Properties

	// These multiply the slopes dₙ in the four parts of a drift, for n = 1 … order; see addDrift.
	alongU, inValue, inBias, inNorm []float64
	scratch                         spares[seriesBatch]
}

// Build implements Spec.
func (s SeriesSpec) Build(job *work.Job, unit *Unit, _ model.Loss) Field {
	h := NewHermite(s.Space, unit, s.Classes, s.Order)
	job.Spent += basisCost * float64(len(h.target))
	if s.Fixed {
		h.FixBias(s.Bias)
	}
	return h
}

// NewHermite returns the field that keeps polynomials up to the given order.
func NewHermite(s Space, unit *Unit, classes []Class, order int) *Hermite {
	return newHermite(s, unit, classes, newBasis(s, order, order), order)
}

func newHermite(s Space, unit *Unit, classes []Class, b *basis, asked int) *Hermite {
	h := &Hermite{space: s, classes: classes, basis: b, idle: make([]bool, b.order+1)}
	h.expander = newExpander(unit, b.order, asked)
	for _, class := range classes {
		target, labels := make([]float64, len(h.basis.weights)), class.Labels
		for _, g := range h.basis.grades {
			labels = labels[copy(g.at(target, 0), labels):]
		}
		h.target = append(h.target, target...)
		h.beyond += (class.Square - floats.Dot(target, target)) / float64(len(classes))
	}
	for n := 1.0; n <= float64(h.basis.order); n++ {
		h.alongU, h.inValue = append(h.alongU, 1/math.Sqrt(n)), append(h.inValue, 1/(n*math.Sqrt(n)))
		h.inBias, h.inNorm = append(h.inBias, 1/n), append(h.inNorm, math.Sqrt(n+1)/n)
	}
	return h
}

// Residual implements Field. Its entries are coordinates in an orthonormal basis, class by class.
func (h *Hermite) Residual(job *work.Job, law Nodes) Residual {
	width, size, n := h.space.Width(), len(h.basis.weights), len(law.Weights)
	sums := job.Sum(len(h.target), n, lanes.Width, h.cost(n, 1), func(sums []float64, from, to int) {
		t := h.scratch.take(h.newBatch)
		defer h.scratch.put(t)
		for c, class := range h.classes {
			h.load(t, class, law.Rows[from*width:to*width])
			h.accumulate(t, law.Weights[from:to], sums[c*size:])
		}
	})
	for c := range h.classes {
		floats.Mul(sums[c*size:][:size], h.basis.weights)
	}
	return floats.SubTo(sums, h.target, sums)
}

func (h *Hermite) accumulate(t *seriesBatch, weights, sums []float64) {
	var mass, massNorm lanes.Row
	for l, weight := range weights {
		mass[l], massNorm[l] = weight*t.a[l], weight*t.a[l]*t.r[l]
	}
	c := t.byDegree[0] // weight·a·cₙ
	clear(c)
	c[0] = t.mean
	lanes.Scale(c[:1], c, &mass)
	for n := 1; n < len(c); n++ {
		lanes.Combine(&c[n], &massNorm, t.slopes[n-1:], h.alongU[n-1:n])
	}
	for p := range h.basis.grades {
		g, monomials := &h.basis.grades[p], h.ascend(t, p)
		for m := range g.powers {
			n := h.basis.degree*p + 2*m
			if !h.idle[n] {
				lanes.Dots(g.at(sums, m), monomials, &c[n], &t.tail[m])
			}
		}
	}
}

// Risk implements Field.
func (h *Hermite) Risk(job *work.Job, law Nodes) float64 { return h.RiskOf(h.Residual(job, law)) }

// Fitted implements Field.
func (h *Hermite) Fitted(job *work.Job, law Nodes) ([]float64, float64) { return nil, h.Risk(job, law) }

// Properties implements Field.
func (h *Hermite) Properties() Properties { return h.properties }

// RiskOf returns the risk that goes with a residual.
func (h *Hermite) RiskOf(r Residual) float64 {
	return max(0, h.beyond+floats.Dot(r, r)/float64(len(h.classes)))
}

// Drift implements Field.
func (h *Hermite) Drift(job *work.Job, r Residual, rows, out []float64) {
	h.driftBy(job, r, h.differentiate(job, r), rows, out)
}

// differentiate returns the derivatives of a residual's series, by class and then by variable.
func (h *Hermite) differentiate(job *work.Job, r Residual) [][][]float64 {
	size, derivatives := len(h.basis.weights), make([][][]float64, len(h.classes))
	for c := range derivatives {
		derivatives[c] = h.basis.differentiate(job, r[c*size:][:size])
	}
	return derivatives
}

// driftBy is Drift for a residual that has been differentiated.
func (h *Hermite) driftBy(job *work.Job, r Residual, derivatives [][][]float64, rows, out []float64) {
	width, size := h.space.Width(), len(h.basis.weights)
	clear(out)
	job.Split(len(rows)/width, lanes.Width, h.cost(len(rows)/width, h.basis.variables()), func(from, to int) {
		t := h.scratch.take(h.newBatch)
		defer h.scratch.put(t)
		for c, class := range h.classes {
			h.load(t, class, rows[from*width:to*width])
			h.evaluate(t, derivatives[c])
			h.addDrift(t, class, r[c*size], out[from*width:to*width])
		}
	})
}

// evaluate fills byDegree[j][n] with ∂Pₙ/∂(variable j), where Pₙ(u) = E (y − ŷ)hₙ(⟨u,x⟩).
func (h *Hermite) evaluate(t *seriesBatch, derivatives [][]float64) {
	for _, rows := range t.byDegree {
		clear(rows)
	}
	if h.basis.inTwoVariables() {
		h.evaluateByDegree(t, derivatives)
		return
	}
	for p := range h.basis.grades {
		if !h.basis.tail && p+1 == len(h.basis.grades) {
			return
		}
		g, monomials := &h.basis.grades[p], h.ascend(t, p)
		for j, derivative := range derivatives {
			powers, degree := h.basis.reach(j, p)
			for m := range powers {
				n := h.basis.degree*p + 2*m + degree
				if !h.idle[n] {
					lanes.Combine(&t.byDegree[j][n], &t.tail[m], monomials, g.at(derivative, m))
				}
			}
		}
	}
}

// addDrift adds the gradient of a·Σ cₙ(‖w‖, b)Pₙ(u). In w it is
// a·Σ √(n+1)·dₙ₊₁Pₙ·u + dₙ₋₁∇Pₙ/√n, which never divides by ‖w‖, and Euler's identity
// n·Pₙ = ⟨u,∇Pₙ⟩ gives Pₙ from its derivatives.
func (h *Hermite) addDrift(t *seriesBatch, class Class, constant float64, out []float64) {
	var value, bias, norm lanes.Row
	for j, derivatives := range t.byDegree {
		var parts [4]lanes.Row
		lanes.Inner(&parts[0], derivatives[1:], t.slopes, h.inValue)
		lanes.Inner(&parts[1], derivatives[1:], t.slopes[1:], h.inBias)
		lanes.Inner(&parts[2], derivatives[1:], t.slopes[2:], h.inNorm)
		lanes.Inner(&parts[3], derivatives[1:], t.slopes, h.alongU)
		degree := []float64{1}
		if j >= h.space.Signed() { // the variable is a square
			degree[0] = 2
			lanes.Scale(parts[3:], parts[3:], &t.u[j])
		}
		for i, sum := range []*lanes.Row{&value, &bias, &norm} {
			lanes.Combine(sum, &t.variables[j], parts[i:], degree)
		}
		derivatives[0] = lanes.Row{}
		lanes.Combine(&derivatives[0], lanes.Ones, parts[3:], degree)
	}
	layout, share := h.space.Layout(), 1/float64(len(h.classes))
	for l := range len(out) / layout.Width() {
		inA, inB, inW := layout.Split(layout.Row(out, l))
		a := share * t.a[l]
		inA[0] += share * (constant*t.mean[l] + t.r[l]*value[l])
		inB[0] += a * (constant*t.slopes[0][l] + bias[l])
		outward := constant*t.slopes[1][l] + norm[l]
		for j := range t.u {
			inW[j] += a * class.deviation(j) * (outward*t.u[j][l] + t.byDegree[j][0][l])
		}
	}
}
