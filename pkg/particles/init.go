package particles

import (
	"fmt"
	"math"

	"github.com/meanfield/meanfield/pkg/internal/kernel"
)

// LawKind names a family of starting laws.
type LawKind string

// The starting laws. The zero Law is the constant 0.
const (
	Constant LawKind = ""        // a or b: Mean
	Normal   LawKind = "normal"  // a or b: Mean + Scale·N(0,1); w: N(0, Scale²/d · I)
	Uniform  LawKind = "uniform" // a or b: uniform on Mean ± Scale
	Signs    LawKind = "signs"   // a or b: Mean ± Scale, each with probability ½
	Sphere   LawKind = "sphere"  // w: uniform on the sphere of radius Scale
)

// Law is the starting law of one group.
type Law struct {
	Kind        LawKind
	Mean, Scale float64
}

// Init is ρ₀: independent laws for a, b and w, or else the given particles.
type Init struct {
	A, B, W Law
	Rows    []float64 // N rows; when set, the laws are ignored
}

func (s Init) validate(n, width int) error {
	if s.Rows != nil {
		if len(s.Rows) != n*width {
			return fmt.Errorf("the start has %d numbers, not %d × %d", len(s.Rows), n, width)
		}
		return nil
	}
	if s.W.Kind != Normal && s.W.Kind != Sphere {
		return fmt.Errorf("w starts normal or on a sphere, not %q", s.W.Kind)
	}
	for _, law := range []Law{s.A, s.B} {
		if law.Kind != Constant && law.Kind != Normal && law.Kind != Uniform && law.Kind != Signs {
			return fmt.Errorf("a and b start constant, normal, uniform or as signs, not %q", law.Kind)
		}
	}
	return nil
}

// from turns a standard normal into a draw of a or b.
func (l Law) from(normal float32) float64 {
	switch g := float64(normal); l.Kind {
	case Normal:
		return l.Mean + float64(l.Scale*g)
	case Uniform:
		return l.Mean + float64(l.Scale*math.Erf(g/math.Sqrt2))
	case Signs:
		return l.Mean + math.Copysign(l.Scale, g)
	}
	return l.Mean
}

// startTile writes a tile's particles at step 0 into a cleared record, padding included.
func (m *Model) startTile(index int, t tile) {
	width := m.Width()
	if m.Init.Rows != nil {
		for lane := range m.tileSpan(index).Len() {
			for column, value := range m.Init.Rows[(index*tileSize+lane)*width:][:width] {
				t.set(column, lane, value)
			}
		}
		return
	}
	kernel.Source{Seed: m.Seed, Purpose: kernel.Starts}.Normals(t.high, uint64(index*width))
	var factors [tileSize]float32
	for lane := range factors {
		t.set(ColumnA, lane, m.Init.A.from(t.high[ColumnA*tileSize+lane]))
		t.set(ColumnB, lane, m.Init.B.from(t.high[ColumnB*tileSize+lane]))
		factors[lane] = float32(m.Init.W.Scale / math.Sqrt(float64(m.Data.Dim)))
	}
	if m.Init.W.Kind == Sphere {
		for lane, norm2 := range t.squaredNorms() {
			factors[lane] = float32(m.Init.W.Scale / math.Sqrt(max(norm2, 1e-30)))
		}
	}
	for column := ColumnW; column < width; column++ {
		row := (*[tileSize]float32)(t.high[column*tileSize:])
		for lane := range row {
			row[lane] *= factors[lane]
		}
	}
}

// StartRows returns the particles of a span at step 0. Particle i is the same for every N.
func (m *Model) StartRows(span Span) []float64 {
	rows := make([]float64, span.Len()*m.Width())
	memory := make([]float32, m.record().size)
	t := m.record().tile(memory, 0)
	for i := span.From; i < span.To; i++ {
		if i == span.From || i%tileSize == 0 {
			clear(memory)
			m.startTile(i/tileSize, t)
		}
		t.row(i%tileSize, rows[(i-span.From)*m.Width():][:m.Width()])
	}
	return rows
}
