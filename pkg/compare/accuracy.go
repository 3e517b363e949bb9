package compare

import (
	"context"
	"math"

	"github.com/meanfield/meanfield/internal/running"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
)

const (
	// The limit's accuracy is sampled for about accuracySeconds, with a number of samples within these bounds.
	accuracySeconds                        = 0.03
	minAccuracySamples, maxAccuracySamples = 1 << 12, 1 << 16
	// ErrorMargin turns a standard error into an error that holds, as those of the limit do.
	ErrorMargin = 3
	// A class that unseenSamples would fall into on average is missed less than once in a hundred times.
	unseenSamples = 5
)

// Accuracy is the limit's at its i-th time. Its error has that of the solver and that of sampling. It needs
// Options.Classes.
func (l *Limit) Accuracy(ctx context.Context, i int) (limit.Estimate, error) {
	now, err := l.snapshotAt(ctx, i)
	if err != nil {
		return limit.Estimate{}, err
	}
	return now.accuracy, nil
}

// AccuracyOn is the accuracy of the limit's predictions for some labels, at its i-th time.
func (l *Limit) AccuracyOn(i int, labels, predictions []float64) limit.Estimate {
	t := l.newTally(l.Points[i])
	for k, y := range labels {
		t.add(y, predictions[k])
	}
	return t.estimate(float64(len(labels)))
}

// tally scores predictions of the limit. One that lies within its own error of the midpoint of the classes is
// undecided. It counts half, as a tie does, and may then be off by a half.
type tally struct {
	classes  []float64
	doubt    float64  // how far a prediction may be off
	constant *float64 // the prediction everywhere, if symmetry gives it exactly

	correct, undecided running.Mean
}

func (l *Limit) newTally(point limit.Point) *tally {
	t := &tally{classes: l.options.Classes, doubt: point.PredictionBound()}
	if start, known := l.ConstantStart(); known && point.T == 0 {
		t.constant = &start
	}
	return t
}

func (t *tally) add(y, prediction float64) {
	middle, undecided := midpoint(t.classes), 0.0
	if t.constant != nil {
		prediction = *t.constant
	} else if math.Abs(prediction-middle) <= t.doubt {
		prediction, undecided = middle, 1
	}
	t.correct.Add(Correct(t.classes, y, prediction))
	t.undecided.Add(undecided)
}

// estimate takes the predictions as drawn from a population of the given size.
func (t *tally) estimate(population float64) limit.Estimate {
	accuracy, se := t.correct.Estimate(population)
	undecided, _ := t.undecided.Estimate(population)
	e, count := limit.Estimate{Value: accuracy, Error: undecided/2 + ErrorMargin*se}, float64(t.correct.Count())
	allTie := t.constant != nil && *t.constant == midpoint(t.classes)
	if count < population && !allTie {
		e.Error += unseenSamples / count
	}
	return e
}

// addAccuracy scores a snapshot on samples of the data. As a control variate it gets the accuracy of the computed
// predictions just as they are, since a network's difference is taken from those.
func (l *Limit) addAccuracy(ctx context.Context, now *snapshot) error {
	// The limit must not depend on the user's seed, nor share its samples with a run, so it has a seed of its own.
	unseeded := *l.model
	unseeded.SampleSeed = new(^uint64(0))
	h, err := newHeldOut(&unseeded, l.options.Classes)
	if err != nil {
		return err
	}
	count := len(now.fitted)
	if count == 0 {
		count = int(min(max(accuracySeconds/l.Costs().Predict, minAccuracySamples), maxAccuracySamples))
	}
	var computed running.Mean
	t := l.newTally(now.point)
	for span := range (model.Span{To: h.risk.Available(count)}).Chunks(l.model.Width()) {
		b := h.batch(span)
		predictions, err := now.predict(ctx, b)
		if err != nil {
			return err
		}
		for k, prediction := range predictions {
			computed.Add(Correct(h.classes, b.noisyY[k], prediction))
			t.add(b.noisyY[k], prediction)
		}
	}
	now.means, now.accuracy = append(now.means, h.estimate(average{sampled: computed})), t.estimate(h.risk.Population)
	return nil
}
