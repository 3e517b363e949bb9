package limit

import (
	"context"
	"math"

	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/model"
)

// Flow moves the given rows by the gradient flow of their own population risk, dθᵢ/dt = 2ξη(G − λθᵢ),
// and returns them at each time. It aims at an error well below the model's ε.
func Flow(ctx context.Context, m *model.Model, rows, times []float64, o Options) ([][]float64, error) {
	motion, err := ownMotion(ctx, m, rows, times, o)
	if err != nil {
		return nil, err
	}
	states := make([][]float64, len(times))
	return states, motion.Flow(ctx, rows, times, keepIn(states))
}

// Descend moves the given rows by gradient descent on their population risk, θᵢ ← θᵢ + 2sₖη(G − λθᵢ), and returns
// them after each of the given numbers of steps, which must not decrease. It takes them one by one if that is quick,
// and otherwise as [Motion.Descend] says.
func Descend(ctx context.Context, m *model.Model, rows []float64, steps []int64, o Options) ([][]float64, error) {
	times := make([]float64, len(steps))
	for i, step := range steps {
		times[i] = float64(step) * m.Epsilon
	}
	motion, err := ownMotion(ctx, m, rows, times, o)
	if err != nil {
		return nil, err
	}
	states := make([][]float64, len(steps))
	return states, motion.Descend(ctx, rows, steps, keepIn(states))
}

func keepIn(states [][]float64) Visitor {
	return func(i int, rows []float64) error {
		states[i] = rows
		return nil
	}
}

// ownMotion is that of particles in their own residual. Flow and Descend get the same one.
func ownMotion(ctx context.Context, m *model.Model, rows, times []float64, o Options) (Motion, error) {
	o = o.filled()
	if m.Temperature > 0 {
		return Motion{}, errNoisy
	}
	if _, err := newClock(m, times); err != nil {
		return Motion{}, err
	}
	n, fit := len(rows)/m.Width(), o
	tolerance := o.Tolerance
	if m.Epsilon > 0 {
		tolerance = max(min(tolerance, policy.FlowShare*m.Epsilon), policy.LeastError)
		// The field's error enters only the other two terms of the coupling, and must be small beside the smaller.
		term := math.Sqrt(min(m.Epsilon/float64(m.BatchSize()), 1/float64(n)))
		fit.Tolerance = max(o.Tolerance, policy.TermShare*term)
	}
	p, err := NewPopulation(m, n, fit)
	if err != nil {
		return Motion{}, err
	}
	if err := p.Fit(ctx, rows, times[len(times)-1]); err != nil {
		return Motion{}, err
	}
	motion := Motion{Model: m, Tolerance: max(tolerance, policy.TermShare*p.moves.Rounding), Threads: o.Threads}
	motion.Drift = func(_ float64, rows, out []float64) error { return p.Drift(ctx, rows, out) }
	motion.SingleSteps = int64(o.sideBudget() / (p.Seconds() + policy.StepCost))
	if p.moves.Field.Properties().Discontinuous {
		motion.Rough, motion.Tolerance = true, max(tolerance, policy.LeastRoughTolerance)
	}
	return motion, nil
}
