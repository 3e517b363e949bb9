// Package transport carries weighted nodes along the limit's flow dθ/du = 2η(G − λθ), in the time
// u = ∫ξ dt, and records the residuals so that other points can follow later.
package transport

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// Dynamics is the velocity of a particle, given the residual.
type Dynamics struct {
	Model *model.Model
	Space field.Space
	Field field.Field
	// Rounding is the relative error that rounding leaves in the Field's sums, if it has any.
	Rounding float64

	probes []float64 // rows next to w = 0 on all sides, if the drift jumps there
}

// Residual is that of a law's prediction.
func (d *Dynamics) Residual(job *work.Job, law field.Nodes) field.Residual {
	return d.Field.Residual(job, law.Times(d.Model.Alpha()))
}

// Velocity writes dθ/du for each row.
func (d *Dynamics) Velocity(job *work.Job, r field.Residual, rows, out []float64) {
	d.Field.Drift(job, r, rows, out)
	if d.probes != nil {
		d.leaveCusp(job, r, rows, out)
	}
	d.Push(job, rows, out, 1/d.Model.Alpha(), d.Model.Sphere > 0)
}

const (
	// rowGrain is how many rows a light loop takes between two looks at its job.
	rowGrain = 256
	// numberCost is that of one number in such a loop.
	numberCost = 1.5 * work.Nanosecond
)

// Push turns G over the factor into the velocity, in place. If tangential, that leaves ‖w‖ as it is.
func (d *Dynamics) Push(job *work.Job, rows, drift []float64, factor float64, tangential bool) {
	width, decay := d.Space.Width(), d.Model.Decay
	gains := make([]float64, width)
	for column := range gains {
		gains[column] = 2 * d.Model.Rate(column)
	}
	job.Split(len(rows)/width, rowGrain, numberCost*float64(len(rows)), func(from, to int) {
		for i := from; i < to; i++ {
			row, velocity := rows[i*width:][:width], drift[i*width:][:width]
			for column, gain := range gains {
				velocity[column] = gain * (factor*velocity[column] - decay*row[column])
			}
			if tangential {
				w, moving := row[model.ColumnW:], velocity[model.ColumnW:]
				floats.AddScaled(moving, -floats.Dot(w, moving)/floats.Dot(w, w), w)
			}
		}
	})
}

// Constrain cuts the norms that a step carried below 0, puts w back on any sphere, and returns the rows.
func (d *Dynamics) Constrain(rows []float64) []float64 {
	width := d.Space.Width()
	for column := d.Space.FirstBlock(); column < width; column++ {
		for i := column; i < len(rows); i += width {
			if rows[i] < 0 {
				rows[i] = 0
			}
		}
	}
	if d.Model.Sphere > 0 {
		for row := range slices.Chunk(rows, width) {
			floats.Scale(d.Model.Sphere/d.Space.Norm(row), row[model.ColumnW:])
		}
	}
	return rows
}
