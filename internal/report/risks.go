package report

import (
	"math"
	"slices"

	"github.com/meanfield/meanfield/internal/figure"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/pkg/model"
)

// riskFigures shows how well one run, or one limit, predicts.
func (s *subject) riskFigures(c *rates.Cell) []figure.Figure {
	risk := s.againstTime(c, s.risk())
	risk.Caption = "Lines join the observed times." + risk.Caption + s.timeRemark
	if least := leastRisk(c); present(least) {
		risk.Add(figure.Level{Legend: "least over all laws", Y: least, Color: figure.Black})
	}
	figures := []figure.Figure{risk}
	if compared := comparedOf(c.Samples); len(compared) > 0 {
		figures = append(figures, s.riskGapFigure(compared))
	}
	for _, q := range s.scores(rates.Means(c.Samples)) {
		if p := pairOf("", c, q); !allMissing(p.run) || !allMissing(p.limit) {
			figures = append(figures, s.againstTime(c, q))
		}
	}
	return figures
}

// scores lists what is drawn beside the risk: the stored scores, and those that follow from the risk.
func (s *subject) scores(means []rates.Quantity) []rates.Quantity {
	scores := only(s.asked(means), func(q rates.Quantity) bool { return q.Kind == rates.Score })
	loss, shared := s.loss()
	switch noise := s.number("data.noise"); {
	case !shared:
	case loss == model.Square && noise > 0:
		scores = append(scores, excessRisk(noise))
	case loss != model.Square && s.onFile():
		scores = append(scores, margin(loss, means))
	}
	return scores
}

// excessRisk is the risk above the variance of the label noise, which no prediction can remove.
func excessRisk(noise float64) rates.Quantity {
	risk := rates.Risk()
	excess := func(read rates.Reading) rates.Reading {
		return func(s rates.Sample) float64 {
			if value := read(s) - noise*noise; value > 0 {
				return value
			}
			return math.NaN() // only its error can make it so
		}
	}
	return rates.Quantity{
		Key: "excess_risk", Name: "excess risk", Run: excess(risk.Run), Limit: excess(risk.Limit), Errors: risk.Errors,
	}
}

// sizeKey names the mean over particles by which the margin is divided, if the experiment defines it.
const sizeKey = "size"

// margin is ℓ⁻¹(rows × risk), a bound from below on every row's y·ŷ that becomes tight as the risk falls.
func margin(loss model.Loss, means []rates.Quantity) rates.Quantity {
	one := func(rates.Sample) float64 { return 1 }
	q, size := rates.Quantity{Key: "margin", Name: "smoothed margin"}, rates.Quantity{Run: one, Limit: one}
	if i := slices.IndexFunc(means, func(q rates.Quantity) bool { return q.Key == sizeKey }); i >= 0 {
		q.Name, size = "smoothed margin / size", means[i]
	}
	bound := func(risk, size rates.Reading) rates.Reading {
		return func(s rates.Sample) float64 {
			total := float64(s.Run.Rows) * risk(s)
			if loss == model.Logistic {
				total = math.Expm1(total)
			}
			if total > 0 && total < 1 {
				return -math.Log(total) / size(s)
			}
			return math.NaN() // the rows are not known to be separated
		}
	}
	none := func(rates.Sample) float64 { return 0 }
	q.Run, q.Limit = bound(rates.Risk().Run, size.Run), bound(rates.Risk().Limit, size.Limit)
	q.Errors = rates.Errors{Sampling: none, Solver: none}
	return q
}

func comparedOf(samples []rates.Sample) []rates.Sample {
	return only(samples, func(s rates.Sample) bool { return s.Comparison != nil })
}

func (s *subject) riskGapFigure(samples []rates.Sample) figure.Figure {
	times, noise := timesOf(samples), each(samples, rates.RiskGap().Noise)
	gaps := each(samples, func(s rates.Sample) float64 { return s.Comparison.RiskGap })
	f := figure.Figure{Name: "risk-gap", Title: "The gap in risk", X: s.time}
	f.Y.Title = "gap in " + s.risk().Name
	if visible(gaps, noise, false) {
		low, high := around(make([]float64, len(noise)), noise)
		f.Add(figure.Band{Legend: "twice the error", X: times, Low: low, High: high, Color: figure.Grey})
		f.Caption = "A gap inside the band cannot be told from the errors of sampling and of the solver."
	}
	f.Add(figure.Level{Series: "no gap", Y: 0, Color: figure.Black})
	f.Add(figure.Line{Legend: s.runName() + " − " + s.limitName(), X: times, Y: gaps, Color: runColor, Marks: true})
	return f
}

func leastRisk(c *rates.Cell) float64 {
	if limit := last(c.Samples).Limit; limit != nil && limit.LeastRisk != nil {
		return *limit.LeastRisk
	}
	return math.NaN()
}
