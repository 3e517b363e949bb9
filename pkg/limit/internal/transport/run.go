package transport

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// Observer is shown the nodes at the i-th time of a clock, and may keep their rows.
type Observer func(i int, law field.Nodes)

// Mover takes a law forward, step by step, and adds each step to a Path.
type Mover struct {
	ode.Driver
	system *System
	path   *Path
}

// NewMover starts from a law, whose rows it overwrites, at the end of the path.
func NewMover(job *work.Job, path *Path, control ode.Control, law field.Nodes, from, to float64) *Mover {
	m := &Mover{system: NewSystem(job, path.dynamics, law), path: path}
	m.system.blur = min(path.dynamics.Rounding*min(to-from, 1)/control.Tolerance, 1)
	m.Driver = ode.Driver{Stepper: ode.Stepper{Job: job}, Control: control, System: m.system, U: from, End: to}
	m.Reset(m.system.Slope, law.Rows)
	return m
}

// Step takes one step. Before it is accepted, within may look at the Driver's At.
func (m *Mover) Step(within func()) error {
	var leg Leg
	system, d := m.system, m.path.dynamics
	if len(system.residuals) > 0 {
		leg.Opening = system.residuals[len(system.residuals)-1]
	}
	before := system.Spent
	step, err := m.Advance()
	if err != nil {
		return err
	}
	m.path.RowCost += driftShare * (system.Spent - before) / float64(len(system.Weights))
	within()
	m.Accept()
	_, scale := system.scales(m.Y)
	leg.Step, leg.Reach = step, scale*math.Sqrt(m.Tolerance)
	leg.Stages = slices.Clone(system.residuals[len(system.residuals)-step.Evaluations():])
	system.residuals = nil
	if d.settle(system.Job, leg.Stages[len(leg.Stages)-1], m.Y, leg.Reach) {
		m.Reset(system.Slope, m.Y)
	}
	return m.path.add(leg)
}

// driftShare is the part of a slope's work that a replay repeats.
const driftShare = 0.6

// Run is one integration of the limit at temperature 0.
type Run struct {
	*Dynamics
	Control ode.Control
	Clock   []float64 // the times u to observe, which must not decrease
	Mesh    *Mesh     // if set, it made the nodes and refines them on the way
}

// Do carries the law to the end of the clock.
func (r Run) Do(job *work.Job, law field.Nodes, observe Observer) (*Path, error) {
	path := NewPath(r.Dynamics, law, r.Mesh == nil)
	mover := NewMover(job, path, r.Control, law.Clone(), 0, r.Clock[len(r.Clock)-1])
	r.refine(mover)
	seen := 0
	for ; seen < len(r.Clock) && r.Clock[seen] == 0; seen++ {
		observe(seen, field.Nodes{Rows: slices.Clone(mover.Y), Weights: mover.system.Weights})
	}
	for seen < len(r.Clock) {
		err := mover.Step(func() {
			for ; seen < len(r.Clock) && r.Clock[seen] <= mover.U; seen++ {
				observe(seen, field.Nodes{Rows: r.Constrain(mover.At(r.Clock[seen])), Weights: mover.system.Weights})
			}
		})
		if err != nil {
			return nil, err
		}
		if seen < len(r.Clock) {
			r.refine(mover)
		}
	}
	if r.Mesh != nil {
		path.Start = r.Mesh.Nodes()
	}
	return path, job.Err()
}

// refine splits cells until the mesh resolves the nodes, bringing new ones up from time 0.
func (r Run) refine(m *Mover) {
	// It looks ahead by the time in which the nodes move this part of their size, or by this part of what is left.
	const lookAhead = 0.3
	for system := m.system; r.Mesh != nil && system.Err() == nil; {
		_, scale := system.scales(m.Y)
		horizon := lookAhead * min(1/system.Size(m.Y, m.Velocity()), m.End-m.U)
		ahead := floats.AddScaledTo(make([]float64, len(m.Y)), m.Y, horizon, m.Velocity())
		system.Spent += splitCost * float64(len(ahead))
		kept, added := r.Mesh.split(field.Nodes{Rows: m.Y, Weights: system.Weights}, r.Constrain(ahead), scale)
		if added.Rows == nil {
			return
		}
		system.Weights = append(kept.Weights, added.Weights...)
		m.Reset(system.Slope, append(kept.Rows, m.path.Replay(system.Job, added.Rows, 0, []float64{m.U}, nil)...))
	}
}

// add records a leg.
func (p *Path) add(leg Leg) error {
	p.size += (len(leg.Stages) + 1) * len(leg.Stages[0])
	p.Legs = append(p.Legs, leg)
	switch {
	case p.Forgetful:
		p.Legs[len(p.Legs)-1].forget()
	case p.mayForget && p.size > policy.Record:
		p.forget()
	case p.size > policy.NeededRecord:
		return work.ErrSpent
	}
	return nil
}
