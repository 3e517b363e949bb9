package limit

import (
	"context"
	"errors"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/flow"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// SampledDrift estimates the drift of a finite network from samples, in time linear in N.
type SampledDrift struct {
	Model   *model.Model
	Samples *samples.Table
	// Limit, if set, is a control variate. The samples then estimate only the second term of
	//
	//	G(θ;ρ_N) = G(θ;ρ) + E[(r_N − r_∞) ∇σ*(x;θ)]/α,
	//
	// which is of order 1/√N. So M samples leave an error of order 1/√(MN), and not 1/√M.
	Limit   *Solution
	Threads int // 0 means all
}

// Move is like [Population.Move], under the estimated drift.
func (s SampledDrift) Move(ctx context.Context, rows []float64, from, to, tolerance float64) ([]float64, error) {
	m := s.Model
	mo, err := newMotion(ctx, m, rows, from, []float64{to}, s.Threads)
	if err != nil {
		return nil, err
	}
	defer mo.Close()
	unit, err := field.NewUnit(m.Activation)
	if s.Limit != nil {
		err = errors.Join(err, s.Limit.checkTime(to))
	}
	if err != nil {
		return nil, err
	}
	table := field.TableOf(m.Data, s.Samples.X, s.Samples.Y)
	sums := field.SumsSpec{Space: field.WholeOf(m.Data), Table: table}.Build(mo.Job, unit, m.Loss)
	if s.Limit == nil {
		return lastState(mo.flow(mo.under(sums), tolerance))
	}
	return lastState(mo.flow(besideLimit{mo, correctedSums{Field: sums, table: table, limit: s.Limit}}, tolerance))
}

// besideLimit is the Equation whose field is the sums corrected by the limit at the same time.
type besideLimit struct {
	motion *motion
	field  correctedSums
}

// At implements Equation.
func (e besideLimit) At(u float64) *flow.Dynamics {
	mo := e.motion
	e.field.t = min(max(mo.clock.u.inverse(u), mo.from), mo.times[0]) // rounding may leave the interval
	return mo.under(e.field)
}

// correctedSums is a Field of sums over samples, with the limit at the time t as a control variate. Its residual is
// r_N − r_∞ at each sample, followed by the limit's own.
type correctedSums struct {
	field.Field
	table *field.Table
	limit *Solution
	t     float64
}

// Residual implements Field.
func (c correctedSums) Residual(job *work.Job, law field.Nodes) field.Residual {
	r, state := c.Field.Residual(job, law), c.limit.stateAt(job, c.t)
	floats.Sub(r, c.table.Residual(c.limit.model.Loss, state.predictor().Predict(job, c.table.X)))
	return append(r, state.residual(job)...)
}

// Drift implements Field.
func (c correctedSums) Drift(job *work.Job, r field.Residual, rows, out []float64) {
	difference, ofLimit := r[:len(c.table.Y)], r[len(c.table.Y):]
	c.Field.Drift(job, difference, rows, out)
	c.limit.drifts(job, ofLimit, rows, func(from int, drift []float64) { floats.Add(out[from:][:len(drift)], drift) })
}
