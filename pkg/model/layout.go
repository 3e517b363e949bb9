package model

// Layout says which columns of a particle's row hold a, b and w.
type Layout struct{ A, B, W Span }

// NewLayout lays out a row as one a for each output, then b, and then dim numbers for w.
func NewLayout(outputs, dim int) Layout {
	return Layout{
		A: Span{From: 0, To: outputs},
		B: Span{From: outputs, To: outputs + 1},
		W: Span{From: outputs + 1, To: outputs + 1 + dim},
	}
}

// Layout is that of the model's particles.
func (m *Model) Layout() Layout { return NewLayout(m.Outputs(), m.Data.Dim) }

// Width is the length of a row.
func (l Layout) Width() int { return l.W.To }

// Row returns row i of rows that lie one after another.
func (l Layout) Row(rows []float64, i int) []float64 { return rows[i*l.Width():][:l.Width()] }

// Split returns the three parts of a row. They share its memory.
func (l Layout) Split(row []float64) (a, b, w []float64) {
	return l.A.Of(row), l.B.Of(row), l.W.Of(row)
}

// Of returns the span's columns of a row. They share its memory.
func (s Span) Of(row []float64) []float64 { return row[s.From:s.To] }

// Contains reports whether an index lies in the span.
func (s Span) Contains(i int) bool { return s.From <= i && i < s.To }
