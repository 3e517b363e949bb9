package study

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"

	"go.uber.org/zap"
	"gonum.org/v1/gonum/floats"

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
		Run:      store.Run{Key: r.Key, Seed: r.Seed, N: m.N, Dim: m.Data.Dim, Epsilon: r.Epsilon()},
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

// unusable marks a fault in the files of an earlier end, as opposed to one in writing.
type unusable struct{ error }

// checkpointEarlierEnd turns the final particles of an earlier end into a checkpoint. It returns nil if none were
// kept, or if they cannot be trusted.
func (r *runner) checkpointEarlierEnd(saved store.Saved) (*store.Checkpoint, error) {
	step := r.earlier.Summary.Steps
	if !r.Observe.Particles || step == 0 {
		return nil, nil
	}
	defer r.tracker.enter(saving)()
	saved.Progress.Step = step
	var checkpoint *store.Checkpoint
	err := r.findSeriesMark(&saved)
	if err == nil {
		checkpoint, err = r.folder.SaveCheckpoint(saved, r.encodeEarlierParticles)
	}
	var fault unusable
	if errors.As(err, &fault) {
		r.Log.Warn("the run is computed again from step 0", zap.Error(fault))
		return nil, nil
	}
	return checkpoint, err
}

func (r *runner) findSeriesMark(saved *store.Saved) (err error) {
	if r.Model.Every == 0 {
		return nil
	}
	lastGathered := saved.Progress.Step / r.Model.Every * r.Model.Every
	saved.Series, err = store.FindSeriesMark(r.folder.RunDir(r.Key), lastGathered)
	if err != nil {
		return unusable{err}
	}
	return nil
}

// meansAgreeTo is far above the rounding of a mean, and below what any edit of the particles would do.
const meansAgreeTo = 1e-8

// encodeEarlierParticles writes the particles of the earlier end as an engine's state. Users may write to their file,
// so its means must be those that were last observed.
func (r *runner) encodeEarlierParticles(w io.Writer) error {
	m, dir := &r.Model, r.folder.RunDir(r.Key)
	// A continuation that diverged has left them as a snapshot.
	path := cmp.Or(store.Snapshots(dir)[r.earlier.Summary.Steps], filepath.Join(dir, store.ParticlesName))
	var a, b, w1, norm2 float64
	for rows, err := range store.ReadParticles(path, m.N, m.Width(), model.ChunkRows(m.Width())) {
		if err != nil {
			return unusable{err}
		}
		for row := range slices.Chunk(rows, m.Width()) {
			a, b, w1 = a+row[model.ColumnA], b+row[model.ColumnB], w1+row[model.ColumnW]
			norm2 += floats.Dot(row[model.ColumnW:], row[model.ColumnW:])
		}
		if _, err := w.Write(particles.EncodeRows(rows)); err != nil {
			return err
		}
	}
	last := r.earlier.Observations[len(r.earlier.Observations)-1]
	for name, sum := range map[string]float64{"mean_a": a, "mean_b": b, "mean_w1": w1, "mean_norm2": norm2} {
		observed := last.Means[name]
		if !(math.Abs(sum/float64(m.N)-observed) <= meansAgreeTo*max(math.Abs(observed), 1)) {
			return unusable{fmt.Errorf("%s has changed since the run wrote it", path)}
		}
	}
	return nil
}
