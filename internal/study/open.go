package study

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/internal/version"
)

// job is a run that is still to be done.
type job struct {
	*experiment.Run
	place   int          // in the grid
	limit   *sharedLimit // nil if the run is not compared
	whole   bool         // it trains on one thread, beside others
	earlier *store.Run   // its record, if it has finished at an earlier end
	paused  *store.Run   // its record as of its checkpoint, brought to the present format
}

// found is what the folder held when it was opened. It is forgotten once the study has begun.
type found struct {
	stored     *store.Stored
	latest     map[string]*store.Run // what is known of each planned run
	storedEnds map[string]int64      // the steps that the folder had planned for each run
	givenUp    map[string]bool       // the runs whose diverged continuation is undone
}

// Open takes the folder for training the experiment. It changes nothing there until Run.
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
		s.experiment, err = e.Continue(s.stored, kind)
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
	s.findWork()
	s.complete = folder.Complete() && plan.Same(s.stored.Plan) && len(s.jobs)+len(s.limits) == 0
	s.tracker.version, s.tracker.experiment = version.String(), s.experiment.Text
	if s.complete {
		s.tracker.version, s.tracker.experiment = s.stored.Version, s.stored.Experiment
	}
	s.tellLosses()
	return s, nil
}

// findWork lists the runs to train, and the limits to solve that none of those will ask for.
func (s *Study) findWork() {
	e := s.experiment
	shared, seen := map[string]*sharedLimit{}, map[string]bool{}
	use := func(key string, run *experiment.Run) *sharedLimit {
		if shared[key] == nil {
			shared[key] = s.newLimit(key, run, e.Plan.Kind)
		}
		shared[key].users.Add(1)
		return shared[key]
	}
	wanted := map[string]bool{}
	want := func(key string, run *experiment.Run) {
		if !wanted[key] {
			wanted[key], s.limits = true, append(s.limits, use(key, run))
		}
	}
	for i, run := range e.Runs {
		key := e.Plan.Keys[i]
		if seen[key] {
			continue
		}
		seen[key] = true
		if e.Plan.Kind == store.KindLimit {
			if !experiment.Covers(s.stored.Limits[key], run) {
				want(key, run)
			}
			continue
		}
		record := s.latest[key]
		done := record != nil && record.Status != store.Running && !s.givenUp[key] && !s.mustCutSeries(run)
		s.tracker.expect(run, done)
		if !done {
			j := &job{Run: run, place: i, whole: runsWhole(e.Experiment, run)}
			j.earlier, j.paused = s.stored.Ended[key], s.stored.Paused[key]
			if run.Observe.Limit {
				j.limit = use(e.Limits[i], run)
			}
			s.jobs = append(s.jobs, j)
		} else if record.LimitKey != "" && s.stored.Limits[record.LimitKey] == nil {
			want(record.LimitKey, run)
		}
	}
}

// mustCutSeries reports whether a finished run's series go on past its end, since a continuation was given up.
func (s *Study) mustCutSeries(run *experiment.Run) bool {
	if run.Model.Every == 0 || s.stored.Complete || s.latest[run.Key].Status != store.Finished {
		return false
	}
	steps, known := s.storedEnds[run.Key]
	return known && steps != run.Model.Steps
}

// tellLosses says what the folder has lost, and what becomes of it.
func (s *Study) tellLosses() {
	if s.stored.Damaged > 0 && !s.complete {
		s.Log.Warn(fmt.Sprintf("state/journal has %s; what it held there is computed again",
			english.Plural(s.stored.Damaged, "damaged line", "")))
	} else if s.stored.Complete && s.experiment.Plan.Same(s.stored.Plan) && len(s.jobs)+len(s.limits) > 0 {
		s.Log.Warn("state/journal has lost lines; what it held there is computed again")
	}
	if missing := s.folder.MissingOutputs(); len(missing) > 0 {
		s.Log.Warn("deleted; those that the program made are written again: " + someOf(missing))
	}
	if lost := s.lostFiles(); len(lost) > 0 {
		s.Log.Warn("deleted, and only to be had by training again with another --out: " + someOf(lost))
	}
}

// lostFiles lists what training wrote for the runs that have finished, and is no longer there.
func (s *Study) lostFiles() (lost []string) {
	e := s.experiment
	for _, run := range e.Runs {
		ended := s.stored.Ended[run.Key]
		if ended == nil || ended.Status != store.Finished || s.givenUp[run.Key] {
			continue
		}
		dir := e.Plan.RunDir(s.folder.Path(), run.Key)
		var names []string
		if run.Observe.Particles && ended.Summary.Steps == run.Model.Steps {
			names = append(names, store.ParticlesName)
		}
		if run.Model.Every > 0 && ended.Summary.Steps == run.Model.Steps {
			names = append(names, store.SeriesNames()...)
		}
		for _, name := range names {
			if _, err := os.Stat(filepath.Join(dir, name)); err != nil {
				lost = append(lost, filepath.Join(dir, name))
			}
		}
		if len(run.Observe.Snapshots) == 0 {
			continue
		}
		found := store.Snapshots(dir)
		for _, step := range run.Observe.Snapshots {
			if step <= ended.Summary.Steps && found[step] == "" {
				lost = append(lost, filepath.Join(dir, store.SnapshotName(step, run.Model.Steps)))
			}
		}
	}
	return lost
}

// someOf keeps a list of files to a line or two.
func someOf(names []string) string {
	const most = 8
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// begin makes the folder fit the plan. Each step can be taken again after a crash, and the stamp comes after them.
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
