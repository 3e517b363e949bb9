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

func (s Setup) testRows() int { return len(s.Test.Y) / s.Model.Outputs() }

// ofRow returns the numbers of row i, in a list that has one for each output of each row.
func (s Setup) ofRow(list []float64, i int) []float64 {
	return list[i*s.Model.Outputs():][:s.Model.Outputs()]
}

// meanOverRows averages a score of the predictions on the test rows.
func (s Setup) meanOverRows(predictions []float64, score func(y, prediction []float64) float64) Record {
	sum := 0.0
	for i := range s.testRows() {
		sum += score(s.ofRow(s.Test.Y, i), s.ofRow(predictions, i))
	}
	return Record{Value: sum / float64(s.testRows())}
}

func (s Setup) testRisk(predictions []float64) Record {
	if s.Test == nil {
		return Absent
	}
	return s.meanOverRows(predictions, s.Model.Loss.Of)
}

func (s Setup) hasTestAccuracy(predictions []float64) bool {
	return s.Test != nil && s.hasClasses() && finite(predictions...)
}

func (s Setup) testAccuracy(predictions []float64) Record {
	if !s.hasTestAccuracy(predictions) {
		return Absent
	}
	correct := func(y, prediction []float64) float64 { return compare.Correct(s.Classes, y, prediction) }
	return s.meanOverRows(predictions, correct)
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
	n, dim := s.testRows(), s.Model.Data.Dim
	share := func(part, all float64) float64 { return part / (all + math.SmallestNonzeroFloat64) }
	allX, allY := floats.Dot(s.Test.X, s.Test.X), floats.Dot(s.Test.Y, s.Test.Y)
	due := 0.5 // the chances so far, less the rows that were picked
	for k := range n {
		x, y, chance := s.Test.X[k*dim:][:dim], s.ofRow(s.Test.Y, k), 1.0
		if n > solverTestRows {
			size := 1/float64(n) + share(floats.Dot(x, x), allX) + share(floats.Dot(y, y), allY)
			chance = min(1, solverTestRows*size/3)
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
		predictions := v.Predict(x)
		for j, k := range rows {
			risk += weights[j] * s.Model.Loss.Of(s.ofRow(s.Test.Y, k), s.ofRow(predictions, j))
		}
		return risk
	}
}

// solvedTestRisk is the limit's risk on all the test rows. If the solver scored them all, it is the solver's.
// Otherwise the finished solution predicts on them. That may use fewer nodes than the last run did, so the difference
// between the two on the solver's rows adds to the error.
func (l *Limit) solvedTestRisk() Record {
	refined := solverRecords(l.Solved.Points[l.Index]).Get(TestRisk)
	if l.Test == nil || l.testRows() <= solverTestRows {
		return refined
	}
	finished := 0.0
	rows, weights := l.rowsForSolver()
	for j, k := range rows {
		finished += weights[j] * l.Model.Loss.Of(l.ofRow(l.Test.Y, k), l.ofRow(l.onTestRows, k))
	}
	record := l.testRisk(l.onTestRows)
	record.Error = refined.Error + compare.ErrorMargin*math.Abs(finished-refined.Value)
	return record
}

func (l *Limit) predictTestRows(ctx context.Context) error {
	if l.Test == nil || !l.hasClasses() && l.testRows() <= solverTestRows {
		return nil
	}
	state, err := l.Solved.At(ctx, l.Solved.Points[l.Index].T)
	if err != nil {
		return err
	}
	l.onTestRows, err = state.Predict(ctx, l.Test.X)
	return err
}
