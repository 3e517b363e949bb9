package field

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/lanes"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/particles"
)

// Class is one Gaussian component of the data. The classes are equally likely.
type Class struct {
	Deviations []float64 // of x along each column of w in the Space; nil means 1
	Labels     []float64 // the Hermite coefficients of y on the head, by grade; those left out are 0
	Square     float64   // E y²
}

func (c Class) deviation(column int) float64 {
	if c.Deviations == nil {
		return 1
	}
	return c.Deviations[column]
}

// Hermite is the Field for Gaussian classes that expands y − ŷ in Hermite polynomials. It takes
// each row to stand for all directions within its blocks, and its time is linear in the rows.
type Hermite struct {
	space   Space
	classes []Class
	unit    *unit
	basis   *basis
	target  []float64 // y in the basis, class by class, so that R = floor + ‖target − ŷ‖²/classes
	floor   float64
	idle    []bool // the degrees that no particle has

	// What multiplies the slopes in the four parts of a drift, for n = 1 … order.
	alongU, inValue, inBias, inNorm []float64
	scratch                         sync.Pool
}

// NewHermite returns the field that keeps polynomials up to the given order.
func NewHermite(s Space, activation particles.Activation, classes []Class, order int) *Hermite {
	return newHermite(s, activation, classes, newBasis(s, order, order))
}

func newHermite(s Space, activation particles.Activation, classes []Class, b *basis) *Hermite {
	h := &Hermite{space: s, classes: classes, basis: b, idle: make([]bool, b.order+1)}
	h.unit = newUnit(activation, h.basis.order)
	for _, class := range classes {
		target, labels := make([]float64, len(h.basis.weights)), class.Labels
		for _, g := range h.basis.grades {
			labels = labels[copy(g.at(target, 0), labels):]
		}
		h.target = append(h.target, target...)
		h.floor += (class.Square - floats.Dot(target, target)) / float64(len(classes))
	}
	for n := 1.0; n <= float64(h.basis.order); n++ {
		h.alongU, h.inValue = append(h.alongU, 1/math.Sqrt(n)), append(h.inValue, 1/(n*math.Sqrt(n)))
		h.inBias, h.inNorm = append(h.inBias, 1/n), append(h.inNorm, math.Sqrt(n+1)/n)
	}
	h.scratch.New = func() any { return h.newBatch() }
	return h
}

// batch is up to lanes.Width rows as one class sees them.
type batch struct {
	expansion
	a, b, r   lanes.Row
	u         []lanes.Row // w/‖w‖, after scaling by the class
	variables []lanes.Row // of the basis: the head of u and the squares of its block norms
	tail      []lanes.Row // powers of the last variable
	monomials [2][]lanes.Row
	byDegree  [][]lanes.Row // for each variable, a row for each degree
}

func (h *Hermite) newBatch() *batch {
	columns, top := h.space.Width()-particles.ColumnW, h.basis.grades[len(h.basis.grades)-1].count
	t := &batch{
		expansion: h.unit.newExpansion(), u: make([]lanes.Row, columns), variables: make([]lanes.Row, columns),
		tail:      make([]lanes.Row, h.basis.grades[0].powers),
		monomials: [2][]lanes.Row{make([]lanes.Row, top), make([]lanes.Row, top)},
	}
	for range columns {
		t.byDegree = append(t.byDegree, make([]lanes.Row, h.basis.order+1))
	}
	return t
}

func (h *Hermite) load(t *batch, class Class, rows []float64) {
	width, head := h.space.Width(), h.space.Head()
	count := len(rows) / width
	t.a, t.b, t.r = lanes.Row{}, lanes.Row{}, lanes.Row{}
	for j := range t.u {
		u, deviation := &t.u[j], class.deviation(j)
		clear(u[count:])
		for l := range count {
			w := rows[l*width+particles.ColumnW+j]
			if j >= head && w < 0 { // a norm that a time step carried past 0
				w = 0
			}
			u[l] = deviation * w
			t.r[l] += u[l] * u[l]
		}
	}
	var inverse lanes.Row
	for l := range count {
		t.a[l], t.b[l], t.r[l] = rows[l*width+particles.ColumnA], rows[l*width+particles.ColumnB], math.Sqrt(t.r[l])
		if t.r[l] > 0 {
			inverse[l] = 1 / t.r[l]
		}
	}
	lanes.Scale(t.u, t.u, &inverse)
	copy(t.variables, t.u[:head])
	for j := head; j < len(t.u); j++ {
		lanes.Scale(t.variables[j:j+1], t.u[j:], &t.u[j])
	}
	t.tail[0] = *lanes.Ones
	lanes.Scale(t.tail[1:], t.tail, &t.variables[len(t.u)-1])
	h.unit.expand(&t.r, &t.b, &t.expansion)
}

// ascend returns the leading monomials of grade p, which must follow a call for grade p−1.
func (h *Hermite) ascend(t *batch, p int) []lanes.Row {
	rows, g := t.monomials[p%2], &h.basis.grades[p]
	if p == 0 {
		rows[0] = *lanes.Ones
		return rows
	}
	for j := range h.basis.leading {
		lanes.Scale(rows[g.start[j]:g.start[j+1]], t.monomials[1-p%2][h.basis.grades[p-1].start[j]:], &t.variables[j])
	}
	return rows
}

