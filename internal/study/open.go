package study

import (
	"errors"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/migrate"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/internal/version"
)

// job is a run that is still to be done.
type job struct {
	run     *experiment.Run
	place   int          // in the grid
	limit   *sharedLimit // nil if the run is not compared
	serial  bool         // it trains on one thread, beside others
	earlier *store.Run   // its record, if it has finished at an earlier end
	paused  *store.Run   // its record as of its checkpoint
}

// found is what the folder held when it was opened. It is forgotten once the study has begun.
type found struct {
	stored     *store.Stored
	latest     map[string]*store.Run // what is known of each planned run
	storedEnds map[string]int64      // the steps that the folder had planned for each run
	givenUp    map[string]bool       // the runs whose diverged continuation is undone
	settled    bool                  // the folder is complete for this very plan, and its outputs are sound
}

// Open takes the folder for training the experiment. It computes and removes nothing until Run.
func Open(e *experiment.Experiment, dir string, o Options) (*Study, error) {
	return open(e, dir, e.Plan.Kind, o)
}

// OpenLimit is Open for solving the experiment's limits, with no training.
func OpenLimit(e *experiment.Experiment, dir string, o Options) (*Study, error) {
	return open(e, dir, store.KindLimit, o)
}

func open(e *experiment.Experiment, dir string, kind store.Kind, o Options) (*Study, error) {
	folder, err := store.Take(dir, kind)
	if err != nil {
		return nil, err
	}
	s := &Study{Options: o, folder: folder, solvers: make(chan struct{}, max(o.Threads, 1))}
	s.stored, err = folder.Load()
	if err == nil {
		s.experiment, err = migrate.Continue(e, s.stored, kind)
	}
	if err == nil {
		err = folder.PlaceParticles(s.stored)
	}
	if err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	plan := s.experiment.Plan
	s.givenUp = s.stored.GiveUpDiverged(plan)
	s.latest, s.storedEnds = s.stored.Latest(plan), map[string]int64{}
	for i, key := range s.stored.Keys {
		s.storedEnds[key] = s.stored.Setups[i].Steps
	}
	s.tracker = newTracker(plan, maps.Clone(s.latest), maps.Clone(s.stored.Limits))
	s.settled = folder.Complete() && plan.Same(s.stored.Plan)
	s.spread = slices.ContainsFunc(s.experiment.Runs, func(run *experiment.Run) bool { return run.Spread })
	s.findWork()
	s.complete = s.settled && len(s.jobs)+len(s.limits) == 0 && !migrate.LacksLimitKeys(s.stored)
	s.tracker.version, s.tracker.experiment = version.String(), s.experiment.Text
	if s.complete {
		s.tracker.version, s.tracker.experiment = s.stored.Version, s.stored.Experiment
	}
	s.warnOfDamage()
	return s, nil
}

// findWork lists the runs to train, and the limits to solve that none of those will ask for.
func (s *Study) findWork() {
	e, solved := s.experiment, s.stored.Limits
	planned, times := e.Plan.LimitKeys, e.LimitTimes(e.Plan.LimitKeys)
	shared, seen := map[string]*sharedLimit{}, map[string]bool{}
	use := func(key string, run *experiment.Run, times []float64) *sharedLimit {
		if shared[key] == nil {
			shared[key] = s.newLimit(key, run, times)
		}
		shared[key].users.Add(1)
		return shared[key]
	}
	wanted := map[string]bool{}
	want := func(key string, run *experiment.Run, times []float64) {
		if !wanted[key] {
			wanted[key], s.limits = true, append(s.limits, use(key, run, times))
		}
	}
	recorded := make([]string, len(e.Runs)) // the limit of each point that is done, if the folder has its record
	for i, run := range e.Runs {
		key := e.Plan.Keys[i]
		if seen[key] {
			continue
		}
		seen[key] = true
		if e.Plan.Kind == store.KindLimit {
			if slices.Equal(solved[key].Times(), times[key]) {
				recorded[i] = key
			} else {
				want(key, run, times[key])
			}
			continue
		}
		record := s.latest[key]
		done := record != nil && record.Status != store.Running && !s.givenUp[key] && !s.mustCutSeries(run)
		s.tracker.expect(run, done)
		if !done {
			j := &job{run: run, place: i, serial: runsSerially(e.Experiment, run)}
			j.earlier, j.paused = s.stored.Ended[key], s.stored.Paused[key]
			if run.Observe.Limit {
				j.limit = use(planned[i], run, times[planned[i]])
			}
			s.jobs = append(s.jobs, j)
		} else if own := e.Plan.LimitOf(i, record, solved); own != "" && solved[own] == nil {
			want(planned[i], run, times[planned[i]])
		} else if experiment.Covers(solved[own], run) {
			recorded[i] = own
		}
	}
	checked := map[string]bool{}
	for i, key := range recorded {
		givesWay := key != planned[i] && shared[planned[i]] != nil
		if key == "" || givesWay || checked[key] {
			continue
		}
		checked[key] = true
		lacksSpread := s.spread && solved[key].States[0].NoSpread
		if lacksSpread || s.lacksSolution(key) {
			want(key, e.Runs[i], solved[key].Times())
			shared[key].recorded = !lacksSpread
		}
	}
}

// lacksSolution reports whether the file of a recorded limit is gone or damaged. A folder that never kept such files
// gets them only if it is written to anyway.
func (s *Study) lacksSolution(key string) bool {
	_, err := store.ReadSolution(s.folder.Path(), key)
	return err != nil && (migrate.KeepsSolutions(s.stored) || !s.settled)
}

// mustCutSeries reports whether a finished run's series go on past its end, since a continuation was given up.
func (s *Study) mustCutSeries(run *experiment.Run) bool {
	if run.Model.Every == 0 || s.stored.Complete || s.latest[run.Key].Status != store.Finished {
		return false
	}
	steps, known := s.storedEnds[run.Key]
	return known && steps != run.Model.Steps
}

// begin makes the folder fit the plan. Each step can be taken again after a crash, and the manifest comes after them.
func (s *Study) begin() error {
	e, stored := s.experiment, s.stored
	if len(e.Dropped) > 0 {
		s.Log.Info("dropping " + english.Plural(len(e.Dropped), "unfinished run", "") + " whose swept values are gone")
	}
	if len(e.Dropped) > 0 || stored.Damaged > 0 {
		if err := s.folder.Forget(e.Dropped); err != nil {
			return err
		}
	}
	for _, key := range stored.Checkpointed {
		if paused := stored.Paused[key]; paused != nil && s.latest[key] == paused {
			continue
		}
		if err := s.folder.DropCheckpoints(key, nil); err != nil {
			return err
		}
	}
	if err := s.moveEnds(); err != nil {
		return err
	}
	if err := s.folder.Begin(e.Plan); err != nil {
		return err
	}
	s.found = found{}
	return s.folder.WriteExperiment(e.Text)
}

// moveEnds fits the snapshots of the runs whose end has moved.
func (s *Study) moveEnds() error {
	for _, run := range s.experiment.Runs {
		steps, known := s.storedEnds[run.Key]
		if !known || steps == run.Model.Steps || s.stored.Kind == store.KindLimit {
			continue
		}
		var from int64
		for _, record := range []*store.Run{s.latest[run.Key], s.stored.Ended[run.Key]} {
			if record != nil {
				from = max(from, record.Summary.Steps)
			}
		}
		if err := s.folder.MoveEnd(run.Key, from, run.Model.Steps); err != nil {
			return err
		}
	}
	return nil
}
