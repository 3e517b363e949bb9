package model

import (
	"fmt"
	"math"
	"slices"
	"sort"
	"sync"

	"github.com/meanfield/meanfield/internal/numeric"
	"github.com/meanfield/meanfield/pkg/formula"
)

// This file finds the Shape of an activation that is typed as a formula, by looking at it on a grid.

const (
	// gridReach is how far the grid goes. Beyond it, formulas such as log(1+exp(z)) overflow.
	gridReach = 512
	// gridPoints on each side of 0 lie 0.002 apart near 0, and 0.2% apart far out.
	gridPoints = 3500
	// maxKinks is far above any activation in use, and bounds the work of those who go by them.
	maxKinks = 64
	// maxGrowth is the greatest power that is told from an exponential.
	maxGrowth = 64
	// rounding is the relative difference below which two slopes, or the two sides of a kink, count as equal.
	rounding = 1e-12
)

var grid = sync.OnceValue(func() []float64 {
	points := make([]float64, 2*gridPoints+1)
	for i := range points {
		points[i] = math.Sinh(math.Asinh(gridReach) * float64(i-gridPoints) / gridPoints)
	}
	return points
})

// shapes remembers each formula's Shape, since every run of a sweep asks for it again.
var shapes sync.Map

func formulaShape(text string) (Shape, error) {
	known, found := shapes.Load(text)
	if found {
		return known.(Shape), nil
	}
	shape, err := describe(text)
	if err != nil {
		return Shape{}, err
	}
	shapes.Store(text, shape)
	return shape, nil
}

func describe(text string) (Shape, error) {
	f, err := formula.Parse(text, "z")
	if err != nil {
		return Shape{}, err
	}
	shape := Shape{At: f.Derivative, Kinks: kinksOf(f), formula: f}
	if len(shape.Kinks) > maxKinks {
		return Shape{}, fmt.Errorf("the activation has %d kinks; the limit is %d", len(shape.Kinks), maxKinks)
	}
	err = shape.checkContinuous()
	if err != nil {
		return Shape{}, err
	}
	coefficients := f.Polynomial()
	if coefficients != nil {
		return polynomialShape(coefficients)
	}
	shape.Straight = shape.straight()
	shape.Growth = shape.growth()
	return shape, nil
}

// kinksOf finds where the argument of a relu, or the like, changes sign.
func kinksOf(f *formula.Formula) (kinks []float64) {
	// The ends catch a straight piece that meets another far outside the grid.
	points := slices.Concat([]float64{-math.MaxFloat32}, grid(), []float64{math.MaxFloat32})
	z := make([]float64, 1)
	for _, argument := range f.Kinks() {
		side := func(at float64) float64 {
			z[0] = at
			value := argument(z)
			if value == 0 || math.IsNaN(value) {
				return 0
			}
			return math.Copysign(1, value)
		}
		for i, right := range points[1:] {
			left := points[i]
			switch {
			case side(left) == side(right):
			case side(left) == 0:
				kinks = append(kinks, edge(right, left, side))
			default:
				kinks = append(kinks, edge(left, right, side))
			}
		}
	}
	slices.Sort(kinks)
	return slices.CompactFunc(kinks, func(a, b float64) bool { return math.Abs(a-b) <= rounding*max(math.Abs(a), 1) })
}

// edge bisects for the first point, on the way from inside to outside, whose side differs from that of inside.
func edge(inside, outside float64, side func(float64) float64) float64 {
	own := side(inside)
	_, first := numeric.Bisect(inside, outside, func(z float64) bool { return side(z) == own })
	if math.Abs(first) < math.SmallestNonzeroFloat32 {
		return 0
	}
	return first
}

// checkContinuous refuses what has no gradient to follow.
func (s Shape) checkContinuous() error {
	for _, z := range grid() {
		value, slope := s.At(z)
		if math.IsNaN(value+slope) || math.IsInf(value+slope, 0) {
			return fmt.Errorf("the activation or its slope is not finite at z = %.4g", z)
		}
	}
	for _, z := range s.Kinks {
		step := rounding * max(math.Abs(z), 1)
		left, leftSlope := s.At(z - step)
		right, rightSlope := s.At(z + step)
		if math.Abs(right-left) > 2*step*(math.Abs(leftSlope)+math.Abs(rightSlope)+math.Abs(left)+1) {
			return fmt.Errorf("the activation jumps at z = %.4g, so it has no gradient there", z)
		}
	}
	return nil
}

// growth compares the size of σ on the whole grid with that on its inner half.
func (s Shape) growth() float64 {
	if s.Straight {
		// The last kink may lie beyond the grid.
		_, left := s.At(-math.MaxFloat32)
		_, right := s.At(math.MaxFloat32)
		if left == 0 && right == 0 {
			return 0
		}
		return 1
	}
	var inner, whole float64
	for _, z := range grid() {
		value, _ := s.At(z)
		whole = max(whole, math.Abs(value))
		if math.Abs(z) <= gridReach/2 {
			inner = max(inner, math.Abs(value))
		}
	}
	if whole == 0 {
		return 0
	}
	power := math.Round(math.Log2(whole / inner))
	if power > maxGrowth {
		return math.Inf(1)
	}
	return power
}

func (s Shape) straight() bool {
	points := grid()
	for i, right := range points[1:] {
		left := points[i]
		_, leftSlope := s.At(left)
		_, rightSlope := s.At(right)
		samePiece := sort.SearchFloat64s(s.Kinks, left) == sort.SearchFloat64s(s.Kinks, right)
		if samePiece && math.Abs(rightSlope-leftSlope) > rounding*math.Abs(leftSlope) {
			return false
		}
	}
	return true
}
