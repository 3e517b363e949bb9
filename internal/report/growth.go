package report

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/rates"
)

// growthFigure divides the coupling by the shape of the theorem's bound, and draws that ratio against C·exp(Ct).
func (s *subject) growthFigure(growth rates.Growth, all []*rates.Cell) figure.Figure {
	if growth.Least == 0 {
		return figure.Figure{}
	}
	cells := spaced(all, mostRows)
	f := figure.Figure{
		Name: "growth", Title: "Growth in time", X: s.time,
		Y: figure.Axis{Title: "coupling / (√(εt) + εt + t/√N)", Log: true},
		Caption: "The theorem bounds the expectation of this ratio by C·exp(Ct). " +
			"It does not give C, so the dashed curve is a fit: it has the least C that covers every point." +
			ofShown(len(cells), len(all), "lines"),
	}
	var times, ratios []float64
	for k, c := range cells {
		line := figure.Line{Series: cellName(c), X: timesOf(comparedOf(c.Samples)), Color: runColor, Faint: true}
		for i := range line.X {
			line.Y = append(line.Y, c.At(i, rates.Ratio).Value())
		}
		switch {
		case len(cells) == 1:
			line.Legend, line.Series, line.Faint, line.Marks = s.runName(), "", false, true
		case k == 0:
			line.Legend = "each N and ε"
		}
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
		legend := "fit: exp(" + figure.Digits(growth.C.Value, 2) + " t)"
		f.Add(figure.Line{Legend: legend, X: until(end), Y: each(until(end), fitted), Color: figure.Green})
		f.Caption += " The exponent that fits best is " + exponent(growth.C) + "."
	} else {
		f.Caption += " No exponent is fitted, since the points do not show a steady one."
	}
	// The bound is soon far above the data, so it is drawn only as far as the axis reaches.
	f.Y.Min, f.Y.Max = min(slices.Min(ratios), growth.Least)/1.3, 3*max(slices.Max(ratios), growth.Least)
	reach := until(min(end, math.Log(f.Y.Max/growth.Least)/growth.Least))
	f.Add(figure.Line{
		Legend: "covering fit: C = " + figure.Digits(growth.Least, 2), Color: figure.Black, Dashed: true,
		X: reach, Y: each(reach, func(t float64) float64 { return growth.Least * math.Exp(growth.Least*t) }),
	})
	return f
}
