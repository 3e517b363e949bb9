package limit

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// The particles are far from 0, so E‖w‖² has a larger error than a prediction or a tracer.
func TestPredictionsAndTracersHaveErrorsOfTheirOwn(t *testing.T) {
	const count = 64
	m := newModel(table(20, 6), model.Activation{Kind: model.Tanh}, "aw", 8)
	m.N = count
	x, _ := must(m.Samples(samples.Training)).Rows(0, count)
	var predictions, tracers [2][]float64
	var coarse Point
	for k, tolerance := range []float64{1e-3, 0.03} {
		s := solve(t, m, []float64{1}, Options{Tolerance: tolerance, Effort: 0.05})
		predictions[k] = must(must(s.At(t.Context(), 1)).Predict(t.Context(), x))
		tracers[k], coarse = must(s.Trace(t.Context(), m.StartRows(model.Span{To: count})))[0], s.Points[0]
	}
	tracerError := 0.0
	floats.Sub(tracers[0], tracers[1])
	for row := range slices.Chunk(tracers[0], m.Width()) {
		tracerError += floats.Norm(row, 2) / count
	}
	for name, errs := range map[string][2]float64{
		"prediction": {coarse.PredictionError, floats.Distance(predictions[0], predictions[1], 2) / math.Sqrt(count)},
		"tracer":     {coarse.TracerError, tracerError},
	} {
		if !(errs[0] > errs[1]/2 && errs[0] < 2*errs[1]) {
			t.Errorf("a %s is off by %.2g; the estimate is %.2g, and the means' %.2g",
				name, errs[1], errs[0], coarse.MeanError)
		}
	}
}
