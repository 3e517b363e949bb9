package descend

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/pkg/sgd"
)

// Batch measures the variance of a mini-batch gradient at each batch size.
type Batch struct {
	Terms       int64  `json:"terms" default:"200" help:"n, the terms of the sum."`
	Draws       int64  `json:"draws" default:"20000" help:"Batches drawn at each size."`
	Replacement bool   `json:"replacement" help:"Let a batch repeat terms, to break a hypothesis."`
	Seed        uint64 `json:"seed" default:"1" help:"Seed of all random numbers."`
}

// Help implements Study.
func (*Batch) Help() string { return example("batch --terms 50") }

// Validate implements Study.
func (s *Batch) Validate() error {
	return errors.Join(within("terms", s.Terms, 2, 1e7), within("draws", s.Draws, 1000, 1e7),
		affordable("--terms × --draws", s.Terms, s.Draws))
}

// Measure implements Study.
func (s *Batch) Measure(ctx context.Context) (*Outcome, error) {
	o := newOutcome("batch", "The variance of a mini-batch", s, "batch", "variance", "variance_se", "predicted")
	o.assume(!s.Replacement, "a batch may repeat terms")
	sum := newPoints(s.Terms, straight, 1, stream(s.Seed))
	mean, gradient, single := make([]float64, 2), make([]float64, 2), 0.0
	sum.Gradient(mean, batchPoint)
	for i := range sum.Terms() {
		sum.MeanGradient(gradient, batchPoint, []int{i})
		single += squaredDistance(gradient, mean) / float64(s.Terms)
	}
	o.setting = []string{fmt.Sprintf(
		"The sum is least squares on n = %d points of a noisy line. Summed over all of them, the variance of "+
			"one term's gradient is σ² = %s. Each point averages %d batches.",
		s.Terms, figure.Number(single), s.Draws)}

	sizes := logSpaced(s.Terms, 6)
	var measured estimates
	var predicted, independent []float64
	worst := 0.0
	for i, size := range sizes {
		squares, err := s.errors(ctx, sum, mean, int(size))
		if err != nil {
			return nil, err
		}
		measured.add(squares)
		want := single * sgd.BatchVariance(sum.Terms(), int(size))
		predicted, independent = append(predicted, want), append(independent, single/float64(size))
		worst = max(worst, math.Abs(measured.mean[i]-want)/(measured.se[i]+1e-12*single))
		o.record(size, measured.mean[i], measured.se[i], want)
	}
	o.claim("a batch of m distinct terms has (n−m)/(m(n−1)) times the variance of one term", worst <= 5,
		"the largest miss is %s standard errors, and 5 are allowed", figure.Number(worst))
	x := reals(sizes)
	o.figures = []figure.Figure{{
		Name: "variance", Title: "Variance against batch size", X: logAxis("batch size m"), Y: logAxis("E‖g − ∇f‖²"),
		Caption: "At m = n the batch is the whole sum: its variance is 0, which a log axis cannot show.",
		Layers: []figure.Layer{figure.Line{Legend: "σ²/m, with repeats", X: x, Y: independent, Color: figure.Grey},
			bound("σ²(n−m)/(m(n−1))", x, predicted), measured.points("measured", x, figure.Blue)},
	}}
	return o, nil
}

// batchPoint is where the gradients are taken.
var batchPoint = []float64{1.5, 0.5}

// errors returns ‖g − ∇f‖² for each of many batches.
func (s *Batch) errors(ctx context.Context, sum *points, mean []float64, size int) ([]float64, error) {
	sampling := sgd.Distinct
	if s.Replacement {
		sampling = sgd.Replacement
	}
	oracle, err := sgd.NewBatch(sum, size, sampling, stream(s.Seed, size))
	if err != nil {
		return nil, err
	}
	squares, gradient := make([]float64, s.Draws), make([]float64, 2)
	for i := 0; i < len(squares) && ctx.Err() == nil; i++ {
		oracle.Gradient(gradient, batchPoint)
		squares[i] = squaredDistance(gradient, mean)
	}
	return squares, ctx.Err()
}

func squaredDistance(a, b []float64) float64 {
	return (a[0]-b[0])*(a[0]-b[0]) + (a[1]-b[1])*(a[1]-b[1])
}
