package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
)

// trainingAndTest pairs each score on the training rows with that on the test rows, where there are both.
func trainingAndTest(scores []rates.Quantity) (pairs [][]rates.Quantity) {
	for _, names := range [][]string{{observe.Risk, observe.TestRisk}, {observe.Accuracy, observe.TestAccuracy}} {
		if both := withKeys(scores, names...); len(both) == 2 {
			pairs = append(pairs, both)
		}
	}
	return pairs
}

// together names a figure of one quantity, or of a pair from trainingAndTest: its files, and what it shows.
func together(quantities []rates.Quantity) (file, name string) {
	q := quantities[0]
	if len(quantities) == 1 {
		return quantityFile(q), q.Symbol
	}
	return fileName("train-test", q.Name), "training and test " + q.Name
}

// curveName tells a curve from the others in a figure of some quantities.
func curveName(q rates.Quantity, quantities []rates.Quantity, where []rates.Setting) string {
	if len(quantities) == 1 {
		return describe(where)
	}
	rows, _, _ := strings.Cut(q.Symbol, " ") // "training" or "test"
	return joined(rows, describe(where))
}

// trainingAndTestFigures draws each score on both sets of rows against time, for a few points of the grid.
func (s *subject) trainingAndTestFigures(g grid) []figure.Figure {
	cells := spaced(g.drawn, mostLines/2)
	return each(trainingAndTest(s.scores(g)), func(both []rates.Quantity) figure.Figure {
		file, name := together(both)
		f := figure.Figure{Name: file, Title: capital(name) + " against time", X: s.time}
		f.Y.Title = s.definition(rates.Named(both[0].Name))
		pairs := slices.Concat(each(cells, func(c *rates.Cell) []pair {
			return each(both, func(q rates.Quantity) pair { return pairOf(curveName(q, both, c.Settings), c, q) })
		})...)
		s.addPairs(&f, pairs...)
		addLimitErrors(&f, pairs, both...)
		f.Caption += cmp.Or(whyNotExpected(cells[0].Samples, both[0]), whyNotExpected(cells[0].Samples, both[1]))
		f.Caption += ofShown(len(cells), len(g.sound()), "points of the grid")
		return f
	})
}
