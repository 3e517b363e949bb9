package flow

import (
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// Adaptive is the Rule for particles that move in their own residual, by Runge–Kutta steps of a controlled error.
type Adaptive struct {
	ode.Driver
	// Record, if set, gets every step and its residuals.
	Record *Path

	equation  Equation
	norm      *Norm            // holds the weights
	residuals []field.Residual // of the slopes since the last step
	// A step is kept open until the next begins, because At interpolates between its two ends.
	open *Entry
}

// NewAdaptive starts from a law, whose rows it overwrites, and goes from one time to another.
func NewAdaptive(job *work.Job, e Equation, control ode.Control, law field.Nodes, from, to float64) *Adaptive {
	a := newAdaptive(job, e, control, law, from, to)
	a.Slope = func(u float64, rows, out []float64) {
		d := e.At(u)
		r := d.Residual(job, field.Nodes{Rows: rows, Weights: a.norm.weights})
		a.residuals = append(a.residuals, r)
		d.Velocity(job, r, rows, out)
	}
	a.Reset(from, law.Rows)
	return a
}

// newAdaptive leaves it to the caller to set the Slope, and to Reset.
func newAdaptive(job *work.Job, e Equation, control ode.Control, law field.Nodes, from, to float64) *Adaptive {
	d := e.At(from)
	norm := NewNorm(job, d.Space, law)
	norm.leastShare = min(d.Rounding*min(to-from, 1)/control.Tolerance, 1)
	if d.Field.Properties().Discontinuous {
		norm.smallest, _ = norm.scales(law.Rows)
	}
	driver := ode.Driver{Stepper: ode.Stepper{Job: job}, Control: control, Size: norm.Size, U: from, End: to}
	return &Adaptive{Driver: driver, equation: e, norm: norm}
}

// Time implements Rule.
func (a *Adaptive) Time() float64 { return a.U }

// driftShare is the part of a slope's work that a replay repeats. The rest goes to the residual.
const driftShare = 0.6

// Step implements Rule.
func (a *Adaptive) Step(float64) error {
	a.accept()
	opening, before := last(a.residuals), a.Job.Spent
	step, err := a.Advance()
	if err != nil {
		return err
	}
	rowCost := driftShare * (a.Job.Spent - before) / float64(len(a.norm.weights))
	_, scale := a.norm.scales(a.Next)
	// The stages of rejected steps come first.
	stages := slices.Clone(a.residuals[max(len(a.residuals)-step.Evaluations(), 0):])
	a.open = &Entry{Step: step, Opening: opening, Stages: stages, Reach: scale * math.Sqrt(a.Tolerance)}
	a.residuals = nil
	if a.Record == nil {
		return nil
	}
	return a.Record.add(*a.open, rowCost)
}

// accept moves the particles to the end of the open step, if there is one.
func (a *Adaptive) accept() {
	if a.open == nil {
		return
	}
	a.Accept()
	if a.equation.At(a.U).settle(a.Job, last(a.open.Stages), a.Y, a.open.Reach) {
		a.Reset(a.U, a.Y)
	}
	a.open = nil
}

// At implements Rule.
func (a *Adaptive) At(u float64) field.Nodes {
	if a.open == nil {
		return field.Nodes{Rows: slices.Clone(a.Y), Weights: a.norm.weights}
	}
	return field.Nodes{Rows: a.equation.At(u).Constrain(a.Driver.At(u)), Weights: a.norm.weights}
}

// Finish takes all the steps that are left, and returns the rows at the end. Velocity is then theirs.
func (a *Adaptive) Finish() ([]float64, error) {
	if err := advance(a.Job, a, a.End); err != nil {
		return nil, err
	}
	a.accept()
	return a.Y, nil
}

// last returns nil if there are no residuals.
func last(residuals []field.Residual) field.Residual {
	if len(residuals) == 0 {
		return nil
	}
	return residuals[len(residuals)-1]
}
