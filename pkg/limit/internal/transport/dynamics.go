// Package transport carries weighted nodes along the limit's flow dθ/du = 2G − 2λθ, in the time
// u = ∫ξ dt, and records the residuals so that other points can follow later.
package transport

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/particles"
)

// Dynamics is the velocity of a particle, given the residual.
type Dynamics struct {
	Space field.Space
	Field field.Field
	Train particles.Groups
	Decay float64

	probes []float64 // rows next to w = 0 on all sides, if the drift jumps there
}

// Trained reports whether a column of a row moves.
func (d *Dynamics) Trained(column int) bool {
	return [...]bool{d.Train.A, d.Train.B, d.Train.W}[min(column, particles.ColumnW)]
}

// Velocity writes dθ/du for each row.
func (d *Dynamics) Velocity(job *work.Job, r field.Residual, rows, out []float64) {
	d.Field.Drift(job, r, rows, out)
	if d.probes != nil {
		d.leaveCusp(job, r, rows, out)
	}
	width := d.Space.Width()
	gains := make([]float64, width)
	for column := range gains {
		if d.Trained(column) {
			gains[column] = 2
		}
	}
	for from := 0; from < len(rows); from += width {
		row, velocity := rows[from:][:width], out[from:][:width]
		for column, gain := range gains {
			velocity[column] = gain * (velocity[column] - d.Decay*row[column])
		}
	}
	job.Spent += 3 * float64(len(rows)) // with the scheme's own sums
}

const probeNorm = 1e-100

// SetCusp says that all particles keep a bias b that lies on a kink of the activation. The drift
// then jumps at w = 0, which holds a particle for as long as no direction leads away.
func (d *Dynamics) SetCusp(b float64) {
	const scattered = 24
	head, columns := d.Space.Head(), d.Space.Width()-particles.ColumnW
	add := func(w []float64) {
		for j := head; j < columns; j++ {
			w[j] = math.Abs(w[j])
		}
		floats.Scale(probeNorm/floats.Norm(w, 2), w)
		d.probes = append(append(d.probes, 1, b), w...)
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
			width, drifts := d.Space.Width(), make([]float64, len(d.probes))
			d.Field.Drift(job, r, d.probes, drifts)
			for from := 0; from < len(drifts); from += width {
				u := floats.ScaleTo(make([]float64, width-particles.ColumnW), 1/probeNorm, d.probes[from+particles.ColumnW:from+width])
				drift := floats.Dot(u, drifts[from+particles.ColumnW:from+width])
				if best == nil {
					best = []exit{{u, drift}, {u, -drift}}
				} else if drift > best[0].drift {
					best[0] = exit{u, drift}
				} else if -drift > best[1].drift {
					best[1] = exit{u, -drift}
				}
			}
		}
		if a < 0 {
			return best[1]
		}
		return best[0]
	}
}

func (d *Dynamics) leaveCusp(job *work.Job, r field.Residual, rows, out []float64) {
	width, head, exits := d.Space.Width(), d.Space.Head(), d.exits(job, r)
	for from := 0; from < len(rows); from += width {
		w := rows[from+particles.ColumnW : from+width]
		if slices.ContainsFunc(w[:head], func(x float64) bool { return x != 0 }) ||
			slices.ContainsFunc(w[head:], func(x float64) bool { return x > 0 }) {
			continue
		}
		a := rows[from+particles.ColumnA]
		way := exits(a)
		// Norms may run on below 0, to be cut after the step: that spares the scheme a jump.
		if head > 0 {
			way.drift = max(way.drift, 0)
		}
		floats.ScaleTo(out[from+particles.ColumnW:from+width], math.Abs(a)*way.drift, way.direction)
	}
}

// Clamp cuts the norms that a step carried below 0, and returns the rows.
func (d *Dynamics) Clamp(rows []float64) []float64 {
	width := d.Space.Width()
	for column := d.Space.FirstBlock(); column < width; column++ {
		for i := column; i < len(rows); i += width {
			if rows[i] < 0 {
				rows[i] = 0
			}
		}
	}
	return rows
}

// settle ends a step. It puts rows within reach of a cusp that holds onto it, where they would
// otherwise chatter, and reports whether any moved.
func (d *Dynamics) settle(job *work.Job, r field.Residual, rows []float64, reach float64) (moved bool) {
	d.Clamp(rows)
	if d.probes == nil || d.Space.Head() == 0 {
		return false
	}
	exits := d.exits(job, r)
	for row := range slices.Chunk(rows, d.Space.Width()) {
		if norm := d.Space.Norm(row); norm > 0 && norm < reach && exits(row[particles.ColumnA]).drift < 0 {
			clear(row[particles.ColumnW:])
			moved = true
		}
	}
	return moved
}
