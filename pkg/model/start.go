package model

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/kernel"
)

// LawKind names a kind of starting law.
type LawKind string

// The starting laws. The zero Law is the constant 0.
const (
	Constant LawKind = ""        // a or b: Mean
	Normal   LawKind = "normal"  // a or b: Mean + Scale·N(0,1); w: N(0, Scale²/d · I)
	Uniform  LawKind = "uniform" // a or b: uniform on Mean ± Scale
	Signs    LawKind = "signs"   // a or b: Mean ± Scale, each with probability ½
	Sphere   LawKind = "sphere"  // w: uniform on the sphere of radius Scale
)

// Law is the probability law from which one group starts.
type Law struct {
	Kind        LawKind
	Mean, Scale float64
}

// Init is ρ₀: independent laws for a, b and w, or else the given particles.
type Init struct {
	A, B, W Law
	Rows    []float64 // N rows; when set, the other fields are ignored
	Seed    *uint64   `json:",omitzero"` // if set, decides the start in place of Model.Seed
	Mirror  bool      `json:",omitzero"` // particle 2j+1 is particle 2j with a negated, so that ŷ begins at 0
}

// StartSeed is the seed that decides the start.
func (m *Model) StartSeed() uint64 { return *cmp.Or(m.Init.Seed, &m.Seed) }

func (m *Model) validateStart() error {
	start := m.Init
	if start.Rows != nil {
		return m.validateRows()
	}
	if start.W.Kind != Normal && start.W.Kind != Sphere {
		return fmt.Errorf("w starts normal or on a sphere, not %q", start.W.Kind)
	}
	if m.Sphere > 0 && start.W.Scale == 0 {
		return errors.New("a w that starts at 0 cannot be put on a sphere")
	}
	for _, law := range []Law{start.A, start.B} {
		if !slices.Contains([]LawKind{Constant, Normal, Uniform, Signs}, law.Kind) {
			return fmt.Errorf("a and b start constant, normal, uniform or as signs, not %q", law.Kind)
		}
	}
	return nil
}

func (m *Model) validateRows() error {
	if m.Data.Dim < 1 || len(m.Init.Rows)%m.Width() != 0 {
		return fmt.Errorf("the start has %d numbers, which are not rows of %d", len(m.Init.Rows), m.Width())
	}
	l := m.Layout()
	for i := 0; m.Sphere > 0 && i < len(m.Init.Rows)/l.Width(); i++ {
		if floats.Norm(l.W.Of(l.Row(m.Init.Rows, i)), 2) == 0 {
			return fmt.Errorf("particle %d starts at w = 0, which cannot be put on a sphere", i+1)
		}
	}
	return nil
}

// Draw turns a standard normal into a draw of a or b.
func (l Law) Draw(normal float64) float64 {
	// The conversions keep the products from being fused with the sums, which some CPUs would round differently.
	switch l.Kind {
	case Normal:
		return l.Mean + float64(l.Scale*normal)
	case Uniform:
		return l.Mean + float64(l.Scale*math.Erf(normal/math.Sqrt2))
	case Signs:
		return l.Mean + math.Copysign(l.Scale, normal)
	}
	return l.Mean
}

// StartRows returns the particles of a span at step 0. Particle i is the same for every N.
func (m *Model) StartRows(span Span) []float64 {
	width := m.Width()
	rows := make([]float64, span.Len()*width)
	if m.Init.Rows != nil {
		copy(rows, m.Init.Rows[span.From*width:])
	} else {
		m.drawRows(rows, span)
	}
	for row := range slices.Chunk(rows, width) {
		m.constrain(row)
	}
	return rows
}

// drawRows draws particles from the laws.
func (m *Model) drawRows(rows []float64, span Span) {
	l := m.Layout()
	normals := normalRows(kernel.Source{Seed: m.StartSeed(), Purpose: kernel.Starts}, l.Width())
	for i := span.From; i < span.To; i++ {
		original, sign := i, 1.0
		if m.Init.Mirror && i%2 == 1 {
			original, sign = i-1, -1
		}
		row := l.Row(rows, i-span.From)
		copy(row, normals(original))
		a, b, w := l.Split(row)
		for j, normal := range a {
			a[j] = sign * twoFloats(m.Init.A.Draw(normal))
		}
		b[0] = twoFloats(m.Init.B.Draw(b[0]))
		m.Init.W.scale(w)
	}
}

// scale turns standard normals into a draw of w. It rounds to float32, so that every device can draw the same.
func (l Law) scale(w []float64) {
	norm2 := float64(len(w))
	if l.Kind == Sphere {
		norm2 = 0
		for _, normal := range w {
			norm2 += float64(normal * normal)
		}
	}
	factor := float32(l.Scale / math.Sqrt(max(norm2, 1e-30)))
	for j, normal := range w {
		w[j] = float64(float32(normal) * factor)
	}
}

// twoFloats rounds to the sum of two float32, which is how engines hold a parameter.
func twoFloats(value float64) float64 {
	high := float64(float32(value))
	return high + float64(float32(value-high))
}

// constrain puts a particle's w back on the sphere, if there is one.
func (m *Model) constrain(row []float64) {
	if m.Sphere == 0 {
		return
	}
	w, norm2 := m.Layout().W.Of(row), 0.0
	for _, value := range w {
		norm2 += float64(value * value)
	}
	floats.Scale(m.Sphere/math.Sqrt(norm2), w)
}
