package report

import (
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/pkg/model"
)

// gap is how far one network lies from its limit, in one quantity at one observed time.
type gap struct {
	at rates.Sample
	// The theory describes first, the part that is linear in the network's law. Only the risk is split so. For any
	// other quantity, first is the whole gap and second is 0.
	first, second       float64
	firstErr, secondErr float64 // of measuring them: from sampling, and from the limit
	split               bool
	rounding            float64 // what float32 may add to the gap
	deviation           float64 // the standard deviation that theory gives first, or NaN
}

func gapAt(at rates.Sample, q rates.Quantity) gap {
	g := gap{at: at, first: q.Gap(at), firstErr: q.Noise(at), deviation: expected(q)(at)}
	g.rounding = max(rounding(q)(at), float32Rounding(q.Limit(at)))
	switch records := at.Records; {
	case q.Name != observe.Risk:
	case records.Has(observe.GapLinear):
		first, second := records[observe.GapLinear], records[observe.GapRemainder]
		// An error in the limit's prediction moves this much from one part to the other, under the square loss.
		distance := records[observe.FunctionDistance]
		moved := distance.LimitError * (2*distance.Value + distance.LimitError)
		if at.Run.Settings.Model.Loss == model.CrossEntropy && distance.Value > 0 {
			// That loss curves far less, and hardly at all on a row that it is sure of.
			moved *= max(second.Value, 0) / (distance.Value * distance.Value)
		}
		g.first, g.firstErr = first.Value, math.Hypot(first.Error, first.LimitError+moved)
		g.second, g.secondErr, g.split = second.Value, math.Hypot(second.Error, moved), true
	default:
		g.firstErr = rates.Named(observe.RiskGap).Noise(at)
	}
	return g
}

// scatter is the deviation of the measured first-order part: the theory's, with the errors of measuring it.
func (g gap) scatter() float64 { return math.Hypot(g.deviation, g.firstErr+g.rounding) }

// deviations is how far the first-order part lies from 0, in units of its scatter.
func (g gap) deviations() float64 { return math.Abs(g.first) / g.scatter() }

// lost reports whether the gap is measured too roughly to be set against the theory.
func (g gap) lost() bool { return g.at.T > 0 && g.firstErr > max(g.deviation, negligible) }

// largeSecond reports whether the second-order part is surely a noticeable share of the risk.
func (g gap) largeSecond() bool { return !small(g.second-significant*g.secondErr, g.at) }

// small reports whether a gap in risk, or an error, is negligible beside the risks at a sample, or by itself.
func small(size float64, at rates.Sample) bool {
	return size <= max(noticeable*max(rates.Risk().Run(at), rates.Risk().Limit(at)), negligible)
}

// riskGapFigure draws one run's gap in risk and its two parts, over the band in which the first should lie.
func (s *subject) riskGapFigure(samples []rates.Sample) figure.Figure {
	gaps, times := each(samples, func(at rates.Sample) gap { return gapAt(at, rates.Risk()) }), timesOf(samples)
	whole := each(samples, func(at rates.Sample) float64 { return at.Records.Value(observe.RiskGap) })
	first := each(gaps, func(g gap) float64 { return g.first })
	deviations := each(gaps, func(g gap) float64 { return g.deviation })
	errors := each(gaps, func(g gap) float64 { return g.firstErr })
	zeros, drawn := make([]float64, len(gaps)), whole

	f := figure.Figure{Name: "risk-gap", Title: "The gap in risk", X: s.time}
	f.Y.Title = "gap in " + s.risk().Symbol
	if anyPositive(deviations) {
		low, high := around(zeros, deviations)
		f.Add(figure.Band{Legend: expectedLegend, X: times, Low: low, High: high, Color: limitColor})
		allowed := allowedDeviations(len(only(deviations, present)))
		reach := each(gaps, func(g gap) float64 { return allowed * g.scatter() })
		upper := figure.Line{Legend: "most that chance allows", X: times, Y: reach, Color: limitColor, Faint: true}
		lower := figure.Line{Series: "least that chance allows", X: times, Color: limitColor, Faint: true}
		lower.Y = each(reach, func(y float64) float64 { return -y })
		f.Add(upper, lower)
		drawn = slices.Concat(whole, upper.Y, lower.Y)
		f.Caption = "At any one time, theory puts the gap's first-order part in the orange band for 19 seeds in 20. " +
			"It stays between the thin lines at all times for 99 in 100."
	}
	if visible(drawn, errors, false) {
		low, high := around(zeros, errors)
		f.Add(figure.Band{Legend: "twice the error", X: times, Low: low, High: high, Color: figure.Grey})
		what := "gap"
		if last(gaps).split {
			what = "first-order part"
		}
		f.Caption += " A " + what + " in the grey band cannot be told from the errors of sampling and of the solver."
	}
	f.Add(figure.Level{Series: "no gap", Y: 0, Color: figure.Black})
	f.Add(figure.Line{Legend: s.runName() + " − " + s.limitName(), X: times, Y: whole, Color: runColor, Marks: true})
	if last(gaps).split {
		f.Add(figure.Line{Legend: "its first-order part", X: times, Y: first, Color: figure.Green, Dashed: true})
		f.Caption += " The second-order part is the distance between the two curves."
	}
	f.Caption += whyNotExpected(samples, rates.Risk())
	return f
}
