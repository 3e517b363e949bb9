package study

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/compare"
	"github.com/meanfield/meanfield/pkg/limit"
)

// An observation samples until it is sharp, and a comparison costs what its limit makes it cost. So a forecast
// observes the start of a run for real, against a limit that gets about a second.

const rehearsalEffort = 0.03

// observing is what the observations of a run cost.
type observing struct {
	once, each float64 // seconds: for the tracers and the first samples, and then for one time
	shared     float64 // seconds for each time, which the runs of one limit and one N pay once
	bytes      float64 // that the run holds
	limitBytes float64 // that its limit holds
}

// rehearsal is a study that has no folder.
type rehearsal struct {
	*Study
	solutions map[string]*limit.Solution // nil for a limit that needs more effort
}

func newRehearsal(e *experiment.Experiment, local Backend, threads int) *rehearsal {
	s := &Study{
		Options:    Options{Backend: local, Threads: threads, Log: zap.NewNop()},
		experiment: &experiment.Continued{Experiment: e},
		tracker:    newTracker(e.Plan, map[string]*store.Run{}, map[string]*store.Limit{}),
	}
	return &rehearsal{s, map[string]*limit.Solution{}}
}

// coarseLimit returns nil if the run has no limit, or if a little effort does not solve it.
func (h *rehearsal) coarseLimit(ctx context.Context, key string, run *experiment.Run) *sharedLimit {
	if !run.Observe.Limit {
		return nil
	}
	l := h.newLimit(key, run, h.experiment.Plan.Kind)
	solution, tried := h.solutions[key]
	if !tried {
		options := l.options
		options.Effort = min(options.Effort, rehearsalEffort)
		solution, _ = limit.Solve(ctx, &run.Model, run.Times(), options)
		h.solutions[key] = solution
	}
	if solution == nil {
		return nil
	}
	l.once.Do(func() {
		l.solved = compare.NewLimit(&run.Model, solution, compare.Options{Classes: run.Classes, Threads: h.Threads})
	})
	return l
}

// rehearseFlow runs the pilot of a run's population flow, if it has one. It returns the pilot's seconds, and by what
// share of its usual time the flow will take longer.
func (h *rehearsal) rehearseFlow(ctx context.Context, key string, run *experiment.Run) (pilot, longer float64) {
	if !run.Model.Flows() && !run.Observe.Terms {
		return 0, 0
	}
	compared := *run
	compared.Observe.Limit = true
	flow := compare.Flow{Model: &run.Model, End: run.Time(run.Model.Steps), Threads: h.Threads}
	flow.Solution = func() (*limit.Solution, error) {
		if coarse := h.coarseLimit(ctx, key, &compared); coarse != nil {
			return coarse.solved.Solution, nil
		}
		return nil, limit.ErrTooCostly
	}
	pilot = seconds(func() { _ = flow.Choose(ctx) }) // after a failure, there is no slowdown
	return pilot, flow.Slowdown() - 1
}

// rehearseObserving times the first observation and a later one, both of the particles that the session holds.
func (r *runner) rehearseObserving(ctx context.Context) (cost observing) {
	times := len(r.Observe.Steps)
	observe := func(i int) func() {
		return func() {
			o := store.Observation{Step: r.Observe.Steps[i], T: r.Time(r.Observe.Steps[i])}
			probe, err := r.look(ctx, r.session, &o)
			if err == nil && r.paths != nil {
				_ = r.compareWith(ctx, r.limit.solved, i, probe, &o) // the run itself will report a failure
			}
		}
	}
	share := func(i int) func() {
		return func() {
			var state store.LimitState
			_ = r.limit.describe(ctx, r.limit.solved, i, &state)
			if r.limit.pictures {
				_ = r.limit.draw(ctx, r.limit.solved, i, &state)
			}
			_ = r.limit.solved.Prepare(ctx, r.Model.N, i)
		}
	}
	before := heapBytes()
	if r.limit != nil {
		share(0)()
		cost.once = seconds(func() { _, _ = r.prepare(ctx, 0) })
	}
	first := seconds(observe(0))
	held := heapBytes()
	cost.bytes = max(held-before, 0)
	if r.limit != nil {
		cost.shared = seconds(share(times / 2))
	}
	later := seconds(observe(times / 2))
	cost.limitBytes = max(heapBytes()-held, 0) * float64(min(times, keptLaws))
	// Far from its limit a network is soon told from it, so the start shows what a sharp comparison takes.
	cost.each = max(later, seconds(observe(0)))
	cost.once += max(first-cost.each, 0)
	return cost
}

func seconds(task func()) float64 {
	began := time.Now()
	task()
	return time.Since(began).Seconds()
}
