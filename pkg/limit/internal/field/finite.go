package field

import (
	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/particles"
)

// Finite is the Field for Gaussian classes on the Whole space, where a law has no symmetry.
// The labels keep theirs, so V is taken in their reduced space, and only U needs all of w.
type Finite struct {
	labels  *Hermite
	network interface {
		Residual(job *work.Job, law Nodes) Residual
		Drift(job *work.Job, r Residual, rows, out []float64)
	}
}

// Orders says how far to expand V and U.
type Orders struct{ Labels, Network int }

// NewFinite returns the field for laws of about n particles, with classes given in a reduced space.
func NewFinite(s Space, activation particles.Activation, classes []Class, orders Orders, n int) *Finite {
	f := &Finite{labels: newHermite(s, activation, classes, newBasis(s, orders.Labels, 0))}
	whole := make([]Class, len(classes))
	for c, class := range classes {
		if class.Deviations == nil {
			continue
		}
		whole[c].Deviations = make([]float64, s.Dim)
		for j, block := range s.Blocks {
			for _, coordinate := range block {
				whole[c].Deviations[coordinate] = class.Deviations[j]
			}
		}
	}
	// Both give the same numbers, so take the faster.
	if expansionCost(s.Dim, orders.Network) < float64(n)*pairCost(s.Dim, orders.Network) {
		f.network = NewHermite(Whole(s.Dim), activation, whole, orders.Network)
	} else {
		f.network = newPairs(s.Dim, activation, whole, orders.Network)
	}
	return f
}

// expansionCost is that of one particle in a series of all monomials up to the order.
func expansionCost(dim, order int) float64 {
	return 0.15*Monomials(dim, order) + 0.05*float64(dim)*Monomials(dim, max(order-1, 0))
}

// FiniteCost is about the work of a Finite field's Residual and Drift, for n particles and each class.
func FiniteCost(s Space, activation particles.Activation, orders Orders, n int) float64 {
	network := min(expansionCost(s.Dim, orders.Network), float64(n)*pairCost(s.Dim, orders.Network))
	each := expansionCost(s.Head(), orders.Labels) + 3*newUnit(activation, orders.Network).cost() + 20*float64(s.Dim)
	return float64(n) * (network + each)
}

// Residual implements Field. It describes −ŷ alone.
func (f *Finite) Residual(job *work.Job, law Nodes) Residual { return f.network.Residual(job, law) }

// labelDrift returns −∇V.
func (f *Finite) labelDrift(job *work.Job, rows []float64) []float64 {
	reduced, bearings := f.labels.space.Reduce(rows)
	drift := make([]float64, len(reduced))
	f.labels.Drift(job, f.labels.target, reduced, drift)
	job.Spent += 6 * float64(len(rows))
	return f.labels.space.Lift(drift, bearings)
}

// Drift implements Field.
func (f *Finite) Drift(job *work.Job, r Residual, rows, out []float64) {
	f.network.Drift(job, r, rows, out)
	floats.Add(out, f.labelDrift(job, rows))
}

// Risk implements Field, as E y² + 2∫V dρ + ∬U dρ dρ. Each potential is −a times its drift in a.
func (f *Finite) Risk(job *work.Job, law Nodes) float64 {
	drift := make([]float64, len(law.Rows))
	f.network.Drift(job, f.Residual(job, law), law.Rows, drift)
	floats.AddScaled(drift, 2, f.labelDrift(job, law.Rows))
	risk, width := f.labels.RiskOf(f.labels.target), f.labels.space.Dim+particles.ColumnW
	for i, weight := range law.Weights {
		risk -= weight * law.Rows[i*width+particles.ColumnA] * drift[i*width+particles.ColumnA]
	}
	return max(risk, 0)
}
