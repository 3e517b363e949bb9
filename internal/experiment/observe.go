package experiment

import (
	"math"
	"slices"
	"strconv"

	"github.com/meanfield/meanfield/pkg/particles"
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
func (r *Run) Time(step int64) float64 { return tidy(float64(step) * r.Model.Epsilon) }

// Times lists the observed times.
func (r *Run) Times() []float64 {
	times := make([]float64, len(r.Observe.Steps))
	for i, step := range r.Observe.Steps {
		times[i] = r.Time(step)
	}
	return times
}

func tidy(x float64) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'e', 14, 64), 64)
	return rounded
}

// The defaults hold the cost of observing to a share of training. It is counted in held-out
// samples, each of which costs half as much as a training sample.
const (
	observedShare   = 0.25 // held-out samples for each training sample
	freeWork        = 5e9  // multiply-adds that nobody notices
	lookCost        = 300  // what reading every particle once costs
	fairRiskSamples = 1000 // the grid is thinned before the risk gets fewer than this
	fewRiskSamples  = 200
	fullRiskSamples = 10_000
	fullTracers     = 2048
	tracerNumbers   = 10_000_000 // held for all times together, by default
)

func (r *reader) observe(m *particles.Model, inSweep bool) Observe {
	budget := max(observedShare*float64(m.Steps)*float64(m.Batch), freeWork/float64(max(m.N, 1))/float64(m.Data.Dim+16))
	o := Observe{Snapshots: r.stepsAt("observe.snapshots", []float64{}, m)}
	o.Steps = slices.Concat(r.stepsAt("observe.times", r.defaultTimes(m, budget), m), o.Snapshots, []int64{m.Steps})
	slices.Sort(o.Steps)
	o.Steps = slices.Compact(o.Steps)
	m.Stops, m.Every = o.Steps, r.count("observe.every", 0, 0, maxSteps)

	affordable := min(max(budget/float64(len(o.Steps))-lookCost, fewRiskSamples), fullRiskSamples)
	o.RiskSamples = int(r.count("observe.risk_samples", int(affordable/100)*100, 2, maxRiskSamples))
	o.Particles = r.flag("observe.particles", !inSweep)
	o.Limit = r.flag("observe.limit", true)
	tracers := min(max(tracerNumbers/len(o.Steps)/m.Width(), 16), fullTracers)
	o.Tracers = min(int(r.count("observe.tracers", tracers, 0, maxParticles)), m.N)
	if !o.Limit || m.Temperature > 0 {
		o.Tracers = 0
	}
	if o.Terms = r.flag("observe.terms", false); o.Terms && o.Tracers == 0 {
		r.failf("observe.terms", "splits the coupling, which needs observe.limit = true, sgd.temperature = 0 and some observe.tracers")
	}
	return o
}

// defaultTimes is the finest even grid that the budget pays for. The grids nest, so that the runs
// of a sweep share times.
func (r *reader) defaultTimes(m *particles.Model, budget float64) []float64 {
	if r.has("observe.times") {
		return nil
	}
	end := tidy(float64(m.Steps) * m.Epsilon)
	if typed, ok := r.used["sgd.time"].(float64); ok {
		end = typed
	}
	intervals := 1
	for _, finer := range []int{5, 10, 20} {
		if float64(finer+1)*(fairRiskSamples+lookCost) <= budget {
			intervals = finer
		}
	}
	times := make([]float64, intervals, intervals+1)
	for i := range times {
		times[i] = tidy(end * float64(i) / float64(intervals))
	}
	return append(times, end)
}

// stepsAt rounds times to steps. A time past the end is a slip, unless --set or [sweep] moved the end.
func (r *reader) stepsAt(key string, fallback []float64, m *particles.Model) []int64 {
	times := read(r, key, fallback, "a list of times", asList(asReal))
	r.checkLength(key, len(times), maxTimes)
	endMoved := !r.settings[key].override && slices.ContainsFunc(
		[]string{"sgd.time", "sgd.steps", "sgd.epsilon", "network.particles"},
		func(key string) bool { return r.settings[key].override })
	kept, steps := make([]float64, 0, len(times)), make([]int64, 0, len(times))
	for _, t := range times {
		switch step := math.Round(t / m.Epsilon); {
		case t < 0:
			r.failf(key, "has the negative time %g", t)
		case step <= float64(m.Steps):
			kept, steps = append(kept, t), append(steps, int64(step))
		case !endMoved:
			r.failf(key, "has the time %g, past the end of the run at %g", t, tidy(float64(m.Steps)*m.Epsilon))
		}
	}
	r.used[key] = kept
	slices.Sort(steps)
	return slices.Compact(steps)
}
