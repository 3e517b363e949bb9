package study

import (
	"math"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/meanfield/meanfield/internal/experiment"
	"github.com/meanfield/meanfield/internal/progress"
	"github.com/meanfield/meanfield/internal/store"
)

// phase is something that a study does. When several are under way, the last listed is shown.
type phase int

const (
	opening phase = iota
	training
	saving
	solving
	writing
	phases
)

var phaseNames = [phases]string{"starting", "training", "saving particles", "solving the limit", "writing the results"}

// timed reports whether the estimates of speed and time left cover the phase.
func (p phase) timed() bool { return p == training || p == saving }

// tracker keeps what a study knows, for whoever watches it. It is safe for concurrent use.
type tracker struct {
	plan                store.Plan
	version, experiment string

	mu     sync.Mutex
	runs   map[string]*store.Run // each is a copy that nobody changes
	limits map[string]*store.Limit
	active [phases]int

	total, earlier, fresh tally // all there is, done by earlier processes, and done by this one
	busy                  time.Duration
	updated               time.Time
	limitError            float64 // of the limit that is being solved; 0 until it is known
}

type tally struct {
	runs  int
	steps int64
	cost  float64
}

func (t *tally) addSteps(run *experiment.Run, steps int64) {
	if !run.Model.Flows() { // whose steps are only ticks of its clock
		t.steps += steps
	}
	t.cost += coreSeconds(run) * float64(steps) / float64(max(run.Model.Steps, 1))
}

func newTracker(plan store.Plan, runs map[string]*store.Run, limits map[string]*store.Limit) *tracker {
	return &tracker{plan: plan, runs: runs, limits: limits}
}

// lock takes the mutex, and charges the time since the last call to the phase that was showing.
func (t *tracker) lock() (unlock func()) {
	t.mu.Lock()
	now := time.Now()
	if t.shown().timed() {
		t.busy += now.Sub(t.updated)
	}
	t.updated = now
	return t.mu.Unlock
}

func (t *tracker) shown() phase {
	shown := writing
	for shown > opening && t.active[shown] == 0 {
		shown--
	}
	return shown
}

func (t *tracker) enter(p phase) (leave func()) {
	defer t.lock()()
	t.active[p]++
	return func() {
		defer t.lock()()
		t.active[p]--
		if t.active[solving] == 0 {
			t.limitError = 0
		}
	}
}

// solvingError notes the error in the risk that a solver has reached.
func (t *tracker) solvingError(reached float64) {
	defer t.lock()()
	if !math.IsInf(reached, 0) {
		t.limitError = reached
	}
}

// expect counts a run into the total.
func (t *tracker) expect(run *experiment.Run, done bool) {
	defer t.lock()()
	t.total.runs++
	t.total.addSteps(run, run.Model.Steps)
	if done {
		t.earlier.runs++
		t.earlier.addSteps(run, run.Model.Steps)
	}
}

// skip counts steps that cost no time: those before a checkpoint, or after a divergence.
func (t *tracker) skip(run *experiment.Run, steps int64) {
	defer t.lock()()
	t.earlier.addSteps(run, steps)
}

func (t *tracker) advance(run *experiment.Run, steps int64) {
	defer t.lock()()
	t.fresh.addSteps(run, steps)
}

func (t *tracker) putRun(run store.Run) {
	run.Observations = slices.Clone(run.Observations)
	defer t.lock()()
	t.runs[run.Key] = &run
	if run.Status != store.Running {
		t.fresh.runs++
	}
}

// putLimit reports whether the limit is news. Storing it at each resume would eat the room that was just made on a
// full disk.
func (t *tracker) putLimit(limit *store.Limit) (news bool) {
	defer t.lock()()
	if known := t.limits[limit.Key]; known != nil && reflect.DeepEqual(known.States, limit.States) {
		return false
	}
	t.limits[limit.Key] = limit
	return true
}

func (t *tracker) results() *store.Results {
	defer t.lock()()
	results := t.plan.Results(t.runs, t.limits)
	results.Version, results.Experiment = t.version, t.experiment
	results.Changed = experiment.Changed(t.experiment)
	return results
}

func (t *tracker) status() progress.Status {
	defer t.lock()()
	s := progress.Status{
		Phase: phaseNames[t.shown()],
		Step:  t.earlier.steps + t.fresh.steps, Steps: t.total.steps,
		RunsDone: t.earlier.runs + t.fresh.runs, Runs: t.total.runs,
	}
	left := max(t.total.cost-t.earlier.cost-t.fresh.cost, 0)
	s.Fraction = 1
	if s.RunsDone < s.Runs {
		s.Fraction = 1 - left/t.total.cost
	}
	s.Solving, s.LimitError = t.shown() == solving, t.limitError
	if t.fresh.cost > 0 && t.busy > 0 && t.shown().timed() {
		s.StepsPerSecond = float64(t.fresh.steps) / t.busy.Seconds()
		s.Left = duration(t.busy.Seconds() * left / t.fresh.cost)
	}
	return s
}
