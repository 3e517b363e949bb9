package study

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"time"

	"github.com/meanfield/meanfield/internal/progress"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/particles"
)

const (
	watchEvery = 50 * time.Millisecond
	// grace is how long an interrupted run waits for its engine: to stop, and then for each chunk of particles.
	grace = 10 * time.Second
)

// runner takes one job from its start, or its checkpoint, to its end.
type runner struct {
	*Study
	*job
	record     store.Run
	session    Session
	series     *store.Series // nil without observe.every
	checkpoint *store.Checkpoint
	paths      *paths // nil until the first comparison

	counted       int64        // steps that the ledger knows of
	checkpointDue atomic.Int64 // in nanoseconds since began
	began         time.Time
	renewGrace    func()
}

// train returns an error only if the job is still to be done: a divergence is a result.
func (s *Study) train(ctx context.Context, j *job) error {
	if j.limit != nil {
		defer j.limit.release()
	}
	r := &runner{Study: s, job: j, began: time.Now()}
	defer r.close()
	if err := r.open(ctx); err != nil {
		return err
	}
	defer s.ledger.enter(training)()
	err := r.trainToEnd(ctx)
	r.noteProgress()
	r.record.Status = store.Finished
	if diverged := (*particles.DivergedError)(nil); errors.As(err, &diverged) {
		r.record.Status, r.record.DivergedStep = store.Diverged, diverged.Step
		s.ledger.skip(j.Run, j.Model.Steps-r.counted)
	} else if err != nil {
		return err
	}
	if _, err := r.syncSeries(); err != nil {
		return err
	}
	if err := s.folder.AddRun(&r.record); err != nil {
		return err
	}
	s.ledger.putRun(r.record)
	r.close()
	return s.folder.DropCheckpoints(j.Key, nil)
}

func (r *runner) open(ctx context.Context) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	saved, start := r.resume()
	r.record, r.counted = saved.Run, start.Step
	r.ledger.skip(r.job.Run, start.Step)
	session, err := r.Backend.Open(ctx, &r.Model, start, saved.Progress, r.whole)
	if err != nil {
		return err
	}
	r.session = session
	if r.Model.Every == 0 {
		return nil
	}
	r.series, err = store.OpenSeries(r.folder.RunDir(r.Key), saved.Series)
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

// trainToEnd saves a checkpoint when ctx is cancelled. The engine is called under a context that
// outlives ctx by the grace period, since a call cut short leaves no state to save.
func (r *runner) trainToEnd(ctx context.Context) error {
	engineCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	impatient := time.AfterFunc(math.MaxInt64, cancel)
	defer impatient.Stop()
	r.renewGrace = func() {
		if ctx.Err() != nil {
			impatient.Reset(grace)
		}
	}
	defer context.AfterFunc(ctx, r.renewGrace)()
	r.postponeCheckpoint()
	defer r.watch(ctx)()
	if r.series != nil && r.session.Step() == 0 {
		if err := r.gather(engineCtx); err != nil {
			return err
		}
	}
	for {
		err := r.observeIfDue(ctx, engineCtx)
		switch {
		case err != nil && !errors.Is(err, context.Canceled):
			return err
		case ctx.Err() != nil:
			return errors.Join(r.saveCheckpoint(engineCtx), ctx.Err())
		case err != nil:
			return err
		case r.session.Step() == r.Model.Steps:
			return r.saveParticles(engineCtx)
		case r.checkpointIsDue():
			if err := r.saveCheckpoint(engineCtx); err != nil {
				return err
			}
		}
		if err := r.advance(engineCtx); err != nil {
			return err
		}
	}
}

// watch keeps the ledger's step count current, and pauses training when something else is due.
func (r *runner) watch(ctx context.Context) (stop func()) {
	count := func() {
		step := r.session.Step()
		r.ledger.advance(r.job.Run, step-r.counted)
		r.counted = step
	}
	interval := watchEvery
	if r.CheckpointEvery > 0 {
		interval = min(interval, max(r.CheckpointEvery/4, time.Millisecond))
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
	err := r.session.Advance(ctx, r.Model.StopAfter(from))
	r.record.Summary.TrainSeconds += time.Since(began).Seconds()
	if step := r.session.Step(); err != nil || r.series == nil || step == from || step%r.Model.Every != 0 {
		return err
	}
	return r.gather(ctx)
}

// noteProgress brings the record's summary up to date.
func (r *runner) noteProgress() {
	p, summary := r.session.Progress(), &r.record.Summary
	summary.Steps, summary.Rounds, summary.LabelError, summary.Kernel = p.Step, p.Rounds, p.LabelError, r.session.Kernel()
}
