package particles

import (
	"context"
	"math"

	"github.com/meanfield/meanfield/pkg/model"
)

// Risk estimates R = E ℓ(y,ŷ), with its standard error, on count held-out samples. For a table
// those are distinct rows; if it has no more than count, the risk is exact.
func Risk(ctx context.Context, m *model.Model, e Engine, count int) (risk, se float64, err error) {
	unseen := 1.0
	if m.Data.IsTable() {
		count = min(count, len(m.Data.Table.Y))
		unseen -= float64(count) / float64(len(m.Data.Table.Y))
	}
	const chunk = 1 << 14
	var out Outcome
	var spread float64
	for first := 0; first < count; first += chunk {
		if err := e.Evaluate(ctx, first, min(chunk, count-first), &out); err != nil {
			return 0, 0, err
		}
		for k, y := range out.Labels {
			loss := m.Loss.At(y, out.Prediction(k, m))
			gap := loss - risk
			risk += gap / float64(first+k+1)
			spread += float64(gap * (loss - risk))
		}
	}
	return risk, math.Sqrt(unseen * spread / float64(max(count-1, 1)) / float64(count)), nil
}
