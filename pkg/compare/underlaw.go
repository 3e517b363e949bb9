package compare

import (
	"cmp"
	"context"
	"math"

	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// This file scores a network or a limit that was trained on a finite sample, under the law that the sample came from.

const (
	// The limit is scored for about lawSeconds times its effort, on a number of samples within these bounds.
	lawSeconds                   = 0.1
	minLawSamples, maxLawSamples = 1 << 12, 1 << 17
	// lawParticles is the most draws from the limit that the wide draws follow.
	lawParticles = 256
)

// UnderLaw estimates a network's risk and accuracy under a data law, from count samples and the tails that those may
// miss.
func (r *Ruler) UnderLaw(ctx context.Context, network Network, law samples.Law, count int) (Reading, error) {
	wide, err := wideLawOf(withLaw(r.heldOut.model, law), r.Classes)
	if err != nil {
		return Reading{}, err
	}
	tails, err := wide.around(ctx, network)
	if err != nil {
		return Reading{}, err
	}
	return wide.score(tails, count, func(x []float64) ([]float64, error) { return r.Predict(ctx, network, x) })
}

// UnderLaw estimates the limit's risk and accuracy under a data law, at its i-th time. The error of the risk is that of
// sampling alone. The accuracy is zero without classes.
func (l *Limit) UnderLaw(ctx context.Context, law samples.Law, i int) (risk, accuracy limit.Estimate, err error) {
	// The limit must depend neither on N nor on the user's seed.
	m, now := withLaw(l.model, law), &snapshot{point: l.Points[i]}
	m.N, m.SampleSeed = lawParticles, new(^uint64(0))
	wide, err := wideLawOf(m, nil)
	if err != nil {
		return risk, accuracy, err
	}
	now.state, err = l.At(ctx, now.point.T)
	if err != nil {
		return risk, accuracy, err
	}
	// This fails if a draw runs off to infinity. The wide draws then follow the target's directions alone.
	draws, _ := l.Sample(ctx, now.point.T, 0, model.Span{To: min(m.N, wide.particles)})
	count := cmp.Or(l.Effort, 1) * min(lawSeconds/l.Costs().Predict, maxLawSamples)
	predict := func(x []float64) ([]float64, error) { return now.state.Predict(ctx, x) }
	reading, err := wide.score(wide.along(draws), max(int(count), minLawSamples), predict)
	risk = limit.Estimate{Value: reading.Risk.Value, Error: ErrorMargin * reading.Risk.SE}
	if err == nil && l.options.Classes != nil {
		err = NewLimit(m, l.Solution, l.options).addAccuracy(ctx, now)
	}
	return risk, now.accuracy, err
}

// withLaw returns a model with other data. It lacks the means over the data, which belong to the training rows.
func withLaw(m *model.Model, law samples.Law) *model.Model {
	other := *m
	other.Data, other.DataMeans = law, nil
	return &other
}

func wideLawOf(m *model.Model, classes []float64) (wideLaw, error) {
	h, err := newHeldOut(m, classes)
	if err != nil {
		return wideLaw{}, err
	}
	shape, err := m.Activation.Shape()
	if err != nil {
		return wideLaw{}, err
	}
	return newWideLaw(h, shape.Growth)
}

// score averages over at least count held-out samples and their tails, as a Probe does, but for any predictor.
func (l *wideLaw) score(tails tails, count int, predict func(x []float64) ([]float64, error)) (Reading, error) {
	p := &Probe{Ruler: &Ruler{heldOut: l.heldOut}, means: make([]average, l.means()), exact: Estimate{SE: math.Inf(1)}}
	count = max(count, l.least)
	add := func(to *evaluated, b *batch) error {
		predictions, err := predict(b.x)
		if err == nil {
			p.add(to, 0, b, predictions)
		}
		return err
	}
	for span := range (model.Span{To: count}).Pieces(predictedAtOnce(l.model)) {
		b := l.batch(span)
		b.weights = tails.weigh(span)
		if err := add(&p.onSamples, b); err != nil {
			return Reading{}, err
		}
	}
	for span := range (model.Span{To: tails.count(count)}).Pieces(predictedAtOnce(l.model)) {
		if err := add(&p.onTails, tails.batch(span)); err != nil {
			return Reading{}, err
		}
	}
	return p.Reading(), nil
}
