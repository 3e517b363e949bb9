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
	if err := sampled.Extend(ctx, e, count, func(model.Span, []float64) {}); err != nil {
		return 0, 0, err
	}
	risk, se = sampled.Estimate()
	return risk, se, nil
}

// Evaluator is the part of an Engine that predicts on held-out samples.
type Evaluator interface {
	Evaluate(ctx context.Context, first, count int, out *Outcome) error
}

// SampledRisk is an estimate of one network's risk, to which more samples can be added. A copy goes on by itself.
type SampledRisk struct {
	// Samples are the held-out samples. Under the square loss their labels lack the noise, which only adds its
	// variance to the risk and so need not be sampled.
	Samples *samples.Stream
	// Population is the number of a table's rows, which come without replacement. For other data it is +Inf.
	Population float64

	model         *model.Model
	noiseVariance float64
	loss          running.Mean
}

// NewSampledRisk begins with no samples.
func NewSampledRisk(m *model.Model) (r SampledRisk, err error) {
	r = SampledRisk{Population: math.Inf(1), model: m}
	noiseless := *m
	switch {
	case m.Data.IsTable():
		r.Population = float64(len(m.Data.Table.Y))
	case m.Data.HasTarget() && m.Loss == model.Square:
		r.noiseVariance, noiseless.Data.Noise = m.Data.Noise*m.Data.Noise, 0
	}
	r.Samples, err = noiseless.Samples(samples.HeldOut)
	return r, err
}

// Loss is the loss at a label of the Samples, averaged over the noise that the label lacks.
func (r *SampledRisk) Loss(y, prediction float64) float64 {
	return r.model.Loss.At(y, prediction) + r.noiseVariance
}

// Available cuts a number of samples to those that there are.
func (r *SampledRisk) Available(count int) int { return int(min(float64(count), r.Population)) }

// Extend evaluates the network on further samples, until it has seen count of them or all that there are. It shows
// the new predictions to visit, a span of samples at a time.
func (r *SampledRisk) Extend(
	ctx context.Context, e Evaluator, count int, visit func(span model.Span, predictions []float64),
) error {
	m, unseen := r.model, model.Span{From: r.loss.Count(), To: r.Available(count)}
	var out Outcome
	for span := range unseen.Chunks(max(m.Width(), minSampleWidth)) {
		if err := e.Evaluate(ctx, span.From, span.Len(), &out); err != nil {
			return err
		}
		_, labels := r.Samples.Rows(int64(span.From), span.Len())
		predictions := make([]float64, span.Len())
		for k, y := range labels {
			predictions[k] = out.Prediction(k, m)
			r.loss.Add(r.Loss(y, predictions[k]))
		}
		visit(span, predictions)
	}
	return nil
}

// Estimate returns the risk and its standard error.
func (r *SampledRisk) Estimate() (risk, se float64) { return r.loss.Estimate(r.Population) }
