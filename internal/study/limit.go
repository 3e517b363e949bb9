package study

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/measure"
	"github.com/meanfield/meanfield/pkg/samples"
)

var errNotFinite = errors.New("its solution is not finite")

// trialWork is the most particles × samples in a run that is only a trial.
const trialWork = 1e7

// limitOptions spares a trial the wait for digits that its few particles and long steps hide: its tolerance is a
// tenth of its own scatter. The runs of a sweep share limits whatever their N and ε, so they never count as trials.
func limitOptions(kind store.Kind, run *experiment.Run) limit.Options {
	m, o := &run.Model, run.Limit
	if kind != store.KindRun || !run.Trial || float64(m.N)*float64(m.Steps)*float64(m.Batch) > trialWork {
		return o
	}
	variance := m.Epsilon / float64(m.Batch)
	if m.Init.Rows == nil {
		variance = max(variance, 1/float64(m.N))
	} else if m.Data.Kind == samples.Gaussian || m.Data.Kind == samples.TwoGaussians {
		return o // the limit is the flow of these very particles, which is there to be checked digit by digit
	}
	o.Tolerance = max(o.Tolerance, math.Sqrt(variance)/10)
	return o
}

// sharedLimit is solved when the first of its runs needs it, and forgotten after the last.
type sharedLimit struct {
	study    *Study
	key      string
	run      *experiment.Run
	options  limit.Options
	pictures bool
	users    atomic.Int64

	once   sync.Once
	solved *solvedLimit
	err    error // the limit has no solution
	// storeErr is no fault of the limit: the same command succeeds once the disk has room.
	storeErr error
}

func (s *Study) newLimit(key string, run *experiment.Run, kind store.Kind) *sharedLimit {
	shared := &sharedLimit{study: s, key: key, run: run, options: limitOptions(kind, run), pictures: kind != store.KindSweep}
	shared.options.Threads = s.Threads
	return shared
}

func (l *sharedLimit) get(ctx context.Context) (*solvedLimit, error) {
	l.once.Do(func() {
		defer l.study.tracker.enter(solving)()
		if l.solved, l.err = l.solve(ctx); l.err == nil && l.study.tracker.putLimit(l.solved.record) {
			l.storeErr = l.study.folder.AddLimit(l.solved.record)
		}
	})
	return l.solved, l.err
}

func (l *sharedLimit) release() {
	if l.users.Add(-1) <= 0 {
		l.solved = nil
	}
}

// keptTimes is the most times for which a limit's laws, of up to a megabyte each, stay in memory.
const keptTimes = 128

// solvedLimit is a solution in the forms that comparisons need.
type solvedLimit struct {
	*limit.Solution
	record *store.Limit
	space  space
	clouds []limit.Cloud
	kept   []laws // for each time, unless there are too many
	newLaw func(values, weights []float64) (*measure.Law, error)

	floorCache sync.Map // from [time, N] to store.Comparison
}

