package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/pkg/measure"
)

// leadingKeys are the distances that are worth a sentence and figures of their own.
var leadingKeys = []string{observe.Coupling, observe.FunctionDistance, observe.NormW2, observe.SlicedW2, observe.RiskGap}

func withKeys(distances []rates.Distance, keys ...string) []rates.Distance {
	return only(distances, func(d rates.Distance) bool { return slices.Contains(keys, d.Key) })
}

// distanceSection follows the distances through time.
func (s *subject) distanceSection(g grid) figure.Section {
	section := figure.Section{Heading: "Distance to " + s.theLimit()}
	samples := comparedOf(g.detailed())
	if len(samples) == 0 || last(samples).Limit == nil {
		section.Figures = s.distancesOfGrid(g)
		return section
	}
	distances := s.distances(rates.Distances(samples))
	section.Tables = []figure.Table{finalTable(last(samples), distances)}
	section.Figures = s.distancesOfRun(samples, distances)
	if f := s.growthFigure(rates.FitGrowth(g.Cells...), g.Cells); len(f.Layers) > 0 && !s.ownFlow() {
		section.Figures = append(section.Figures, f)
	}
	return section
}

// distancesOfGrid gives each leading distance a figure, with a curve for each of a few points of the grid.
func (s *subject) distancesOfGrid(g grid) (figures []figure.Figure) {
	for _, d := range withKeys(g.Distances, observe.Coupling, observe.FunctionDistance, observe.NormW2, observe.SlicedW2) {
		f := s.spreadFigure(d, fileName(d.Key), "time", s.time)
		for k, c := range g.drawn {
			estimates := make([]measure.Estimate, len(c.Samples))
			for i := range estimates {
				estimates[i] = c.At(i, d.Value).Estimate()
			}
			line := figure.Line{Legend: describe(c.Settings), X: timesOf(c.Samples), Color: figure.Nth(k)}
			s.addSpread(&f, line, estimates)
		}
		f.Caption += g.omitted()
		if f.Y.Max > 0 {
			figures = append(figures, f)
		}
	}
	return figures
}

// distancesOfRun draws every distance of one run. Related distances share a figure, and any other gets its own.
func (s *subject) distancesOfRun(samples []rates.Sample, distances []rates.Distance) (figures []figure.Figure) {
	drawn := map[string]bool{observe.RiskGap: true} // it is drawn with its sign, beside the risk
	draw := func(name, title, caption string, shown []rates.Distance) {
		if len(shown) > 0 {
			f := s.distanceFigure(samples, shown)
			f.Name, f.Title, f.Caption = name, title, caption+f.Caption
			figures = append(figures, f)
		}
		for _, d := range shown {
			drawn[d.Key] = true
		}
	}
	end := last(samples)
	draw("function-distance", "The function distance",
		"The root mean square, over the data, of the gap between the two predictions.",
		withKeys(distances, observe.FunctionDistance))
	for _, c := range end.Limit.Coordinates {
		draw(fileName("wasserstein", c.Key), "Wasserstein distances between the laws of "+c.Symbol, "",
			withKeys(distances, "wasserstein2_"+c.Key, "wasserstein1_"+c.Key))
	}
	draw("sliced-wasserstein", "Sliced W₂ on the reduced space",
		"The root mean square of W₂ over fixed directions.", withKeys(distances, observe.SlicedW2))
	draw("coupling", "The coupling",
		"The mean and the largest distance from a particle to its tracer, over "+count(traced(end), "particle")+".",
		withKeys(distances, observe.Coupling, observe.CouplingMax))
	if terms := only(distances, isTerm); len(terms) > 0 {
		draw("coupling-terms", "The three terms of the coupling",
			"Sample noise separates SGD from population gradient descent, the time step separates that from its "+
				"flow, and finite N separates the flow from the tracers.",
			append(withKeys(distances, observe.Coupling), terms...))
	}
	for _, d := range distances {
		if !drawn[d.Key] && !d.OfMean {
			draw(fileName(d.Key), capital(d.Name), "", []rates.Distance{d})
		}
	}
	return figures
}

