// Package study carries out an experiment: it trains each run, observes it, compares it with the
// limit, and fills the result folder. Started again on the same folder, it goes on where it stopped.
package study

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/progress"
	"github.com/meanfield/meanfield/internal/report"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/particles"
)

// Options says how to compute. Of them only Window and Block can change a result, and only by rounding.
type Options struct {
	Backend         Backend
	Threads         int           // of this process
	Window          int           // steps settled for each exchange; 0 is automatic
	Block           int64         // steps applied to w together; 0 is automatic
	CheckpointEvery time.Duration // 0 is never
	CheckpointShare float64       // if positive, checkpoints are put off so as to take at most this share of the time
	Log             *zap.Logger
}

// Study is an experiment and the folder that it holds.
type Study struct {
	Options
	found
	experiment *experiment.Continued
	folder     *store.Folder
	tracker    *tracker
	solvers    chan struct{} // holds a token for each limit that is being solved
	complete   bool
	spread     bool           // some run asks for the predicted variances
	jobs       []*job         // what is left to train
	limits     []*sharedLimit // what is left to solve, for finished runs or for a study of the limit alone
}

// Close releases the folder.
func (s *Study) Close() error { return s.folder.Close() }

// Complete reports whether the folder is finished, so that Run would write nothing.
func (s *Study) Complete() bool { return s.complete }

// Results returns what is known so far. Like Status, it may be called during Run.
func (s *Study) Results() *store.Results { return s.tracker.results() }

// Status says how far Run has got.
func (s *Study) Status() progress.Status { return s.tracker.status() }

// Run does what is left, writes the tables and the report, and returns the report's answer.
// A run that diverged is no error here; see Verdict.
func (s *Study) Run(ctx context.Context) (answer []string, err error) {
	if s.Complete() {
		return nil, nil
	}
	if err := s.admit(ctx); err != nil {
		return nil, err
	}
	if err := s.begin(); err != nil {
		return nil, err
	}
	err = s.compute(ctx)
	defer s.tracker.enter(writing)()
	err = cmp.Or(s.folder.Check(), err, s.writeTables())
	if err != nil {
		return nil, err
	}
	results := s.Results()
	answer, err = report.Write(s.folder.Path(), results)
	if err != nil {
		return nil, err
	}
	err = s.folder.DropUnused(results)
	if err != nil {
		return nil, err
	}
	err = s.folder.MarkComplete()
	s.complete = err == nil
	return answer, err
}

// admit refuses, before any work, a run that the workers cannot hold, or that is too long for its discrete limit. It
// warns once if the plain engine is needed.
func (s *Study) admit(ctx context.Context) error {
	if err := checkDiscrete(s.experiment.Experiment); err != nil {
		return err
	}
	warned := false
	for _, j := range s.jobs {
		if j.run.Model.Flows() {
			continue // it runs in this process
		}
		if reason := particles.Accelerated(&j.run.Model); reason != nil && !warned {
			s.Log.Warn("training on the plain engine, which is far slower", zap.NamedError("because", reason))
			warned = true
		}
		if err := s.Backend.Admit(ctx, s.withBlocks(j.run.Model), j.serial); err != nil {
			return cmp.Or(ctx.Err(), s.experiment.Errorf(j.place, refusedKey(err), "%v", err))
		}
	}
	return nil
}

// checkEvery is how soon a coordinator stops computing for a folder that it has lost.
const checkEvery = 250 * time.Millisecond

func (s *Study) compute(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer progress.Every(checkEvery, func() {
		if s.folder.Check() != nil {
			cancel()
		}
	})()
	for _, shared := range s.limits {
		if _, err := shared.get(ctx); err != nil {
			return fmt.Errorf("the limit could not be solved: %w", err)
		}
		if shared.storeErr != nil {
			return shared.storeErr
		}
		shared.release()
	}
	return s.schedule(ctx)
}

// writeTables writes nothing before there is a result, so that the folder stays free for another experiment.
func (s *Study) writeTables() error {
	results := s.Results()
	if err := s.folder.Check(); err != nil || len(results.Runs)+len(results.Limits) == 0 {
		return err
	}
	if len(results.Limits) > 0 {
		if err := s.folder.WriteLimits(results, s.limitsInUse(results)); err != nil {
			return err
		}
	}
	if results.Kind == store.KindLimit {
		return nil
	}
	return s.folder.WriteTables(results)
}

// limitsInUse names the limit at each point of the grid: the planned one or, until that is solved, the one that the
// run was compared with before its end was moved.
func (s *Study) limitsInUse(results *store.Results) []string {
	solved, earlier := results.LimitsByKey(), map[string]string{}
	for _, run := range results.Runs {
		earlier[run.Key] = run.LimitKey
	}
	keys := slices.Clone(s.experiment.Plan.LimitKeys)
	for i, key := range keys {
		if solved[key] == nil {
			keys[i] = cmp.Or(earlier[s.experiment.Plan.Keys[i]], key)
		}
	}
	return keys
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
	const unsolved = "training finished and its results are kept, but the limit could not be solved: %s"
	problem := fmt.Errorf(unsolved, run.LimitFailure)
	if run.Status == store.Diverged {
		const diverged = "training diverged at step %d: %s. What was observed until then is kept"
		problem = fmt.Errorf(diverged, run.DivergedStep, run.Remedy())
	}
	if results.Kind != store.KindSweep {
		return problem
	}
	return fmt.Errorf("%d of %d runs failed, and the others finished. In the first, with %s, %w",
		len(failed), results.Planned, store.Describe(results.Axes, run.Values), problem)
}
