package adjoint

import (
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/numeric"
	"github.com/meanfield/meanfield/pkg/limit/internal/diffuse"
	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/flow"
	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// Record holds the nodes at every time of a flow. A flow cannot be run backwards to find them, since it contracts.
type Record struct {
	dynamics *flow.Dynamics
	start    field.Nodes
	segments []segment
	numbers  int // that it holds
}

// segment is a part of the flow that no noise interrupts.
type segment struct {
	from, to float64
	steps    []step
	end      []float64 // the rows after any noise that follows
	// If there is noise before and after the segment, these are its derivatives in each number of the rows.
	before, after []float64
}

// step holds the rows at evenly spaced times of a step of the flow, through which a cubic is laid.
type step struct {
	from, to float64
	rows     [4][]float64
}

var cubic = numeric.NewLagrange(0, 1./3, 2./3, 1)

// Flow moves a law from time 0 to the end, and records it.
func Flow(job *work.Job, d *flow.Dynamics, control ode.Control, law field.Nodes, end float64) (*Record, error) {
	r := &Record{dynamics: d, start: law}
	if end == 0 {
		return r, nil
	}
	_, err := r.add(job, flow.NewAdaptive(job, d, control, law.Clone(), 0, end))
	return r, err
}

// NoisyFlow is Flow with temperature, in steps with the given ends. Each node follows a noisy path of its own.
func NoisyFlow(job *work.Job, run diffuse.Run, seed uint64, law field.Nodes, ends []float64) (*Record, error) {
	r, noise := &Record{dynamics: run.Dynamics, start: law}, &kicks{Dynamics: run.Dynamics, seed: seed}
	run.Diffuser = noise
	move := func(law field.Nodes, from, to float64) ([]float64, error) {
		rule := flow.NewAdaptive(job, run.Dynamics, run.Control, law, from, to)
		rule.H = to - from
		return r.add(job, rule)
	}
	from := 0.0
	for _, to := range ends {
		next, err := run.Step(job, move, law.Clone(), from, to)
		if err != nil {
			return nil, err
		}
		s := &r.segments[len(r.segments)-1]
		s.before, s.after, s.end = noise.derivatives[0], noise.derivatives[1], next.Rows
		law, from, noise.derivatives = next, to, nil
	}
	return r, nil
}

// add takes all steps of a rule as one segment, and returns the rows at its end.
func (r *Record) add(job *work.Job, rule *flow.Adaptive) ([]float64, error) {
	s := segment{from: rule.Time(), to: rule.End}
	for rule.Time() < s.to {
		own := step{from: rule.Time()}
		if err := rule.Step(s.to); err != nil {
			return nil, err
		}
		own.to = rule.Time()
		for k := range own.rows {
			own.rows[k] = rule.At(own.from + (own.to-own.from)*float64(k)/3).Rows
			r.numbers += len(own.rows[k])
		}
		if r.numbers > policy.NeededRecord {
			return nil, work.ErrSpent
		}
		s.steps = append(s.steps, own)
	}
	rows, err := rule.Finish()
	s.end = rows
	r.segments = append(r.segments, s)
	return rows, err
}

// At returns the law at a time. With noise, that must be the end of a step. Do not change its rows.
func (r *Record) At(u float64) field.Nodes {
	if u == 0 {
		return r.start
	}
	s := &r.segments[r.segmentAt(u)]
	if u == s.to {
		return field.Nodes{Rows: s.end, Weights: r.start.Weights}
	}
	return r.within(s, u)
}

// segmentAt is the index of the first segment that reaches the time u.
func (r *Record) segmentAt(u float64) int {
	return sort.Search(len(r.segments)-1, func(i int) bool { return r.segments[i].to >= u })
}

func (r *Record) within(s *segment, u float64) field.Nodes {
	own := &s.steps[sort.Search(len(s.steps)-1, func(i int) bool { return s.steps[i].to >= u })]
	var weights [4]float64
	cubic.Weights(weights[:], (u-own.from)/(own.to-own.from))
	rows := make([]float64, len(own.rows[0]))
	for k, weight := range weights {
		floats.AddScaled(rows, weight, own.rows[k])
	}
	return field.Nodes{Rows: r.dynamics.Constrain(rows), Weights: r.start.Weights}
}

// kicks is a Diffuser of independent particles that also notes the derivative of each number that it moves. That is 1,
// except in the norm of a block, and where w is scaled back to a sphere.
type kicks struct {
	*flow.Dynamics
	seed        uint64
	derivatives [][]float64 // one for each call
}

// Diffuse implements diffuse.Diffuser. The key decides the noise, so a second call from nearby gives the derivatives.
func (k *kicks) Diffuse(job *work.Job, law field.Nodes, deviations []float64, key uint64) field.Nodes {
	const shift = 1e-8
	unconstrained := *k.Model
	unconstrained.Sphere = 0
	noise := diffuse.Langevin{Dynamics: &flow.Dynamics{Model: &unconstrained, Space: k.Space}, Seed: k.seed}
	shifted := law.Clone()
	floats.AddConst(shift, shifted.Rows)
	derivatives := noise.Diffuse(job, shifted, deviations, key).Rows
	law = noise.Diffuse(job, law, deviations, key)
	floats.Sub(derivatives, law.Rows)
	floats.Scale(1/shift, derivatives)
	if layout := k.Space.Layout(); k.Model.Sphere > 0 {
		for i, row := range slices.Collect(slices.Chunk(law.Rows, layout.Width())) {
			floats.Scale(k.Model.Sphere/k.Space.Norm(row), layout.W.Of(layout.Row(derivatives, i)))
		}
	}
	k.derivatives = append(k.derivatives, derivatives)
	k.Constrain(law.Rows)
	return law
}
