package study

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/compare"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

// openSession holds the run's particles. Those of a run at ε = 0 stay in this process, whatever the backend.
func (r *runner) openSession(ctx context.Context, start particles.Start, p particles.Progress) (Session, error) {
	if !r.run.Model.Flows() {
		return r.options.Backend.Open(ctx, r.trained, start, p, r.job.serial)
	}
	engine, err := r.openLocally(start)
	if err != nil {
		return nil, err
	}
	s := &flowSession{Engine: engine, runner: r, progress: p, interrupted: ctx}
	end := r.run.Time(r.run.Model.Steps)
	r.flow = &compare.Flow{Model: &r.run.Model, End: end, Solution: r.flowLimit(ctx), Threads: r.ownThreads()}
	s.step.Store(start.Step)
	return s, nil
}

// openLocally holds all the particles on this process's CPU.
func (r *runner) openLocally(start particles.Start) (particles.Engine, error) {
	start.Step = 0 // the engine takes no steps
	options := particles.Options{Threads: r.ownThreads()}
	return particles.NewShard(r.run.Model.Stepped(), model.Span{To: r.run.Model.N}, start, options)
}

// flowLimit gives the limit that a sampled drift is based on. It is solved even if the run is not compared with it.
func (r *runner) flowLimit(ctx context.Context) func() (*limit.Solution, error) {
	return sync.OnceValues(func() (*limit.Solution, error) {
		if r.job.limit == nil {
			defer r.awaitSolver()()
			defer r.tracker.enter(solving)()
			options := r.run.Limit
			options.Threads = r.ownThreads()
			return limit.Solve(ctx, &r.run.Model, r.run.Times(), options)
		}
		solved, err := r.job.limit.get(ctx)
		if err != nil {
			return nil, err
		}
		return solved.Solution, nil
	})
}

// noteFlowNoise says so if the run's flow, or that of its terms, has too few samples.
func (r *runner) noteFlowNoise(ctx context.Context, o *store.Observation) error {
	if o.Step == 0 {
		return nil
	}
	if r.flow != nil {
		if err := r.flow.Choose(ctx); err != nil { // a resumed run may not have moved yet
			return err
		}
		o.FlowNoise = r.flow.ExcessNoise()
	} else if r.observer.paths != nil {
		o.FlowNoise = r.observer.paths.ExcessNoise
	}
	if o.FlowNoise > 0 && !r.observer.warnedOfNoise {
		r.observer.warnedOfNoise = true
		r.options.Log.Warn(
			"even on the most samples, the population flow is too noisy to give the finite-N term to a tenth",
			zap.Float64("noise_over_term", o.FlowNoise))
	}
	return nil
}

// flowSession moves the particles by their population flow. A step is one model.FlowTick. Between two
// intervals the particles are held by an engine, which observes them. Its state is all that a resumed run needs.
type flowSession struct {
	particles.Engine
	runner   *runner
	progress particles.Progress
	// interrupted ends an interval, which may take far longer than the grace period, where it began.
	interrupted context.Context

	step   atomic.Int64
	paused atomic.Bool
}

// Advance implements Session.
func (s *flowSession) Advance(ctx context.Context, stop int64) error {
	for s.Step() < stop {
		err := s.moveOneInterval(ctx, stop)
		if s.interrupted.Err() != nil {
			return nil //nolint:nilerr // the interval is dropped, and the run stops where it began
		}
		if err != nil {
			return fmt.Errorf("the population flow fails after t = %g: %w", s.runner.run.Time(s.Step()), err)
		}
		if s.paused.Swap(false) {
			break
		}
	}
	return nil
}

func (s *flowSession) moveOneInterval(ctx context.Context, stop int64) error {
	r, m := s.runner, s.runner.flow.Model
	from := r.run.Time(s.Step())
	end := int64(math.Round(compare.IntervalEnd(from, r.run.Time(stop)) / m.StepTime()))
	rows, err := compare.FirstRows(ctx, m, s.Engine, m.N)
	if err != nil {
		return err
	}
	rows, err = r.flow.Interval(s.interrupted, rows, from, r.run.Time(end))
	if err != nil {
		return err
	}
	engine, err := r.openLocally(particles.Start{State: bytes.NewReader(particles.EncodeRows(rows))})
	if err != nil {
		return err
	}
	replaced := s.Engine
	defer replaced.Close()
	s.Engine = engine
	s.step.Store(end)
	return nil
}

// Pause implements Session.
func (s *flowSession) Pause() { s.paused.Store(true) }

// Step implements Session.
func (s *flowSession) Step() int64 { return s.step.Load() }

// Progress implements Session.
func (s *flowSession) Progress() particles.Progress {
	p := s.progress
	p.Step = s.Step()
	return p
}

// Checkpointed implements Session.
func (*flowSession) Checkpointed(particles.Start) {}
