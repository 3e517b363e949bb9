// Package tabulate derives the kernels' table of an activation from its shape.
package tabulate

import (
	"math"
	"sync"

	"github.com/meanfield/meanfield/internal/kernel"
	"github.com/meanfield/meanfield/pkg/model"
)

// tables remembers each formula's table, since every run of a sweep asks for it again.
var tables sync.Map

// Activation returns the cheapest table that holds the activation, or says why none does. The table is shared.
func Activation(activation model.Activation) (kernel.Unit, error) {
	shape, err := activation.Shape()
	switch {
	case err != nil:
		return kernel.Unit{}, err
	case activation.Kind == model.Polynomial:
		return kernel.NewPolynomial(shape.Polynomial), nil
	case shape.Straight && len(shape.Kinks) > 0:
		return straight(shape), nil
	}
	key := [2]string{string(activation.Kind), activation.Formula}
	table, _ := tables.LoadOrStore(key, sync.OnceValues(func() (kernel.Unit, error) { return Curve(shape) }))
	return table.(func() (kernel.Unit, error))()
}

// maxDegree is the highest at which a polynomial costs less than a spline.
const maxDegree = 10

// Curve is Activation for any shape that is not straight. It makes the table anew at each call.
func Curve(shape model.Shape) (kernel.Unit, error) {
	strict := newAccuracy(shape, 0)
	unit, err := cheapest(strict)
	if err == nil {
		return unit, nil
	}
	// Where a large σ passes through 0, float32 cannot hold it to the Tolerance of 1.
	scaled := newAccuracy(shape, 1)
	if scaled.value == strict.value && scaled.slope == strict.slope {
		return unit, err
	}
	return cheapest(scaled)
}

func cheapest(accuracy accuracy) (kernel.Unit, error) {
	shape := accuracy.Shape
	if shape.Polynomial != nil && len(shape.Polynomial) <= maxDegree+1 {
		unit := kernel.NewPolynomial(shape.Polynomial)
		if accuracy.holds(unit, reach) {
			return unit, nil
		}
	}
	for _, odd := range oddFunctions {
		unit := odd.guess(shape)
		if len(shape.Kinks) == 0 && accuracy.holds(unit, reach) {
			return unit, nil
		}
	}
	return spline(accuracy)
}

// IsRamp says whether σ is constant, then has one slope, and then perhaps is constant again.
func IsRamp(shape model.Shape) bool {
	if !shape.Straight || len(shape.Kinks) == 0 || len(shape.Kinks) > 2 {
		return false
	}
	_, before := shape.At(shape.Kinks[0])
	// A ramp divides by its slope, which must not strain float32's range.
	rise := math.Abs(pieceAfter(shape, 0).Slope)
	levelsOff := len(shape.Kinks) == 1 || pieceAfter(shape, 1).Slope == 0
	return before == 0 && rise > 1e-6 && rise < 1e6 && levelsOff
}

func straight(shape model.Shape) kernel.Unit {
	if IsRamp(shape) {
		end := math.Inf(1)
		if len(shape.Kinks) == 2 {
			end = shape.Kinks[1]
		}
		return kernel.NewRamp(pieceAfter(shape, 0), end)
	}
	var pieces []kernel.Piece
	first := shape.Kinks[0]
	value, slope := shape.At(first)
	if slope != 0 {
		pieces = append(pieces, kernel.Piece{From: math.Inf(-1), Slope: slope, Offset: value - float64(slope*first)})
	}
	for i := range shape.Kinks {
		pieces = append(pieces, pieceAfter(shape, i))
	}
	return kernel.NewPiecewise(value, pieces...)
}

// pieceAfter is the straight piece that begins at a kink.
func pieceAfter(shape model.Shape, kink int) kernel.Piece {
	from := shape.Kinks[kink]
	inside := from + max(math.Abs(from), 1)
	if kink+1 < len(shape.Kinks) {
		inside = (from + shape.Kinks[kink+1]) / 2
	}
	value, _ := shape.At(from)
	_, slope := shape.At(inside)
	return kernel.Piece{From: from, Slope: slope, Offset: value - float64(slope*from)}
}

// oddFunction is a function that rises from −1 to 1, for which the kernels have a form of their own.
type oddFunction struct {
	table func(centre, height, rate float64) kernel.Unit
	slope float64 // at 0
}

var oddFunctions = []oddFunction{{kernel.NewTanh, 1}, {kernel.NewErf, 2 / math.SqrtPi}}

// guess tabulates the centre + height·f(rate·z) that agrees with σ at 0 and far out.
func (f oddFunction) guess(shape model.Shape) kernel.Unit {
	const farOut = 500
	centre, slope := shape.At(0)
	top, _ := shape.At(farOut)
	height := top - centre
	return f.table(centre, height, slope/(height*f.slope))
}