// cost is that of the given number of rows, with so many passes over the basis.
func (h *Hermite) cost(rows, passes int) float64 {
	calls := 0
	for _, g := range h.basis.grades {
		calls += g.powers
	}
	size := len(h.basis.weights)
	pass := 0.04*float64(size) + 0.14*float64(calls) + 0.2*float64(h.basis.order)
	if h.basis.degree == 1 && (h.idle[h.basis.order] || h.idle[max(h.basis.order-1, 0)]) {
		pass *= 0.6
	}
	if !h.basis.tail && passes > 1 {
		pass *= float64(h.basis.grades[len(h.basis.grades)-1].offset+1) / float64(size)
	}
	each := h.unit.cost() + 5*float64(h.space.Width()) + float64(passes)*pass
	return float64(len(h.classes)) * (float64(rows+lanes.Width/2)*each + 4*float64(size))
}

// Residual implements Field. Its entries are coordinates in an orthonormal basis, class by class.
func (h *Hermite) Residual(job *work.Job, law Nodes) Residual {
	width, size, n := h.space.Width(), len(h.basis.weights), len(law.Weights)
	sums := job.Sum(len(h.target), n, lanes.Width, h.cost(n, 1), func(sums []float64, from, to int) {
		t := h.scratch.Get().(*batch)
		defer h.scratch.Put(t)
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

func (h *Hermite) accumulate(t *batch, weights, sums []float64) {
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
			if n := h.basis.degree*p + 2*m; !h.idle[n] {
				lanes.Dots(g.at(sums, m), monomials, &c[n], &t.tail[m])
			}
		}
	}
}

// Risk implements Field.
func (h *Hermite) Risk(job *work.Job, law Nodes) float64 { return h.RiskOf(h.Residual(job, law)) }

// RiskOf returns the risk that goes with a residual.
func (h *Hermite) RiskOf(r Residual) float64 {
	return max(0, h.floor+floats.Dot(r, r)/float64(len(h.classes)))
}

// Drift implements Field.
func (h *Hermite) Drift(job *work.Job, r Residual, rows, out []float64) {
	width, size := h.space.Width(), len(h.basis.weights)
	derivatives := make([][][]float64, len(h.classes))
	for c := range derivatives {
		derivatives[c] = h.basis.differentiate(r[c*size:][:size])
	}
	clear(out)
	job.Split(len(rows)/width, lanes.Width, h.cost(len(rows)/width, h.basis.variables()), func(from, to int) {
		t := h.scratch.Get().(*batch)
		defer h.scratch.Put(t)
		for c, class := range h.classes {
			h.load(t, class, rows[from*width:to*width])
			h.evaluate(t, derivatives[c])
			h.addDrift(t, class, r[c*size], out[from*width:to*width])
		}
	})
}

// evaluate fills byDegree[j][n] with ∂Pₙ/∂(variable j), where Pₙ(u) = E (y − ŷ)hₙ(⟨u,x⟩).
func (h *Hermite) evaluate(t *batch, derivatives [][]float64) {
	for _, rows := range t.byDegree {
		clear(rows)
	}
	for p := range h.basis.grades {
		if !h.basis.tail && p+1 == len(h.basis.grades) {
			return
		}
		g, monomials := &h.basis.grades[p], h.ascend(t, p)
		for j, derivative := range derivatives {
			powers, degree := h.basis.reach(j, p)
			for m := range powers {
				if n := h.basis.degree*p + 2*m + degree; !h.idle[n] {
					lanes.Combine(&t.byDegree[j][n], &t.tail[m], monomials, g.at(derivative, m))
				}
			}
		}
	}
}

// addDrift adds the gradient of a·Σ cₙ(‖w‖, b)Pₙ(u). In w it is
// a·Σ √(n+1)·dₙ₊₁Pₙ·u + dₙ₋₁∇Pₙ/√n, which never divides by ‖w‖, and Euler's identity
// n·Pₙ = ⟨u,∇Pₙ⟩ gives Pₙ from its derivatives.
func (h *Hermite) addDrift(t *batch, class Class, constant float64, out []float64) {
	var value, bias, norm lanes.Row
	for j, derivatives := range t.byDegree {
		var parts [4]lanes.Row
		lanes.Inner(&parts[0], derivatives[1:], t.slopes, h.inValue)
		lanes.Inner(&parts[1], derivatives[1:], t.slopes[1:], h.inBias)
		lanes.Inner(&parts[2], derivatives[1:], t.slopes[2:], h.inNorm)
		lanes.Inner(&parts[3], derivatives[1:], t.slopes, h.alongU)
		degree := []float64{1}
		if j >= h.space.Head() { // the variable is a square
			degree[0] = 2
			lanes.Scale(parts[3:], parts[3:], &t.u[j])
		}
		for i, sum := range []*lanes.Row{&value, &bias, &norm} {
			lanes.Combine(sum, &t.variables[j], parts[i:], degree)
		}
		derivatives[0] = lanes.Row{}
		lanes.Combine(&derivatives[0], lanes.Ones, parts[3:], degree)
	}
	width, share := h.space.Width(), 1/float64(len(h.classes))
	for l := range len(out) / width {
		row, a := out[l*width:][:width], share*t.a[l]
		row[particles.ColumnA] += share * (constant*t.mean[l] + t.r[l]*value[l])
		row[particles.ColumnB] += a * (constant*t.slopes[0][l] + bias[l])
		outward := constant*t.slopes[1][l] + norm[l]
		for j := range t.u {
			row[particles.ColumnW+j] += a * class.deviation(j) * (outward*t.u[j][l] + t.byDegree[j][0][l])
		}
	}
}
