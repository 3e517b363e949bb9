package particles

import "fmt"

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
