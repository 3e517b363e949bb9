package observe

import (
	"context"

	"github.com/meanfield/meanfield/pkg/compare"
)

// This file finds the test scores of a run on a finite sample. They are expectations under the law of its rows.

func (n *Network) scoreUnderLaw(ctx context.Context, ruler *compare.Ruler, samples int) error {
	reading, err := ruler.UnderLaw(ctx, n.Particles, *n.DrawnFrom, samples)
	n.underLaw = Records{}
	n.underLaw.put(TestRisk, recordOf(reading.Risk))
	if reading.Accuracy != nil {
		n.underLaw.put(TestAccuracy, recordOf(*reading.Accuracy))
	}
	return err
}

// scoreUnderLaw adds the solver's error on the test rows, which stand for the law there, to that of sampling.
func (l *Limit) scoreUnderLaw(ctx context.Context) error {
	if l.DrawnFrom == nil {
		return nil
	}
	risk, accuracy, err := l.Solved.UnderLaw(ctx, *l.DrawnFrom, l.Index)
	l.underLaw = Records{}
	if onRows := l.solvedTestRisk(); finite(onRows.Value) {
		risk.Error += onRows.Error
		l.underLaw.put(TestRisk, solverRecord(risk))
	}
	if l.Classes != nil {
		l.underLaw.put(TestAccuracy, solverRecord(accuracy))
	}
	return err
}

// testScore returns a score under the law if the training rows were drawn from one, and otherwise on the test rows.
func (s Setup) testScore(name string, underLaw Records, onRows func() Record) Record {
	if s.DrawnFrom != nil {
		return underLaw.Get(name)
	}
	return onRows()
}
