package fanout

import (
	"context"
	"encoding/json"
	"sync/atomic"

	"github.com/meanfield/meanfield/pkg/particles"
	pb "github.com/meanfield/meanfield/proto/meanfield/v1"
)

// Whole is a run that one thread of one worker trains by itself, with no exchanges. It is its own
// trainer, and an Engine for looking at the particles. If the worker is lost, another repeats the
// steps since the last checkpoint.
type Whole struct {
	*Engine
	progress particles.Progress // at Engine.step, which is a stop or the base
	encoded  []byte
	reached  atomic.Int64
	paused   atomic.Bool
}

// OpenWhole places the job on a fleet that offers one worker at a time.
func OpenWhole(ctx context.Context, fleet Fleet, job Job, progress particles.Progress) (*Whole, error) {
	e, err := newEngine(fleet, job)
	if err != nil {
		return nil, err
	}
	if e.baseProgress, err = json.Marshal(progress); err != nil {
		return nil, err
	}
	w := &Whole{Engine: e, progress: progress, encoded: e.baseProgress}
	w.reached.Store(e.step)
	e.catchUp = w.repeat
	if err := e.start(ctx); err != nil {
		return nil, err
	}
	return w, nil
}

func advance(stop int64) *pb.Order {
	return &pb.Order{Kind: &pb.Order_Advance{Advance: &pb.Advance{Stop: stop}}}
}

func progressIn(reply *pb.Reply) (progress particles.Progress, err error) {
	if reply.DivergedAt != nil {
		return progress, &particles.DivergedError{Step: reply.GetDivergedAt()}
	}
	err = json.Unmarshal(reply.GetProgress(), &progress)
	return progress, err
}

// repeat trains a new shard up to the present step.
func (w *Whole) repeat(s *shard) error {
	for step := w.base.Step; step < w.step; {
		reply, err := s.call(advance(w.step))
		if err != nil {
			return err
		}
		progress, err := progressIn(reply)
		if err != nil {
			return err
		}
		step = progress.Step
	}
	return nil
}

// Advance is particles.Trainer.Advance, done on the worker.
func (w *Whole) Advance(ctx context.Context, stop int64) error {
	for w.step < stop {
		var progress particles.Progress
		var encoded []byte
		err := w.ask(ctx, w.all(), func(*shard, particles.Span) *pb.Order { return advance(stop) },
			func(_ *shard, _ particles.Span, reply *pb.Reply) (err error) {
				progress, err = progressIn(reply)
				encoded = reply.GetProgress()
				return err
			})
		if err != nil {
			return err
		}
		w.reached.Store(progress.Step)
		if progress.Step == stop {
			w.step, w.progress, w.encoded = stop, progress, encoded
		} else if w.paused.Load() {
			if kept, err := w.keep(ctx, progress, encoded); kept || err != nil {
				return err
			}
		}
	}
	return nil
}

// keep makes a step between stops the base, since no other worker could be told to halt there.
// It reports false if the worker was lost meanwhile.
func (w *Whole) keep(ctx context.Context, progress particles.Progress, encoded []byte) (bool, error) {
	builds := w.builds
	copied, err := w.copyOut(ctx)
	if err != nil {
		return false, err
	}
	if w.builds != builds {
		return false, copied.Close()
	}
	w.step, w.progress, w.encoded, w.baseProgress = progress.Step, progress, encoded, encoded
	w.rebase(particles.Start{Step: w.step, State: copied}, copied)
	w.paused.Store(false)
	return true, nil
}

// Pause makes Advance return early, within about a second. Any goroutine may call it.
func (w *Whole) Pause() { w.paused.Store(true) }

// Step is the step that the worker last reported. Any goroutine may call it.
func (w *Whole) Step() int64 { return w.reached.Load() }

// Progress is where Advance left the run.
func (w *Whole) Progress() particles.Progress { return w.progress }

// Checkpointed is Engine.Checkpointed.
func (w *Whole) Checkpointed(start particles.Start) {
	w.baseProgress = w.encoded
	w.Engine.Checkpointed(start)
}
