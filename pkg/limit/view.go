package limit

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/meanfield/meanfield/pkg/formula"
	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

// Axis is one coordinate of the reduced space.
type Axis struct {
	Key    string // for column names, such as "w1" or "norm_rest"
	Label  string // for readers, such as "‖w3…w8‖"
	Column int    // in a row of Solution.Projection
}

// A projected row is a, b, ‖w‖, some coordinates and some norms.
const (
	normColumn = particles.ColumnW
	maxShown   = 4
)

// view returns the projection in which particles are compared with the limit, and its axes.
func (p *problem) view() (onto particles.Projection, axes []Axis) {
	for _, column := range p.varying() {
		if column < particles.ColumnW {
			name := []string{"a", "b"}[column]
			axes = append(axes, Axis{name, name, column})
		}
	}
	onto = projectionOf(p.model.Data)
	if onto.Width() == normColumn+1 {
		return onto, append(axes, Axis{"norm", "‖w‖", normColumn})
	}
	for i, c := range onto.Coordinates {
		name := fmt.Sprintf("w%d", c+1)
		axes = append(axes, Axis{name, name, normColumn + 1 + i})
	}
	for i, block := range onto.Blocks {
		axis := Axis{"norm_rest", "‖rest of w‖", normColumn + 1 + len(onto.Coordinates) + i}
		if i+1 < len(onto.Blocks) {
			axis.Key = "norm_informative"
		}
		if first, last := block[0]+1, block[len(block)-1]+1; first == last {
			axis.Label = fmt.Sprintf("|w%d|", first)
		} else if last-first+1 == len(block) {
			axis.Label = fmt.Sprintf("‖w%d…w%d‖", first, last)
		}
		axes = append(axes, axis)
	}
	return onto, axes
}

// projectionOf keeps the first coordinates that the labels read, and the norm of the others.
func projectionOf(law samples.Law) particles.Projection {
	shown := field.Others(law.Dim, nil)
	switch law.Kind {
	case samples.TwoGaussians:
		if space, _ := twoGaussians(law); len(space.Blocks) == 2 {
			return particles.Projection{Blocks: space.Blocks}
		}
		return particles.Projection{}
	case samples.Gaussian, samples.Hypercube:
		target, _ := formula.ParseTarget(law.Target, law.Dim) // the model is valid
		if shown = target.Uses(); shown == nil {
			return particles.Projection{}
		}
	}
	if len(shown) > maxShown {
		shown = shown[:maxShown-1]
	}
	return particles.Projection{Coordinates: shown, Blocks: field.Around(law.Dim, shown, nil).Blocks}
}

// projector turns rows of a space into projected rows.
type projector struct {
	space    field.Space
	onto     particles.Projection
	bearings [][]float64 // with a frame: for each row, a random unit vector outside it, on the space's coordinates
	random   *rand.Rand
}

func (p *projector) project(rows []float64) []float64 {
	width, n := p.space.Width(), len(rows)/p.space.Width()
	projected := make([]float64, n*p.onto.Width())
	for i := range n {
		row, out := rows[i*width:][:width], projected[i*p.onto.Width():][:p.onto.Width()]
		if p.space.Blocks == nil {
			p.onto.Apply(out, row)
			continue
		}
		copy(out, row[:particles.ColumnW])
		out[normColumn] = p.space.Norm(row)
		rest := out[normColumn] * out[normColumn]
		for j, c := range p.onto.Coordinates {
			w := p.space.Component(row, c)
			if p.space.Frame != nil {
				w += row[width-1] * p.bearing(i)[j]
			}
			out[normColumn+1+j], rest = w, rest-w*w
		}
		switch len(p.onto.Blocks) {
		case 1:
			out[len(out)-1] = math.Sqrt(max(rest, 0))
		case 2:
			copy(out[normColumn+1:], row[particles.ColumnW:])
		}
	}
	return projected
}

func (p *projector) bearing(i int) []float64 {
	if p.random == nil {
		p.random = rand.New(rand.NewPCG(3, 4))
	}
	for len(p.bearings) <= i {
		v := make([]float64, len(p.space.Coordinates))
		for j := range v {
			v[j] = p.random.NormFloat64()
		}
		for _, direction := range p.space.Frame {
			floats.AddScaled(v, -floats.Dot(v, direction), direction)
		}
		square := floats.Dot(v, v)
		if others := p.space.Dim - len(v); others > 0 {
			square += distuv.ChiSquared{K: float64(others), Src: p.random}.Rand()
		}
		floats.Scale(1/math.Sqrt(square), v)
		p.bearings = append(p.bearings, slices.Clone(v[:len(p.onto.Coordinates)]))
	}
	return p.bearings[i]
}
