package study

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/meanfield/meanfield/internal/observe"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/compare"
	"github.com/meanfield/meanfield/pkg/measure"
)

// recordOf is what the folder keeps of a limit for its tables and its report.
func (l *sharedLimit) recordOf(ctx context.Context, solved *compare.Limit) (*store.Limit, error) {
	record := &store.Limit{
		Key:         l.key,
		Solver:      solved.Solver,
		Tolerance:   l.options.Tolerance,
		Converged:   solved.Converged,
		Bottleneck:  solved.Bottleneck,
		Trial:       l.options.Tolerance != l.run.Limit.Tolerance,
		Own:         solved.Own(),
		Coordinates: observe.Coordinates(solved.View.Compared),
		Plane:       observe.Coordinates(solved.View.Plane()),
		States:      make([]store.LimitState, len(solved.Points)),
	}
	var group errgroup.Group
	group.SetLimit(l.options.Threads)
	if l.run.Model.Data.IsTable() {
		// Scoring the rows replays the law to each time. Taken in order, a replay goes on from the one before, and it
		// has work for all threads.
		group.SetLimit(1)
	}
	for i := range record.States {
		group.Go(func() (err error) {
			state := &record.States[i]
			state.T, state.NoSpread = solved.Points[i].T, !l.study.spread
			state.Records, err = setupOf(l.run).LimitRecords(ctx, solved, i)
			state.Records.AddSpread(l.spreads[i])
			if err != nil || !l.pictures || !pictured(i, len(record.States)) {
				return err
			}
			return l.draw(ctx, solved, i, state)
		})
	}
	return record, group.Wait()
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
