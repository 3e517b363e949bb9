package report

import (
	"math"

	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/pkg/model"
)

// derived lists the scores that follow from the risk, and so are not stored.
func (s *subject) derived(means []rates.Quantity) []rates.Quantity {
	switch {
	case !s.oneLoss:
	case s.loss == model.Square && s.noise > 0:
		return []rates.Quantity{excessRisk(s.noise)}
	case s.loss != model.Square && s.onFile:
		// The margin grows with the weights, so it is usually quoted relative to some measure of their size.
		// Any of the user's means over the particles may be that measure.
		sizes, plain := among(s.particleMeans, means), margin(s.loss)
		relative := func(size rates.Quantity) rates.Quantity { return quotient(plain, size) }
		return append([]rates.Quantity{plain}, each(sizes[:min(len(sizes), mostMeans)], relative)...)
	}
	return nil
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

// margin is ℓ⁻¹(rows × risk). It bounds every row's y·ŷ from below, and the bound becomes tight as the risk falls.
func margin(loss model.Loss) rates.Quantity {
	bound := func(risk rates.Reading) rates.Reading {
		return func(s rates.Sample) float64 {
			total := float64(s.Run.Rows) * risk(s)
			if loss == model.Logistic {
				total = math.Expm1(total)
			}
			if total > 0 && total < 1 {
				return -math.Log(total)
			}
			return math.NaN() // the rows are not known to be separated
		}
	}
	none := func(rates.Sample) float64 { return 0 }
	return rates.Quantity{
		Key: "margin", Name: "smoothed margin", Run: bound(rates.Risk().Run), Limit: bound(rates.Risk().Limit),
		Errors: rates.Errors{Sampling: none, Solver: none},
	}
}

// quotient is q divided by a size, at the times when that size is positive.
func quotient(q, size rates.Quantity) rates.Quantity {
	divide := func(value, size rates.Reading) rates.Reading {
		return func(s rates.Sample) float64 {
			if size(s) > 0 {
				return value(s) / size(s)
			}
			return math.NaN()
		}
	}
	q.Key, q.Name = q.Key+"_over_"+size.Key, q.Name+" / "+size.Name
	q.Run, q.Limit = divide(q.Run, size.Run), divide(q.Limit, size.Limit)
	return q
}
