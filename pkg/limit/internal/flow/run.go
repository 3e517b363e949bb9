package flow

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// Run is one integration of the limit at temperature 0.
type Run struct {
	*Dynamics
	Control ode.Control
	Clock   []float64 // the times u to observe, which must not decrease
	Mesh    *Mesh     // if set, it made the nodes and refines them on the way
	// Descent, if set, is taken step by step in the place of the flow.
	Descent *Descent

	// Tracers are replayed step by step beside the nodes, so that they need no residual to be kept. Their work is not
	// billed. ShowTracers, if set, sees them at each time of the Clock.
	Tracers     []float64
	ShowTracers func(i int, rows []float64)
}

// Do moves the law from time 0 to the end of the Clock, and returns the record of its steps.
func (r Run) Do(job *work.Job, law field.Nodes, observe Observer) (*Path, error) {
	path, end := NewPath(r.Dynamics, law), r.Clock[len(r.Clock)-1]
	if r.Mesh == nil { // the residuals can be computed again from the start, unless nodes are added on the way
		path.room = policy.Record * min(r.Model.Outputs(), policy.RecordedOutputs)
	}
	if r.Descent != nil {
		r.Descent.Attach(path)
	}
	if r.ShowTracers != nil {
		defer r.trace(job, path)()
	}
	if r.Descent != nil {
		return path, Integrate(job, r.Descent.Start(job, law.Clone(), end, path), r.Clock, observe)
	}
	adaptive := NewAdaptive(job, r.Dynamics, r.Control, law.Clone(), 0, end)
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

// trace makes the tracers take each step that the path records. The function that it returns ends that.
func (r Run) trace(job *work.Job, path *Path) (finish func()) {
	empty := &Path{equation: path.equation, descent: path.descent}
	tracers, next := empty.newReplay(job, slices.Clone(r.Tracers), 0), 0
	show := func() {
		for ; next < len(r.Clock) && r.Clock[next] <= tracers.Time(); next++ {
			r.ShowTracers(next, tracers.At(r.Clock[next]).Rows)
		}
	}
	show()
	step := func(todo ...Entry) {
		job.Unbilled(func() {
			tracers.todo = todo
			_ = tracers.Step(0) // a replay's step never fails
			show()
		})
	}
	path.onAdd = func(entry Entry) { step(entry) }
	return func() {
		path.onAdd = nil
		step()
	}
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
