package field

import (
	"math"

	"github.com/meanfield/meanfield/internal/lanes"
	"github.com/meanfield/meanfield/pkg/model"
)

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
	columns, top := h.space.Width()-model.ColumnW, h.basis.grades[len(h.basis.grades)-1].count
	t := &batch{
		expansion: h.expander.newExpansion(),
		u:         make([]lanes.Row, columns),
		variables: make([]lanes.Row, columns),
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
			w := rows[l*width+model.ColumnW+j]
			if j >= head && w < 0 { // a norm that a time step carried past 0
				w = 0
			}
			u[l] = deviation * w
			t.r[l] += u[l] * u[l]
		}
	}
	var inverse lanes.Row
	for l := range count {
		t.a[l], t.b[l] = rows[l*width+model.ColumnA], rows[l*width+model.ColumnB]
		t.r[l] = math.Sqrt(t.r[l])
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
	h.expander.expand(&t.r, &t.b, &t.expansion)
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
