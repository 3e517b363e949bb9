// Package particles trains a wide two-layer network by SGD, as a cloud of N particles θ = (a, b, w).
//
// Package model says what is trained, and has the step in plain float64. [Train] runs a model to its end.
//
// To look on the way, use its parts. Particles meet only in the residual of each sample. A [Shard] holds some of them,
// an [Engine] is anything that holds all of them, and a [Trainer] finds the residuals that drive an Engine.
//
// A particle is written as a row of dim+2 numbers: a, b, w1 … wd.
package particles

import "github.com/meanfield/meanfield/pkg/model"

// These names of package model are all that a program needs to describe a run.
type (
	Model          = model.Model
	Activation     = model.Activation
	ActivationKind = model.ActivationKind
	Groups         = model.Groups
	Init           = model.Init
	Law            = model.Law
	LawKind        = model.LawKind
	Span           = model.Span
	Projection     = model.Projection
)

// The activations, the starting laws and the columns of a row.
const (
	ReLU       = model.ReLU
	Erf        = model.Erf
	Tanh       = model.Tanh
	Sigmoid    = model.Sigmoid
	Piecewise  = model.Piecewise
	Polynomial = model.Polynomial
	Constant   = model.Constant
	Normal     = model.Normal
	Uniform    = model.Uniform
	Signs      = model.Signs
	Sphere     = model.Sphere
	ColumnA    = model.ColumnA
	ColumnB    = model.ColumnB
	ColumnW    = model.ColumnW
)
