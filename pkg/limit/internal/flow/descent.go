package flow

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// Descent takes the steps of gradient descent, θ ← θ + s·v(θ), where v is the velocity and step k has the size
// s = ε·ξ((k+1)ε). Its time is t and not u, and its particles can be observed only at multiples of ε.
//
// Step k takes the Equation at the time kε. With the field of that step's samples there, these are the steps of SGD.
type Descent struct {
	Equation Equation
	Epsilon  float64
	Schedule func(t float64) float64 // ξ
	// Explicit is the number of steps that are taken one by one. After them the rule integrates the modified equation
	// dθ/dt = ξ·v(θ − s·v(θ)/2), which the steps follow to second order in ε, under the Control.
	Explicit int64
	Control  ode.Control
}

// Start returns the Rule for a law at time 0, whose rows it overwrites. The rule ends at the given time.
func (d Descent) Start(job *work.Job, law field.Nodes, end float64) Rule {
	return &descending{Descent: d, job: job, law: law, end: end, scratch: make([]float64, len(law.Rows))}
}

type descending struct {
	Descent
	job     *work.Job
	law     field.Nodes
	end     float64
	scratch []float64

	taken    int64
	modified *Adaptive // once the explicit steps are over
}

// Time implements Rule.
func (d *descending) Time() float64 {
	if d.modified != nil {
		return d.modified.Time()
	}
	return float64(d.taken) * d.Epsilon
}

// At implements Rule.
func (d *descending) At(t float64) field.Nodes {
	if d.modified != nil {
		return d.modified.At(t)
	}
	return d.law.Clone()
}

// Step implements Rule.
func (d *descending) Step(wanted float64) error {
	if d.taken < d.Explicit {
		return d.explicitStep()
	}
	if d.modified == nil {
		d.modified = newAdaptive(d.job, d.Equation, d.Control, d.law, d.Time(), d.end)
		d.modified.Slope = d.modifiedSlope
		d.modified.Reset(d.Time(), d.law.Rows)
	}
	return d.modified.Step(wanted)
}

func (d *descending) explicitStep() error {
	rows, size := d.law.Rows, d.Epsilon*d.Schedule(float64(d.taken+1)*d.Epsilon)
	d.velocity(d.Time(), size, rows, d.scratch)
	floats.AddScaled(rows, size, d.scratch)
	d.taken++
	if d.job.Err() == nil && !(floats.Dot(rows, rows) < math.Inf(1)) {
		return errors.New("gradient descent diverges at this step size")
	}
	return nil
}

func (d *descending) modifiedSlope(t float64, rows, out []float64) {
	xi := d.Schedule(t + d.Epsilon/2) // a step reads ξ at its end, which is half a step after its middle
	size := d.Epsilon * xi
	d.velocity(t, size, rows, out)
	d.velocity(t, size, floats.AddScaledTo(d.scratch, rows, -size/2, out), out)
	floats.Scale(xi, out)
}

// velocity overwrites out with the change that one step makes, divided by its size. On a sphere that includes scaling
// w back to the norm that it had.
func (d *descending) velocity(t, size float64, rows, out []float64) {
	dynamics := d.Equation.At(t)
	r := dynamics.Residual(d.job, field.Nodes{Rows: rows, Weights: d.law.Weights})
	dynamics.velocity(d.job, r, rows, out, func(w, v []float64) {
		// ‖w + size·v‖² is ‖w‖²(1 + size·growth). In this form nothing cancels, however small the size is.
		growth := (2*floats.Dot(w, v) + size*floats.Dot(v, v)) / floats.Dot(w, w)
		stretch := math.Sqrt(1 + size*growth)
		floats.AddScaled(v, -growth/(1+stretch), w)
		floats.Scale(1/stretch, v)
	})
}
