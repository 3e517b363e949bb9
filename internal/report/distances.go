package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/pkg/measure"
)

func withKeys(distances []rates.Quantity, keys ...string) []rates.Quantity {
	return only(distances, func(d rates.Quantity) bool { return slices.Contains(keys, d.Name) })
}

// leading lists the distances that are worth a sentence and figures of their own in a sweep.
func leading(g grid) []rates.Quantity {
	declared := only(g.Distances, func(d rates.Quantity) bool { return !d.Minor && d.Kind == observe.Distance })
	ofMeans := only(g.Distances, func(d rates.Quantity) bool { return d.Kind != observe.Distance })
	return append(declared, ofMeans[:min(len(ofMeans), mostMeans)]...)
}

// isGap reports whether a distance is only the difference of two curves, which their own figure already shows.
func isGap(d rates.Quantity) bool { return d.Kind != observe.Distance || d.Name == observe.RiskGap }

// mainDistances lists those that are drawn for each point of a grid.
func mainDistances(distances []rates.Quantity) []rates.Quantity {
	return only(distances, func(d rates.Quantity) bool { return !d.Minor && !isGap(d) })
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
	if f := s.growthFigure(rates.FitGrowth(g.Cells...), g.Cells); len(f.Layers) > 0 && !s.ownFlow {
		section.Figures = append(section.Figures, f)
	}
	return section
}

// distancesOfGrid gives each main distance a figure, with a curve for each of a few points of the grid.
func (s *subject) distancesOfGrid(g grid) (figures []figure.Figure) {
	for _, d := range mainDistances(g.Distances) {
		f := s.spreadFigure(d, "time", s.time)
		for k, c := range g.drawn {
			estimates := make([]measure.Estimate, len(c.Samples))
			for i := range estimates {
				estimates[i] = c.At(i, d.Distance).Estimate()
			}
			line := figure.Line{Legend: describe(c.Settings), X: timesOf(c.Samples), Color: figure.Nth(k)}
			s.addSpread(&f, line, estimates)
		}
		f.Name, f.Caption = fileName(d.Name), f.Caption+g.omitted()
		if f.Y.Max > 0 {
			figures = append(figures, f)
		}
	}
	return figures
}

// distancesOfRun draws every distance of one run, each in the figure that it declares.
func (s *subject) distancesOfRun(samples []rates.Sample, distances []rates.Quantity) (figures []figure.Figure) {
	figureOf := func(d rates.Quantity) observe.Figure {
		return cmp.Or(d.Figure, observe.Figure{Name: d.Name, Title: capital(d.Symbol)})
	}
	distances = only(distances, func(d rates.Quantity) bool { return !isGap(d) })
	for _, declared := range withoutRepeats(each(distances, figureOf)) {
		shown := only(distances, func(d rates.Quantity) bool { return figureOf(d) == declared })
		if isTerm(shown[0]) {
			shown = append(withKeys(distances, observe.Coupling), shown...)
		}
		f := s.distanceFigure(samples, shown)
		f.Name, f.Title, f.Caption = fileName(declared.Name), declared.Title, declared.Caption+f.Caption
		figures = append(figures, f)
	}
	return figures
}

// isTerm reports whether a distance is one of the terms into which the coupling is split.
func isTerm(d rates.Quantity) bool { return d.Order != nil }

// distanceColor tells the distances in one figure apart. It avoids the colour that stands for the limit.
func distanceColor(i int) figure.Color {
	colors := []figure.Color{figure.Blue, figure.Green, figure.Purple, figure.Amber, figure.Sky}
	return colors[i%len(colors)]
}

// distanceFigure draws some distances of one run against time, each with its floor.
func (s *subject) distanceFigure(samples []rates.Sample, distances []rates.Quantity) figure.Figure {
	times, log := timesOf(samples), slices.ContainsFunc(distances, isTerm) // the terms lie decades apart
	f := figure.Figure{X: s.time, Y: figure.Axis{Title: "distance to " + s.theLimit(), Log: log}}
	var drawn []float64
	hasFloors := false
	for i, d := range distances {
		values, color := each(samples, d.Distance), distanceColor(i)
		f.Add(figure.Line{Legend: d.Symbol, X: times, Y: values, Color: color, Marks: true})
		drawn = append(drawn, values...)
		if floors := each(samples, d.Floor); anyPositive(floors) {
			f.Add(figure.Line{
				Legend: "its floor", Series: "floor of " + d.Symbol, X: times, Y: floors, Color: color, Dashed: true,
			})
			drawn, hasFloors = append(drawn, floors...), true
		}
	}
	if hasFloors {
		f.Caption = " A floor is what N independent draws from the limit would give."
		if s.mirrored {
			f.Caption = " A floor is what N/2 mirrored pairs from the limit would give."
		}
	}
	if d := distances[0]; slices.ContainsFunc(samples, func(at rates.Sample) bool { return at.T > 0 && d.Lost(at) }) {
		high := each(samples, func(at rates.Sample) float64 { return rates.Resolved * d.Noise(at) })
		low := make([]float64, len(high))
		f.Add(figure.Band{Legend: "not resolved", X: times, Low: low, High: high, Color: figure.Grey})
		f.Caption += fmt.Sprintf(" Within the band, the %s cannot be told from the error of measuring it.", d.Symbol)
	}
	if !log {
		f.Y.Max = 1.05 * slices.Max(append(only(drawn, present), 0)) // from 0, so that heights compare
	}
	return f
}

// finalTable lists every distance of one run at its last observed time.
func finalTable(end rates.Sample, distances []rates.Quantity) figure.Table {
	table := figure.Table{Header: []string{"At t = " + exact(end.T), "Distance"}}
	floorOf := func(d rates.Quantity) float64 {
		if d.Floor(end) == 0 {
			return math.NaN()
		}
		return d.Floor(end)
	}
	hasFloors := !allMissing(each(distances, floorOf))
	if hasFloors {
		table.Header = append(table.Header, "Floor", "Distance / floor")
	}
	for _, d := range distances {
		row := []string{capital(d.Symbol), distanceAt(d, end)}
		// A floor is accurate to a few percent.
		ratio := d.Distance(end) / floorOf(d)
		ratioText := figure.Measured(ratio, math.Hypot(d.Noise(end)/floorOf(d), 0.03*ratio), 2)
		if d.Lost(end) {
			row[1], ratioText = fmt.Sprintf("inconclusive: %s, lost in %s", row[1], d.Cause(end)), "–"
			table.Caption = fmt.Sprintf("A distance under %d times its error is inconclusive.", rates.Resolved)
		}
		if hasFloors {
			row = append(row, figure.Digits(floorOf(d), 2), ratioText)
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}
