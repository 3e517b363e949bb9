package compare

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/dense"
)

// Predict returns a network's ŷ at points of your own, given row by row. Each gets a number for each output.
func (r *Ruler) Predict(ctx context.Context, network Network, x []float64) ([]float64, error) {
	m, workers := r.heldOut.model, newPool(r.Threads)
	defer workers.Close()
	layer, err := dense.New(m.Activation, workers.Team)
	if err != nil {
		return nil, err
	}
	points := dense.NewPoints(x, m.Layout())
	predictions, means := make([]float64, points.Len()*m.Outputs()), make([]float64, points.Len()*m.Outputs())
	err = eachChunk(ctx, network, m.N, m.Width(), func(rows []float64) error {
		layer.Predict(means, points, rows, nil)
		share := float64(len(rows)/m.Width()) / float64(m.N)
		floats.AddScaled(predictions, m.Alpha()*share, means)
		return ctx.Err()
	})
	return predictions, err
}
