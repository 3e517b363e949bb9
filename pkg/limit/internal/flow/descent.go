package flow

import (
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
	// Overhead is the work of taking the Equation at one time, which its field does not count.
	Overhead float64
}

// Size is that of the step which ends at a time.
func (d *Descent) Size(end float64) float64 { return d.Epsilon * d.Schedule(end) }

// DescentCost is the work of an explicit step for each number of a particle, beside that of the field.
const DescentCost = numberCost + 3*work.StreamCost

// Attach makes a path replay its legs as explicit steps.
func (d *Descent) Attach(p *Path) { p.equation, p.descent = d.Equation, d }

// Take takes the explicit step that begins at a time, under the law's own residual, and adds it to any record. It
// overwrites the law's rows, and as many numbers of scratch.
func (d *Descent) Take(job *work.Job, law field.Nodes, from float64, scratch []float64, record *Path) error {
	job.Spent += d.Overhead
	dynamics, before := d.Equation.At(from), job.Spent
	step := ode.Step{Scheme: ode.Euler, From: from, To: (math.Round(from/d.Epsilon) + 1) * d.Epsilon}
	r := dynamics.Residual(job, law)
	d.move(job, dynamics, r, step, law.Rows, scratch)
	if job.Err() == nil && !(floats.Dot(law.Rows, law.Rows) < math.Inf(1)) {
		return ode.ErrBlowUp
	}
	if record == nil {
		return nil
	}
	rowCost := driftShare * (job.Spent - before) / float64(len(law.Weights))
	return record.add(Entry{Step: step, Stages: []field.Residual{r}}, rowCost)
}

// move takes an explicit step under a given residual.
func (d *Descent) move(job *work.Job, dynamics *Dynamics, r field.Residual, step ode.Step, rows, scratch []float64) {
	size := d.Size(step.To)
	dynamics.change(job, r, size, rows, scratch)
	job.Stream(len(rows), 3, func(from, to int) { floats.AddScaled(rows[from:to], size, scratch[from:to]) })
}

// Start returns the Rule for a law at time 0, whose rows it overwrites. The rule ends at the given time.
// If there is a record, it gets the explicit steps.
func (d Descent) Start(job *work.Job, law field.Nodes, end float64, record *Path) Rule {
	scratch := make([]float64, len(law.Rows))
	return &descending{Descent: d, job: job, law: law, end: end, record: record, scratch: scratch}
}

type descending struct {
	Descent
	job     *work.Job
	law     field.Nodes
	end     float64
	record  *Path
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
		from := d.Time()
		d.taken++
		return d.Take(d.job, d.law, from, d.scratch, d.record)
	}
	if d.modified == nil {
		d.modified = newAdaptive(d.job, d.Equation, d.Control, d.law, d.Time(), d.end)
		d.modified.Slope = d.modifiedSlope
		d.modified.Reset(d.Time(), d.law.Rows)
	}
	return d.modified.Step(wanted)
}

func (d *descending) modifiedSlope(t float64, rows, out []float64) {
	xi := d.Schedule(t + d.Epsilon/2) // a step reads ξ at its end, which is half a step after its middle
	size := d.Epsilon * xi
	d.velocity(t, size, rows, out)
	d.velocity(t, size, floats.AddScaledTo(d.scratch, rows, -size/2, out), out)
	floats.Scale(xi, out)
}

// velocity is the change under the rows' own residual.
func (d *descending) velocity(t, size float64, rows, out []float64) {
	dynamics := d.Equation.At(t)
	dynamics.change(d.job, dynamics.Residual(d.job, field.Nodes{Rows: rows, Weights: d.law.Weights}), size, rows, out)
}

// change overwrites out with the change that one step makes, divided by its size. On a sphere that includes scaling w
// back to the norm that it had, unless noise is still to be added before that.
func (d *Dynamics) change(job *work.Job, r field.Residual, size float64, rows, out []float64) {
	d.velocity(job, r, rows, out, func(w, v []float64) {
		if d.Model.Temperature > 0 {
			return
		}
		// ‖w + size·v‖² is ‖w‖²(1 + size·growth). In this form nothing cancels, however small the size is.
		growth := (2*floats.Dot(w, v) + size*floats.Dot(v, v)) / floats.Dot(w, w)
		stretch := math.Sqrt(1 + size*growth)
		floats.AddScaled(v, -growth/(1+stretch), w)
		floats.Scale(1/stretch, v)
	})
}
