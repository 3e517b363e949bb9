package observe

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/compare"
	"github.com/meanfield/meanfield/pkg/limit"
)

// This file scores predictions on the test rows.

// solverTestRows is the most test rows on which the solver predicts in every run of its refinement.
const solverTestRows = 512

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

func (s Setup) hasTestAccuracy(predictions []float64) bool {
	return s.Test != nil && s.Classes != nil && finite(predictions...)
}

func (s Setup) testAccuracy(predictions []float64) Record {
	if !s.hasTestAccuracy(predictions) {
		return Absent
	}
	correct := func(y, prediction float64) float64 { return compare.Correct(s.Classes, y, prediction) }
	return meanOverRows(s.Test.Y, predictions, correct)
}

func (l *Limit) solvedTestAccuracy() Record {
	if !l.hasTestAccuracy(l.onTestRows) {
		return Absent
	}
	return solverRecord(l.Solved.AccuracyOn(l.Index, l.Test.Y, l.onTestRows))
}

// rowsForSolver returns the test rows that the solver scores, and weights with which they stand for all.
//
// The error in a row's loss grows with its features and its label. So of many rows, each is picked with a chance in
// proportion to its size, and an outlier for certain.
func (s Setup) rowsForSolver() (rows []int, weights []float64) {
	n, dim := len(s.Test.Y), s.Model.Data.Dim
	share := func(part, all float64) float64 { return part / (all + math.SmallestNonzeroFloat64) }
	allX, allY := floats.Dot(s.Test.X, s.Test.X), floats.Dot(s.Test.Y, s.Test.Y)
	due := 0.5 // the chances so far, less the rows that were picked
	for k, y := range s.Test.Y {
		x, chance := s.Test.X[k*dim:][:dim], 1.0
		if n > solverTestRows {
			chance = min(1, solverTestRows*(1/float64(n)+share(floats.Dot(x, x), allX)+share(y*y, allY))/3)
		}
		due += chance
		if due >= 1 {
			rows, weights, due = append(rows, k), append(weights, 1/(chance*float64(n))), due-1
		}
	}
	return rows, weights
}

// testRiskInSolver is the risk on the solver's test rows.
func (s Setup) testRiskInSolver() func(*limit.View) float64 {
	if s.Test == nil {
		return nil
	}
	var x []float64
	rows, weights := s.rowsForSolver()
	for _, k := range rows {
		x = append(x, s.Test.X[k*s.Model.Data.Dim:][:s.Model.Data.Dim]...)
	}
	return func(v *limit.View) (risk float64) {
		for j, prediction := range v.Predict(x) {
			risk += weights[j] * s.Model.Loss.At(s.Test.Y[rows[j]], prediction)
		}
		return risk
	}
}

// solvedTestRisk is the limit's risk on all the test rows. If the solver scored them all, it is the solver's.
// Otherwise the finished solution predicts on them. That may use fewer nodes than the last run did, so the difference
// between the two on the solver's rows adds to the error.
func (l *Limit) solvedTestRisk() Record {
	refined := solverRecords(l.Solved.Points[l.Index]).Get(TestRisk)
	if l.Test == nil || len(l.Test.Y) <= solverTestRows {
		return refined
	}
	finished := 0.0
	rows, weights := l.rowsForSolver()
	for j, k := range rows {
		finished += weights[j] * l.Model.Loss.At(l.Test.Y[k], l.onTestRows[k])
	}
	record := l.testRisk(l.onTestRows)
	record.Error = refined.Error + compare.ErrorMargin*math.Abs(finished-refined.Value)
	return record
}

func (l *Limit) predictTestRows(ctx context.Context) error {
	if l.Test == nil || l.Classes == nil && len(l.Test.Y) <= solverTestRows {
		return nil
	}
	state, err := l.Solved.At(ctx, l.Solved.Points[l.Index].T)
	if err != nil {
		return err
	}
	l.onTestRows, err = state.Predict(ctx, l.Test.X)
	return err
}
