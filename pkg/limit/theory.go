package limit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/dense"
	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// The functions of this file read only a model's data, activation, loss and α. Each takes a law ρ as the empirical
// measure of some rows. Its expectation is exact for a file, and is otherwise refined towards 10⁻⁹ for about a second.

func theoryOf(m *model.Model) (*Population, error) {
	bare := &model.Model{Data: m.Data, Activation: m.Activation, Loss: m.Loss, OutputScale: m.OutputScale}
	return NewPopulation(bare, 1, Options{Tolerance: policy.ExpectationTolerance, Effort: policy.TheoryEffort})
}

// Risk is R(ρ) = E ℓ(y,ŷ), label noise included, where ŷ(x) = α∫σ*(x;θ) dρ(θ).
// For the square loss it equals E y² + α²(2∫V dρ + ∬U dρ dρ).
func Risk(ctx context.Context, m *model.Model, rows []float64) (float64, error) {
	p, err := theoryOf(m)
	if err != nil {
		return 0, err
	}
	risk, _, err := p.Risk(ctx, rows)
	return risk, err
}

// Drift is G(θ;ρ) = −∇Ψ(θ;ρ) = E[r∇σ*(x;θ)]/α, in a, b and w, trained or not.
func Drift(ctx context.Context, m *model.Model, theta, rows []float64) ([]float64, error) {
	return driftAt(ctx, m, theta, rows, false)
}

// driftAt may leave out the drift in b if every b is 0.
func driftAt(ctx context.Context, m *model.Model, theta, rows []float64, zeroBias bool) ([]float64, error) {
	if len(theta) != m.Width() {
		return nil, fmt.Errorf("a particle has %d numbers, not %d", m.Width(), len(theta))
	}
	p, err := theoryOf(m)
	if err != nil {
		return nil, err
	}
	drift, _, err := p.expect(ctx, rows, zeroBias, func(job *work.Job, f field.Field, law field.Nodes) []float64 {
		drift := make([]float64, len(theta))
		f.Drift(job, f.Residual(job, law), theta, drift)
		floats.Scale(1/m.Alpha(), drift)
		return drift
	})
	return drift, err
}

// Potential is Ψ(θ;ρ) = −E[r·σ*(x;θ)]/α. For the square loss that is V(θ) + ∫U(θ,θ′) dρ(θ′).
func Potential(ctx context.Context, m *model.Model, theta, rows []float64) (float64, error) {
	drift, err := driftAt(ctx, m, theta, rows, hasZeroBias(m, theta) && hasZeroBias(m, rows))
	if err != nil {
		return 0, err
	}
	return field.Potentials(m.Layout(), theta, drift)[0], nil
}

// V is the external potential V(θ) = −E[y·σ*(x;θ)]/α.
func V(ctx context.Context, m *model.Model, theta []float64) (float64, error) {
	if m.Loss != model.Square {
		return 0, errors.New("only the square loss has the potentials V and U")
	}
	return Potential(ctx, m, theta, nil)
}

// U is the pair potential U(θ,θ′) = E[σ*(x;θ)·σ*(x;θ′)].
func U(ctx context.Context, m *model.Model, theta, other []float64) (float64, error) {
	v, err := V(ctx, m, theta)
	if err != nil {
		return 0, err
	}
	psi, err := Potential(ctx, m, theta, other)
	return psi - v, err
}

// Force is F[ρ](x,y;θ) = ∇⟨r,σ*(x;θ)⟩/α for one sample of a valid model, with a label for each output.
// Its mean over samples is the Drift.
func Force(m *model.Model, theta, rows, x []float64, y ...float64) []float64 {
	shape, _ := m.Activation.Shape()
	layer, n := dense.Plain{At: shape.At, Layout: m.Layout()}, len(rows)/m.Width()
	r, force := make([]float64, m.Outputs()), make([]float64, m.Width())
	layer.Predict(r, x, rows, slices.Repeat([]float64{m.Alpha() / float64(n)}, n))
	m.Loss.Residuals(r, y, r)
	floats.Scale(1/m.Alpha(), r)
	layer.Gradient(force, x, theta, r)
	return force
}
