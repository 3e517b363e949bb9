package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
)

// scores lists the measures of how well the network predicts, the risk first.
func (s *subject) scores(g grid) []rates.Quantity {
	stored := only(g.Means, func(q rates.Quantity) bool { return q.Kind == observe.Score })
	return slices.Concat([]rates.Quantity{s.risk()}, each(stored, s.quantity), s.derived(g.Means))
}

// ownMeans lists the means that the experiment defines. Only a single run shows more than a few.
func ownMeans(g grid) []rates.Quantity {
	own := only(g.Means, func(q rates.Quantity) bool { return q.Kind == observe.OwnMean })
	if g.single() {
		return own
	}
	return own[:min(len(own), mostMeans)]
}

// riskSection shows how well the networks and their limits predict.
func (s *subject) riskSection(g grid) figure.Section {
	figures := s.timeFigures(g, []rates.Quantity{s.risk()})
	if len(figures) == 0 {
		return figure.Section{}
	}
	figures[0].Caption = "Lines join the observed times." + figures[0].Caption + s.timeRemark
	if least := leastRisk(g.drawn[0]); len(g.drawn) == 1 && present(least) {
		figures[0].Add(figure.Level{Legend: "least over all laws", Y: least, Color: figure.Black})
	}
	if compared := comparedOf(g.detailed()); len(compared) > 0 {
		figures = append(figures, s.riskGapFigure(compared))
	}
	return figure.Section{Heading: "Risk", Figures: slices.Concat(
		figures, s.trainingAndTestFigures(g), s.timeFigures(g, s.scores(g)[1:]),
	)}
}

// meanSection draws the means that the experiment defines, and every other one that changes with time.
func (s *subject) meanSection(g grid) figure.Section {
	moving := only(g.Means, func(q rates.Quantity) bool {
		moves := func(c *rates.Cell) bool { return pairOf("", c, q).moves() }
		return q.Kind == observe.StandardMean && slices.ContainsFunc(g.drawn, moves)
	})
	return figure.Section{Heading: "Means", Figures: slices.Concat(
		s.meansTogether(g, s.particleMeans, "particle-means", "particles"),
		s.meansTogether(g, s.dataMeans, "data-means", "data"),
		s.timeFigures(g, append(moving, ownMeans(g)...)),
	)}
}

// timeFigures draws each quantity that has values against time, with a curve for each of a few points of the grid.
// A single network, and a limit that all points share, lie within the bands of their errors.
func (s *subject) timeFigures(g grid, quantities []rates.Quantity) (figures []figure.Figure) {
	for _, q := range quantities {
		pairs := each(g.drawn, func(c *rates.Cell) pair { return pairOf(describe(c.Settings), c, q) })
		if !slices.ContainsFunc(pairs, pair.hasValues) {
			continue
		}
		f := figure.Figure{
			Name: quantityFile(q), Title: quantityTitle(q) + " against time",
			X: s.time, Y: figure.Axis{Title: s.definition(q)},
		}
		s.addPairs(&f, pairs...)
		if hasSeeds(g.drawn) {
			f.Caption += " Each curve is the mean over seeds."
		}
		if p, c := pairs[0], g.drawn[0]; g.single() {
			band := figure.Band{Legend: "twice the network's sampling error", X: p.x, Color: runColor}
			addErrorBand(&f, band, q, p.run, inTime(c, q.Sampling))
		}
		addLimitErrors(&f, pairs, q)
		f.Caption += whyNotExpected(g.drawn[0].Samples, q) + g.omitted()
		figures = append(figures, f)
	}
	return figures
}

// meansTogether draws some of a single run's own means in one figure, if there are several.
func (s *subject) meansTogether(g grid, means map[string]string, name, over string) []figure.Figure {
	own := among(means, g.Means)
	if len(own) < 2 || !g.single() {
		return nil
	}
	shown := spaced(own, mostLines)
	f := figure.Figure{
		Name: name, Title: "Means over the " + over, Caption: ofShown(len(shown), len(own), "means"),
		X: s.time, Y: figure.Axis{Title: "mean over the " + over},
	}
	s.addPairs(&f, each(shown, func(q rates.Quantity) pair { return pairOf(q.Symbol, g.Cells[0], q) })...)
	f.Caption += cmp.Or(each(shown, func(q rates.Quantity) string { return whyNotExpected(g.Cells[0].Samples, q) })...)
	return []figure.Figure{f}
}

func leastError(c *rates.Cell) float64 {
	return rates.Named(observe.StaticRisk).Solver(last(c.Samples))
}

func leastRisk(c *rates.Cell) float64 {
	if state := last(c.Samples).State; state != nil {
		return state.Records.Value(observe.StaticRisk)
	}
	return math.NaN()
}
