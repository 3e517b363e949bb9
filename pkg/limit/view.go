package limit

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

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

// maxShown is the most coordinates of w that are compared one by one.
const maxShown = 4

// view returns the projection in which particles are compared with the limit, and its axes.
func (s *setting) view() (onto model.Projection, axes []Axis) {
	onto = projectionOf(s.model.Data)
	onto.Outputs = s.model.Data.Outputs
	layout := onto.Layout()
	for _, column := range s.varying() {
		switch {
		case column == layout.A.From && layout.A.Len() == 1:
			axes = append(axes, Axis{"a", "a", column})
		case column == layout.A.From: // the first stands for all outputs
			axes = append(axes, Axis{"a1", "a₁", column})
		case layout.B.Contains(column):
			axes = append(axes, Axis{"b", "b", column})
		}
	}
	normColumn := layout.W.From
	if layout.W.Len() == 1 {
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
	space      field.Space
	onto       model.Projection
	directions []float64 // if the space has a frame: random directions outside it, at the coordinates shown
}

func newProjector(space field.Space, onto model.Projection) *projector {
	p := &projector{space: space, onto: onto}
	if space.Frame != nil {
		p.directions = space.RandomDirections(onto.Coordinates, policy.MostCloud, 0)
	}
	return p
}

func (p *projector) project(rows []float64) []float64 {
	from, to, shown := p.space.Layout(), p.onto.Layout(), len(p.onto.Coordinates)
	n := len(rows) / from.Width()
	projected := make([]float64, n*to.Width())
	// Quasi-random rows and directions would be correlated if they were paired in their order.
	random := rand.New(rand.NewPCG(3, 4))
	for i := range n {
		row, out := from.Row(rows, i), to.Row(projected, i)
		if p.space.Blocks == nil {
			p.onto.Apply(out, row)
			continue
		}
		copy(out, row[:from.W.From])
		norm := p.space.Norm(row)
		out[to.W.From] = norm
		parts, rest := to.W.Of(out)[1:], norm*norm
		for j, c := range p.onto.Coordinates {
			parts[j] = p.space.Component(row, c)
		}
		if p.space.Frame != nil {
			direction := p.directions[random.IntN(policy.MostCloud)*shown:][:shown]
			floats.AddScaled(parts[:shown], row[p.space.FirstBlock()], direction)
		}
		for _, w := range parts[:shown] {
			rest -= w * w
		}
		switch len(p.onto.Blocks) {
		case 1:
			parts[shown] = math.Sqrt(max(rest, 0))
		case 2:
			copy(parts, from.W.Of(row))
		}
	}
	return projected
}
