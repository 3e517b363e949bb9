package report

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
)

const (
	// fewestSeeds give a variance to within a factor of about three.
	fewestSeeds = 8
	// mostFluctuating is how many quantities get figures of their variance.
	mostFluctuating = 3
)

// fluctuationSection shows how runs scatter from seed to seed, on the scale 1/√N of the central limit theorem.
func (s *subject) fluctuationSection(g grid) figure.Section {
	section := figure.Section{Heading: "Fluctuations over seeds"}
	cells := only(g.sound(), func(c *rates.Cell) bool { return c.Finished >= fewestSeeds })
	if len(cells) == 0 {
		return section
	}
	for _, q := range s.fluctuating(g, cells) {
		for _, key := range g.Keys {
			if lines := rates.Lines(cells, key); len(lines) > 0 {
				section.Figures = append(section.Figures, s.varianceAgainst(lines, key, keyAxis(cells, key), q))
			}
		}
		section.Figures = append(section.Figures, s.varianceInTime(cells, q), s.quantileFigure(cells, q))
	}
	return section
}

// fluctuating picks the quantities whose variance is drawn: the experiment's own means, or else one standard mean, and
// then the scores. It leaves out any whose scatter over the seeds is no more than the error of sampling it.
func (s *subject) fluctuating(g grid, cells []*rates.Cell) []rates.Quantity {
	scatters := func(kind observe.Kind) []rates.Quantity {
		return only(slices.Concat([]rates.Quantity{rates.Risk()}, g.Means), func(q rates.Quantity) bool {
			return q.Kind == kind && !slices.ContainsFunc(cells, func(c *rates.Cell) bool {
				values := c.Values(c.Last(), q.Run)
				return !moves(values) || stat.StdDev(values, nil) < rates.Resolved*c.Final(q.Sampling).Value()
			})
		})
	}
	picked := scatters(observe.OwnMean)
	if standard := scatters(observe.StandardMean); len(picked) == 0 && len(standard) > 0 {
		picked = standard[:1]
	}
	picked = each(append(picked, scatters(observe.Score)...), s.quantity)
	return picked[:min(len(picked), mostFluctuating)]
}

// fluctuations lists √N times each seed's gap to the limit, or without one to the mean over seeds.
func fluctuations(c *rates.Cell, i int, q rates.Quantity) []float64 {
	values, centre := c.Values(i, q.Gap), 0.0
	if len(values) == 0 {
		values, centre = c.Values(i, q.Run), c.Mean(i, q.Run)
	}
	return each(values, func(x float64) float64 { return math.Sqrt(c.N) * (x - centre) })
}

func varianceTitle(q rates.Quantity) string { return "N × variance of " + q.Symbol }

// varianceAgainst draws N times the final variance over seeds against a swept key, with intervals from the χ² law.
func (s *subject) varianceAgainst(all []rates.Set, key string, x figure.Axis, q rates.Quantity) figure.Figure {
	lines := spaced(all, mostLines)
	f := figure.Figure{
		Name: fileName("variance", q.Name, key), Title: varianceTitle(q) + " against " + symbol(key),
		Caption: "Over seeds, at the final time. Bars are 95% intervals, if the fluctuations are normal." +
			ofShown(len(lines), len(all), "lines"),
		X: x, Y: figure.Axis{Title: varianceTitle(q), Log: true},
	}
	for i, line := range lines {
		name := joined(s.runName(), describe(line.Where))
		points := figure.Points{Legend: name, X: numbers(line.Cells, key), Color: figure.Nth(i)}
		for _, c := range line.Cells {
			values := fluctuations(c, c.Last(), q)
			variance, law := stat.Variance(values, nil), distuv.ChiSquared{K: float64(max(len(values)-1, 1))}
			points.Y = append(points.Y, variance)
			points.Low = append(points.Low, variance*law.K/law.Quantile(0.975))
			points.High = append(points.High, variance*law.K/law.Quantile(0.025))
		}
		f.Add(figure.Line{Series: name + ", joined", X: points.X, Y: points.Y, Color: points.Color, Faint: true})
		f.Add(points)
	}
	return f
}

func (s *subject) varianceInTime(all []*rates.Cell, q rates.Quantity) figure.Figure {
	cells := spaced(all, mostLines)
	f := figure.Figure{
		Name: fileName("variance", q.Name), Title: varianceTitle(q) + " against time",
		Caption: "Over seeds." + ofShown(len(cells), len(all), "points of the grid"),
		X:       s.time, Y: figure.Axis{Title: varianceTitle(q)},
	}
	s.addPairs(&f, each(cells, func(c *rates.Cell) pair {
		p := pair{name: describe(c.Settings), x: timesOf(c.Samples)}
		for i := range c.Samples {
			p.run = append(p.run, stat.Variance(fluctuations(c, i, q), nil))
		}
		return p
	})...)
	return f
}

// quantileFigure sets the sorted fluctuations against the quantiles of the normal law, on which they would be straight.
func (s *subject) quantileFigure(all []*rates.Cell, q rates.Quantity) figure.Figure {
	cells, centre := spaced(all, mostLines/2), "its mean"
	if present(final(q.Limit)(cells[0])) {
		centre = s.limitName()
	}
	f := figure.Figure{
		Name: fileName("quantiles", q.Name), Title: "Normal quantile plot of " + q.Symbol,
		Caption: "A mark for each seed, at the final time. A normal law of the same mean and variance gives the line." +
			ofShown(len(cells), len(all), "points of the grid"),
		X: figure.Axis{Title: "normal quantile"}, Y: figure.Axis{Title: "√N (" + q.Symbol + " − " + centre + ")"},
	}
	for k, c := range cells {
		values := fluctuations(c, c.Last(), q)
		slices.Sort(values)
		quantiles := make([]float64, len(values))
		for i := range quantiles {
			quantiles[i] = distuv.UnitNormal.Quantile((float64(i) + 0.5) / float64(len(values)))
		}
		name := joined(s.runName(), describe(c.Settings))
		mean, deviation := stat.MeanStdDev(values, nil)
		ends := []float64{quantiles[0], last(quantiles)}
		f.Add(figure.Points{Legend: name, X: quantiles, Y: values, Color: figure.Nth(k), Faint: len(values) > 100})
		f.Add(figure.Line{
			Series: "normal law, " + cellName(c), Color: figure.Nth(k), Faint: true,
			X: ends, Y: each(ends, func(z float64) float64 { return mean + deviation*z }),
		})
	}
	if centre == s.limitName() {
		f.Add(figure.Level{Legend: centre, Y: 0, Color: figure.Black})
	}
	return f
}
