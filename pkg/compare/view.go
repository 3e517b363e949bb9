package compare

import (
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/measure"
	"github.com/meanfield/meanfield/pkg/model"
)

// View says in which coordinates the law of the particles is compared with the limit.
type View struct {
	Projection model.Projection
	Compared   []limit.Axis // the coordinates whose laws are compared one by one; ‖w‖ is first
	Reduced    []limit.Axis // those that span the reduced space
}

// NormView compares ‖w‖ alone.
func NormView(m *model.Model) View { return normViewOf(model.Projection{Outputs: m.Data.Outputs}) }

func normViewOf(onto model.Projection) View {
	return View{Projection: onto, Compared: []limit.Axis{{Key: "norm", Label: "‖w‖", Column: onto.Layout().W.From}}}
}

func viewOf(s *limit.Solution) View {
	v := normViewOf(s.Projection)
	v.Reduced = s.Axes
	for _, axis := range s.Axes {
		if axis.Column != v.Compared[0].Column {
			v.Compared = append(v.Compared, axis)
		}
	}
	return v
}

// Plane returns the two axes of the reduced space, or nil if it is no plane.
func (v View) Plane() []limit.Axis {
	if len(v.Reduced) != 2 {
		return nil
	}
	return v.Reduced
}

// Pick copies one of the compared coordinates out of projected rows.
func (v View) Pick(rows []float64, axis limit.Axis) []float64 {
	return v.columnsOf(nil, rows)[axis.Column]
}

// line is a direction among projected rows.
type line []struct {
	column int
	factor float64
}

// lines lists the compared coordinates, and then the directions in which the reduced space is sliced.
func (v View) lines() (lines []line) {
	for _, axis := range v.Compared {
		lines = append(lines, line{{axis.Column, 1}})
	}
	for _, direction := range measure.Directions(len(v.Reduced)) {
		slice := make(line, len(direction))
		for j, factor := range direction {
			slice[j].column, slice[j].factor = v.Reduced[j].Column, factor
		}
		lines = append(lines, slice)
	}
	return lines
}

// columns holds projected rows column by column, so that a line is a few passes over vectors.
type columns [][]float64

// columnsOf takes the compared columns out of projected rows, into the room that dst has.
func (v View) columnsOf(dst columns, rows []float64) columns {
	width := v.Projection.Width()
	dst = slices.Grow(dst[:0], width)[:width]
	for _, axis := range v.Compared {
		column := slices.Grow(dst[axis.Column][:0], len(rows)/width)[:len(rows)/width]
		for i := range column {
			column[i] = rows[i*width+axis.Column]
		}
		dst[axis.Column] = column
	}
	return dst
}

// along overwrites dst with the place of each row along a line.
func (c columns) along(dst []float64, l line) []float64 {
	first := c[l[0].column]
	dst = floats.ScaleTo(slices.Grow(dst[:0], len(first))[:len(first)], l[0].factor, first)
	for _, term := range l[1:] {
		floats.AddScaled(dst, term.factor, c[term.column])
	}
	return dst
}

// Laws is a law of particles in the coordinates of a View.
type Laws struct {
	Marginals []*measure.Law  // one for each compared coordinate
	Sliced    *measure.Sliced // nil where the reduced space is a point

	// draws has the effective sample size along each of the View's lines. It is set only for a mirrored start.
	draws []int
}

func (v View) laws(alongLines []*measure.Law) (Laws, error) {
	marginals, slices := alongLines[:len(v.Compared)], alongLines[len(v.Compared):]
	if len(v.Reduced) == 0 {
		return Laws{Marginals: marginals}, nil
	}
	sliced, err := measure.SlicedFrom(len(v.Reduced), slices)
	return Laws{Marginals: marginals, Sliced: &sliced}, err
}

// gatherer builds Laws from projected rows that come in chunks.
type gatherer struct {
	View
	pool
	lines        []line
	accumulators []measure.Accumulator
	columns      columns
	places       [][]float64
}

// newGatherer starts threads, which Close ends.
func newGatherer(v View, threads int) *gatherer {
	g := &gatherer{View: v, pool: newPool(threads), lines: v.lines()}
	g.accumulators, g.places = make([]measure.Accumulator, len(g.lines)), make([][]float64, len(g.lines))
	for k := len(v.Compared); k < len(g.lines); k++ {
		g.accumulators[k].Coarse = true
	}
	return g
}

// add takes particles or, with weights, the nodes of a continuous law.
func (g *gatherer) add(rows, weights []float64) {
	g.columns = g.columnsOf(g.columns, rows)
	g.each(len(g.lines), func(k int) {
		g.places[k] = g.columns.along(g.places[k], g.lines[k])
		if weights == nil {
			g.accumulators[k].Add(g.places[k]...)
		} else {
			g.accumulators[k].AddNodes(g.places[k], weights)
		}
	})
}

// first returns the laws so far along the first n lines.
func (g *gatherer) first(n int) ([]*measure.Law, error) {
	laws, errs := make([]*measure.Law, n), make([]error, n)
	g.each(n, func(k int) { laws[k], errs[k] = g.accumulators[k].Law() })
	return laws, errors.Join(errs...)
}

func (g *gatherer) result() (Laws, error) {
	laws, err := g.first(len(g.lines))
	if err != nil {
		return Laws{}, err
	}
	return g.laws(laws)
}

// Survey reads all of a network's particles, in bounded memory, and returns their empirical law.
func (r *Ruler) Survey(ctx context.Context, network Network, v View) (Laws, error) {
	g := newGatherer(v, r.Threads)
	defer g.Close()
	m := r.heldOut.model
	var draws []int
	err := eachProjected(ctx, network, m.N, v.Projection, func(rows []float64) error {
		g.add(rows, nil)
		if m.Init.Mirror && draws == nil {
			draws = make([]int, len(g.lines))
			g.each(len(draws), func(k int) {
				draws[k] = measure.PairedSize(g.places[k][:2*min(len(g.places[k])/2, sampledPairs)], m.N)
			})
		}
		return nil
	})
	if err != nil {
		return Laws{}, err
	}
	laws, err := g.result()
	laws.draws = draws
	return laws, err
}

// sampledPairs of a mirrored start show how alike the two particles of a pair have stayed. So many give a floor to 1%.
const sampledPairs = 2048
