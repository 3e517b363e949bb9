package study

import (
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

// ledger keeps what a study knows, for whoever watches it. It is safe for concurrent use.
type ledger struct {
	plan                store.Plan
	version, experiment string

	mu     sync.Mutex
	runs   map[string]*store.Run // each is a copy that nobody changes
	limits map[string]*store.Limit
	active [phases]int

	total, earlier, fresh tally // all there is, done by earlier processes, and done by this one
	busy                  time.Duration
	updated               time.Time
}

type tally struct {
	runs  int
	steps int64
	cost  float64
}

func (t *tally) addSteps(run *experiment.Run, steps int64) {
	t.steps += steps
	t.cost += coreSeconds(run) * float64(steps) / float64(max(run.Model.Steps, 1))
}

func newLedger(plan store.Plan, stored *store.Results) *ledger {
	l := &ledger{
		plan: plan, version: stored.Version, experiment: stored.Experiment,
		runs: map[string]*store.Run{}, limits: map[string]*store.Limit{},
	}
	for i := range stored.Runs {
		l.runs[stored.Runs[i].Key] = &stored.Runs[i]
	}
	for _, limit := range stored.Limits {
		l.limits[limit.Key] = limit
	}
	return l
}

// lock takes the mutex, and charges the time since the last call to the phase that was showing.
func (l *ledger) lock() (unlock func()) {
	l.mu.Lock()
	now := time.Now()
	if l.shown().timed() {
		l.busy += now.Sub(l.updated)
	}
	l.updated = now
	return l.mu.Unlock
}

func (l *ledger) shown() phase {
	shown := writing
	for shown > opening && l.active[shown] == 0 {
		shown--
	}
	return shown
}

func (l *ledger) enter(p phase) (leave func()) {
	defer l.lock()()
	l.active[p]++
	return func() {
		defer l.lock()()
		l.active[p]--
	}
}

// expect counts a run into the total, and reports whether it was done earlier.
func (l *ledger) expect(run *experiment.Run) (done bool) {
	defer l.lock()()
	l.total.runs++
	l.total.addSteps(run, run.Model.Steps)
	if stored := l.runs[run.Key]; stored == nil || stored.Status == store.Running {
		return false
	}
	l.earlier.runs++
	l.earlier.addSteps(run, run.Model.Steps)
	return true
}

// skip counts steps that cost no time: those before a checkpoint, or after a divergence.
func (l *ledger) skip(run *experiment.Run, steps int64) {
	defer l.lock()()
	l.earlier.addSteps(run, steps)
}

func (l *ledger) advance(run *experiment.Run, steps int64) {
	defer l.lock()()
	l.fresh.addSteps(run, steps)
}

func (l *ledger) putRun(run store.Run) {
	run.Observations = slices.Clone(run.Observations)
	defer l.lock()()
	l.runs[run.Key] = &run
	if run.Status != store.Running {
		l.fresh.runs++
	}
}

// putLimit reports whether the limit is news. A resumed run solves its limit again, and storing
// it each time would eat the room that was just made on a full disk.
func (l *ledger) putLimit(limit *store.Limit) (news bool) {
	defer l.lock()()
	if known := l.limits[limit.Key]; known != nil && reflect.DeepEqual(known.States, limit.States) {
		return false
	}
	l.limits[limit.Key] = limit
	return true
}

func (l *ledger) results() *store.Results {
	defer l.lock()()
	results := l.plan.Results(l.runs, l.limits)
	results.Version, results.Experiment = l.version, l.experiment
	return results
}

func (l *ledger) status() progress.Status {
	defer l.lock()()
	s := progress.Status{
		Phase: phaseNames[l.shown()],
		Step:  l.earlier.steps + l.fresh.steps, Steps: l.total.steps,
		RunsDone: l.earlier.runs + l.fresh.runs, Runs: l.total.runs,
	}
	left := max(l.total.cost-l.earlier.cost-l.fresh.cost, 0)
	if s.Fraction = 1; s.RunsDone < s.Runs {
		s.Fraction = 1 - left/l.total.cost
	}
	if l.fresh.cost > 0 && l.busy > 0 && l.shown().timed() {
		s.StepsPerSecond = float64(l.fresh.steps) / l.busy.Seconds()
		s.Left = duration(l.busy.Seconds() * left / l.fresh.cost)
	}
	return s
}
