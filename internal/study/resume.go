package study

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"go.uber.org/zap"

	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

// resume returns where the run goes on from: its checkpoint, or the particles at its earlier end, or step 0.
func (r *runner) resume() (store.Saved, particles.Start, error) {
	checkpoint, err := r.folder.LoadCheckpoint(r.Key)
	if err != nil {
		r.Log.Warn("the checkpoint is damaged, so the steps that it held are taken again", zap.Error(err))
	}
	if checkpoint != nil && r.Window != 0 && r.Window != checkpoint.Progress.Window {
		r.Log.Warn("--window is ignored: a resumed run keeps the setting that it began with")
	}
	saved := r.atStepZero()
	if checkpoint == nil && r.earlier != nil {
		checkpoint, err = r.checkpointEarlierEnd(saved)
		if err != nil {
			return saved, particles.Start{}, err
		}
	}
	if checkpoint == nil {
		return saved, particles.Start{}, nil
	}
	r.checkpoint, saved = checkpoint, checkpoint.Saved
	if r.paused != nil && len(r.paused.Observations) == len(saved.Run.Observations) {
		saved.Run.Observations = slices.Clone(r.paused.Observations)
	}
	saved.Run.Summary.ResumedFromStep = saved.Progress.Step
	if r.earlier == nil || r.experiment.Plan.Kind != store.KindSweep {
		r.Log.Info(fmt.Sprintf("resuming from step %d of %d", saved.Progress.Step, r.Model.Steps))
	}
	// A crash may have left an older one.
	return saved, checkpoint.Start(), r.folder.DropCheckpoints(r.Key, checkpoint)
}

// atStepZero keeps what was observed up to an earlier end: training passes those times without looking again.
func (r *runner) atStepZero() store.Saved {
	m := &r.Model
	saved := store.Saved{
		Run:      store.Run{Key: r.Key, Seed: r.Seed, N: m.N, Dim: m.Data.Dim, Epsilon: r.Model.Epsilon},
		Progress: particles.Progress{Link: r.Backend.Link(r.whole), Window: r.Window},
	}
	if r.earlier != nil {
		saved.Run = *r.earlier
		saved.Run.Observations = slices.Clone(r.earlier.Observations)
		saved.Progress.Rounds, saved.Progress.LabelError = r.earlier.Summary.Rounds, r.earlier.Summary.LabelError
	}
	saved.Run.Status, saved.Run.Batch = store.Running, m.BatchSize()
	if m.Data.Table != nil {
		saved.Run.Rows, saved.Run.Unscaled = len(m.Data.Table.Y), r.Columns.Mean == nil
	}
	return saved
}

// checkpointEarlierEnd turns the final particles of an earlier end into a checkpoint. It returns nil if none were
// kept, or if they or the series have changed.
func (r *runner) checkpointEarlierEnd(saved store.Saved) (*store.Checkpoint, error) {
	m, dir, step := &r.Model, r.folder.RunDir(r.Key), r.earlier.Summary.Steps
	if !r.Observe.Particles || step == 0 {
		return nil, nil
	}
	defer r.tracker.enter(saving)()
	saved.Progress.Step = step
	// A continuation that diverged has left them as a snapshot.
	path := cmp.Or(store.Snapshots(dir)[step], filepath.Join(dir, store.ParticlesName))
	fault := cmp.Or(r.earlier.CheckParticles(path, step), r.earlier.SeriesSums.Check(dir))
	if fault == nil && m.Every > 0 {
		saved.Series, fault = store.FindSeriesMark(dir, step/m.Every*m.Every)
	}
	if fault != nil {
		r.Log.Warn("the run is computed again from step 0", zap.Error(fault))
		return nil, nil
	}
	return r.folder.SaveCheckpoint(saved, func(w io.Writer) error {
		for rows, err := range store.ReadParticles(path, m.N, m.Width(), model.ChunkRows(m.Width())) {
			if err != nil {
				return err
			}
			if _, err := w.Write(particles.EncodeRows(rows)); err != nil {
				return err
			}
		}
		return nil
	})
}
