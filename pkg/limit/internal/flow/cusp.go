package flow

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// tinyNorm is so small that a row shows the drift at w = 0 from one side, and its square is still a float64.
const tinyNorm = 1e-100

// SetCusp says that all particles keep a bias b that lies on a kink of the activation. The potential is then a cone
// about w = 0, and its tip holds a particle for as long as the drift points inwards from every direction.
//
// The directions that are tried are those of the axes, and quasi-random ones whose number doubles with the level.
func (d *Dynamics) SetCusp(b float64, level int) {
	const fewest, mostDoublings = 24, 5
	layout, scattered := d.Space.Layout(), fewest<<min(level, mostDoublings)
	columns := layout.W.Len()
	if columns == 1 { // the axis has the only two directions
		scattered = fewest
	}
	add := func(direction []float64) {
		row := make([]float64, layout.Width())
		layout.A.Of(row)[0], layout.B.Of(row)[0] = 1, b
		floats.ScaleTo(layout.W.Of(row), tinyNorm/floats.Norm(direction, 2), direction)
		for j := d.Space.FirstBlock(); j < len(row); j++ {
			row[j] = math.Abs(row[j])
		}
		d.nearZero = append(d.nearZero, row...)
	}
	for j := range 2 * columns {
		w := make([]float64, columns)
		w[j/2] = float64(1 - j%2*2)
		add(w)
	}
	points := quad.Scatter(scattered, columns, 0)
	quad.Normalise(points)
	for i := range scattered {
		add(points.RawRowView(i))
	}
}

// exit is the direction out of w = 0 with the greatest outward drift, for a = 1 or −1. The drift of any other
// a is a multiple of one of these, because the series that have a cusp are for one output.
type exit struct {
	direction []float64
	drift     float64
}

// exits returns a function that gives the exit for the sign of a, computing both on first use.
func (d *Dynamics) exits(job *work.Job, r field.Residual) func(a float64) exit {
	var best []exit
	return func(a float64) exit {
		if best == nil {
			best = d.bestExits(job, r)
		}
		if a < 0 {
			return best[1]
		}
		return best[0]
	}
}

func (d *Dynamics) bestExits(job *work.Job, r field.Residual) []exit {
	layout, drifts := d.Space.Layout(), make([]float64, len(d.nearZero))
	d.Field.Drift(job, r, d.nearZero, drifts)
	best := make([]exit, 2)
	for i := range len(drifts) / layout.Width() {
		u := slices.Clone(layout.W.Of(layout.Row(d.nearZero, i)))
		floats.Scale(1/tinyNorm, u)
		outward := floats.Dot(u, layout.W.Of(layout.Row(drifts, i)))
		for side, drift := range []float64{outward, -outward} {
			if i == 0 || drift > best[side].drift {
				best[side] = exit{u, drift}
			}
		}
	}
	return best
}

// leaveCusp replaces the drift of each row at w = 0 by the one along its best exit.
func (d *Dynamics) leaveCusp(job *work.Job, r field.Residual, rows, out []float64) {
	layout, signed, exits := d.Space.Layout(), d.Space.Signed(), d.exits(job, r)
	for i := range len(rows) / layout.Width() {
		a, _, w := layout.Split(layout.Row(rows, i))
		if slices.ContainsFunc(w[:signed], func(x float64) bool { return x != 0 }) ||
			slices.ContainsFunc(w[signed:], func(x float64) bool { return x > 0 }) {
			continue
		}
		way := exits(a[0])
		// If w is only norms, they may go on below 0 and are raised after the step. That spares the scheme a jump.
		if signed > 0 {
			way.drift = max(way.drift, 0)
		}
		floats.ScaleTo(layout.W.Of(layout.Row(out, i)), math.Abs(a[0])*way.drift, way.direction)
	}
}

// settle ends a step. If the cusp holds, it puts the rows within reach on w = 0, since they would otherwise jump to and
// fro across it and force tiny steps. It reports whether any moved.
func (d *Dynamics) settle(job *work.Job, r field.Residual, rows []float64, reach float64) (moved bool) {
	d.Constrain(rows)
	if d.nearZero == nil || d.Space.Signed() == 0 {
		return false
	}
	exits := d.exits(job, r)
	for row := range slices.Chunk(rows, d.Space.Width()) {
		a, _, w := d.Space.Layout().Split(row)
		norm := d.Space.Norm(row)
		if norm > 0 && norm < reach && exits(a[0]).drift < 0 {
			clear(w)
			moved = true
		}
	}
	return moved
}
