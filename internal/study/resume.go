package study

import (
	"fmt"
	"slices"

	"go.uber.org/zap"
	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/particles"
)

// resume sets the run's record, and returns where training goes on from: a checkpoint, or the particles at an earlier
// end, or step 0.
func (r *runner) resume() (start particles.Start, p particles.Progress, err error) {
	m := &r.run.Model
	p = particles.Progress{Link: r.options.Backend.Link(r.job.serial), Window: r.options.Window}
	r.record = store.Run{Key: r.run.Key, N: m.N, Dim: m.Data.Dim, Epsilon: m.Epsilon}
	r.checkpoint = r.soundCheckpoint()
	switch {
	case r.checkpoint != nil:
		if r.options.Window != 0 && r.options.Window != r.checkpoint.Progress.Window {
			r.options.Log.Warn("--window is ignored: a resumed run keeps the setting that it began with")
		}
		if kept := r.checkpoint.Progress.Blocks.Steps; r.options.Block != 0 && kept != 0 && r.options.Block != kept {
			r.options.Log.Warn(fmt.Sprintf("--block is ignored: a resumed run keeps its blocks of %d steps", kept))
		}
		r.record, start, p = *r.job.paused, r.checkpoint.Start(), r.checkpoint.Progress
		err = r.folder.DropCheckpoints(r.run.Key, r.checkpoint) // a crash may have left an older one
	case r.job.earlier != nil:
		// Even from step 0 the earlier observations stay: training passes their times without observing again.
		r.record, start = *r.job.earlier, r.earlierEnd()
		p.Step, p.Rounds = start.Step, r.job.earlier.Summary.Rounds
	}
	r.record.Observations = slices.Clone(r.record.Observations)
	r.record.Status = store.Running
	if m.Data.Table != nil {
		const large = 2 // a root mean square of the features which standardising would clearly lessen
		x := m.Data.Table.X
		r.record.Rows = m.Data.Rows()
		r.record.Unscaled = r.run.DrawnFrom == nil && r.run.Columns.Mean == nil &&
			floats.Dot(x, x) > large*large*float64(len(x))
	}
	if start.Step == 0 {
		r.record.SeriesSums = store.SeriesSums{}
		return start, p, err
	}
	r.record.Summary.ResumedFromStep = start.Step
	if r.job.earlier == nil || r.kind != store.KindSweep {
		r.options.Log.Info(fmt.Sprintf("resuming from step %d of %d", start.Step, m.Steps))
	}
	return start, p, err
}

// soundCheckpoint opens the run's last checkpoint. It returns nil if there is none, or if it or the series are damaged.
func (r *runner) soundCheckpoint() *store.Checkpoint {
	checkpoint, err := r.folder.LoadCheckpoint(r.run.Key)
	if checkpoint != nil && r.job.paused != nil {
		err = r.job.paused.SeriesSums.Check(r.folder.RunDir(r.run.Key))
		if err == nil {
			return checkpoint
		}
	}
	if checkpoint != nil {
		checkpoint.Close()
	}
	if err != nil {
		r.options.Log.Warn("the checkpoint is damaged, so the steps that it held are taken again", zap.Error(err))
	}
	return nil
}

// earlierEnd returns the state in which the run once finished, or step 0 if that was not kept or has changed.
func (r *runner) earlierEnd() particles.Start {
	if !r.run.Observe.Particles || r.job.earlier.Summary.Steps == 0 {
		return particles.Start{}
	}
	start, err := r.folder.FinalState(r.job.earlier, r.run.Model.Layout().Width())
	if err != nil {
		r.options.Log.Warn("the run is computed again from step 0", zap.Error(err))
		return particles.Start{}
	}
	return start
}
