package model

import (
	"fmt"
	"math"
)

// Loss names ℓ(y,ŷ), whose mean over the data is the risk.
type Loss string

// The losses. The last two need y = ±1.
const (
	Square      Loss = ""            // (y − ŷ)²
	Logistic    Loss = "logistic"    // log(1 + e^(−yŷ))
	Exponential Loss = "exponential" // e^(−yŷ)
)

// At is ℓ(y,ŷ).
func (l Loss) At(y, prediction float64) float64 {
	margin := y * prediction
	switch l {
	case Logistic:
		return max(-margin, 0) + math.Log1p(math.Exp(-math.Abs(margin)))
	case Exponential:
		return math.Exp(-margin)
	}
	return (y - prediction) * (y - prediction)
}

// Residual is r = −½ ∂ℓ/∂ŷ, which is y − ŷ for the square loss.
func (l Loss) Residual(y, prediction float64) float64 {
	switch l {
	case Logistic:
		return y / (1 + math.Exp(y*prediction)) / 2
	case Exponential:
		return y * math.Exp(-y*prediction) / 2
	}
	return y - prediction
}

func (l Loss) validate() error {
	if l != Square && l != Logistic && l != Exponential {
		return fmt.Errorf("unknown loss %q", l)
	}
	return nil
}
