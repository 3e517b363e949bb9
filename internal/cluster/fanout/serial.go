package fanout

import (
	"context"
	"encoding/json"
	"sync/atomic"

	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
	pb "github.com/meanfield/meanfield/proto/meanfield/v1"
)

// SerialRun is a run that one thread of one worker trains by itself, with no exchanges. It is its own trainer, and an
// Engine for reading the particles. If the worker is lost, another repeats the steps since the last checkpoint.
type SerialRun struct {
	*Engine
	last    report // at Engine.step, which is a stop or the base
	reached atomic.Int64
	paused  atomic.Bool
}

// OpenSerial places the job on a fleet that offers one worker at a time.
func OpenSerial(ctx context.Context, fleet Fleet, job Job, progress particles.Progress) (*SerialRun, error) {
	e, err := newEngine(fleet, job)
	if err != nil {
		return nil, err
	}
	e.baseProgress, err = json.Marshal(progress)
	if err != nil {
		return nil, err
	}
	w := &SerialRun{Engine: e, last: report{progress: progress, encoded: e.baseProgress}}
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

// report is a worker's reply to an Advance order.
type report struct {
	progress particles.Progress
	encoded  []byte
	diverged *particles.DivergedError
}

func readReport(reply *pb.Reply) (report, error) {
	r := report{encoded: reply.GetProgress()}
	if reply.DivergedAt != nil {
		r.diverged = &particles.DivergedError{Step: reply.GetDivergedAt()}
		return r, nil
	}
	if err := json.Unmarshal(r.encoded, &r.progress); err != nil {
		return r, &failure{message: err.Error()}
	}
	return r, nil
}

// repeat trains a new shard up to the present step.
func (w *SerialRun) repeat(s *shard) error {
	for step := w.base.Step; step < w.step; {
		reply, err := s.call(advance(w.step))
		if err != nil {
			return err
		}
		r, err := readReport(reply)
		if err != nil {
			return err
		}
		if r.diverged != nil {
			return r.diverged
		}
		step = r.progress.Step
	}
	return nil
}

// Advance is particles.Trainer.Advance, done on the worker.
func (w *SerialRun) Advance(ctx context.Context, stop int64) error {
	for w.step < stop {
		var r report
		err := w.ask(ctx, question{
			span:  w.all(),
			order: func(*shard, model.Span) *pb.Order { return advance(stop) },
			take: func(_ *shard, _ model.Span, reply *pb.Reply) (err error) {
				r, err = readReport(reply)
				return err
			},
		})
		if err != nil {
			return err
		}
		if r.diverged != nil {
			return r.diverged
		}
		w.reached.Store(r.progress.Step)
		if r.progress.Step == stop {
			w.step, w.last = stop, r
		} else if w.paused.Load() {
			if kept, err := w.keep(ctx, r); kept || err != nil {
				return err
			}
		}
	}
	return nil
}

// keep makes a step between stops the base, since no other worker could be told to halt there.
// It reports false if the worker was lost meanwhile.
func (w *SerialRun) keep(ctx context.Context, r report) (bool, error) {
	builds := w.builds
	copied, err := w.copyOut(ctx)
	if err != nil {
		return false, err
	}
	if w.builds != builds {
		return false, copied.Close()
	}
	w.step, w.last, w.baseProgress = r.progress.Step, r, r.encoded
	w.rebase(particles.Start{Step: w.step, State: copied}, copied)
	w.paused.Store(false)
	return true, nil
}

// Pause makes Advance return early, within about a second. Any goroutine may call it.
func (w *SerialRun) Pause() { w.paused.Store(true) }

// Step is the step that the worker last reported. Any goroutine may call it.
func (w *SerialRun) Step() int64 { return w.reached.Load() }

// Progress is where Advance left the run.
func (w *SerialRun) Progress() particles.Progress { return w.last.progress }

// Checkpointed is Engine.Checkpointed.
func (w *SerialRun) Checkpointed(start particles.Start) {
	w.baseProgress = w.last.encoded
	w.Engine.Checkpointed(start)
}
