package experiment

import (
	"math"
	"slices"
	"strconv"

	"github.com/meanfield/meanfield/pkg/model"
)

// Observe says what to record of a run.
type Observe struct {
	Steps       []int64 // increasing, and the last is the end
	Snapshots   []int64 // those of Steps at which the particles are saved
	RiskSamples int
	Particles   bool // save the final particles
	Limit       bool // compare with the limit
	Tracers     int  // the coupling is measured on this many particles, the first ones
	Terms       bool // split the coupling into its three terms
}

// Time is the time after some steps. It is rounded to 15 digits, so that 3 steps of 0.1 and 30 of
// 0.01 both end at 0.3, and share a limit.
func (r *Run) Time(step int64) float64 { return RoundTime(float64(step) * r.Model.StepTime()) }

// Times lists the observed times.
func (r *Run) Times() []float64 {
	times := make([]float64, len(r.Observe.Steps))
	for i, step := range r.Observe.Steps {
		times[i] = r.Time(step)
	}
	return times
}

// RoundTime rounds a time to 15 digits.
func RoundTime(x float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', 14, 64), 64)
	return rounded
}

// The defaults hold the cost of observing to a share of training. It is counted in held-out
// samples, each of which costs half as much as a training sample.
const (
	observedShare   = 0.25 // held-out samples for each training sample
	freeWork        = 5e9  // multiply-adds that nobody notices
	freeTestWork    = 2e11 // and those, about a second's, that the test rows may take for the sake of a finer grid
	lookCost        = 300  // what reading every particle once costs
	fairRiskSamples = 1000 // the grid is thinned before the risk gets fewer than this
	fewRiskSamples  = 200
	fullRiskSamples = 10_000
	fullTracers     = 2048
	fewTracers      = 16
	tracerNumbers   = 10_000_000 // held for all times together, by default
	flowRiskSamples = 2000       // a flow takes no samples to hold them against
	unitCost        = 16         // what a unit costs beyond its d multiply-adds
	scoreCost       = 1000       // what each further output of a sample costs in the loss and the accuracy
)

func (r *reader) observe(run *Run, inSweep bool) {
	m, o := &run.Model, &run.Observe
	further := m.Outputs() - 1
	sampleWork := float64(m.N)*float64(m.Data.Dim+further+unitCost) + float64(further*scoreCost)
	budget := max(observedShare*float64(m.Steps)*float64(m.Batch), freeWork/sampleWork)
	if m.Flows() {
		budget = math.Inf(1)
	}
	mostTimes, testRows := budget/(fairRiskSamples+lookCost), 0.0
	if run.Test != nil { // all of them are scored at each time
		testRows = float64(run.Test.Rows(m.Data.Dim))
		mostTimes = min(mostTimes, max(budget, freeTestWork/sampleWork)/testRows)
	}
	o.Snapshots = r.stepsAt("observe.snapshots", nil, m)
	o.Steps = slices.Concat(r.stepsAt("observe.times", r.defaultTimes(m, mostTimes), m), o.Snapshots, []int64{m.Steps})
	slices.Sort(o.Steps)
	o.Steps = slices.Compact(o.Steps)
	m.Stops, m.Every = o.Steps, r.count("observe.every", 0, maxSteps)

	left := budget/float64(len(o.Steps)) - lookCost
	left = max(left-testRows, min(left, fairRiskSamples)) // the test rows take their share, but leave a fair risk
	affordable := min(max(left, fewRiskSamples), fullRiskSamples)
	if m.Flows() {
		affordable = flowRiskSamples
	}
	if m.Flows() && m.Every > 0 {
		r.noEffect("sgd.epsilon", "observe.every")
		m.Every = 0
	}
	o.RiskSamples = int(r.countOr("observe.risk_samples", int(affordable/100)*100, 2, maxRiskSamples))
	o.Particles = r.flagOr("observe.particles", !inSweep)
	o.Limit = r.flag("observe.limit")
	r.coupling(m, o)
	r.means(m)
}

func (r *reader) coupling(m *model.Model, o *Observe) {
	tracers := min(max(tracerNumbers/len(o.Steps)/m.Width(), fewTracers), fullTracers)
	o.Tracers = min(int(r.countOr("observe.tracers", tracers, 0, maxParticles)), m.N)
	switch {
	case o.Tracers == 0:
	case !o.Limit:
		r.noEffect("observe.limit", "observe.tracers")
		o.Tracers = 0
	case m.Temperature > 0:
		r.noEffect("sgd.temperature", "observe.tracers")
		o.Tracers = 0
	}
	o.Terms = r.flag("observe.terms")
	if o.Terms && o.Tracers == 0 {
		r.failf("observe.terms",
			"splits the coupling, which needs observe.limit = true, sgd.temperature = 0 and some observe.tracers")
	}
}

// The default times divide the run into one of these numbers of intervals. The grids nest, so that the runs of a sweep
// share times.
var intervalCounts = []int{5, 10, finestGrid}

const finestGrid = 20

// decade divides a factor of ten evenly in the logarithm, to two digits: runs of unlike ε can then all stop there.
var decade = []float64{1, 0.63, 0.4, 0.25, 0.16}

// defaultTimes is the finest grid that has no more than so many times.
func (r *reader) defaultTimes(m *model.Model, mostTimes float64) []any {
	if r.has("observe.times") {
		if r.has("observe.spacing") {
			r.failf("observe.spacing", "has no effect beside observe.times; remove one of them")
		}
		return nil
	}
	byLogarithm := r.choice("observe.spacing", "even", "log") == "log"
	intervals := 1
	for _, finer := range intervalCounts {
		if float64(finer+1) <= mostTimes {
			intervals = finer
		}
	}
	times := []any{0.0}
	for i := 1; i < intervals; i++ {
		t := r.end * float64(i) / float64(intervals)
		if byLogarithm {
			back := (intervals - i) * finestGrid / intervals
			t = r.end * decade[back%len(decade)] / math.Pow10(back/len(decade))
		}
		if !byLogarithm || RoundTime(t) >= m.StepTime() {
			times = append(times, RoundTime(t))
		}
	}
	return append(times, r.end)
}

// movesTheEnd lists the keys on which the end of a run may depend.
var movesTheEnd = []string{"sgd.time", "sgd.steps", "sgd.epsilon", "network.particles", "data.dim"}

// stepsAt rounds times to steps. A time past the end is a slip, unless --set or [sweep] moved the end.
func (r *reader) stepsAt(key string, fallback any, m *model.Model) []int64 {
	var typed []any
	times := read(r, key, fallback, "a list of times", func(raw any) ([]float64, bool) {
		typed, _ = raw.([]any)
		return asList(r.evaluate)(raw)
	})
	r.checkLength(key, len(times), maxTimes)
	overridden := func(key string) bool { return r.settings[key].override }
	endMoved := !overridden(key) && slices.ContainsFunc(movesTheEnd, overridden)
	kept, steps := make([]any, 0, len(times)), make([]int64, 0, len(times))
	for i, t := range times {
		step := math.Round(t / m.StepTime())
		switch {
		case t < 0:
			r.failf(key, "has the negative time %g", t)
		case step <= float64(m.Steps):
			kept, steps = append(kept, typed[i]), append(steps, int64(step))
		case !endMoved:
			r.failf(key, "has the time %g, past the end of the run at %g", t, RoundTime(float64(m.Steps)*m.StepTime()))
		}
	}
	r.used[key] = kept
	slices.Sort(steps)
	return slices.Compact(steps)
}
