package observe

import (
	"github.com/meanfield/meanfield/pkg/compare"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// Setup is what a quantity may know of the experiment.
type Setup struct {
	Model   *model.Model
	Test    *samples.Table // nil without test rows
	Classes []float64      // the two values of the labels, if they have two
}

// testRisk is the mean loss of predictions on the first test rows, one for each.
func (s Setup) testRisk(predictions []float64) Record {
	return meanOverRows(predictions, func(k int) float64 { return s.Model.Loss.At(s.Test.Y[k], predictions[k]) })
}

// testAccuracy is the share of the test rows that the predictions classify correctly.
func (s Setup) testAccuracy(predictions []float64) Record {
	if s.Classes == nil || !finite(predictions...) {
		return Absent
	}
	return meanOverRows(predictions, func(k int) float64 { return compare.Correct(s.Classes, s.Test.Y[k], predictions[k]) })
}

func meanOverRows(predictions []float64, term func(k int) float64) Record {
	if len(predictions) == 0 {
		return Absent
	}
	sum := 0.0
	for k := range predictions {
		sum += term(k)
	}
	return Record{Value: sum / float64(len(predictions))}
}
