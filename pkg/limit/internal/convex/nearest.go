// Package convex finds the point of a convex hull that is nearest to the origin, by Wolfe's method.
package convex

import (
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// Mixture is a convex combination of some of the given points.
type Mixture struct {
	Indices []int
	Weights []float64
	Point   []float64
}

// Nearest returns the mixture of the points that has the least norm.
func Nearest(job *work.Job, points [][]float64) Mixture {
	const maxRounds, termCost = 500, 0.3 * work.Nanosecond
	norms := make([]float64, len(points))
	for i, point := range points {
		norms[i] = floats.Norm(point, 2)
	}
	first := floats.MinIdx(norms)
	best := Mixture{[]int{first}, []float64{1}, points[first]}
	for range maxRounds {
		job.Spent += termCost * float64(len(best.Point)*(len(points)+8*len(best.Indices)*len(best.Indices)))
		square := floats.Dot(best.Point, best.Point)
		entering, steepest := -1, 1e-13
		for i, point := range points {
			// Dividing by the length keeps far points from winning by their size alone.
			if gain := (square - floats.Dot(best.Point, point)) / (1 + norms[i]); gain > steepest {
				entering, steepest = i, gain
			}
		}
		if entering < 0 || job.Err() != nil {
			break
		}
		next := settle(points, append(slices.Clone(best.Indices), entering), append(slices.Clone(best.Weights), 0))
		if next.Point == nil || !(floats.Dot(next.Point, next.Point) < square) {
			break
		}
		best = next
	}
	return best
}

// settle moves the weights towards the nearest point of the affine hull, dropping each that reaches 0.
func settle(points [][]float64, indices []int, weights []float64) Mixture {
	for {
		goal := affineNearest(points, indices)
		if goal == nil {
			return Mixture{}
		}
		share, leaving := 1.0, -1
		for i, weight := range goal {
			if weight < 0 && weights[i]/(weights[i]-weight) < share {
				share, leaving = weights[i]/(weights[i]-weight), i
			}
		}
		for i := range weights {
			weights[i] += share * (goal[i] - weights[i])
		}
		if leaving < 0 {
			break
		}
		indices, weights = slices.Delete(indices, leaving, leaving+1), slices.Delete(weights, leaving, leaving+1)
	}
	point := make([]float64, len(points[0]))
	for i, index := range indices {
		floats.AddScaled(point, weights[i], points[index])
	}
	return Mixture{indices, weights, point}
}

// affineNearest returns the weights, with sum 1, of least norm. They are those that best fit
// (0, …, 0, 1) by the points with a 1 appended, rescaled. It returns nil if the points are dependent.
func affineNearest(points [][]float64, indices []int) []float64 {
	size := len(points[0]) + 1
	if len(indices) > size {
		return nil
	}
	columns, aim := mat.NewDense(size, len(indices), nil), mat.NewVecDense(size, nil)
	scales := make([]float64, len(indices))
	for j, index := range indices {
		column := append(slices.Clone(points[index]), 1)
		scales[j] = 1 / floats.Norm(column, 2)
		floats.Scale(scales[j], column)
		columns.SetCol(j, column)
	}
	aim.SetVec(size-1, 1)
	var fit mat.VecDense
	if fit.SolveVec(columns, aim) != nil {
		return nil
	}
	floats.Mul(scales, fit.RawVector().Data)
	floats.Scale(1/floats.Sum(scales), scales)
	return scales
}
