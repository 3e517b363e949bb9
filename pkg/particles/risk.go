package particles

import (
	"context"
	"math"

	"github.com/meanfield/meanfield/internal/running"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// minSampleWidth keeps a call to the engine short, and its answer small, in few dimensions too.
const minSampleWidth = 16

// Risk estimates R = E ℓ(y,ŷ), with its standard error, on count held-out samples. For a table
// those are distinct rows; if it has no more than count, the risk is exact. A plain sample may miss rare large losses,
// and its standard error then misses them too. The Ruler of package compare looks for those.
func Risk(ctx context.Context, m *model.Model, e Evaluator, count int) (risk, se float64, err error) {
	sampled, err := NewSampledRisk(m)
	if err != nil {
		return 0, 0, err
	}
	var loss running.Mean
	err = sampled.Predict(ctx, e, model.Span{To: sampled.Available(count)}, func(span model.Span, predicted []float64) {
		labels, k := sampled.Samples.Labels(int64(span.From), span.Len()), m.Outputs()
		for at := 0; at < len(labels); at += k {
			loss.Add(sampled.Loss(labels[at:][:k], predicted[at:][:k]))
		}
	})
	risk, se = loss.Estimate(sampled.Population)
	return risk, se, err
}

// Evaluator is the part of an Engine that predicts on held-out samples.
type Evaluator interface {
	Evaluate(ctx context.Context, first, count int, out *Outcome) error
}

// SampledRisk is the samples and the loss from which a model's risk is estimated.
type SampledRisk struct {
	// Samples are the held-out samples. Under the square loss their labels lack the noise, which only adds its
	// variance to the risk and so need not be sampled.
	Samples *samples.Stream
	// Population is the number of a table's rows, which come without replacement. For other data it is +Inf.
	Population float64

	model         *model.Model
	noiseVariance float64
}

// NewSampledRisk opens the held-out samples.
func NewSampledRisk(m *model.Model) (r SampledRisk, err error) {
	r = SampledRisk{Population: math.Inf(1), model: m}
	noiseless := *m
	switch {
	case m.Data.IsTable():
		r.Population = float64(m.Data.Rows())
	case m.Data.HasTarget() && m.Loss == model.Square:
		r.noiseVariance, noiseless.Data.Noise = m.Data.Noise*m.Data.Noise, 0
	}
	r.Samples, err = noiseless.Samples(samples.HeldOut)
	return r, err
}

// Loss is the loss at one of the Samples, averaged over the noise that its label lacks.
func (r *SampledRisk) Loss(y, prediction []float64) float64 {
	return r.model.Loss.Of(y, prediction) + r.noiseVariance
}

// Available cuts a number of samples to those that there are.
func (r *SampledRisk) Available(count int) int { return int(min(float64(count), r.Population)) }

// Predict evaluates a network on some of the samples, and shows the predictions to visit, a span at a time. A sample
// has one for each output.
func (r *SampledRisk) Predict(
	ctx context.Context, e Evaluator, all model.Span, visit func(span model.Span, predictions []float64),
) error {
	var out Outcome
	for span := range all.Chunks(max(r.model.Width(), minSampleWidth)) {
		if err := e.Evaluate(ctx, span.From, span.Len(), &out); err != nil {
			return err
		}
		predictions := make([]float64, len(out.Sums))
		out.Predictions(predictions, r.model)
		visit(span, predictions)
	}
	return nil
}
