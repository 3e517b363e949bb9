package samples

import "github.com/meanfield/meanfield/pkg/formula"

// labelled is the common part of the kinds whose labels are y = Target(x) + Noise·g, for a standard normal g.
type labelled struct{ general }

func newLabelled(law Law) labelled { return labelled{general{law}} }

func (labelled) Settings() []Setting { return []Setting{TargetSetting} }

// Symmetry claims none.
func (l labelled) Symmetry() Symmetry { return Symmetry{Read: l.target().Uses()} }

// unreadRotations is the symmetry under all rotations of the coordinates that the target does not read.
func (l labelled) unreadRotations() Symmetry { return around(l.target().Uses(), l.law.Dim) }

func (l labelled) validate() error {
	_, err := formula.ParseTarget(l.law.Target, l.law.Dim)
	return err
}

func (l labelled) target() *formula.Formula {
	target, _ := formula.ParseTarget(l.law.Target, l.law.Dim) // the law is valid
	return target
}

// samplerOf returns the sampler whose x is a standard normal vector that transform has changed in place.
func (l labelled) samplerOf(transform func(x []float32)) sampler {
	target, noise := l.target(), l.law.Noise
	return func(b *Batch, _ int64, normal float32, x []float32, y []float64) {
		transform(x)
		b.variables = resized(b.variables, len(x))
		for _, j := range target.Uses() {
			b.variables[j] = float64(x[j])
		}
		y[0] = target.At(b.variables) + noise*float64(normal)
	}
}
