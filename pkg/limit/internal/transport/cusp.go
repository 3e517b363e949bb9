package transport

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// probeNorm is so small that a row shows the drift at w = 0 from one side, and its square is still a float64.
const probeNorm = 1e-100

// SetCusp says that all particles keep a bias b that lies on a kink of the activation. The drift
// then jumps at w = 0, which holds a particle for as long as no direction leads away.
func (d *Dynamics) SetCusp(b float64) {
	const scattered = 24
	head, columns := d.Space.Signed(), d.Space.Width()-model.ColumnW
	add := func(w []float64) {
		for j := head; j < columns; j++ {
			w[j] = math.Abs(w[j])
		}
		floats.Scale(probeNorm/floats.Norm(w, 2), w)
		d.nearZero = append(append(d.nearZero, 1, b), w...)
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

// exit is the direction out of w = 0 with the greatest outward drift, for a = 1 or −1.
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
	width, drifts := d.Space.Width(), make([]float64, len(d.nearZero))
	d.Field.Drift(job, r, d.nearZero, drifts)
	best := make([]exit, 2)
	for from := 0; from < len(drifts); from += width {
		u := slices.Clone(d.nearZero[from+model.ColumnW : from+width])
		floats.Scale(1/probeNorm, u)
		outward := floats.Dot(u, drifts[from+model.ColumnW:from+width])
		for side, drift := range []float64{outward, -outward} {
			if from == 0 || drift > best[side].drift {
				best[side] = exit{u, drift}
			}
		}
	}
	return best
}

func (d *Dynamics) leaveCusp(job *work.Job, r field.Residual, rows, out []float64) {
	width, head, exits := d.Space.Width(), d.Space.Signed(), d.exits(job, r)
	for from := 0; from < len(rows); from += width {
		w := rows[from+model.ColumnW : from+width]
		if slices.ContainsFunc(w[:head], func(x float64) bool { return x != 0 }) ||
			slices.ContainsFunc(w[head:], func(x float64) bool { return x > 0 }) {
			continue
		}
		a := rows[from+model.ColumnA]
		way := exits(a)
		// Norms may run on below 0, to be cut after the step: that spares the scheme a jump.
		if head > 0 {
			way.drift = max(way.drift, 0)
		}
		floats.ScaleTo(out[from+model.ColumnW:from+width], math.Abs(a)*way.drift, way.direction)
	}
}

// settle ends a step. It puts rows within reach of a cusp that holds onto it, where they would
// otherwise chatter, and reports whether any moved.
func (d *Dynamics) settle(job *work.Job, r field.Residual, rows []float64, reach float64) (moved bool) {
	d.Constrain(rows)
	if d.nearZero == nil || d.Space.Signed() == 0 {
		return false
	}
	exits := d.exits(job, r)
	for row := range slices.Chunk(rows, d.Space.Width()) {
		norm := d.Space.Norm(row)
		if norm > 0 && norm < reach && exits(row[model.ColumnA]).drift < 0 {
			clear(row[model.ColumnW:])
			moved = true
		}
	}
	return moved
}
