package report

import (
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/store"
)

// Throughout a report, SGD is blue and the limit orange.
const (
	sgdColor   = figure.Blue
	limitColor = figure.Orange
)

func timesOf(samples []rates.Sample) []float64 {
	return each(samples, func(s rates.Sample) float64 { return s.T })
}

// timeAxis is logarithmic when the times are spread over decades, so that most would crowd at the left.
func timeAxis(times []float64) figure.Axis {
	return figure.Axis{Title: "time t", Log: len(times) >= 6 && times[len(times)*3/5] < last(times)/15}
}

// spansDecades reports whether values are all positive and need a logarithmic axis.
func spansDecades(values []float64) bool {
	values = slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	return len(values) > 0 && slices.Min(values) > 0 && slices.Max(values) > 30*slices.Min(values)
}

func statesOf(limit *store.Limit) []store.LimitState {
	if limit == nil {
		return nil
	}
	return limit.States
}

// beside draws a quantity of the run over the limit's, against time. Either may be absent.
func beside(f figure.Figure, samples []rates.Sample, ofRun []float64, states []store.LimitState, ofLimit []float64) figure.Figure {
	times := timesOf(samples)
	f.X, f.Y.Log = timeAxis(times), spansDecades(slices.Concat(ofRun, ofLimit))
	if len(samples) > 0 {
		f.Add(figure.Line{Legend: "SGD", X: times, Y: ofRun, Color: sgdColor, Marks: true})
	}
	if len(states) > 0 {
		times = each(states, func(s store.LimitState) float64 { return s.T })
		f.X = timeAxis(times)
		f.Add(figure.Line{Legend: "limit", X: times, Y: ofLimit, Color: limitColor, Dashed: len(samples) > 0, Marks: len(samples) == 0})
	}
	return f
}

func riskFigures(samples []rates.Sample, limit *store.Limit) []figure.Figure {
	risk := figure.Figure{
		Name: "risk", Title: "Risk against time", Y: figure.Axis{Title: "risk E(y − ŷ)²"},
		Caption: "Lines join the observed times.",
	}
	if slices.ContainsFunc(samples, func(s rates.Sample) bool { return s.RiskSE > 0 }) {
		risk.Caption += " The band is two standard errors of the sampled risk to either side."
		risk.Add(figure.Band{
			X: timesOf(samples), Color: sgdColor,
			Low:  each(samples, func(s rates.Sample) float64 { return s.Risk - 2*s.RiskSE }),
			High: each(samples, func(s rates.Sample) float64 { return s.Risk + 2*s.RiskSE }),
		})
	}
	states := statesOf(limit)
	risk = beside(risk, samples, each(samples, func(s rates.Sample) float64 { return s.Risk }),
		states, each(states, func(s store.LimitState) float64 { return s.Risk }))
	if limit != nil && limit.LeastRisk != nil {
		risk.Add(figure.Level{Legend: "least over all laws", Y: *limit.LeastRisk, Color: figure.Black})
	}
	if compared := comparedOf(samples); len(compared) > 0 {
		return []figure.Figure{risk, riskGapFigure(compared)}
	}
	return []figure.Figure{risk}
}

func comparedOf(samples []rates.Sample) []rates.Sample {
	return slices.DeleteFunc(slices.Clone(samples), func(s rates.Sample) bool { return s.Comparison == nil })
}

func riskGapFigure(samples []rates.Sample) figure.Figure {
	times, noise := timesOf(samples), each(samples, rates.RiskGap().Noise)
	return figure.Figure{
		Name: "risk-gap", Title: "The gap in risk", X: timeAxis(times), Y: figure.Axis{Title: "risk of SGD − risk of the limit"},
		Caption: "A gap inside the band cannot be told from the error of the sampled risk and of the solver. Every time uses the same samples, so their error changes slowly.",
		Layers: []figure.Layer{
			figure.Band{
				Legend: "twice the error", X: times, Color: figure.Grey,
				Low: each(noise, func(x float64) float64 { return -2 * x }), High: each(noise, func(x float64) float64 { return 2 * x }),
			},
			figure.Level{Y: 0, Color: figure.Black},
			figure.Line{Legend: "gap", X: times, Y: each(samples, func(s rates.Sample) float64 { return s.Comparison.RiskGap }), Color: sgdColor, Marks: true},
		},
	}
}

// momentFigures draws the means that move. One that is still in the limit would show only noise.
func momentFigures(samples []rates.Sample, limit *store.Limit) []figure.Figure {
	moments := []struct {
		name, label string
		read        func(store.Moments) float64
	}{
		{"mean-norm", "E‖w‖", func(m store.Moments) float64 { return m.Norm }},
		{"mean-w1", "E w₁", func(m store.Moments) float64 { return m.W1 }},
		{"mean-a", "E a", func(m store.Moments) float64 { return m.A }},
		{"mean-b", "E b", func(m store.Moments) float64 { return m.B }},
	}
	states := statesOf(limit)
	var figures []figure.Figure
	for _, m := range moments {
		ofRun := each(samples, func(s rates.Sample) float64 { return m.read(s.Moments) })
		ofLimit := each(states, func(s store.LimitState) float64 { return m.read(s.Moments) })
		if moves(ofLimit) || limit == nil && moves(ofRun) {
			f := figure.Figure{Name: m.name, Title: m.label + " against time", Y: figure.Axis{Title: m.label}}
			figures = append(figures, beside(f, samples, ofRun, states, ofLimit))
		}
	}
	return figures
}

func moves(values []float64) bool {
	return len(values) > 0 && slices.Max(values)-slices.Min(values) > 1e-9
}
