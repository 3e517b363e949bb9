package report

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/rates"
)

// leadingKeys are the distances that are worth a sentence and figures of their own.
var leadingKeys = []string{rates.CouplingKey, rates.FunctionKey, rates.NormKey, rates.SlicedKey, rates.RiskGapKey}

func withKeys(distances []rates.Distance, keys ...string) []rates.Distance {
	return only(distances, func(d rates.Distance) bool { return slices.Contains(keys, d.Key) })
}

// distanceSection follows each distance of one run through time.
func (s *subject) distanceSection(c *rates.Cell, observed []rates.Sample) figure.Section {
	section := figure.Section{Heading: "Distance to " + s.theLimit()}
	samples := comparedOf(observed)
	if len(samples) == 0 || last(samples).Limit == nil {
		return section
	}
	end := last(samples)
	distances := s.distances(rates.Distances(samples))
	section.Tables = []figure.Table{finalTable(end, distances)}
	draw := func(name, title, caption string, log bool, keys ...string) {
		if shown := withKeys(distances, keys...); len(shown) > 0 {
			f := s.distanceFigure(samples, shown, log)
			f.Name, f.Title, f.Caption = name, title, caption+f.Caption
			section.Figures = append(section.Figures, f)
		}
	}
	draw("function-distance", "The function distance",
		"The root mean square, over the data, of the gap between the two predictions.", false, rates.FunctionKey)
	for _, c := range end.Limit.Coordinates {
		keys := each(rates.Wasserstein(c), func(d rates.Distance) string { return d.Key })
		draw(fileName("wasserstein", c.Key), "Wasserstein distances between the laws of "+c.Symbol, "", false, keys...)
	}
	draw("sliced-wasserstein", "Sliced W₂ on the reduced space",
		"The root mean square of W₂ over fixed directions.", false, rates.SlicedKey)
	if end.Comparison.Coupling == nil {
		return section
	}
	over := count(end.Comparison.Coupling.Particles, "particle")
	draw("coupling", "The coupling", "The mean and the largest distance from a particle to its tracer, over "+over+".",
		false, rates.CouplingKey, rates.CouplingMaxKey)
	if end.Comparison.Terms != nil {
		keys := each(append(rates.CouplingTerms(), rates.Coupling()), func(d rates.Distance) string { return d.Key })
		draw("coupling-terms", "The three terms of the coupling",
			"Sample noise parts SGD from population gradient descent, the time step parts that from its flow, "+
				"and finite N parts the flow from the tracers.", true, keys...)
	}
	ratios := figure.Line{Legend: s.runName(), X: timesOf(samples), Y: each(samples, rates.Ratio), Marks: true}
	if growth := rates.FitGrowth(c); growth.Least > 0 && !s.ownFlow() {
		section.Figures = append(section.Figures, s.growthFigure(growth, ratios))
	}
	return section
}

func (s *subject) distanceFigure(samples []rates.Sample, distances []rates.Distance, log bool) figure.Figure {
	times := timesOf(samples)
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

// growthFigure sets lines of the coupling over the bound's shape against C·e^{Ct}. Some ratio must be positive.
func (s *subject) growthFigure(growth rates.Growth, lines ...figure.Line) figure.Figure {
	f := figure.Figure{
		Name: "growth", Title: "Growth in time", X: s.time,
		Y: figure.Axis{Title: "coupling / (√(εt) + εt + t/√N)", Log: true},
		Caption: "The theorem bounds the expectation of this ratio by C·exp(Ct). " +
			"The least C that covers every point is " + num(growth.Least) + ".",
	}
	var times, ratios []float64
	for _, line := range lines {
		f.Add(line)
		for i, ratio := range line.Y {
			if ratio > 0 {
				times, ratios = append(times, line.X[i]), append(ratios, ratio)
			}
		}
	}
	if len(times) == 0 {
		return f
	}
	// until gives times at which to draw a curve, which is bent on a logarithmic axis of time.
	until := func(end float64) []float64 {
		const points = 40
		if s.time.Log && end > slices.Min(times) {
			return floats.LogSpan(make([]float64, points), slices.Min(times), end)
		}
		return []float64{0, end}
	}
	end := slices.Max(times)
	if growth.C.Known() {
		fitted := func(t float64) float64 {
			return stat.GeometricMean(ratios, nil) * math.Exp(growth.C.Value*(t-stat.Mean(times, nil)))
		}
		legend := "fit: exp(" + num(growth.C.Value) + " t)"
		f.Add(figure.Line{Legend: legend, X: until(end), Y: each(until(end), fitted), Color: figure.Green})
		f.Caption += " The exponent that fits best is " + withInterval(growth.C, signed) + "."
	} else {
		f.Caption += " No exponent is fitted, since the points do not show a steady one."
	}
	// The bound is soon far above the data, so it is drawn only as far as the axis reaches.
	f.Y.Min, f.Y.Max = min(slices.Min(ratios), growth.Least)/1.3, 3*max(slices.Max(ratios), growth.Least)
	reach := until(min(end, math.Log(f.Y.Max/growth.Least)/growth.Least))
	f.Add(figure.Line{
		Legend: "bound: C = " + num(growth.Least), Color: figure.Black, Dashed: true,
		X: reach, Y: each(reach, func(t float64) float64 { return growth.Least * math.Exp(growth.Least*t) }),
	})
	return f
}
