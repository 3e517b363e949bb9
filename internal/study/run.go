package study

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync/atomic"
	"time"

	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/progress"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/compare"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

const (
	watchEvery = 50 * time.Millisecond
	// grace is how long an interrupted run waits for its engine: to stop, and then for each chunk of particles.
	grace = 10 * time.Second
)

// runner takes one job from its start, or its checkpoint, to its end.
type runner struct {
	options     Options
	folder      *store.Folder
	tracker     *tracker
	kind        store.Kind
	awaitSolver func() (release func()) // see Study.awaitSolver
	writeTables func() error            // see Study.writeTables

	job        *job
	run        *experiment.Run // the job's
	trained    *model.Model    // the run's, with its blocks
	record     store.Run
	session    Session
	flow       *compare.Flow // moves the particles at ε = 0; nil otherwise
	series     *store.Series // nil without observe.every
	checkpoint *store.Checkpoint
	observer   observer

	counted       int64        // steps that the tracker knows of
	checkpointDue atomic.Int64 // in nanoseconds since began
	began         time.Time
	resumable     bool // the engine is at rest, and the record and the series are of its step
	renewGrace    func()
}

// train returns an error only if the job is still to be done: a divergence is a result.
func (s *Study) train(ctx context.Context, j *job) (err error) {
	if j.limit != nil {
		defer j.limit.release()
	}
	r := &runner{
		options: s.Options, folder: s.folder, tracker: s.tracker, kind: s.experiment.Plan.Kind,
		awaitSolver: s.awaitSolver, writeTables: s.writeTables, job: j, run: j.run, began: time.Now(),
	}
	defer r.close()
	if err := r.open(ctx); err != nil {
		return err
	}
	defer s.tracker.enter(training)()
	engineCtx, release := r.withGrace(ctx)
	defer release()
	// Whatever stops the run, be it a panic, the steps taken are saved if the particles can still be read.
	defer func() {
		if r.resumable {
			// The grace period starts anew, since it may have gone by in work that was not the engine's.
			savingCtx, release := r.withGrace(ctx)
			defer release()
			err = errors.Join(r.saveCheckpoint(savingCtx), err)
		}
	}()
	return r.conclude(r.trainToEnd(ctx, engineCtx))
}

// conclude records the outcome of training, if that is a result.
func (r *runner) conclude(err error) error {
	var diverged *particles.DivergedError
	if err != nil && !errors.As(err, &diverged) {
		return err
	}
	r.resumable = r.resumable && diverged == nil
	if err := r.syncSeries(); err != nil {
		return err
	}
	r.noteProgress()
	ended := r.record
	ended.Status = store.Finished
	if diverged != nil {
		ended.Status, ended.DivergedStep = store.Diverged, diverged.Step
		r.tracker.skip(r.run, r.run.Model.Steps-r.counted)
	}
	if diverged != nil && r.job.earlier != nil {
		if err := r.folder.KeepAsSnapshot(r.run.Key, r.job.earlier.Summary.Steps, r.run.Model.Steps); err != nil {
			return err
		}
	}
	if err := r.folder.AddRun(&ended); err != nil {
		return err
	}
	r.resumable = false
	r.tracker.putRun(ended)
	r.close()
	return r.folder.DropCheckpoints(r.run.Key, nil)
}

func (r *runner) open(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	start, progress, err := r.resume()
	if err != nil {
		return err
	}
	r.trained = r.options.withBlocks(r.run.Model)
	r.trained.Blocks = cmp.Or(progress.Blocks, r.trained.Blocks)
	r.counted = start.Step
	r.tracker.skip(r.run, start.Step)
	session, err := r.openSession(ctx, start, progress)
	if err != nil {
		return err
	}
	r.session = session
	if r.run.Model.Every == 0 {
		return nil
	}
	if err := r.folder.Check(); err != nil {
		return err
	}
	r.series, err = store.OpenSeries(r.folder.RunDir(r.run.Key), r.record.SeriesSums)
	return err
}

func (r *runner) close() {
	if r.session != nil {
		r.session.Close()
	}
	if r.series != nil {
		r.series.Close()
	}
	if r.checkpoint != nil {
		r.checkpoint.Close()
	}
	r.session, r.series, r.checkpoint = nil, nil, nil
}

// withGrace returns the context under which the engine is called. It outlives ctx by the grace period, since a call
// cut short leaves no state to save.
func (r *runner) withGrace(ctx context.Context) (engineCtx context.Context, release func()) {
	engineCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	impatient := time.AfterFunc(math.MaxInt64, cancel)
	r.renewGrace = func() {
		if ctx.Err() != nil {
			impatient.Reset(grace)
		}
	}
	stopWaiting := context.AfterFunc(ctx, r.renewGrace)
	return engineCtx, func() {
		stopWaiting()
		impatient.Stop()
		cancel()
	}
}

func (r *runner) trainToEnd(ctx, engineCtx context.Context) error {
	r.postponeCheckpoint(r.expectedSaving())
	defer r.watch(ctx)()
	if r.series != nil && r.session.Step() == 0 {
		if err := r.gather(engineCtx); err != nil {
			return err
		}
	}
	for {
		r.resumable = true
		if err := cmp.Or(r.observeIfDue(ctx, engineCtx), ctx.Err()); err != nil {
			return err
		}
		if err := r.noteRounding(engineCtx); err != nil {
			return err
		}
		if r.session.Step() == r.run.Model.Steps {
			return r.saveParticles(engineCtx)
		}
		r.resumable = false
		if r.checkpointIsDue() {
			if err := r.saveCheckpoint(engineCtx); err != nil {
				return err
			}
		}
		if err := r.advance(engineCtx); err != nil {
			return err
		}
	}
}

// watch keeps the tracker's step count current, and pauses training when something else is due.
func (r *runner) watch(ctx context.Context) (stop func()) {
	count := func() {
		step := r.session.Step()
		r.tracker.advance(r.run, step-r.counted)
		r.counted = step
	}
	interval := watchEvery
	if r.options.CheckpointEvery > 0 {
		interval = min(interval, max(r.options.CheckpointEvery/4, time.Millisecond))
	}
	stopTicking := progress.Every(interval, func() {
		count()
		if ctx.Err() != nil || r.checkpointIsDue() {
			r.session.Pause()
		}
	})
	return func() {
		stopTicking()
		count()
	}
}

// advance trains to the next stop, or until a pause.
func (r *runner) advance(ctx context.Context) error {
	from, began := r.session.Step(), time.Now()
	err := r.session.Advance(ctx, r.run.Model.StopAfter(from))
	r.record.Summary.TrainSeconds += time.Since(began).Seconds()
	if step := r.session.Step(); err != nil || r.series == nil || step == from || step%r.run.Model.Every != 0 {
		return err
	}
	return r.gather(ctx)
}

// noteProgress brings the record's summary up to date.
func (r *runner) noteProgress() {
	p, summary := r.session.Progress(), &r.record.Summary
	summary.Steps, summary.Rounds, summary.LabelError = p.Step, p.Rounds, max(summary.LabelError, p.LabelError)
	summary.AddKernel(r.session.Kernel())
}

// noteRounding counts the engine's rounding in the label error, at the start of training and at its end.
func (r *runner) noteRounding(ctx context.Context) error {
	m, step := &r.run.Model, r.session.Step()
	if m.Flows() || m.Steps == 0 || step != 0 && step != m.Steps {
		return nil
	}
	rounding, err := particles.Rounding(ctx, m, r.session)
	r.record.Summary.LabelError = max(r.record.Summary.LabelError, r.session.Progress().LabelError+rounding)
	return err
}
