package field

import (
	"math"

	"github.com/meanfield/meanfield/internal/lanes"
)

// batch is up to lanes.Width particles, one in each lane, and the Hermite coefficients of their units. Each w is scaled
// by the deviations of one class, so that x is standard normal.
type batch struct {
	expansion
	a, b, r lanes.Row   // r is ‖w‖
	u       []lanes.Row // w/‖w‖, with a row for each column
}

func (e *expander) newBatch(s Space) batch {
	return batch{expansion: e.newExpansion(), u: make([]lanes.Row, s.Layout().W.Len())}
}

func (e *expander) load(t *batch, s Space, class Class, rows []float64) {
	layout, signed := s.Layout(), s.Signed()
	width, count := layout.Width(), len(rows)/layout.Width()
	t.a, t.b, t.r = lanes.Row{}, lanes.Row{}, lanes.Row{}
	for j := range t.u {
		u, deviation := &t.u[j], class.deviation(j)
		clear(u[count:])
		for l := range count {
			w := rows[l*width+layout.W.From+j]
			if j >= signed && w < 0 { // a norm that a time step carried past 0
				w = 0
			}
			u[l] = deviation * w
			t.r[l] += u[l] * u[l]
		}
	}
	var inverse lanes.Row
	for l := range count {
		t.a[l], t.b[l] = rows[l*width+layout.A.From], rows[l*width+layout.B.From]
		t.r[l] = math.Sqrt(t.r[l])
		if t.r[l] > 0 {
			inverse[l] = 1 / t.r[l]
		}
	}
	lanes.Scale(t.u, t.u, &inverse)
	e.expand(&t.r, &t.b, &t.expansion)
}

// seriesBatch is a batch, with room for the monomials of a basis in its u.
type seriesBatch struct {
	batch
	variables []lanes.Row    // of the basis: the signed coordinates of u, and the squares of its block norms
	tail      []lanes.Row    // powers of the last variable
	monomials [2][]lanes.Row // of the current grade and of the one before
	byDegree  [][]lanes.Row  // for each variable, a row for each degree

	rising, falling []lanes.Row // the powers of q upwards and of t downwards; see evaluateByDegree
}

func (h *Hermite) newBatch() *seriesBatch {
	t, top := &seriesBatch{batch: h.expander.newBatch(h.space)}, h.basis.grades[len(h.basis.grades)-1].count
	t.variables, t.tail = make([]lanes.Row, len(t.u)), make([]lanes.Row, h.basis.grades[0].powers)
	t.monomials = [2][]lanes.Row{make([]lanes.Row, top), make([]lanes.Row, top)}
	for range t.u {
		t.byDegree = append(t.byDegree, make([]lanes.Row, h.basis.order+1))
	}
	return t
}

func (h *Hermite) load(t *seriesBatch, class Class, rows []float64) {
	h.expander.load(&t.batch, h.space, class, rows)
	for j := copy(t.variables, t.u[:h.space.Signed()]); j < len(t.u); j++ {
		lanes.Scale(t.variables[j:j+1], t.u[j:], &t.u[j])
	}
	t.tail[0] = *lanes.Ones
	lanes.Scale(t.tail[1:], t.tail, &t.variables[len(t.u)-1])
}

// ascend returns the leading monomials of grade p. It builds on the result of the call for grade p−1.
func (h *Hermite) ascend(t *seriesBatch, p int) []lanes.Row {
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
