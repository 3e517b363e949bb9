package adjoint

import (
	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/diffuse"
	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/flow"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// This file carries the adjoint through the noise of a temperature.

// pullback turns the state after some noise into that before it, and may overwrite it. If it averages u over the noise,
// it returns the variance that this takes out of u.
type pullback func(job *work.Job, after State) (before State, variance float64)

// noise is a Diffuser that keeps the pullback of each call.
type noise struct {
	*flow.Dynamics
	diffuse.Diffuser
	pullbacks []pullback
}

// Diffuse implements diffuse.Diffuser.
func (n *noise) Diffuse(job *work.Job, law field.Nodes, deviations []float64, key uint64) (next field.Nodes) {
	var back pullback
	switch diffuser := n.Diffuser.(type) {
	case *diffuse.Grid:
		next, back = n.onGrid(job, diffuser, law, deviations)
	case diffuse.Langevin:
		next, back = n.onPaths(job, diffuser, law, deviations, key)
	}
	n.pullbacks = append(n.pullbacks, back)
	return next
}

// onGrid is for a grid of one axis. There u is the mean over all paths that go on from a node, and q is its gradient.
func (n *noise) onGrid(
	job *work.Job, grid *diffuse.Grid, law field.Nodes, deviations []float64,
) (field.Nodes, pullback) {
	next := grid.Diffuse(job, law, deviations, 0)
	transition := grid.Transition(job, law, deviations)
	return next, func(job *work.Job, after State) (State, float64) {
		job.Spent += numberCost * float64(len(law.Rows))
		means, variances, gradients := transition.Expect(after.U)
		return State{Q: TimesRates(n.Dynamics, gradients), U: means}, floats.Dot(law.Weights, variances)
	}
}

// onPaths is for independent particles, each of which keeps its own u. Its q is multiplied by the derivative of the
// noisy step. That is 1, except in the norm of a block, and where w is scaled back to a sphere.
func (n *noise) onPaths(
	job *work.Job, paths diffuse.Langevin, law field.Nodes, deviations []float64, key uint64,
) (field.Nodes, pullback) {
	const shift = 1e-8 // the key decides the noise, so a second call from nearby gives the derivatives
	layout, free := n.Space.Layout(), *n.Model
	free.Sphere = 0
	paths.Dynamics = &flow.Dynamics{Model: &free, Space: n.Space}
	shifted := law.Clone()
	floats.AddConst(shift, shifted.Rows)
	derivatives := paths.Diffuse(job, shifted, deviations, key).Rows
	next := paths.Diffuse(job, law.Clone(), deviations, key)
	floats.Scale(1/shift, floats.SubTo(derivatives, derivatives, next.Rows))
	for i := 0; i < len(law.Weights) && n.Model.Sphere > 0; i++ {
		floats.Scale(n.Model.Sphere/n.Space.Norm(layout.Row(next.Rows, i)), layout.W.Of(layout.Row(derivatives, i)))
	}
	n.Constrain(next.Rows)
	return next, func(_ *work.Job, state State) (State, float64) {
		Linearised{Dynamics: n.Dynamics}.Project(next.Rows, state.Q)
		floats.Mul(state.Q, derivatives)
		return state, 0
	}
}