func (l *sharedLimit) solve(ctx context.Context) (*solvedLimit, error) {
	began := time.Now()
	solution, err := limit.Solve(ctx, &l.run.Model, l.run.Times(), l.options)
	if err != nil {
		return nil, err
	}
	s := &solvedLimit{Solution: solution, newLaw: measure.Condense}
	if l.run.Model.Init.Rows != nil {
		s.newLaw = measure.NewLaw // the points are the law itself, not a sample of it
	}
	if s.record, s.space, err = recordOf(solution); err != nil {
		return nil, err
	}
	if s.clouds, err = solution.Clouds(ctx); err != nil {
		return nil, err
	}
	if len(s.clouds) <= keptTimes {
		s.kept = make([]laws, len(s.clouds))
	}
	var group errgroup.Group
	group.SetLimit(l.options.Threads)
	for i, cloud := range s.clouds {
		s.record.States[i].NormError = cloud.NormError
		if pictures := l.pictures && pictured(i, len(s.clouds)); pictures || s.kept != nil {
			group.Go(func() error { return s.absorb(i, pictures) })
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	s.record.Own = l.run.Model.Init.Rows != nil && l.run.Model.Temperature == 0
	s.record.Trial = l.options.Tolerance != l.run.Limit.Tolerance
	s.record.Key, s.record.Tolerance, s.record.Seconds = l.key, l.options.Tolerance, time.Since(began).Seconds()
	return s, nil
}

func recordOf(solution *limit.Solution) (*store.Limit, space, error) {
	record := &store.Limit{
		Solver: solution.Solver, Converged: solution.Converged, LeastRisk: solution.LeastRisk,
		Coordinates: []store.Coordinate{{Key: "norm", Symbol: "‖w‖", Label: "‖w‖"}},
	}
	s := space{projection: solution.Projection, compared: []int{normColumn}}
	for _, axis := range solution.Axes {
		coordinate := store.Coordinate{Key: axis.Key, Symbol: axis.Label, Label: axis.Label}
		s.reduced = append(s.reduced, axis.Column)
		if axis.Column != normColumn {
			s.compared, record.Coordinates = append(s.compared, axis.Column), append(record.Coordinates, coordinate)
		}
		if len(solution.Axes) == 2 {
			record.Plane = append(record.Plane, coordinate)
		}
	}
	for _, p := range solution.Points {
		if checkFinite(0, p.Risk, p.RiskError, p.MeanError, p.MeanNorm, p.MeanNorm2, p.MeanA, p.MeanB, p.MeanW1) != nil {
			return nil, s, fmt.Errorf("%w at t = %g", errNotFinite, p.T)
		}
		means := store.Means{"mean_norm": p.MeanNorm, "mean_norm2": p.MeanNorm2, "mean_a": p.MeanA, "mean_b": p.MeanB, "mean_w1": p.MeanW1}
		record.States = append(record.States, store.LimitState{
			T: p.T, Risk: p.Risk, RiskError: p.RiskError, MeanError: p.MeanError,
			Means: means,
		})
	}
	return record, s, nil
}

// absorb keeps the laws of time i if there is room, and pictures of them if they are wanted.
func (s *solvedLimit) absorb(i int, pictures bool) error {
	found, err := s.lawsAt(i)
	if s.kept != nil {
		s.kept[i] = found
	}
	if err != nil || !pictures {
		return err
	}
	state, cloud := &s.record.States[i], s.clouds[i]
	for _, law := range found.marginals {
		state.Densities = append(state.Densities, law.Density())
	}
	if plane := s.space.reduced; len(plane) == 2 {
		state.Grid = new(measure.NewGrid(s.space.pick(cloud.Rows, plane[0]), s.space.pick(cloud.Rows, plane[1]), cloud.Weights))
	}
	return nil
}

// lawsAt turns the cloud of time i into laws, unless they were kept.
func (s *solvedLimit) lawsAt(i int) (found laws, err error) {
	if s.kept != nil && s.kept[i].marginals != nil {
		return s.kept[i], nil
	}
	cloud := s.clouds[i]
	for _, column := range s.space.compared {
		law, err := s.newLaw(s.space.pick(cloud.Rows, column), cloud.Weights)
		if err != nil {
			return found, err
		}
		found.marginals = append(found.marginals, law)
	}
	if reduced := s.space.reduced; len(reduced) > 0 {
		found.sliced = new(measure.Sliced)
		*found.sliced, err = measure.NewSliced(s.space.pick(cloud.Rows, reduced...), cloud.Weights, len(reduced))
	}
	return found, err
}

// floors returns a comparison that holds only what n independent draws from the laws of time i would give.
func (s *solvedLimit) floors(i, n int, target laws) store.Comparison {
	cached, found := s.floorCache.Load([2]int{i, n})
	if !found {
		var c store.Comparison
		for _, law := range target.marginals {
			w1, w2 := law.Floor(n)
			c.Distances = append(c.Distances, store.Distance{W1Floor: w1, W2Floor: w2})
		}
		if target.sliced != nil {
			c.Sliced = &store.Sliced{Floor: target.sliced.Floor(n)}
		}
		cached, _ = s.floorCache.LoadOrStore([2]int{i, n}, c)
	}
	c := cached.(store.Comparison)
	if c.Distances = slices.Clone(c.Distances); c.Sliced != nil {
		c.Sliced = new(*c.Sliced)
	}
	return c
}
