package study

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/compare"
	"github.com/meanfield/meanfield/pkg/measure"
	"github.com/meanfield/meanfield/pkg/model"
)

// recordOf is what the folder keeps of a limit for its tables and its report.
func (l *sharedLimit) recordOf(ctx context.Context, solved *compare.Limit) (*store.Limit, error) {
	record := &store.Limit{
		Key:       l.key,
		Solver:    solved.Solver,
		Tolerance: l.options.Tolerance,
		Converged: solved.Converged,
		Trial:     l.options.Tolerance != l.run.Limit.Tolerance,
		Own:       solved.Own(),
		LeastRisk: solved.LeastRisk,
		States:    make([]store.LimitState, len(solved.Points)),
	}
	for _, axis := range solved.View.Compared {
		record.Coordinates = append(record.Coordinates, store.Coordinate{Key: axis.Key, Symbol: axis.Label})
	}
	for _, axis := range solved.View.Plane() {
		record.Plane = append(record.Plane, store.Coordinate{Key: axis.Key, Symbol: axis.Label})
	}
	var group errgroup.Group
	group.SetLimit(l.options.Threads)
	for i := range record.States {
		group.Go(func() error {
			err := l.describe(ctx, solved, i, &record.States[i])
			if err != nil || !l.pictures || !pictured(i, len(record.States)) {
				return err
			}
			return l.draw(ctx, solved, i, &record.States[i])
		})
	}
	return record, group.Wait()
}

// describe fills in the numbers of time i.
func (l *sharedLimit) describe(ctx context.Context, solved *compare.Limit, i int, state *store.LimitState) error {
	run, p := l.run, solved.Points[i]
	standard := len(model.StandardMeans)
	if slices.ContainsFunc(append([]float64{p.Risk, p.RiskError, p.MeanError}, p.Means[:standard]...), notFinite) {
		return fmt.Errorf("its solution is not finite at t = %g", p.T)
	}
	state.T, state.Risk, state.RiskError, state.MeanError = p.T, p.Risk, p.RiskError, p.MeanError
	state.PredictionError, state.TracerError = p.PredictionError, p.TracerError
	state.Means = store.Means{}
	put := func(name string, e compare.Estimate) { putMean(state.Means, &state.MeanErrors, name, e) }
	for j, mean := range run.Model.Means() {
		if j < standard {
			state.Means[mean.Name] = p.Means[j]
		} else {
			put(mean.Name, compare.Estimate{Value: p.Means[j], SE: p.MeanErrors[j]})
		}
	}
	for j, mean := range run.Model.DataMeans {
		put(mean.Name, compare.Estimate{Value: p.DataMeans[j], SE: p.DataMeanErrors[j]})
	}
	if run.Classes != nil {
		accuracy, err := solved.Accuracy(ctx, i)
		if err != nil {
			return err
		}
		put(store.Accuracy, accuracy)
	}
	return scoreTest(run, state.Means, func(x []float64) ([]float64, error) {
		now, err := solved.At(ctx, p.T)
		if err != nil {
			return nil, err
		}
		predictions, err := now.Predict(ctx, x)
		return solved.RoundTies(predictions), err
	})
}

// draw fills in the densities of time i.
func (l *sharedLimit) draw(ctx context.Context, solved *compare.Limit, i int, state *store.LimitState) error {
	cloud, err := solved.Cloud(ctx, l.run.Model.N, i)
	if err != nil {
		return err
	}
	view := solved.View
	for _, axis := range view.Compared {
		law, err := measure.Condense(view.Pick(cloud.Rows, axis), cloud.Weights)
		if err != nil {
			return err
		}
		state.Densities = append(state.Densities, law.Density())
	}
	if plane := view.Plane(); plane != nil {
		across, up := view.Pick(cloud.Rows, plane[0]), view.Pick(cloud.Rows, plane[1])
		state.Grid = new(measure.NewGrid(across, up, cloud.Weights))
	}
	return nil
}
