package study

import (
	"context"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/engine/layout"
	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/progress"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
)

// What a step costs depends on the machine, and on the tries that its ε needs. No formula knows either, so a forecast
// trains for a moment.
const (
	probeTime     = 80 * time.Millisecond
	probeWarmUp   = probeTime / 4 // for the caches, and for the window rule to settle
	probeBytes    = 96 << 20      // of particles: past the caches, so that more of them cost in proportion
	probeBlock    = 0.03          // seconds of one core: the longest that a probe may have to wait for a pause
	leastToBeSeen = 128           // particles: fewer cost no less
)

// pace is what this machine takes for a run.
type pace struct {
	step       float64 // over what the sizes alone say
	gather     float64 // seconds for each particle in what observe.every gathers
	longerFlow float64 // the share by which the population flow takes longer than the sizes say
	observing
}

// probe times a run, or as many of its first particles as a moment allows. It finds a pace of 1 in what fails.
func (h *rehearsal) probe(ctx context.Context, run *experiment.Run, limitKey string) pace {
	few := *run
	few.Model, few.Observe.Terms = *shrunk(run.Model), false
	few.Observe.Tracers = min(few.Observe.Tracers, few.Model.N)
	m, whole := &few.Model, runsWhole(h.experiment.Experiment, run)
	session, err := h.Backend.Open(ctx, m, particles.Start{}, particles.Progress{Link: h.Backend.Link(whole)}, whole)
	if err != nil {
		return pace{step: 1}
	}
	defer session.Close()
	r := &runner{Study: h.Study, session: session}
	r.job = &job{Run: &few, whole: whole, limit: h.coarseLimit(ctx, limitKey, run)}
	found := pace{step: 1, observing: r.rehearseObserving(ctx)}
	found.each *= float64(run.Model.N) / float64(m.N)
	found.gather = seconds(func() { _, _ = session.Summarise(ctx) }) / float64(m.N)
	pilot, longer := h.rehearseFlow(ctx, limitKey, run)
	found.once, found.longerFlow = found.once+pilot, longer
	if run.Model.Flows() {
		return found
	}
	for _, limit := range []time.Duration{probeWarmUp, probeTime} {
		from, began := session.Step(), time.Now()
		stop := progress.Every(limit, session.Pause)
		for err == nil && session.Step() < m.Steps && time.Since(began) < limit {
			err = session.Advance(ctx, m.StopAfter(session.Step()))
		}
		took := time.Since(began).Seconds()
		stop()
		if steps := session.Step() - from; steps > 0 {
			found.step = took / (float64(steps) * layout.Of(m).StepSeconds())
		}
	}
	return found
}

// shrunk halves the number of particles until a probe can afford them.
func shrunk(m model.Model) *model.Model {
	for m.N > leastToBeSeen {
		sizes := layout.Of(&m)
		if sizes.StateBytes(m.N) <= probeBytes && sizes.StepSeconds()*float64(sizes.BlockSteps()) <= probeBlock {
			break
		}
		m.N = m.N / 4 * 2 // even, for a mirrored start
	}
	if m.Init.Rows != nil {
		m.Init.Rows = m.Init.Rows[:m.N*m.Width()]
	}
	return &m
}

// representatives picks up to so many runs: the dearest, and then each time the one whose cost is least well known.
// It returns, for each run, the index of the one that is most like it.
func representatives(runs []*experiment.Run, costs []float64, most int) (likest []int) {
	traits := make([][]float64, len(runs))
	for i, run := range runs {
		m := &run.Model
		step := layout.Of(m).StepSeconds()
		traits[i] = []float64{float64(m.N), float64(m.Data.Dim), m.Epsilon, step, float64(m.Every + 1)}
		for j, trait := range traits[i] {
			traits[i][j] = math.Log(trait)
		}
	}
	likest, distances := make([]int, len(runs)), slices.Repeat([]float64{math.MaxFloat32}, len(runs))
	for range most {
		next := 0
		for i := range runs {
			if distances[i]*costs[i] > distances[next]*costs[next] {
				next = i
			}
		}
		for i := range runs {
			if distance := floats.Distance(traits[i], traits[next], 1); distance < distances[i] {
				likest[i], distances[i] = next, distance
			}
		}
	}
	return likest
}
