package limit

import (
	"context"
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/particles"
)

// ErrNoTracers says that the limit has no tracers, as when the temperature is positive.
var ErrNoTracers = errors.New("there are no tracers")

var errNoisy = fmt.Errorf("%w above temperature 0", ErrNoTracers)

func checkRows(m *particles.Model, rows []float64) error {
	if len(rows)%m.Width() != 0 || !isFinite(rows) {
		return fmt.Errorf("the particles must be finite, with %d numbers each", m.Width())
	}
	return nil
}

func isFinite(values []float64) bool { return floats.Dot(values, values) < math.Inf(1) }

// Affordable returns how many of n tracers Trace can move in about 25 s of one core, times the
// effort. That is all of them unless the flow is stiff or the table large. Past 2048 the time grows with n.
func (s *Solution) Affordable(n int) int {
	const fewest, usual = 32, 2048
	if s.finest.path == nil {
		return n
	}
	budget := tracerBudget * s.problem.Effort * max(1, float64(n)/usual)
	return int(min(max(budget/s.finest.path.RowCost, fewest), float64(n)))
}

// Trace moves the given rows along the limit, dθ/dt = −2ξ∇Ψ_λ(θ;ρₜ), and returns them at each time.
// They should come from ρ₀, since they take the steps that the solver chose for its own nodes.
func (s *Solution) Trace(ctx context.Context, rows []float64) ([][]float64, error) {
	p := s.problem
	if s.finest.path == nil {
		return nil, errNoisy
	}
	if s.Horizon > 0 {
		return nil, fmt.Errorf("%w: the limit could be followed only to t = %g", ErrNoTracers, s.Horizon)
	}
	if err := checkRows(p.model, rows); err != nil {
		return nil, err
	}
	job, tracers := work.NewJob(ctx, p.Threads), make([][]float64, len(p.clock))
	reduced, bearings := p.space.Reduce(rows)
	last := s.finest.path.Replay(job, reduced, p.clock, func(i int, rows []float64) { tracers[i] = p.space.Lift(rows, bearings) })
	if err := job.Err(); err != nil {
		return nil, err
	}
	if !isFinite(last) {
		return nil, fmt.Errorf("%w: one runs off to infinity", ErrNoTracers)
	}
	return tracers, nil
}
