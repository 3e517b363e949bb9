package study

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/particles"
)

// chunkNumbers is how many numbers are taken from an engine at once.
const chunkNumbers = 1 << 18

// chunks tiles the first n particles with spans of about chunkNumbers numbers.
func chunks(n, width int) iter.Seq[particles.Span] {
	return func(yield func(particles.Span) bool) {
		size := max(chunkNumbers/width, 1)
		for from := 0; from < n && yield(particles.Span{From: from, To: min(from+size, n)}); from += size {
		}
	}
}

// states yields the state of the first n particles in chunks.
func (r *runner) states(ctx context.Context, n int) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for span := range chunks(n, r.Model.Width()) {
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

// saveParticles writes particles.npy, if it is wanted.
func (r *runner) saveParticles(ctx context.Context) error {
	if !r.Observe.Particles {
		return nil
	}
	return r.writeParticles(ctx, "particles.npy")
}

// saveSnapshot writes the particles of this step, if they are wanted.
func (r *runner) saveSnapshot(ctx context.Context, step int64) error {
	if _, wanted := slices.BinarySearch(r.Observe.Snapshots, step); !wanted {
		return nil
	}
	digits := len(fmt.Sprint(r.Model.Steps))
	return r.writeParticles(ctx, filepath.Join("snapshots", fmt.Sprintf("step-%0*d.npy", digits, step)))
}

func (r *runner) writeParticles(ctx context.Context, name string) error {
	defer r.ledger.enter(saving)()
	return store.WriteParticles(filepath.Join(r.folder.RunDir(r.Key), name), r.Model.N, r.Model.Width(), r.rows(ctx, r.Model.N))
}

// resume returns the state of the run's checkpoint, or else that of step 0.
func (r *runner) resume() (store.Saved, particles.Start) {
	var err error
	if r.checkpoint, err = r.folder.LoadCheckpoint(r.Key); err != nil {
		r.Log.Warn("the checkpoint is damaged, so the run starts again from step 0", zap.Error(err))
	}
	if r.checkpoint != nil {
		saved := r.checkpoint.Saved
		saved.Run.Summary.ResumedFromStep = saved.Progress.Step
		r.Log.Info(fmt.Sprintf("resuming from step %d of %d", saved.Progress.Step, r.Model.Steps))
		if r.Window != 0 && r.Window != saved.Progress.Window {
			r.Log.Warn("--window is ignored: a resumed run keeps the setting that it began with")
		}
		return saved, r.checkpoint.Start()
	}
	m, link := &r.Model, r.Backend.Link(r.whole)
	return store.Saved{
		Run: store.Run{
			Key: r.Key, Seed: m.Seed, N: m.N, Dim: m.Data.Dim, Epsilon: m.Epsilon, Batch: m.BatchSize(),
			Status: store.Running,
		},
		Progress: particles.Progress{Link: link, Window: r.Window},
	}, particles.Start{}
}

func (r *runner) postponeCheckpoint() {
	r.checkpointDue.Store(int64(time.Since(r.began) + r.CheckpointEvery))
}

func (r *runner) checkpointIsDue() bool {
	return r.CheckpointEvery > 0 && int64(time.Since(r.began)) >= r.checkpointDue.Load()
}

// saveCheckpoint removes the earlier checkpoint only once the new one is on the disk.
func (r *runner) saveCheckpoint(ctx context.Context) error {
	defer r.postponeCheckpoint()
	step, earlier := r.session.Step(), r.checkpoint
	if r.CheckpointEvery == 0 || step == 0 || earlier != nil && earlier.Progress.Step == step {
		return nil
	}
	defer r.ledger.enter(saving)()
	mark, err := r.syncSeries()
	if err != nil {
		return err
	}
	r.noteProgress()
	saved := store.Saved{Run: r.record, Progress: r.session.Progress(), Series: mark}
	latest, err := r.folder.SaveCheckpoint(saved, func(w io.Writer) error { return r.exportTo(ctx, w) })
	if err != nil {
		return err
	}
	r.session.Checkpointed(latest.Start())
	if r.checkpoint = latest; earlier != nil {
		earlier.Close()
	}
	r.ledger.putRun(r.record)
	if err := r.folder.DropCheckpoints(r.Key, latest); err != nil || r.experiment.Plan.Kind == store.KindSweep {
		return err
	}
	return r.writeTables()
}

func (r *runner) exportTo(ctx context.Context, w io.Writer) error {
	for state, err := range r.states(ctx, r.Model.N) {
		if err != nil {
			return err
		}
		if _, err := w.Write(state); err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) syncSeries() (store.SeriesMark, error) {
	if r.series == nil {
		return store.SeriesMark{}, nil
	}
	return r.series.Sync()
}
