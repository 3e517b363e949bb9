// Package study carries out an experiment: it trains each run, observes it, compares it with the
// limit, and fills the result folder. Started again on the same folder, it goes on where it stopped.
package study

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/progress"
	"github.com/meanfield/meanfield/internal/report"
	"github.com/meanfield/meanfield/internal/store"
)

// Options says how to compute. Of them only Window can change a result, and only by rounding.
type Options struct {
	Backend         Backend
	Threads         int           // of this process
	Window          int           // steps settled for each exchange; 0 is automatic
	CheckpointEvery time.Duration // 0 is never
	Log             *zap.Logger
}

// Study is an experiment and the folder that it holds.
type Study struct {
	Options
	experiment *experiment.Experiment
	folder     *store.Folder
	ledger     *ledger
	jobs       []*job         // what is left to train
	limits     []*sharedLimit // or what is left to solve, for a study of the limit alone
	limitKeys  []string       // for each point of the grid
}

// job is a run that is still to be done.
type job struct {
	*experiment.Run
	limit *sharedLimit // nil if the run is not compared
	whole bool         // it trains on one thread, beside others
}

// Open claims the folder for training the experiment.
func Open(e *experiment.Experiment, dir string, o Options) (*Study, error) {
	s := &Study{Options: o, experiment: e, limitKeys: limitKeys(e)}
	if err := s.claim(dir, e.Plan); err != nil {
		return nil, err
	}
	limits, queued := map[string]*sharedLimit{}, map[string]bool{}
	for i, run := range e.Runs {
		if queued[run.Key] {
			continue
		}
		queued[run.Key] = true
		if done := s.ledger.expect(run); done {
			continue
		}
		j := &job{Run: run, whole: runsWhole(e, run)}
		if key := s.limitKeys[i]; run.Observe.Limit {
			if limits[key] == nil {
				limits[key] = s.newLimit(key, run, e.Plan.Kind)
			}
			j.limit = limits[key]
			j.limit.users.Add(1)
		}
		s.jobs = append(s.jobs, j)
	}
	return s, nil
}

// OpenLimit claims the folder for solving the experiment's limits, with no training.
func OpenLimit(e *experiment.Experiment, dir string, o Options) (*Study, error) {
	s := &Study{Options: o, experiment: e, limitKeys: limitKeys(e)}
	if err := s.claim(dir, store.Plan{Kind: store.KindLimit, Keys: s.limitKeys, Axes: e.Plan.Axes}); err != nil {
		return nil, err
	}
	queued := map[string]bool{}
	for _, limit := range s.Results().Limits {
		queued[limit.Key] = true
	}
	for i, key := range s.limitKeys {
		if !queued[key] {
			queued[key] = true
			s.limits = append(s.limits, s.newLimit(key, e.Runs[i], store.KindLimit))
		}
	}
	return s, nil
}

func (s *Study) claim(dir string, plan store.Plan) (err error) {
	if s.folder, err = store.Claim(dir, plan); err != nil {
		return err
	}
	if !s.folder.Complete() {
		err = s.folder.WriteExperiment(s.experiment.Text)
	}
	stored, readErr := store.Read(dir)
	if err = errors.Join(err, readErr); err != nil {
		return errors.Join(err, s.Close())
	}
	s.ledger = newLedger(plan, stored)
	return nil
}

// Close releases the folder.
func (s *Study) Close() error { return s.folder.Close() }

// Complete reports whether the folder was finished already, so that Run would write nothing.
func (s *Study) Complete() bool { return s.folder.Complete() }

// Results returns what is known so far. Like Status, it may be called during Run.
func (s *Study) Results() *store.Results { return s.ledger.results() }

// Status says how far Run has got.
func (s *Study) Status() progress.Status { return s.ledger.status() }

// Run does what is left, writes the tables and the report, and returns the report's answer.
// A run that diverged is no error here; see Verdict.
func (s *Study) Run(ctx context.Context) (answer []string, err error) {
	if s.Complete() {
		return nil, nil
	}
	for _, shared := range s.limits {
		if _, err := shared.get(ctx); err != nil {
			return nil, fmt.Errorf("the limit could not be solved: %w", err)
		} else if shared.storeErr != nil {
			return nil, shared.storeErr
		}
		shared.release()
	}
	err = s.schedule(ctx)
	defer s.ledger.enter(writing)()
	if err = cmp.Or(err, s.writeTables()); err != nil {
		return nil, err
	}
	if answer, err = report.Write(s.folder.Path(), s.Results()); err != nil {
		return nil, err
	}
	// A crash just after a run ended leaves its checkpoint behind.
	return answer, cmp.Or(s.folder.DropCheckpoints("", nil), s.folder.MarkComplete())
}

func (s *Study) writeTables() error {
	results := s.Results()
	if len(results.Limits) > 0 {
		if err := s.folder.WriteLimits(results, s.limitKeys); err != nil {
			return err
		}
	}
	if results.Kind == store.KindLimit {
		return nil
	}
	return s.folder.WriteTables(results)
}

// Verdict is nil unless a run diverged, or could not be compared with its limit.
func (s *Study) Verdict() error {
	results := s.Results()
	failed := slices.DeleteFunc(results.Runs, func(run store.Run) bool {
		return run.Status != store.Diverged && run.LimitFailure == ""
	})
	if len(failed) == 0 {
		return nil
	}
	run := failed[0]
	problem := fmt.Errorf("training finished and its results are kept, but the limit could not be solved: %s", run.LimitFailure)
	if run.Status == store.Diverged {
		problem = fmt.Errorf("training diverged at step %d: %s. What was observed until then is kept", run.DivergedStep, run.Remedy())
	}
	if results.Kind != store.KindSweep {
		return problem
	}
	return fmt.Errorf("%d of %d runs failed, and the others finished. In the first, with %s, %w",
		len(failed), results.Planned, store.Describe(results.Axes, run.Values), problem)
}
