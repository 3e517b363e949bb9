package model

import (
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/meanfield/meanfield/pkg/formula"
)

// ActivationKind names an activation, or a family of them.
type ActivationKind string

// The activation kinds.
const (
	ReLU       ActivationKind = "relu"
	Erf        ActivationKind = "erf"
	Tanh       ActivationKind = "tanh"
	Sigmoid    ActivationKind = "sigmoid"
	Piecewise  ActivationKind = "piecewise"
	Polynomial ActivationKind = "polynomial"
	Formula    ActivationKind = "formula"
)

// Named holds the activations that need no more than a name. A line here is all that a new one takes: its slope,
// kinks and growth follow from the formula, and the kernels' tables and the limit's coefficients from those.
var Named = map[ActivationKind]string{
	ReLU:    "relu(z)",
	Erf:     "erf(z)",
	Tanh:    "tanh(z)",
	Sigmoid: "sigmoid(z)",
}

// Activation is the σ in a particle's unit σ*(x;θ) = a·σ(⟨w,x⟩+b).
type Activation struct {
	Kind         ActivationKind
	Knots        [][2]float64 // Piecewise: points (z, σ), linear between them and constant outside
	Coefficients []float64    // Polynomial: constant term first
	Formula      string       `json:",omitzero"` // Formula: in z
}

// Shape is all that an engine or a solver needs to know of an activation. Its slices are shared: do not change them.
type Shape struct {
	// At returns σ(z) and σ′(z). At a kink, σ′ is the slope on the left.
	At func(z float64) (value, slope float64)
	// Kinks lists, in increasing order, where σ may fail to be smooth.
	Kinks []float64
	// Growth is the power of |z| that |σ| keeps up with: 0 if it is bounded, and +Inf if it outruns them all.
	Growth float64
	// Straight says that σ is linear between its kinks.
	Straight bool
	// Polynomial holds σ's coefficients if it is one, constant term first and with no zeros at the end.
	Polynomial []float64

	formula *formula.Formula // nil unless σ is evaluated as one
}

// apply replaces each z by σ(z). A formula is evaluated without its slope, which costs several times as much.
func (s *Shape) apply(z []float64) {
	for i := range z {
		if s.formula != nil {
			z[i] = s.formula.At(z[i:])
		} else {
			z[i], _ = s.At(z[i])
		}
	}
}

// Validate reports why the activation cannot be used.
func (s Activation) Validate() error {
	_, err := s.Shape()
	return err
}

// Shape describes the activation.
func (s Activation) Shape() (Shape, error) {
	switch s.Kind {
	case Piecewise:
		return piecewiseShape(s.Knots)
	case Polynomial:
		return polynomialShape(s.Coefficients)
	case Formula:
		return formulaShape(s.Formula)
	}
	text, found := Named[s.Kind]
	if !found {
		return Shape{}, fmt.Errorf("unknown activation %q", s.Kind)
	}
	return formulaShape(text)
}

func polynomialShape(coefficients []float64) (Shape, error) {
	if len(coefficients) == 0 {
		return Shape{}, errors.New("a polynomial needs at least one coefficient")
	}
	degree := len(coefficients) - 1
	for degree > 0 && coefficients[degree] == 0 {
		degree--
	}
	coefficients = coefficients[:degree+1]
	at := func(z float64) (value, slope float64) {
		for _, coefficient := range slices.Backward(coefficients) {
			slope = slope*z + value
			value = value*z + coefficient
		}
		return value, slope
	}
	return Shape{At: at, Growth: float64(degree), Straight: degree <= 1, Polynomial: coefficients}, nil
}

func piecewiseShape(knots [][2]float64) (Shape, error) {
	if len(knots) < 2 {
		return Shape{}, errors.New("a piecewise activation needs at least two knots")
	}
	kinks := make([]float64, len(knots))
	for i, knot := range knots {
		kinks[i] = knot[0]
		if i > 0 && !(kinks[i] > kinks[i-1]) {
			return Shape{}, fmt.Errorf("knot %d must lie to the right of knot %d", i+1, i)
		}
	}
	at := func(z float64) (value, slope float64) {
		next := sort.SearchFloat64s(kinks, z)
		if next == 0 || next == len(knots) {
			return knots[max(next-1, 0)][1], 0
		}
		left, right := knots[next-1], knots[next]
		slope = (right[1] - left[1]) / (right[0] - left[0])
		return left[1] + slope*(z-left[0]), slope
	}
	return Shape{At: at, Kinks: kinks, Straight: true}, nil
}
