// Package field takes expectations over the data: the risk of a law ρ, and the drift G that its
// residual y − ŷ exerts on a particle.
package field

import (
	"slices"

	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// Nodes is a law as weighted rows of a Space.
type Nodes struct{ Rows, Weights []float64 }

// Clone returns the law with rows of its own.
func (n Nodes) Clone() Nodes { return Nodes{slices.Clone(n.Rows), n.Weights} }

// Residual describes y − ŷ, in a form that only the Field that made it reads.
type Residual []float64

// Field is one way to take expectations over the data. It is safe for concurrent use.
type Field interface {
	// Residual returns y − ŷ under the given law.
	Residual(job *work.Job, law Nodes) Residual
	// Drift overwrites out with G = E[(y − ŷ)∇σ*] at each row.
	Drift(job *work.Job, r Residual, rows, out []float64)
	// Risk returns E(y − ŷ)² under the given law.
	Risk(job *work.Job, law Nodes) float64
}
