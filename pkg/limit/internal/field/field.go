// Package field takes expectations over the data: the risk of a law ρ, and the drift G that its
// residual exerts on a particle.
//
// There are three ways. [Sums] adds over the points of a [Table], and serves every loss and all data. For Gaussian
// data and the square loss, a [Hermite] series is far sharper, and a few units have closed kernels. A [Spec] names one.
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

// certain is the law of a row with no columns, from which products of rules start.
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
	// Residual returns r when ŷ is the law's mean of σ*. Its weights need not sum to 1: they include α.
	Residual(job *work.Job, law Nodes) Residual
	// Drift overwrites out with E[r∇σ*] at each row.
	Drift(job *work.Job, r Residual, rows, out []float64)
	// Risk returns the mean loss under the given law.
	Risk(job *work.Job, law Nodes) float64
}

// Spec is a Field as plain data, so that it can be saved.
type Spec struct {
	Space Space

	// For sums.
	Table   *Table
	Precise bool // they are in float64

	// For Gaussian data and the square loss.
	Classes []Class
	Closed  bool // the classes have Teachers, and every bias is 0
	Order   int  // of the series; without symmetry, of V alone
	// If Particles is set, so many have no symmetry. V is then taken in the Labels' space, and U to the PairOrder.
	Particles, PairOrder int
	Labels               Space
	// If Fixed, every particle keeps the given Bias, whose drift is not wanted.
	Fixed bool
	Bias  float64
}

// TargetError estimates what the integrals of the labels leave wrong in a risk.
func (s Spec) TargetError() (most float64) {
	for _, class := range s.Classes {
		most = max(most, class.Error)
	}
	return most
}

// Build returns the field.
func (s Spec) Build(job *work.Job, unit *Unit, loss model.Loss) Field {
	switch {
	case s.Table != nil:
		return newSums(job, s.Table, products{unit, s.Precise}, loss)
	case s.Closed:
		return newClosed(s.Space.Dim, unit, s.Classes)
	case s.Particles > 0:
		return newFinite(s, unit)
	}
	series := NewHermite(s.Space, unit, s.Classes, s.Order)
	job.Spent += basisCost * float64(len(series.target))
	if s.Fixed {
		series.FixBias(s.Bias)
	}
	return series
}
