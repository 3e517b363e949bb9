package field

import (
	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// finite is the Field for Gaussian classes and a law that has no symmetry. The labels still have theirs, so the
// potential V is taken in their reduced space, and only the pair potential U needs all of w.
type finite struct {
	labels   *Hermite
	gradient [][][]float64 // of the labels' series, which never changes
	network  interface {
		Residual(job *work.Job, law Nodes) Residual
		Drift(job *work.Job, r Residual, rows, out []float64)
		Cost(n int) float64
	}
}

// Build implements Spec.
func (s FiniteSpec) Build(job *work.Job, unit *Unit, loss model.Loss) Field {
	dim := s.Space.Dim
	f := &finite{labels: newHermite(s.Labels, unit, s.Classes, newBasis(s.Labels, s.Order, 0),
		max(s.Order, s.PairOrder))}
	f.gradient = f.labels.differentiate(job, f.labels.target)
	whole := make([]Class, len(s.Classes))
	for c, class := range s.Classes {
		if class.Deviations == nil {
			continue
		}
		whole[c].Deviations = make([]float64, dim)
		for j, block := range s.Labels.Blocks {
			for _, coordinate := range block {
				whole[c].Deviations[coordinate] = class.Deviations[j]
			}
		}
	}
	switch {
	case s.ClosedPairs:
		f.network = ClosedSpec{Space: s.Space, Classes: whole}.Build(job, unit, loss)
	// The expansion and the sum over pairs give the same numbers, so the faster is taken.
	case expansionCost(dim, s.PairOrder) < float64(s.Particles)*pairCost(dim, s.PairOrder):
		f.network = NewHermite(s.Space, unit, whole, s.PairOrder)
	default:
		f.network = newPairs(s.Space, unit, whole, s.PairOrder)
	}
	return f
}

// AnyBias implements Field.
func (f *finite) AnyBias() Field { return f }

// Properties implements Field.
func (f *finite) Properties() Properties { return Properties{} }

// Fitted implements Field.
func (f *finite) Fitted(job *work.Job, law Nodes) ([]float64, float64) { return nil, f.Risk(job, law) }

// Residual implements Field. It describes −ŷ alone.
func (f *finite) Residual(job *work.Job, law Nodes) Residual { return f.network.Residual(job, law) }

// labelDrift returns −∇V.
func (f *finite) labelDrift(job *work.Job, rows []float64) []float64 {
	out := make([]float64, len(rows))
	f.labels.space.WholeDrift(job, rows, out, func(reduced, drift []float64) {
		f.labels.driftBy(job, f.labels.target, f.gradient, reduced, drift)
	})
	return out
}

// Drift implements Field.
func (f *finite) Drift(job *work.Job, r Residual, rows, out []float64) {
	f.network.Drift(job, r, rows, out)
	floats.Add(out, f.labelDrift(job, rows))
}

// Risk implements Field, as E y² + 2∫V dρ + ∬U dρ dρ.
func (f *finite) Risk(job *work.Job, law Nodes) float64 {
	drift := make([]float64, len(law.Rows))
	f.network.Drift(job, f.Residual(job, law), law.Rows, drift)
	floats.AddScaled(drift, 2, f.labelDrift(job, law.Rows))
	potentials := Potentials(f.labels.space.WholeLayout(), law.Rows, drift)
	return max(f.labels.RiskOf(f.labels.target)+floats.Dot(law.Weights, potentials), 0)
}
