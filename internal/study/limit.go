package study

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/compare"
	"github.com/meanfield/meanfield/pkg/limit"
)

// trialWork is the most particles × samples in a run that is only a trial.
const trialWork = 1e7

// SmallEnoughForTrial reports whether limit.trial has an effect on a run that is no part of a sweep.
func SmallEnoughForTrial(run *experiment.Run) bool {
	m := &run.Model
	return !m.Flows() && float64(m.N)*float64(m.Steps)*float64(m.BatchSize()) <= trialWork
}

// limitOptions spares a trial the wait for digits that its few particles and long steps hide: its tolerance is a
// tenth of its own scatter. The runs of a sweep share limits whatever their N and ε, so they never count as trials.
func limitOptions(kind store.Kind, run *experiment.Run) limit.Options {
	m, o := &run.Model, run.Limit
	if kind != store.KindRun || !run.Trial || !SmallEnoughForTrial(run) {
		return o
	}
	variance := m.Epsilon / float64(m.BatchSize())
	if o.Discrete {
		variance = 0 // the limit has the same samples
	}
	if m.Init.Rows == nil {
		variance = max(variance, 1/float64(m.N))
	} else if m.Data.IsGaussian() {
		return o // the limit is the flow of these very particles, which is there to be checked digit by digit
	}
	o.Tolerance = max(o.Tolerance, math.Sqrt(variance)/10)
	return o
}

// sharedLimit is solved when the first of its runs needs it, and forgotten after the last.
type sharedLimit struct {
	study    *Study
	key      string
	run      *experiment.Run // any of its runs
	times    []float64       // those of all its runs
	options  limit.Options
	pictures bool
	recorded bool // the folder has its record, and lacks only its solution
	users    atomic.Int64

	once    sync.Once
	solved  *compare.Limit
	spreads []limit.Spread // for each of its times
	err     error          // the limit has no solution
	// storeErr is no fault of the limit: the same command succeeds once the disk has room.
	storeErr error
}

func (s *Study) newLimit(key string, run *experiment.Run, times []float64) *sharedLimit {
	kind := s.experiment.Plan.Kind
	options := limitOptions(kind, run)
	options.Threads = s.Threads
	options.Progress = func(p limit.Progress) { s.tracker.solvingError(p.RiskError) }
	return &sharedLimit{study: s, key: key, run: run, times: times, options: options, pictures: kind != store.KindSweep}
}

func (l *sharedLimit) get(ctx context.Context) (*compare.Limit, error) {
	l.once.Do(func() { l.solved, l.err = l.obtain(ctx) })
	return l.solved, l.err
}

func (l *sharedLimit) release() {
	if l.users.Add(-1) <= 0 {
		l.solved, l.spreads = nil, nil
	}
}

// obtain reads the solution from the folder or, failing that, solves it. It sees that the folder has its record.
func (l *sharedLimit) obtain(ctx context.Context) (*compare.Limit, error) {
	s, began := l.study, time.Now()
	defer s.awaitSolver()()
	defer s.tracker.enter(solving)()
	solution := l.load()
	if solution == nil {
		var err error
		solution, err = limit.Solve(ctx, &l.run.Model, l.times, l.options, setupOf(l.run).Observables()...)
		if err != nil {
			return nil, err
		}
		l.storeErr = s.folder.WriteSolution(l.key, solution)
	}
	solved := compare.NewLimit(&l.run.Model, solution, compare.Options{Classes: l.run.Classes, Threads: s.Threads})
	if l.recorded && l.users.Load() == 1 {
		return solved, nil // no run is compared with it anew, so the numbers in the tables stay
	}
	if err := l.findSpreads(ctx, solved); err != nil {
		return nil, err
	}
	record, err := l.recordOf(ctx, solved)
	if err != nil {
		return nil, err
	}
	record.Seconds = time.Since(began).Seconds()
	if s.tracker.putLimit(record) {
		l.storeErr = cmp.Or(l.storeErr, s.folder.AddLimit(record))
	}
	return solved, nil
}

// findSpreads predicts the variances at each time. They stay empty unless the experiment asks for them.
func (l *sharedLimit) findSpreads(ctx context.Context, solved *compare.Limit) (err error) {
	l.spreads = make([]limit.Spread, len(solved.Points))
	if l.study.spread {
		l.spreads, err = solved.Spread(ctx, &l.run.Model, l.run.Test)
	}
	return err
}

// load returns nil unless the folder holds a solution for these very times.
func (l *sharedLimit) load() *limit.Solution {
	solution, err := store.LoadSolution(l.study.folder.Path(), l.key, l.options)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !l.recorded {
		l.study.Log.Warn("the stored limit cannot be read, so it is solved again", zap.Error(err))
	}
	serves := func(p limit.Point, t float64) bool { return p.T == t && setupOf(l.run).IsComplete(p) }
	if err != nil || !slices.EqualFunc(solution.Points, l.times, serves) {
		return nil
	}
	return solution
}
