package trained

import (
	"cmp"
	"context"
	"io"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/dense"
	"github.com/meanfield/meanfield/internal/npy"
	"github.com/meanfield/meanfield/internal/team"
	"github.com/meanfield/meanfield/pkg/model"
)

const (
	// chunkNumbers bounds the particles that are in memory at once.
	chunkNumbers = 1 << 20
	// chunkTerms is the most products of a particle and a coordinate of x between two checks of the context.
	chunkTerms = 1 << 33
	// drawStride is what limit.Solution.Sample wants its spans to start at multiples of.
	drawStride = 1024
)

// Predict returns the network's ŷ for each x, which are standardised and lie one after another. Each ŷ has
// Outputs numbers.
func (r *Result) Predict(ctx context.Context, x []float64) ([]float64, error) {
	if r.NoNetwork != nil {
		return nil, r.NoNetwork
	}
	pool := team.New(r.threads)
	defer pool.Close()
	layer, err := dense.New(r.model.Activation, pool)
	if err != nil {
		return nil, err
	}
	points, width := dense.NewPoints(x, r.model.Layout()), r.model.Layout().Width()
	total, part := make([]float64, points.Len()*r.Outputs), make([]float64, points.Len()*r.Outputs)
	chunkRows := max(min(chunkNumbers/width, chunkTerms/len(x)), drawStride)
	for rows, err := range npy.Read(r.particles, r.n, width, chunkRows) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		layer.Predict(part, points, rows, nil)
		floats.AddScaled(total, r.model.Alpha()*float64(len(rows)/width)/float64(r.n), part)
	}
	return total, nil
}

// PredictLimit is Predict for the limit.
func (r *Result) PredictLimit(ctx context.Context, x []float64) ([]float64, error) {
	if r.NoLimit != nil {
		return nil, r.NoLimit
	}
	state, err := r.solution.At(ctx, r.T)
	if err != nil {
		return nil, err
	}
	return state.Predict(ctx, x)
}

// Draws writes independent draws from the limit's law as a .npy file, and tells done how many it has made.
func (r *Result) Draws(ctx context.Context, count int, seed uint64, done func(int)) func(io.Writer) error {
	width := r.model.Layout().Width()
	size := max(chunkNumbers/width/drawStride, 1) * drawStride
	return npy.Write(count, width, func(yield func([]float64, error) bool) {
		for from := 0; from < count; from += size {
			span := model.Span{From: from, To: min(from+size, count)}
			if !yield(r.solution.Sample(ctx, r.T, seed, span)) {
				return
			}
			done(span.To)
		}
	})
}
