package compare

import (
	"cmp"
	"context"
	"math"

	"github.com/meanfield/meanfield/internal/running"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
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

// HasClasses reports whether a model has an accuracy. Its labels are then one-hot, or take the two given values.
func HasClasses(m *model.Model, classes []float64) bool { return m.Data.Classes || classes != nil }

// Correct is what one sample gives to the accuracy. For labels of two values it is 1 if the prediction lies on the
// label's side of their midpoint, ½ if it lies on the midpoint, and otherwise 0. Without such classes the label is
// one-hot, and the largest output counts.
func Correct(classes, y, prediction []float64) float64 {
	if classes == nil {
		return model.Accuracy(y, prediction)
	}
	middle := midpoint(classes)
	return float64(1+cmp.Compare(y[0], middle)*cmp.Compare(prediction[0], middle)) / 2
}

func midpoint(classes []float64) float64 { return (classes[0] + classes[1]) / 2 }

// Accuracy is the limit's at its i-th time. Its error has that of the solver and that of sampling. It needs
// [HasClasses] to hold.
func (l *Limit) Accuracy(ctx context.Context, i int) (limit.Estimate, error) {
	now, err := l.snapshotAt(ctx, i)
	if err != nil {
		return limit.Estimate{}, err
	}
	return now.accuracy, nil
}

// AccuracyOn is the accuracy of the limit's predictions for some labels, at its i-th time.
func (l *Limit) AccuracyOn(i int, labels, predictions []float64) limit.Estimate {
	t, outputs := l.newTally(l.Points[i]), l.model.Outputs()
	for at := 0; at < len(labels); at += outputs {
		t.add(labels[at:][:outputs], predictions[at:][:outputs])
	}
	return t.estimate(float64(len(labels) / outputs))
}

// tally scores predictions of the limit. One is undecided if its own error could make it either right or wrong.
type tally struct {
	classes []float64
	// doubt is how far a prediction may be off or, with one-hot labels, the difference of two of its outputs.
	doubt float64
	// constant is scored in place of every prediction, if symmetry gives their score exactly.
	constant []float64
	allTie   bool

	correct running.Mean
	// What the accuracy would gain if all undecided predictions were right, and lose if all were wrong.
	gain, loss running.Mean
}

func (l *Limit) newTally(point limit.Point) *tally {
	t := &tally{classes: l.options.Classes, doubt: point.PredictionBound()}
	if outputs := l.model.Outputs(); outputs > 1 {
		t.doubt *= math.Sqrt(2 / float64(outputs)) // the bound is on the norm of all outputs' errors
		if point.T == 0 && l.model.Init.Rows == nil {
			t.constant, t.allTie = make([]float64, outputs), true // every entry of a starts from the same law
		}
	} else if start, known := l.ConstantStart(); known && point.T == 0 {
		t.constant, t.allTie = []float64{start}, start == midpoint(t.classes)
	}
	return t
}

func (t *tally) add(y, prediction []float64) {
	if t.constant != nil {
		prediction = t.constant
	}
	correct, gain, loss := Correct(t.classes, y, prediction), 0.0, 0.0
	if t.constant == nil && t.undecided(y, prediction) {
		if t.classes != nil {
			correct = 0.5 // between two classes, it is scored as a tie is
		}
		gain, loss = 1-correct, correct
	}
	t.correct.Add(correct)
	t.gain.Add(gain)
	t.loss.Add(loss)
}

func (t *tally) undecided(y, prediction []float64) bool {
	return math.Abs(t.lead(y, prediction)) <= t.doubt
}

// lead is by how much the label's output exceeds all others, or a single output the midpoint.
func (t *tally) lead(y, prediction []float64) float64 {
	if t.classes != nil {
		return prediction[0] - midpoint(t.classes)
	}
	label, rival := samples.Class(y), math.Inf(-1)
	for class, output := range prediction {
		if class != label {
			rival = max(rival, output)
		}
	}
	return prediction[label] - rival
}

// estimate takes the predictions as drawn from a population of the given size.
func (t *tally) estimate(population float64) limit.Estimate {
	accuracy, se := t.correct.Estimate(population)
	gain, _ := t.gain.Estimate(population)
	loss, _ := t.loss.Estimate(population)
	e, count := limit.Estimate{Value: accuracy, Error: max(gain, loss) + ErrorMargin*se}, float64(t.correct.Count())
	if count < population && !t.allTie {
		e.Error += unseenSamples / count
	}
	return e
}

// addAccuracy scores a snapshot on samples of the data. As a control variate it gets the accuracy of the computed
// predictions just as they are, since a network's difference is taken from those. Unless they are stored, rounding may
// put an undecided one on the other side the next time, so the share of those counts as an error.
func (l *Limit) addAccuracy(ctx context.Context, now *snapshot) error {
	// The limit must not depend on the user's seed, nor share its samples with a run, so it has a seed of its own.
	unseeded := *l.model
	unseeded.SampleSeed = new(^uint64(0))
	h, err := newHeldOut(&unseeded, l.options.Classes)
	if err != nil {
		return err
	}
	count := len(now.fitted) / l.model.Outputs()
	if count == 0 {
		count = int(min(max(accuracySeconds/l.Costs().Predict, minAccuracySamples), maxAccuracySamples))
	}
	var computed running.Mean
	var undecided float64
	t := l.newTally(now.point)
	for span := range (model.Span{To: h.risk.Available(count)}).Chunks(l.model.Width()) {
		b := h.batch(span)
		predictions, err := now.predict(ctx, b)
		if err != nil {
			return err
		}
		for i := range b.len() {
			y, prediction := b.of(b.noisyY, i), b.of(predictions, i)
			computed.Add(Correct(h.classes, y, prediction))
			t.add(y, prediction)
			if now.fitted == nil && t.undecided(y, prediction) {
				undecided++
			}
		}
	}
	control := h.estimate(average{sampled: computed})
	control.SE = math.Hypot(control.SE, undecided/float64(computed.Count()))
	now.means, now.accuracy = append(now.means, control), t.estimate(h.risk.Population)
	return nil
}
