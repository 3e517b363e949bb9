package limit

import (
	"context"
	"errors"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/flow"
	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// motion holds a finite network and the times at which it is wanted. With a field and a rule for a step, that is all
// that the integrator needs.
type motion struct {
	*work.Job
	model *model.Model
	clock *clock
	law   field.Nodes // a copy of the network's particles
	from  float64
	times []float64
}

// newMotion checks particles that stand at the time from. The motion must be closed.
func newMotion(
	ctx context.Context, m *model.Model, rows []float64, from float64, times []float64, threads int,
) (*motion, error) {
	switch {
	case m.Temperature > 0:
		return nil, errNoisy
	case len(rows) == 0:
		return nil, errors.New("there must be at least one particle")
	case len(times) == 0:
		return nil, errors.New("there must be at least one time")
	}
	clock, err := newClock(new(limitModel(m)), append([]float64{from}, times...))
	if err := errors.Join(err, checkRows(m, rows)); err != nil {
		return nil, err
	}
	return &motion{work.NewJob(ctx, threads), m, clock, field.Equal(rows, m.Width()).Clone(), from, times}, nil
}

// under returns the dynamics of the particles in a field.
func (mo *motion) under(f field.Field) *flow.Dynamics {
	return &flow.Dynamics{Model: mo.model, Space: field.WholeOf(mo.model.Data), Field: f}
}

// control holds the error of a step to a share of the particles' size. Under a large α they move by only 1/α of that
// size, so the share is smaller.
func (mo *motion) control(f field.Field, tolerance float64) ode.Control {
	control := ode.Control{Scheme: ode.FifthOrder, Tolerance: tolerance / max(mo.model.Alpha(), 1), Steps: 1}
	if f.Properties().Discontinuous {
		control.Scheme = ode.ThirdOrder
	}
	return control
}

// flow integrates dθ/du = 2η(G − λθ), and returns the rows at each of the times.
func (mo *motion) flow(e flow.Equation, tolerance float64) ([][]float64, error) {
	from, stops := mo.clock.u.at(mo.from), mo.clock.at(mo.times)
	rule := flow.NewAdaptive(mo.Job, e, mo.control(e.At(from).Field, tolerance), mo.law, from, stops[len(stops)-1])
	if from > 0 { // a later part of a longer motion is short, and one step often covers it
		rule.H = rule.End - from
	}
	return mo.integrate(rule, stops)
}

func (mo *motion) integrate(rule flow.Rule, stops []float64) ([][]float64, error) {
	states := make([][]float64, len(stops))
	err := flow.Integrate(mo.Job, rule, stops, func(i int, law field.Nodes) { states[i] = law.Rows })
	if err != nil {
		return nil, explain(err)
	}
	return states, nil
}

// lastState returns the last of the states of a flow.
func lastState(states [][]float64, err error) ([]float64, error) {
	if err != nil {
		return nil, err
	}
	return states[len(states)-1], nil
}
