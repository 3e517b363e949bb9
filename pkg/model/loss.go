package model

import (
	"errors"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/samples"
)

// Loss names ℓ(y,ŷ), whose mean over the data is the risk.
type Loss string

// The losses. The logistic and the exponential one need one output and y = ±1, and the cross-entropy needs classes.
const (
	Square       Loss = ""              // ‖y − ŷ‖²
	Logistic     Loss = "logistic"      // log(1 + e^(−yŷ))
	Exponential  Loss = "exponential"   // e^(−yŷ)
	CrossEntropy Loss = "cross-entropy" // log Σ_c exp(ŷ_c) − ⟨y,ŷ⟩
)

// Of is ℓ(y,ŷ) for one sample.
func (l Loss) Of(y, prediction []float64) (loss float64) {
	if l == CrossEntropy {
		return crossEntropy(y, prediction)
	}
	for c, label := range y {
		loss += l.At(label, prediction[c])
	}
	return loss
}

// Residuals sets r = −½ ∂ℓ/∂ŷ for one sample. Under the cross-entropy that is (y − softmax ŷ)/2. The prediction may be
// given as dst.
func (l Loss) Residuals(dst, y, prediction []float64) {
	if l == CrossEntropy {
		crossEntropyResiduals(dst, y, prediction)
		return
	}
	for c, label := range y {
		dst[c] = l.Residual(label, prediction[c])
	}
}

// Residuals is Loss.Residuals for samples that lie one after another.
func (m *Model) Residuals(dst, ys, predictions []float64) {
	if m.Loss == Square {
		floats.SubTo(dst, ys, predictions) // the same, without a call for each sample
		return
	}
	for at, k := 0, m.Outputs(); at < len(ys); at += k {
		m.Loss.Residuals(dst[at:at+k], ys[at:at+k], predictions[at:at+k])
	}
}

// At is ℓ(y,ŷ) for one output.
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

// Residual is r = −½ ∂ℓ/∂ŷ for one output, which is y − ŷ for the square loss.
func (l Loss) Residual(y, prediction float64) float64 {
	switch l {
	case Logistic:
		return y / (1 + math.Exp(y*prediction)) / 2
	case Exponential:
		return y * math.Exp(-y*prediction) / 2
	}
	return y - prediction
}

// The cross-entropy divides all exponentials by the largest, so that none overflows. That one is then 1, and it is
// never added to the others and subtracted again, so a confident prediction keeps the digits of its tiny loss and
// residuals.

func crossEntropy(y, prediction []float64) float64 {
	top := samples.Class(prediction)
	var others, shortfall float64
	for c, value := range prediction {
		if c != top {
			others += math.Exp(value - prediction[top])
		}
		shortfall += y[c] * (prediction[top] - value)
	}
	return math.Log1p(others) + shortfall
}

func crossEntropyResiduals(dst, y, prediction []float64) {
	top := samples.Class(prediction)
	largest, others := prediction[top], 0.0
	for c, value := range prediction {
		dst[c] = math.Exp(value - largest)
		if c != top {
			others += dst[c]
		}
	}
	for c, label := range y {
		dst[c] = (float64(label*others) + (label - dst[c])) / (1 + others) / 2
	}
}

// Accuracy is 1 if the largest entry of one sample's prediction is that of its class, and otherwise 0. A tie among m
// entries counts 1/m. With one output, the classes are the two signs.
func Accuracy(y, prediction []float64) float64 {
	if len(y) == 1 {
		return Accuracy([]float64{y[0], -y[0]}, []float64{prediction[0], -prediction[0]})
	}
	own, ties := prediction[samples.Class(y)], 0
	for _, value := range prediction {
		if !(value <= own) {
			return 0
		}
		if value == own {
			ties++
		}
	}
	return 1 / float64(ties)
}

func (l Loss) validate(data samples.Law) error {
	switch l {
	case Square:
	case Logistic, Exponential:
		if data.OutputCount() > 1 {
			return fmt.Errorf("the %s loss needs one output, and the data have %d", l, data.Outputs)
		}
	case CrossEntropy:
		if !data.Classes {
			return errors.New("the cross-entropy needs a table of classes")
		}
	default:
		return fmt.Errorf("unknown loss %q", l)
	}
	return nil
}
