package particles

import (
	"errors"
	"fmt"
	"math"

	"github.com/meanfield/meanfield/pkg/internal/kernel"
)

// ActivationKind names a family of activations.
type ActivationKind string

// The activation kinds.
const (
	Piecewise  ActivationKind = "piecewise"
	ReLU       ActivationKind = "relu"
	Erf        ActivationKind = "erf"
	Tanh       ActivationKind = "tanh"
	Sigmoid    ActivationKind = "sigmoid"
	Polynomial ActivationKind = "polynomial"
)

// Activation is the σ in a particle's unit σ*(x;θ) = a·σ(⟨w,x⟩+b).
type Activation struct {
	Kind         ActivationKind
	Knots        [][2]float64 // Piecewise: points (z, σ), linear between them and constant outside
	Coefficients []float64    // Polynomial: constant term first
}

// At returns σ(z) and σ′(z). At a kink, σ′ is the slope on the left.
func (s Activation) At(z float64) (value, slope float64) {
	switch s.Kind {
	case ReLU:
		if z > 0 {
			return z, 1
		}
	case Erf:
		return math.Erf(z), 2 / math.SqrtPi * math.Exp(-z*z)
	case Tanh:
		value = math.Tanh(z)
		return value, 1 - value*value
	case Sigmoid:
		value = 1 / (1 + math.Exp(-z))
		return value, value * (1 - value)
	case Polynomial:
		for i := len(s.Coefficients) - 1; i >= 0; i-- {
			value, slope = value*z+s.Coefficients[i], slope*z+value
		}
	case Piecewise:
		left := s.Knots[0]
		if z <= left[0] {
			return left[1], 0
		}
		for _, right := range s.Knots[1:] {
			if z <= right[0] {
				slope = (right[1] - left[1]) / (right[0] - left[0])
				return left[1] + slope*(z-left[0]), slope
			}
			left = right
		}
		return left[1], 0
	}
	return value, slope
}

// Validate reports why the activation cannot be used.
func (s Activation) Validate() error {
	switch s.Kind {
	case ReLU, Erf, Tanh, Sigmoid:
	case Polynomial:
		if len(s.Coefficients) == 0 {
			return errors.New("a polynomial needs at least one coefficient")
		}
	case Piecewise:
		if len(s.Knots) < 2 {
			return errors.New("a piecewise activation needs at least two knots")
		}
		for i := 1; i < len(s.Knots); i++ {
			if !(s.Knots[i][0] > s.Knots[i-1][0]) {
				return fmt.Errorf("knot %d must lie to the right of knot %d", i+1, i)
			}
		}
	default:
		return fmt.Errorf("unknown activation %q", s.Kind)
	}
	return nil
}

// Unit tabulates the activation for the kernels of the CPU and the GPU.
func (s Activation) Unit() kernel.Unit {
	switch s.Kind {
	case ReLU:
		return kernel.NewRamp(kernel.Piece{Slope: 1}, math.Inf(1))
	case Erf:
		return kernel.NewRational(kernel.Erf, 0, 1, 1)
	case Tanh:
		return kernel.NewRational(kernel.Tanh, 0, 1, 1)
	case Sigmoid:
		return kernel.NewRational(kernel.Tanh, 0.5, 0.5, 0.5)
	case Polynomial:
		return kernel.NewPolynomial(s.Coefficients)
	}
	pieces := make([]kernel.Piece, len(s.Knots))
	for i, knot := range s.Knots {
		slope := 0.0
		if i+1 < len(s.Knots) {
			slope = (s.Knots[i+1][1] - knot[1]) / (s.Knots[i+1][0] - knot[0])
		}
		pieces[i] = kernel.Piece{From: knot[0], Slope: slope, Offset: knot[1] - slope*knot[0]}
	}
	if s.ramp() {
		return kernel.NewRamp(pieces[0], pieces[1].From)
	}
	return kernel.NewPiecewise(s.Knots[0][1], pieces...)
}

// ramp says whether σ has one slope, and is constant elsewhere.
func (s Activation) ramp() bool {
	if s.Kind != Piecewise || len(s.Knots) != 2 {
		return s.Kind == ReLU
	}
	// A ramp divides by its slope, which must not strain float32's range.
	rise := math.Abs((s.Knots[1][1] - s.Knots[0][1]) / (s.Knots[1][0] - s.Knots[0][0]))
	return rise > 1e-6 && rise < 1e6
}

// smooth says whether σ is tabulated as a rational function, the dearest kind.
func (s Activation) smooth() bool { return s.Kind == Erf || s.Kind == Tanh || s.Kind == Sigmoid }
