package flow

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// Equation gives the dynamics that hold at a time. Only their field may change, as it does when it depends on the
// limit at that time, or on the samples of one step.
type Equation interface {
	At(time float64) *Dynamics
}

// Dynamics turns the drift of a field into the velocity of a particle, by the model's rates, decay, α and sphere.
type Dynamics struct {
	Model *model.Model
	Space field.Space
	Field field.Field
	// Rounding is the relative error that rounding leaves in the Field's sums, if it has any.
	Rounding float64

	nearZero []float64 // rows next to w = 0 on all sides, if the drift jumps there; see SetCusp
}

// At makes the Dynamics an Equation that does not depend on the time.
func (d *Dynamics) At(float64) *Dynamics { return d }

// Residual is that of a law's prediction.
func (d *Dynamics) Residual(job *work.Job, law field.Nodes) field.Residual {
	return d.Field.Residual(job, law.Times(d.Model.Alpha()))
}

const (
	// rowGrain is how many rows a light loop takes between two checks for cancellation.
	rowGrain = 256
	// numberCost is the work of one number in such a loop.
	numberCost = 1.5 * work.Nanosecond
)

// Velocity overwrites out with dθ/du at each row. On a sphere it is tangential.
func (d *Dynamics) Velocity(job *work.Job, r field.Residual, rows, out []float64) {
	d.velocity(job, r, rows, out, tangential)
}

func tangential(w, v []float64) { floats.AddScaled(v, -floats.Dot(w, v)/floats.Dot(w, w), w) }

// ToVelocity turns the field's drift at the rows into their Velocity, in place. No row leaves a cusp by it.
func (d *Dynamics) ToVelocity(job *work.Job, rows, drift []float64) {
	d.toVelocity(job, rows, drift, tangential)
}

// HasCusp reports whether w = 0 can hold a particle; see SetCusp.
func (d *Dynamics) HasCusp() bool { return d.nearZero != nil }

// velocity overwrites out with 2η(G − λθ). On a sphere, it then calls keepNorm to correct the velocity v of each w.
func (d *Dynamics) velocity(job *work.Job, r field.Residual, rows, out []float64, keepNorm func(w, v []float64)) {
	d.Field.Drift(job, r, rows, out)
	if d.HasCusp() {
		d.leaveCusp(job, r, rows, out)
	}
	d.toVelocity(job, rows, out, keepNorm)
}

func (d *Dynamics) toVelocity(job *work.Job, rows, out []float64, keepNorm func(w, v []float64)) {
	layout, factor, decay := d.Space.Layout(), 1/d.Model.Alpha(), d.Model.Decay
	gains := make([]float64, layout.Width())
	for column := range gains {
		gains[column] = 2 * d.Model.Rate(column)
	}
	job.Split(len(rows)/layout.Width(), rowGrain, numberCost*float64(len(rows)), func(from, to int) {
		for i := from; i < to; i++ {
			row, velocity := layout.Row(rows, i), layout.Row(out, i)
			for column, gain := range gains {
				velocity[column] = gain * (factor*velocity[column] - decay*row[column])
			}
			if d.Model.Sphere > 0 {
				keepNorm(layout.W.Of(row), layout.W.Of(velocity))
			}
		}
	})
}

// Constrain raises to 0 the norms that a step carried below it, and puts w back on any sphere. It works in place, and
// returns the rows.
func (d *Dynamics) Constrain(rows []float64) []float64 {
	layout := d.Space.Layout()
	for column := d.Space.FirstBlock(); column < layout.Width(); column++ {
		for i := column; i < len(rows); i += layout.Width() {
			if rows[i] < 0 {
				rows[i] = 0
			}
		}
	}
	if d.Model.Sphere > 0 {
		for row := range slices.Chunk(rows, layout.Width()) {
			floats.Scale(d.Model.Sphere/d.Space.Norm(row), layout.W.Of(row))
		}
	}
	return rows
}
