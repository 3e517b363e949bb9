package adjoint

import (
	"cmp"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/diffuse"
	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/flow"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// This file has the adjoint of the steps of SGD. A step is θ ← θ + s·v(θ), where v is the gradient of its batch's risk.
// So its adjoint is exactly one Euler step of the adjoint equation, about the nodes as they were before the step.

// Descend is NoisyFlow for the steps of a run's Descent, which may have no noise. Each step is a segment.
func Descend(job *work.Job, run diffuse.Run, law field.Nodes, end float64) (*Record, error) {
	descent := *run.Descent
	descent.Equation = offSphere{descent.Equation}
	r := &Record{dynamics: run.Dynamics, start: law, descent: &descent}
	noise := &noise{Dynamics: run.Dynamics, Diffuser: run.Diffuser}
	run.Diffuser = noise
	scratch, steps := make([]float64, len(law.Rows)), math.Round(end/descent.Epsilon)
	r.numbers = 2 * int(steps) * len(law.Rows) // each step keeps its rows, and their derivatives
	if r.numbers > policy.NeededRecord {
		return nil, work.ErrSpent
	}
	move := func(law field.Nodes, from, _ float64) ([]float64, error) {
		return law.Rows, descent.Take(job, law, from, scratch, nil)
	}
	var err error
	for k := 0.0; k < steps && err == nil && job.Err() == nil; k++ {
		s := segment{from: k * descent.Epsilon, to: (k + 1) * descent.Epsilon}
		law = law.Clone()
		if run.Model.Temperature == 0 && run.Model.Sphere == 0 {
			_, err = move(law, s.from, s.to)
		} else {
			law, err = run.Step(job, move, law, s.from, s.to)
		}
		if noise.pullbacks != nil {
			s.after, noise.pullbacks = noise.pullbacks[0], nil
		}
		s.end = law
		r.segments = append(r.segments, s)
	}
	return r, cmp.Or(err, job.Err())
}

// offSphere is an Equation without its sphere. A step of SGD leaves the sphere, and its noise scales w back.
type offSphere struct{ flow.Equation }

// At implements flow.Equation.
func (e offSphere) At(t float64) *flow.Dynamics {
	d := *e.Equation.At(t)
	d.Model = new(*d.Model)
	d.Model.Sphere = 0
	return &d
}

// ascend is Back for a record of steps. It overwrites the state, and returns its u.
func (p Pass) ascend(job *work.Job, state State, at float64) []float64 {
	descent, batch := p.Record.descent, p.Linearised
	batch.Samples = nil
	slope := State{make([]float64, len(state.Q)), make([]float64, len(state.U))}
	for i := p.Record.segmentAt(at); i >= 0 && job.Err() == nil; i-- {
		s := &p.Record.segments[i]
		if s.after != nil {
			state, _ = s.after(job, state)
		}
		job.Spent += descent.Overhead
		batch.Dynamics = descent.Equation.At(s.from)
		batch.Slope(job, p.Record.At(s.from), state.Q, slope)
		floats.AddScaled(state.Q, descent.Size(s.to), slope.Q)
		floats.AddScaled(state.U, descent.Size(s.to), slope.U)
	}
	return state.U
}
