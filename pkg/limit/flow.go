package limit

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit/internal/flow"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/model"
)

// Flow moves the given rows by the gradient flow of their own population risk, dθᵢ/dt = 2ξη(G − λθᵢ), and returns
// them at each time. It aims at an error well below the model's ε.
func Flow(ctx context.Context, m *model.Model, rows, times []float64, o Options) ([][]float64, error) {
	mo, err := newMotion(ctx, m, rows, 0, times, o.Threads)
	if err != nil {
		return nil, err
	}
	defer mo.Close()
	p, tolerance, err := mo.fit(ctx, o.filled())
	if err != nil {
		return nil, err
	}
	return mo.flow(mo.under(p.field), tolerance)
}

// Descend moves the given rows by gradient descent on their population risk, θᵢ ← θᵢ + 2sₖη(G − λθᵢ), and returns
// them after each of the given numbers of steps, which must not decrease.
//
// It takes the steps one by one if that is quick. Otherwise they are many and small, and it integrates their modified
// equation, which they follow to second order in ε.
func Descend(ctx context.Context, m *model.Model, rows []float64, steps []int64, o Options) ([][]float64, error) {
	if !(m.Epsilon > 0) || !slices.IsSorted(steps) {
		return nil, errors.New("epsilon must be positive, and the steps must not decrease")
	}
	times := make([]float64, len(steps))
	for i, step := range steps {
		times[i] = float64(step) * m.Epsilon
	}
	mo, err := newMotion(ctx, m, rows, 0, times, o.Threads)
	if err != nil {
		return nil, err
	}
	defer mo.Close()
	p, tolerance, err := mo.fit(ctx, o.filled())
	if err != nil {
		return nil, err
	}
	xi, _ := m.Xi() // the clock was made from it
	descent := flow.Descent{
		Equation: mo.under(p.field), Epsilon: m.Epsilon, Schedule: xi, Control: mo.control(p.field, tolerance),
		Explicit: max(int64(o.filled().sideBudget()/(p.Seconds()+policy.StepCost)), policy.SingleSteps),
	}
	// If not all steps can be explicit, the first ones are worth it only under a schedule, which may be singular at 0.
	if steps[len(steps)-1] > descent.Explicit && limitModel(m).Schedule == "" {
		descent.Explicit = 0
	}
	states, err := mo.integrate(descent.Start(mo.Job, mo.law, times[len(times)-1], nil), times)
	if errors.Is(err, errBlowsUp) {
		return nil, errors.New("gradient descent diverges at this step size")
	}
	return states, err
}

// fit chooses the field and the tolerance of a step. Flow and Descend get the same, so the field's error cancels in
// the distance between them, which is only of order ε.
func (mo *motion) fit(ctx context.Context, o Options) (p *Population, tolerance float64, err error) {
	m, n := mo.model, len(mo.law.Weights)
	tolerance = o.Tolerance
	if m.Epsilon > 0 {
		tolerance = max(min(tolerance, policy.FlowShare*m.Epsilon), policy.LeastError)
		// The field's error does enter the other two terms of the coupling, and must be small beside the smaller.
		term := math.Sqrt(min(m.Epsilon/float64(m.BatchSize()), 1/float64(n)))
		o.Tolerance = max(o.Tolerance, policy.TermShare*term)
	}
	p, err = NewPopulation(m, n, o)
	if err != nil {
		return nil, 0, err
	}
	if err := p.Fit(ctx, mo.law.Rows, mo.times[len(mo.times)-1]); err != nil {
		return nil, 0, err
	}
	properties := p.field.Properties()
	if properties.Discontinuous {
		return p, max(tolerance, policy.LeastDiscontinuousTolerance), nil
	}
	return p, max(tolerance, policy.TermShare*properties.Rounding), nil
}
