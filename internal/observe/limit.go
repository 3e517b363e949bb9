package observe

import (
	"context"
	"fmt"

	"github.com/meanfield/meanfield/pkg/compare"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
)

// Limit is the solved limit at one observed time.
type Limit struct {
	Setup
	Solved *compare.Limit
	Index  int // of the time, among Solved.Points

	onTestRows []float64 // the predictions there
}

// LimitRecords measures every quantity that the limit has at its i-th time.
func (s Setup) LimitRecords(ctx context.Context, solved *compare.Limit, i int) (Records, error) {
	l, point := &Limit{Setup: s, Solved: solved, Index: i}, solved.Points[i]
	records := Records{}
	for name, estimate := range point.Values {
		records.put(name, Record{Value: estimate.Value, Error: estimate.Error})
	}
	isFinite := records.Has(Risk)
	for _, mean := range model.StandardMeans {
		isFinite = isFinite && records.Has(mean.Name)
	}
	if !isFinite {
		return nil, fmt.Errorf("its solution is not finite at t = %g", point.T)
	}
	if err := l.predictTestRows(ctx); err != nil {
		return nil, err
	}
	for _, q := range All(nil) {
		if q.Limit == nil {
			continue
		}
		record, err := q.Limit(ctx, l)
		if err != nil {
			return nil, err
		}
		records.put(q.Name, record)
	}
	return records, nil
}

func (l *Limit) predictTestRows(ctx context.Context) error {
	if l.Test == nil {
		return nil
	}
	state, err := l.Solved.At(ctx, l.Solved.Points[l.Index].T)
	if err != nil {
		return err
	}
	l.onTestRows, err = state.Predict(ctx, l.Test.X)
	return err
}

// Coordinates names some axes of a limit.
func Coordinates(axes []limit.Axis) (coordinates []Coordinate) {
	for _, axis := range axes {
		coordinates = append(coordinates, Coordinate{Key: axis.Key, Symbol: axis.Label})
	}
	return coordinates
}
