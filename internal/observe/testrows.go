package observe

import (
	"context"
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/compare"
	"github.com/meanfield/meanfield/pkg/limit"
)

// This file scores predictions on the test rows.

// solverTestRows is the most test rows on which the solver predicts in every run of its refinement.
const solverTestRows = 256

// meanOverRows averages a score of the predictions for some labels.
func meanOverRows(labels, predictions []float64, score func(y, prediction float64) float64) Record {
	sum := 0.0
	for k, y := range labels {
		sum += score(y, predictions[k])
	}
	return Record{Value: sum / float64(len(labels))}
}

func (s Setup) testRisk(predictions []float64) Record {
	if s.Test == nil {
		return Absent
	}
	return meanOverRows(s.Test.Y, predictions, s.Model.Loss.At)
}

func (s Setup) testAccuracy(predictions []float64) Record {
	if s.Test == nil || s.Classes == nil || !finite(predictions...) {
		return Absent
	}
	correct := func(y, prediction float64) float64 { return compare.Correct(s.Classes, y, prediction) }
	return meanOverRows(s.Test.Y, predictions, correct)
}

// forSolver picks evenly spaced test rows out of values that have the given width for each row.
func forSolver(values []float64, width int) []float64 {
	rows := len(values) / width
	count := min(rows, solverTestRows)
	picked := make([][]float64, count)
	for k := range picked {
		picked[k] = values[k*rows/count*width:][:width]
	}
	return slices.Concat(picked...)
}

// testRiskInSolver is the risk on the solver's test rows.
func (s Setup) testRiskInSolver() func(*limit.View) float64 {
	if s.Test == nil {
		return nil
	}
	x, labels := forSolver(s.Test.X, s.Model.Data.Dim), forSolver(s.Test.Y, 1)
	return func(v *limit.View) float64 { return meanOverRows(labels, v.Predict(x), s.Model.Loss.At).Value }
}

// solvedTestRisk is the limit's risk on all the test rows. Its error is found on the solver's test rows, and has two
// parts: the solver's estimate there, and how far the predictions of the finished solution move the risk there.
func (l *Limit) solvedTestRisk() Record {
	if l.Test == nil {
		return Absent
	}
	refined := solverRecords(l.Solved.Points[l.Index]).Get(TestRisk)
	finished := meanOverRows(forSolver(l.Test.Y, 1), forSolver(l.onTestRows, 1), l.Model.Loss.At)
	record := l.testRisk(l.onTestRows)
	record.Error = refined.Error + math.Abs(finished.Value-refined.Value)
	return record
}

func (l *Limit) predictTestRows(ctx context.Context) error {
	if l.Test == nil {
		return nil
	}
	state, err := l.Solved.At(ctx, l.Solved.Points[l.Index].T)
	if err != nil {
		return err
	}
	l.onTestRows, err = state.Predict(ctx, l.Test.X)
	return err
}
