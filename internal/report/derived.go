package report

import (
	"math"

	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/rates"
	"github.com/meanfield/meanfield/internal/store"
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

// score declares a quantity that is derived from the records of others.
func score(name, symbol string, derive func(observe.Records, *store.Run) observe.Record) rates.Quantity {
	return rates.Quantity{Quantity: observe.Quantity{Name: name, Symbol: symbol, Kind: observe.Score}, Derive: derive}
}

// excessRisk is the risk above the variance of the label noise, which no prediction can remove.
func excessRisk(noise float64) rates.Quantity {
	return score("excess_risk", "excess risk", func(records observe.Records, _ *store.Run) observe.Record {
		excess := records.Get(observe.Risk)
		excess.Value -= noise * noise
		if excess.Value <= 0 {
			excess.Value = math.NaN() // only its error can make it so
		}
		return excess
	})
}

// margin is ℓ⁻¹(rows × risk). It bounds every row's y·ŷ from below or, under the cross-entropy, the lead of the
// label's output over all others. The bound becomes tight as the risk falls.
func margin(loss model.Loss) rates.Quantity {
	return score("margin", "smoothed margin", func(records observe.Records, run *store.Run) observe.Record {
		risk := records.Get(observe.Risk)
		total, err := float64(run.Rows)*risk.Value, float64(run.Rows)*risk.Error
		if loss == model.Logistic || loss == model.CrossEntropy {
			total, err = math.Expm1(total), math.Exp(total)*err
		}
		if total > 0 && total < 1 {
			return observe.Record{Value: -math.Log(total), Error: err / total}
		}
		return observe.Absent // the rows are not known to be separated
	})
}

// quotient is a derived score divided by a size, at the times when that size is positive.
func quotient(q, size rates.Quantity) rates.Quantity {
	name, symbol := q.Name+"_over_"+size.Name, q.Symbol+" / "+size.Symbol
	return score(name, symbol, func(records observe.Records, run *store.Run) observe.Record {
		above, below := q.Derive(records, run), records.Get(size.Name)
		if !present(above.Value) || !(below.Value > 0) {
			return observe.Absent
		}
		value := above.Value / below.Value
		return observe.Record{Value: value, Error: (above.Error + value*below.Error) / below.Value}
	})
}
