package report

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/pkg/measure"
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

// fluctuations lists √N times the first-order part of each seed's gap to the limit. Where the seeds do not scatter
// about a limit, it takes their mean instead.
func fluctuations(c *rates.Cell, i int, q rates.Quantity) []float64 {
	read, centre := rates.Reading(func(at rates.Sample) float64 { return gapAt(at, q).first }), 0.0
	if len(c.Values(i, read)) == 0 {
		read = q.Run
	}
	if !aboutLimit(c, q) {
		centre = c.Mean(i, read)
	}
	return each(c.Values(i, read), func(x float64) float64 { return math.Sqrt(c.N) * (x - centre) })
}

// aboutLimit reports whether a point has a limit, and its seeds share no draws that would move them all off it.
func aboutLimit(c *rates.Cell, q rates.Quantity) bool {
	start, samples, _ := varied(c)
	sizes := c.Sizes()
	return present(final(q.Limit)(c)) &&
		(start || sizes[measure.FiniteN] == 0) && (samples || sizes[measure.SampleNoise] == 0)
}

// varied reports which draws differ between the seeds of a point: the start, the samples, and the temperature's noise.
func varied(c *rates.Cell) (start, samples, noise bool) {
	runs := c.Runs()
	a, b := &runs[0][0].Run.Settings.Model, &last(runs)[0].Run.Settings.Model
	samples = *cmp.Or(a.SampleSeed, &a.Seed) != *cmp.Or(b.SampleSeed, &b.Seed)
	return a.StartSeed() != b.StartSeed(), samples, a.Seed != b.Seed
}

// predicted is N times the variance that theory gives the seeds of a point, at their i-th time. Draws that they share
// add nothing to it. It is NaN where it is not known.
func predicted(c *rates.Cell, i int, q rates.Quantity) float64 {
	start, samples, noise := varied(c)
	return c.Mean(i, func(at rates.Sample) float64 {
		variance, known := at.Run.Expected(at.State, q.Name)
		mixed := at.Run.Settings.Model.Temperature > 0 && noise != start // A holds the two together
		if !known || mixed || !start && !samples {
			return math.NaN()
		}
		if !start {
			variance.Particles = 0
		}
		if !samples {
			variance.Samples = 0
		}
		return c.N * (variance.Particles + variance.Samples)
	})
}

const theoryName = "theory"

// theoryRemark ends the caption of a figure of the variance or the quantiles.
func theoryRemark(c *rates.Cell, q rates.Quantity) string {
	remark := whyNotExpected(c.Samples, q)
	if present(predicted(c, c.Last(), q)) {
		remark += " The theory is computed from the limit alone, with no fitted constant."
	}
	if gapAt(last(c.Samples), q).split {
		remark += " The second-order part of each gap is left out."
	}
	return remark
}

// addTheory draws what theory gives for the k-th of several curves, if it gives anything.
func addTheory(f *figure.Figure, name string, k, of int, x, y []float64) {
	if allMissing(y) {
		return
	}
	line := figure.Line{Series: joined(theoryName, name), X: x, Y: y, Color: figure.Nth(k), Dashed: true}
	if of == 1 {
		line.Legend, line.Color = theoryName, limitColor
	}
	f.Add(line)
	named := func(l figure.Layer) bool { other, _ := l.(figure.Line); return other.Legend == theoryName }
	if of > 1 { // one entry, at the end of the legend, stands for all the lines
		f.Layers = slices.DeleteFunc(f.Layers, named)
		f.Add(figure.Line{Legend: theoryName, Color: figure.Black, Dashed: true})
	}
}

func varianceTitle(q rates.Quantity) string { return "N × variance of " + q.Symbol }

// varianceAgainst draws N times the final variance over seeds against a swept key, with intervals from the χ² law.
func (s *subject) varianceAgainst(all []rates.Set, key string, x figure.Axis, q rates.Quantity) figure.Figure {
	lines := spaced(all, mostLines)
	f := figure.Figure{
		Name: fileName("variance", q.Name, key), Title: varianceTitle(q) + " against " + symbol(key),
		Caption: "Over seeds, at the final time. Bars are 95% intervals, if the fluctuations are normal." +
			theoryRemark(lines[0].Cells[0], q) + ofShown(len(lines), len(all), "lines"),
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
		theory := each(line.Cells, func(c *rates.Cell) float64 { return predicted(c, c.Last(), q) })
		if allMissing(theory) {
			f.Add(figure.Line{Series: name + ", joined", X: points.X, Y: points.Y, Color: points.Color, Faint: true})
		}
		f.Add(points)
		addTheory(&f, describe(line.Where), i, len(lines), points.X, theory)
	}
	return f
}

func (s *subject) varianceInTime(all []*rates.Cell, q rates.Quantity) figure.Figure {
	cells := spaced(all, mostLines)
	f := figure.Figure{
		Name: fileName("variance", q.Name), Title: varianceTitle(q) + " against time",
		Caption: "Over seeds." + theoryRemark(cells[0], q) + ofShown(len(cells), len(all), "points of the grid"),
		X:       s.time, Y: figure.Axis{Title: varianceTitle(q)},
	}
	for k, c := range cells {
		name := describe(c.Settings)
		seen := figure.Line{Legend: joined(s.runName(), name), X: timesOf(c.Samples), Color: figure.Nth(k), Marks: true}
		var theory []float64
		for i := range c.Samples {
			seen.Y = append(seen.Y, stat.Variance(fluctuations(c, i, q), nil))
			theory = append(theory, predicted(c, i, q))
		}
		seen.Faint = !allMissing(theory)
		f.Add(seen)
		addTheory(&f, name, k, len(cells), seen.X, theory)
	}
	return f
}

// quantileFigure sets the sorted fluctuations against the quantiles of the normal law, on which they would be straight.
func (s *subject) quantileFigure(all []*rates.Cell, q rates.Quantity) figure.Figure {
	cells, centre := spaced(all, mostLines/2), "its mean"
	if aboutLimit(cells[0], q) {
		centre = s.limitName()
	}
	f := figure.Figure{
		Name: fileName("quantiles", q.Name), Title: "Normal quantile plot of " + q.Symbol,
		Caption: "A mark for each seed, at the final time. A normal law gives a straight line, which the gap's " +
			"mean, of second order, may shift." +
			theoryRemark(cells[0], q) + ofShown(len(cells), len(all), "points of the grid"),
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
		ends := []float64{quantiles[0], last(quantiles)}
		f.Add(figure.Points{Legend: name, X: quantiles, Y: values, Color: figure.Nth(k), Faint: len(values) > 100})
		mean, deviation := stat.MeanStdDev(values, nil)
		line := func(z float64) float64 { return mean + deviation*z }
		if variance := predicted(c, c.Last(), q); present(variance) {
			mean, deviation = 0, math.Sqrt(variance)
			addTheory(&f, describe(c.Settings), k, len(cells), ends, each(ends, line))
			continue
		}
		fitted := "fitted normal law, " + cellName(c)
		f.Add(figure.Line{Series: fitted, X: ends, Y: each(ends, line), Color: figure.Nth(k), Faint: true})
	}
	return f
}
