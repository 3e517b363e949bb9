package flow

import (
	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// Run is one integration of the limit at temperature 0.
type Run struct {
	*Dynamics
	Control ode.Control
	Clock   []float64 // the times u to observe, which must not decrease
	Mesh    *Mesh     // if set, it made the nodes and refines them on the way
}

// Do moves the law from time 0 to the end of the Clock, and returns the record of its steps.
func (r Run) Do(job *work.Job, law field.Nodes, observe Observer) (*Path, error) {
	adaptive := NewAdaptive(job, r.Dynamics, r.Control, law.Clone(), 0, r.Clock[len(r.Clock)-1])
	path := NewPath(r.Dynamics, law, r.Mesh == nil)
	adaptive.Record = path
	if r.Mesh == nil {
		return path, Integrate(job, adaptive, r.Clock, observe)
	}
	rule := refining{adaptive, r.Mesh}
	rule.refine()
	err := Integrate(job, rule, r.Clock, observe)
	path.Start = r.Mesh.Nodes()
	return path, err
}

// refining is the Adaptive rule for the nodes of a mesh, whose cells it splits between steps.
type refining struct {
	*Adaptive
	mesh *Mesh
}

// Step implements Rule.
func (r refining) Step(wanted float64) error {
	if r.open != nil {
		r.accept()
		r.refine()
	}
	return r.Adaptive.Step(wanted)
}

// refine splits cells until the mesh resolves the nodes, both where they are and where they are about to be. The nodes
// of a new cell are replayed from time 0.
func (r refining) refine() {
	// "About to be" is after the time in which they move by this share of their size, or this share of the time left.
	const lookAhead = 0.3
	for r.Job.Err() == nil {
		_, scale := r.norm.scales(r.Y)
		horizon := lookAhead * min(1/r.Size(r.Y, r.Velocity()), r.End-r.U)
		ahead := r.equation.At(r.U).Constrain(floats.AddScaledTo(make([]float64, len(r.Y)), r.Y, horizon, r.Velocity()))
		r.Job.Spent += splitCost * float64(len(ahead))
		kept, added := r.mesh.split(field.Nodes{Rows: r.Y, Weights: r.norm.weights}, ahead, scale)
		if added.Rows == nil {
			return
		}
		r.norm.weights = append(kept.Weights, added.Weights...)
		r.Reset(r.U, append(kept.Rows, r.Record.Replay(r.Job, added.Rows, 0, r.U)...))
	}
}
