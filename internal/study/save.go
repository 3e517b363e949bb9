package study

import (
	"cmp"
	"context"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/npy"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

// states yields the state of the first n particles in chunks.
func (r *runner) states(ctx context.Context, n int) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for span := range (model.Span{To: n}).Chunks(r.run.Model.Width()) {
			r.renewGrace()
			state, err := r.session.Export(ctx, span)
			if !yield(state, cmp.Or(err, ctx.Err())) {
				return
			}
		}
	}
}

// rows is states, decoded.
func (r *runner) rows(ctx context.Context, n int) iter.Seq2[[]float64, error] {
	return func(yield func([]float64, error) bool) {
		for state, err := range r.states(ctx, n) {
			if !yield(particles.DecodeRows(state), err) {
				return
			}
		}
	}
}

// saveParticles writes particles.npy to its temporary file, if it is wanted.
func (r *runner) saveParticles(ctx context.Context) error {
	if !r.run.Observe.Particles {
		return nil
	}
	defer r.tracker.enter(saving)()
	return r.folder.StageParticles(&r.record, r.run.Model.Steps, r.asArray(ctx))
}

// saveSnapshot writes the particles of this step, if they are wanted.
func (r *runner) saveSnapshot(ctx context.Context, step int64) error {
	if _, wanted := slices.BinarySearch(r.run.Observe.Snapshots, step); !wanted {
		return nil
	}
	defer r.tracker.enter(saving)()
	return r.folder.WriteSnapshot(&r.record, step, r.run.Model.Steps, r.asArray(ctx))
}

// asArray writes all the particles as a .npy file.
func (r *runner) asArray(ctx context.Context) func(io.Writer) error {
	return npy.Write(r.run.Model.N, r.run.Model.Width(), r.rows(ctx, r.run.Model.N))
}

// slowDisk is the bytes a second at which a checkpoint is taken to be written, until one has been timed.
const slowDisk = 50e6

func (r *runner) expectedSaving() time.Duration {
	return duration(float64(r.run.Model.N) * float64(layout.Of(&r.run.Model).StateSize()) / slowDisk)
}

// postponeCheckpoint sets the time of the next checkpoint, given how long one takes.
func (r *runner) postponeCheckpoint(takes time.Duration) {
	wait := r.options.CheckpointEvery
	if r.options.CheckpointShare > 0 {
		wait = max(wait, duration(takes.Seconds()*(1/r.options.CheckpointShare-1)))
	}
	r.checkpointDue.Store(int64(time.Since(r.began) + wait))
}

func (r *runner) checkpointIsDue() bool {
	return r.options.CheckpointEvery > 0 && int64(time.Since(r.began)) >= r.checkpointDue.Load()
}

// saveCheckpoint removes the earlier checkpoint only once the new one is on the disk.
func (r *runner) saveCheckpoint(ctx context.Context) error {
	step, earlier := r.session.Step(), r.checkpoint
	if r.options.CheckpointEvery == 0 || step == 0 || earlier != nil && earlier.Progress.Step == step {
		r.postponeCheckpoint(r.expectedSaving())
		return nil
	}
	defer func(began time.Time) { r.postponeCheckpoint(time.Since(began)) }(time.Now())
	defer r.tracker.enter(saving)()
	if err := r.syncSeries(); err != nil {
		return err
	}
	r.noteProgress()
	export := func(w io.Writer) error { return r.exportTo(ctx, w) }
	latest, err := r.folder.SaveCheckpoint(&r.record, r.session.Progress(), export)
	if err != nil {
		return err
	}
	r.session.Checkpointed(latest.Start())
	r.checkpoint = latest
	if earlier != nil {
		earlier.Close()
	}
	r.tracker.putRun(r.record)
	if err := r.folder.DropCheckpoints(r.run.Key, latest); err != nil || r.kind == store.KindSweep {
		return err
	}
	return r.writeTables()
}

func (r *runner) exportTo(ctx context.Context, w io.Writer) error {
	for state, err := range r.states(ctx, r.run.Model.N) {
		if err != nil {
			return err
		}
		if _, err := w.Write(state); err != nil {
			return err
		}
	}
	return nil
}

// syncSeries puts the series on the disk, and their checksums in the record.
func (r *runner) syncSeries() (err error) {
	if r.series != nil {
		r.record.SeriesSums, err = r.series.Sync()
	}
	return err
}
