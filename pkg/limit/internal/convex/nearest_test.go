package convex

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

func TestNearestPointsOfSimpleHulls(t *testing.T) {
	job := work.NewJob(t.Context(), 1)
	defer job.Close()
	for name, c := range map[string]struct {
		points [][]float64
		want   []float64
	}{
		"one point":       {[][]float64{{3, 4}}, []float64{3, 4}},
		"a corner":        {[][]float64{{2, 3}, {1, 1}, {3, 1}}, []float64{1, 1}},
		"an edge":         {[][]float64{{0, 2}, {1, 0}, {5, 5}}, []float64{0.8, 0.4}},
		"a face":          {[][]float64{{3, 0, 0}, {0, 3, 0}, {0, 0, 3}}, []float64{1, 1, 1}},
		"the origin":      {[][]float64{{1, 1}, {-2, 1}, {0, -3}}, []float64{0, 0}},
		"repeated points": {[][]float64{{1, 1}, {1, 1}, {-1, 1}, {-1, 1}, {3, 1}}, []float64{0, 1}},
		"a far point":     {[][]float64{{1, 1}, {-1e8, 1}}, []float64{0, 1}},
	} {
		if got := Nearest(job, c.points).Point; !floats.EqualApprox(got, c.want, 1e-7) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

// A point p of a hull is the nearest to the origin exactly if ⟨p, q − p⟩ ≥ 0 for every given point q.
func TestRandomHullsMeetTheOptimalityCondition(t *testing.T) {
	job, random := work.NewJob(t.Context(), 1), rand.New(rand.NewPCG(1, 2))
	defer job.Close()
	for trial := range 300 {
		dim, shift, points := 1+random.IntN(12), 2*random.Float64(), make([][]float64, 1+random.IntN(60))
		for i := range points {
			for range dim {
				points[i] = append(points[i], shift+random.NormFloat64())
			}
		}
		got, mixed := Nearest(job, points), make([]float64, dim)
		for k, i := range got.Indices {
			floats.AddScaled(mixed, got.Weights[k], points[i])
		}
		convex := floats.Min(got.Weights) >= 0 && math.Abs(floats.Sum(got.Weights)-1) < 1e-12
		if !convex || !floats.EqualApprox(mixed, got.Point, 1e-12) {
			t.Errorf("trial %d: %+v is no convex combination of the points", trial, got)
		}
		for _, q := range points {
			if slope := floats.Dot(got.Point, q) - floats.Dot(got.Point, got.Point); slope < -1e-10 {
				t.Errorf("trial %d: the norm still falls towards %v, at the rate %g", trial, q, slope)
			}
		}
	}
}
