package limit

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/model"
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
	normColumn = model.ColumnW
	maxShown   = 4
)

// view returns the projection in which particles are compared with the limit, and its axes.
func (s *setting) view() (onto model.Projection, axes []Axis) {
	for _, column := range s.varying() {
		if column < model.ColumnW {
			name := []string{"a", "b"}[column]
			axes = append(axes, Axis{name, name, column})
		}
	}
	onto = projectionOf(s.model.Data)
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
		first, last := block[0]+1, block[len(block)-1]+1
		if first == last {
			axis.Label = fmt.Sprintf("|w%d|", first)
		} else if last-first+1 == len(block) {
			axis.Label = fmt.Sprintf("‖w%d…w%d‖", first, last)
		}
		axes = append(axes, axis)
	}
	return onto, axes
}

// projectionOf keeps the first coordinates that the labels read, and the norm of the others.
func projectionOf(law samples.Law) model.Projection {
	symmetry := law.Symmetry()
	shown := symmetry.Read
	if len(shown) == 0 {
		if len(symmetry.Blocks) == 2 {
			return model.Projection{Blocks: symmetry.Blocks}
		}
		return model.Projection{}
	}
	if len(shown) > maxShown {
		shown = shown[:maxShown-1]
	}
	return model.Projection{Coordinates: shown, Blocks: field.Around(law.Dim, shown, nil).Blocks}
}

// projector turns rows of a space into projected rows.
type projector struct {
	space    field.Space
	onto     model.Projection
	bearings []float64 // with a frame: directions outside it, at the coordinates that are shown
}

func newProjector(space field.Space, onto model.Projection) *projector {
	p := &projector{space: space, onto: onto}
	if space.Frame != nil {
		p.bearings = space.Bearings(onto.Coordinates, policy.MostCloud, 0)
	}
	return p
}

func (p *projector) project(rows []float64) []float64 {
	width, n := p.space.Width(), len(rows)/p.space.Width()
	projected := make([]float64, n*p.onto.Width())
	// Quasi-random rows and bearings would line up if they were paired in their order.
	random := rand.New(rand.NewPCG(3, 4))
	for i := range n {
		row, out := rows[i*width:][:width], projected[i*p.onto.Width():][:p.onto.Width()]
		if p.space.Blocks == nil {
			p.onto.Apply(out, row)
			continue
		}
		copy(out, row[:model.ColumnW])
		out[normColumn] = p.space.Norm(row)
		rest, bearing := out[normColumn]*out[normColumn], 0
		if p.space.Frame != nil {
			bearing = random.IntN(policy.MostCloud) * len(p.onto.Coordinates)
		}
		for j, c := range p.onto.Coordinates {
			w := p.space.Component(row, c)
			if p.space.Frame != nil {
				w += row[width-1] * p.bearings[bearing+j]
			}
			out[normColumn+1+j], rest = w, rest-w*w
		}
		switch len(p.onto.Blocks) {
		case 1:
			out[len(out)-1] = math.Sqrt(max(rest, 0))
		case 2:
			copy(out[normColumn+1:], row[model.ColumnW:])
		}
	}
	return projected
}
