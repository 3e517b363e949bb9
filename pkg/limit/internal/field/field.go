// Package field takes expectations over the data: the risk of a law ρ, and the drift G that its residual exerts on a
// particle. A [Field] is one way to do so, and a [Spec] is the data from which it is built.
//
//   - [SumsSpec] adds over the points of a [Table]. It serves every loss and all data.
//   - [SeriesSpec] expands the residual in Hermite polynomials, in the reduced coordinates of a [Space]. It needs
//     Gaussian data and the square loss, and is then far more accurate than a sum of the same cost.
//   - [FiniteSpec] does the same for given particles, which have no reduced coordinates.
//   - [ClosedSpec] is exact, but serves only a few units and targets, and particles with no bias.
package field

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// Nodes is a law as weighted rows of a Space.
type Nodes struct{ Rows, Weights []float64 }

// Equal gives rows of the given width equal weights.
func Equal(rows []float64, width int) Nodes {
	n := len(rows) / width
	return Nodes{Rows: rows, Weights: slices.Repeat([]float64{1 / float64(n)}, n)}
}

// Clone returns the law with rows of its own.
func (n Nodes) Clone() Nodes { return Nodes{slices.Clone(n.Rows), n.Weights} }

// Times returns the law with its weights multiplied by a factor.
func (n Nodes) Times(factor float64) Nodes {
	if factor == 1 {
		return n
	}
	return Nodes{n.Rows, floats.ScaleTo(make([]float64, len(n.Weights)), factor, n.Weights)}
}

// certain is the law of a row with no columns. It is the empty product, from which products of rules start.
var certain = Nodes{Weights: []float64{1}}

// with returns the product of the law and a rule for one more column.
func (n Nodes) with(rule quad.Rule) (product Nodes) {
	width := len(n.Rows) / len(n.Weights)
	for i, weight := range n.Weights {
		for j, x := range rule.X {
			product.Rows = append(append(product.Rows, n.Rows[i*width:][:width]...), x)
			product.Weights = append(product.Weights, weight*rule.W[j])
		}
	}
	return product
}

// Residual describes r, which is y − ŷ for the square loss, in a form that only the Field that made it reads.
type Residual []float64

// Field is one way to take expectations over the data. It is safe for concurrent use.
type Field interface {
	// Residual returns r when ŷ is the law's mean of σ*. The weights need not sum to 1, since they include α.
	Residual(job *work.Job, law Nodes) Residual
	// Drift overwrites out with E[r∇σ*] at each row.
	Drift(job *work.Job, r Residual, rows, out []float64)
	// Risk returns the mean loss under the given law.
	Risk(job *work.Job, law Nodes) float64
	// Fitted returns ŷ on each of the field's samples, which is nil if it has none, and with it the Risk.
	Fitted(job *work.Job, law Nodes) (predictions []float64, risk float64)
	// Cost is the work of one Residual and one Drift for n particles, in seconds of one core.
	Cost(n int) float64
	// AnyBias returns the field for particles of any bias. A field may otherwise rely on all nodes sharing one.
	AnyBias() Field
	Properties() Properties
}

// Properties is what an integrator must know of a field's drift.
type Properties struct {
	// Discontinuous says that the drift jumps in many places, as a kinked unit makes it do at every sample of a sum.
	Discontinuous bool
	// Rounding is the relative error of the sums over samples. It is 0 for a field that has no samples.
	Rounding float64
	// Cusp says that the drift jumps at w = 0, because all particles have the bias CuspBias, where the unit has a kink.
	Cusp     bool
	CuspBias float64
}

// Potentials returns Ψ at each row, given the drift G = −∇Ψ there. A unit is linear in a, so Ψ is −⟨a, G in a⟩.
func Potentials(layout model.Layout, rows, drift []float64) []float64 {
	potentials := make([]float64, len(rows)/layout.Width())
	for i := range potentials {
		inA := layout.A.Of(layout.Row(drift, i))
		for j, a := range layout.A.Of(layout.Row(rows, i)) {
			potentials[i] -= a * inA[j]
		}
	}
	return potentials
}
