package limit

import (
	"math"

	"github.com/meanfield/meanfield/pkg/formula"
	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

// cube takes expectations over a hypercube of which the target reads a few coordinates and leaves
// many. Its one turn adds the term in 1/d to the central limit, so the error counts that whole term.
type cube struct {
	model     *particles.Model
	target    *formula.Formula
	reduced   field.Space
	corrected refine.Knob
}

const maxCubeHead, minCubeRest = 8, 24

// newCube returns nil if the target reads too many coordinates or leaves too few.
func newCube(m *particles.Model) *cube {
	target, _ := formula.ParseTarget(m.Data.Target, m.Data.Dim) // the model is valid
	read := target.Uses()
	if len(read) > maxCubeHead || m.Data.Dim-len(read) < minCubeRest {
		return nil
	}
	return &cube{m, target, field.Around(m.Data.Dim, read, nil), refine.Knob{Top: 1}}
}

func (c *cube) space() field.Space    { return c.reduced }
func (c *cube) knobs() []*refine.Knob { return []*refine.Knob{&c.corrected} }
func (c *cube) labelError() float64   { return 0 }
func (c *cube) afresh(attempt) data   { return newCube(c.model) }

func (c *cube) field(*work.Job, int) (field.Field, error) {
	corners, x := &samples.Table{}, make([]float64, c.reduced.Dim)
	for corner := range 1 << c.reduced.Head() {
		for j, coordinate := range c.reduced.Coordinates {
			x[coordinate] = float64(1 - 2*(corner>>j&1))
			corners.X = append(corners.X, x[coordinate])
		}
		y := c.target.At(x)
		if !(y*y < math.Inf(1)) {
			return nil, field.ErrTarget
		}
		corners.Y = append(corners.Y, y)
	}
	// Σuⱼxⱼ has the excess kurtosis −2Σuⱼ⁴, whose mean over unit vectors u this is.
	kurtosis := -6 / float64(c.reduced.BlockDim(0)+2)
	return field.NewCube(c.reduced, corners, c.model.Data.Noise, float64(c.corrected.Level)*kurtosis, c.model.Activation), nil
}