// isTerm reports whether a distance is one of the terms into which the coupling is split.
func isTerm(d rates.Distance) bool { return d.Order != nil }

// traced is the number of particles that have a tracer.
func traced(at rates.Sample) int {
	if !at.Records.Has(observe.Coupling) {
		return 0
	}
	return at.Traced
}

func (s *subject) distanceFigure(samples []rates.Sample, distances []rates.Distance) figure.Figure {
	times, log := timesOf(samples), slices.ContainsFunc(distances, isTerm) // the terms lie decades apart
	f := figure.Figure{X: s.time, Y: figure.Axis{Title: "distance to " + s.theLimit(), Log: log}}
	colors := []figure.Color{figure.Blue, figure.Green, figure.Purple, figure.Amber}
	var drawn []float64
	hasFloors := false
	for i, d := range distances {
		values := each(samples, d.Value)
		f.Add(figure.Line{Legend: d.Name, X: times, Y: values, Color: colors[i], Marks: true})
		drawn = append(drawn, values...)
		if d.Floor != nil && anyPositive(each(samples, d.Floor)) {
			floors := each(samples, d.Floor)
			f.Add(figure.Line{
				Legend: "its floor", Series: "floor of " + d.Name, X: times, Y: floors, Color: colors[i], Dashed: true,
			})
			drawn, hasFloors = append(drawn, floors...), true
		}
	}
	if hasFloors {
		f.Caption = " A floor is what N independent draws from the limit would give."
		if s.mirrored() {
			f.Caption = " A floor is what N/2 mirrored pairs from the limit would give."
		}
	}
	if d := distances[0]; slices.ContainsFunc(samples, func(at rates.Sample) bool { return at.T > 0 && d.Lost(at) }) {
		high := each(samples, func(at rates.Sample) float64 { return rates.Resolved * d.Noise(at) })
		low := make([]float64, len(high))
		f.Add(figure.Band{Legend: "not resolved", X: times, Low: low, High: high, Color: figure.Grey})
		f.Caption += fmt.Sprintf(" Within the band, the %s cannot be told from the error of measuring it.", d.Name)
	}
	if !log {
		f.Y.Max = 1.05 * slices.Max(append(only(drawn, present), 0)) // from 0, so that heights compare
	}
	return f
}

func finalTable(end rates.Sample, distances []rates.Distance) figure.Table {
	table := figure.Table{Header: []string{"At t = " + exact(end.T), "Distance", "Its error"}}
	floorOf := func(d rates.Distance) float64 {
		if d.Floor == nil || d.Floor(end) == 0 {
			return math.NaN()
		}
		return d.Floor(end)
	}
	hasFloors := !allMissing(each(distances, floorOf))
	if hasFloors {
		table.Header = append(table.Header, "Floor", "Distance / floor")
	}
	for _, d := range distances {
		value := d.Value(end)
		row := []string{capital(d.Name), num(value), figure.Digits(d.Noise(end), 2)}
		if d.Lost(end) {
			row[1], value = "inconclusive ("+figure.Digits(value, 2)+")", math.NaN()
			const lost = "A distance under %d times its error is inconclusive. The error is that of sampling, which " +
				"observe.risk_samples lessens, and the limit's own; for that, %s."
			table.Caption = fmt.Sprintf(lost, rates.Resolved, rates.SolverRemedy(end.Limit))
		}
		if hasFloors {
			row = append(row, num(floorOf(d)), ratio(value/floorOf(d)))
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

// leading lists the distances that are worth a sentence and figures of their own in a sweep.
func leading(g grid) []rates.Distance {
	ofMeans := only(g.Distances, func(d rates.Distance) bool { return d.OfMean })
	return append(withKeys(g.Distances, leadingKeys...), ofMeans[:min(len(ofMeans), mostMeans)]...)
}
