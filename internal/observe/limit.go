package observe

import (
	"context"
	"fmt"

	"github.com/meanfield/meanfield/pkg/compare"
	"github.com/meanfield/meanfield/pkg/limit"
)

// Limit is the solved limit at one observed time.
type Limit struct {
	Setup
	Solved *compare.Limit
	Index  int // of the time, among Solved.Points

	onTestRows []float64 // the predictions there
	underLaw   Records   // the test scores of a finite sample
}

// Observables lists the quantities that limit.Solve is to evaluate while it refines.
func (s Setup) Observables() (observables []limit.Observable) {
	for _, q := range All(nil) {
		if q.Solver == nil {
			continue
		}
		if of := q.Solver(s); of != nil {
			observables = append(observables, limit.Observable{Name: q.Name, Of: of})
		}
	}
	return observables
}

// IsComplete reports whether a stored point has every value that a new solution would be asked for. One that was
// solved before a quantity was declared does not.
func (s Setup) IsComplete(point limit.Point) bool {
	records := solverRecords(point)
	for _, o := range s.Observables() {
		if !records.Has(o.Name) {
			return false
		}
	}
	return records.hasStandardMeans()
}

func solverRecord(e limit.Estimate) Record { return Record{Value: e.Value, Error: e.Error} }

// solverRecords holds what the solver itself found.
func solverRecords(point limit.Point) Records {
	records := Records{}
	for name, e := range point.Values {
		records.put(name, solverRecord(e))
	}
	return records
}

// LimitRecords measures every quantity that the limit has at its i-th time.
func (s Setup) LimitRecords(ctx context.Context, solved *compare.Limit, i int) (Records, error) {
	l, found := &Limit{Setup: s, Solved: solved, Index: i}, solverRecords(solved.Points[i])
	if !found.Has(Risk) || !found.hasStandardMeans() {
		return nil, fmt.Errorf("its solution is not finite at t = %g", solved.Points[i].T)
	}
	if err := l.predictTestRows(ctx); err != nil {
		return nil, err
	}
	if err := l.scoreUnderLaw(ctx); err != nil {
		return nil, err
	}
	records := Records{}
	for _, q := range quantitiesOf(s.Model, nil) {
		if q.Limit == nil {
			record := found.Get(q.Name)
			// Only a solution of an earlier release names no bottleneck. Its errors for the user's means do not hold.
			if q.Kind == OwnMean && solved.Bottleneck.Cause == "" {
				record = Record{Value: record.Value, Unchecked: true}
			}
			records.put(q.Name, record)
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

// Coordinates names some axes of a limit.
func Coordinates(axes []limit.Axis) (coordinates []Coordinate) {
	for _, axis := range axes {
		coordinates = append(coordinates, Coordinate{Key: axis.Key, Symbol: axis.Label})
	}
	return coordinates
}
