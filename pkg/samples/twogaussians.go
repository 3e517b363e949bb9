package samples

import (
	"fmt"
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/kernel"
)

// TwoGaussians has y = ±1 and normal x. The first Informative coordinates have deviation 1 + y·Delta, the rest 1.
const TwoGaussians Kind = "two-gaussians"

type twoGaussians struct{ general }

func newTwoGaussians(law Law) Distribution { return twoGaussians{general{law}} }

func (twoGaussians) Settings() []Setting { return []Setting{DeltaSetting, InformativeSetting} }

// Symmetry has one block for the informative coordinates and one for the others, unless either is empty.
func (t twoGaussians) Symmetry() Symmetry {
	blocks := [][]int{between(0, t.law.Informative), between(t.law.Informative, t.law.Dim)}
	return Symmetry{Blocks: slices.DeleteFunc(blocks, func(block []int) bool { return block == nil })}
}

func (t twoGaussians) Components() (components []Component) {
	for _, y := range []float64{1, -1} {
		deviations := slices.Repeat([]float64{1}, t.law.Dim)
		for j := range t.law.Informative {
			deviations[j] = math.Abs(1 + y*t.law.Delta)
		}
		components = append(components, Component{Deviations: deviations, Label: y})
	}
	return components
}

func (t twoGaussians) validate() error {
	if t.law.Informative < 0 || t.law.Informative > t.law.Dim {
		return fmt.Errorf("%d informative coordinates do not fit dimension %d", t.law.Informative, t.law.Dim)
	}
	return nil
}

func (t twoGaussians) sampler(kernel.Source) sampler {
	delta, informative := t.law.Delta, t.law.Informative
	// The kernel scales full vectors only, since a partial one would reach into the next sample.
	vectorised := informative / kernel.Lanes * kernel.Lanes
	return func(b *Batch, _ int64, normal float32, x []float32, y []float64) {
		y[0] = float64(sign(normal))
		b.deviation[0] = float32(1 + y[0]*delta)
		kernel.ScaleRows(x, 0, x, 0, b.deviation[:], vectorised)
		for j := vectorised; j < informative; j++ {
			x[j] *= b.deviation[0]
		}
	}
}
