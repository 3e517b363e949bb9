package limit

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/transport"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/particles"
)

// The functions of this file read only a model's data and activation. Each takes a law ρ as the
// empirical measure of some rows. Its expectation is exact for a file, and is otherwise refined
// towards 10⁻⁹ for about a second.

// Risk is R(ρ) = E(y − ŷ)², label noise included, where ŷ(x) = ∫σ*(x;θ) dρ(θ).
// It equals E y² + 2∫V dρ + ∬U dρ dρ.
func Risk(ctx context.Context, m *particles.Model, rows []float64) (float64, error) {
	values, err := expect(ctx, m, rows, func(job *work.Job, f field.Field, law field.Nodes) []float64 {
		return []float64{f.Risk(job, law)}
	})
	if err != nil {
		return 0, err
	}
	return values[0], nil
}

// Drift is G(θ;ρ) = −∇Ψ(θ;ρ) = E[(y − ŷ)∇σ*(x;θ)], in all three groups, trained or not.
func Drift(ctx context.Context, m *particles.Model, theta, rows []float64) ([]float64, error) {
	if len(theta) != m.Width() {
		return nil, fmt.Errorf("a particle has %d numbers, not %d", m.Width(), len(theta))
	}
	return expect(ctx, m, rows, func(job *work.Job, f field.Field, law field.Nodes) []float64 {
		drift := make([]float64, len(theta))
		f.Drift(job, f.Residual(job, law), theta, drift)
		return drift
	})
}

// Potential is Ψ(θ;ρ) = V(θ) + ∫U(θ,θ′) dρ(θ′) = −E[(y − ŷ)σ*(x;θ)].
func Potential(ctx context.Context, m *particles.Model, theta, rows []float64) (float64, error) {
	drift, err := Drift(ctx, m, theta, rows)
	if err != nil {
		return 0, err
	}
	return -theta[particles.ColumnA] * drift[particles.ColumnA], nil // σ* is linear in a
}

// V is the external potential V(θ) = −E[y·σ*(x;θ)].
func V(ctx context.Context, m *particles.Model, theta []float64) (float64, error) {
	return Potential(ctx, m, theta, nil)
}

// U is the pair potential U(θ,θ′) = E[σ*(x;θ)·σ*(x;θ′)].
func U(ctx context.Context, m *particles.Model, theta, other []float64) (float64, error) {
	v, err := V(ctx, m, theta)
	if err != nil {
		return 0, err
	}
	psi, err := Potential(ctx, m, theta, other)
	return psi - v, err
}

// Force is F[ρ](x;θ) = (y − ŷ(x))∇σ*(x;θ) for one sample. Its mean over samples is the Drift.
func Force(m *particles.Model, theta, rows, x []float64, y float64) []float64 {
	shape, _ := m.Activation.Shape()
	unit := func(row []float64) (value, slope float64) {
		return shape.At(floats.Dot(row[particles.ColumnW:], x) + row[particles.ColumnB])
	}
	for row := range slices.Chunk(rows, m.Width()) {
		value, _ := unit(row)
		y -= row[particles.ColumnA] * value / float64(len(rows)/m.Width())
	}
	value, slope := unit(theta)
	force := append([]float64{y * value, 1}, x...)
	floats.Scale(y*theta[particles.ColumnA]*slope, force[particles.ColumnB:])
	return force
}

// populationData returns the expectations for networks without symmetry. A file is summed whole.
func populationData(m *particles.Model, rows []float64, tolerance float64) (data, error) {
	if err := m.Data.Validate(); err != nil {
		return nil, err
	}
	if err := m.Activation.Validate(); err != nil {
		return nil, err
	}
	if err := checkRows(m, rows); err != nil {
		return nil, err
	}
	d, err := newData(m, false, tolerance)
	if table, ok := d.(*sums); ok && m.Data.Table != nil {
		table.rows.Level = table.rows.Top
	}
	return d, err
}

func expect(ctx context.Context, m *particles.Model, rows []float64, of func(*work.Job, field.Field, field.Nodes) []float64) ([]float64, error) {
	goal := refine.Goal{Tolerance: 1e-9, Budget: 2e9, First: math.Inf(1)}
	d, err := populationData(m, rows, goal.Tolerance)
	if err != nil {
		return nil, err
	}
	job, law := work.NewJob(ctx, 0), transport.Equal(rows, m.Width())
	result, err := refine.Run(job, d.knobs(), goal, func() (refine.Table, struct{}, error) {
		f, err := d.field(job, len(law.Weights))
		if err != nil {
			return nil, struct{}{}, err
		}
		return refine.Table{of(job, f, law)}, struct{}{}, job.Err()
	})
	if err != nil {
		return nil, explain(err)
	}
	return result.Values[0], nil
}
