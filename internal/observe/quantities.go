package observe

import (
	"context"
	"slices"

	"github.com/meanfield/meanfield/pkg/model"
)

// This file declares the quantities that both a network and its limit have. docs/architecture.md says how to add one.

// The names of the scores.
const (
	Risk         = "risk"
	TestRisk     = "test_risk"
	Accuracy     = "accuracy"
	TestAccuracy = "test_accuracy"
)

// quantities lists those that are no mean of a formula.
var quantities = []Quantity{
	{
		Name: Risk, Symbol: "risk", Kind: Score, ErrorColumn: "risk_se", Spreads: true,
		Network: func(_ context.Context, n *Network) (Record, error) { return recordOf(n.reading.Risk), nil },
	},
	{
		Name: TestRisk, Symbol: "test risk", Kind: Score, ErrorColumn: "test_risk_se", OftenExact: true, Spreads: true,
		Network: func(_ context.Context, n *Network) (Record, error) {
			return n.testScore(TestRisk, n.underLaw, func() Record { return n.testRisk(n.onTestRows) }), nil
		},
		Solver: Setup.testRiskInSolver,
		Limit: func(_ context.Context, l *Limit) (Record, error) {
			return l.testScore(TestRisk, l.underLaw, l.solvedTestRisk), nil
		},
	},
	{
		Name: Accuracy, Symbol: "accuracy", Kind: Score,
		Network: func(_ context.Context, n *Network) (Record, error) {
			if !n.hasClasses() {
				return Absent, nil
			}
			return recordOf(*n.reading.Accuracy), nil
		},
		Limit: func(ctx context.Context, l *Limit) (Record, error) {
			if !l.hasClasses() {
				return Absent, nil
			}
			accuracy, err := l.Solved.Accuracy(ctx, l.Index)
			return solverRecord(accuracy), err
		},
	},
	{
		Name: TestAccuracy, Symbol: "test accuracy", Kind: Score,
		Network: func(_ context.Context, n *Network) (Record, error) {
			return n.testScore(TestAccuracy, n.underLaw, func() Record { return n.testAccuracy(n.onTestRows) }), nil
		},
		Limit: func(_ context.Context, l *Limit) (Record, error) {
			return l.testScore(TestAccuracy, l.underLaw, l.solvedTestAccuracy), nil
		},
	},
}

// formulaMeans declares model.StandardMeans.
func formulaMeans() []Quantity {
	var means []Quantity
	for _, mean := range model.StandardMeans {
		q := ownMean(mean.Name)
		q.Symbol, q.Kind = mean.Symbol, StandardMean
		means = append(means, q)
	}
	return means
}

// ownMean declares the mean of a formula over the particles or over the data. The engines and the solvers evaluate
// those formulas themselves, so that the value only has to be looked up.
func ownMean(name string) Quantity {
	return Quantity{
		Name: name, Symbol: name, Kind: OwnMean, Spreads: true,
		Network: func(_ context.Context, n *Network) (Record, error) {
			if j := slices.IndexFunc(n.Model.DataMeans, func(m model.Mean) bool { return m.Name == name }); j >= 0 {
				return recordOf(n.reading.DataMeans[j]), nil
			}
			return n.particleMeans.Get(name), nil
		},
	}
}
