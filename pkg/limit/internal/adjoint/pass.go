package adjoint

import (
	"cmp"
	"math"
	"slices"

	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// Pass integrates the adjoint equation along a Record. It chooses steps of its own, since the state at the end excites
// fast modes that have long died out in the flow itself.
type Pass struct {
	Linearised
	Record  *Record
	Control ode.Control
	// Schedule, if set, gives the mean of ξ between two times u. The noise of a step grows with ξ², and its time
	// with ξ.
	Schedule func(from, to float64) float64
}

const (
	// The error of a step is relative to q, until q has fallen to leastShare of what it was at the end.
	leastShare = 1e-2
	// sharedWeight is spread evenly over the nodes. Without it a light one could become unstable unnoticed.
	sharedWeight = 1e-4
	// firstChange is the share by which the first step may change q.
	firstChange = 0.4
	// scheduleParts of a step each have their own mean of the schedule.
	scheduleParts = 4
)

// Response is what a pass finds.
type Response struct {
	U        []float64 // at time 0
	Averaged float64   // the variance of u over noisy paths that U lacks, because a grid took its mean
	B        float64
}

// Back carries a state, which it overwrites, from a time back to 0.
func (p Pass) Back(job *work.Job, state State, at float64) (r Response, err error) {
	if at == 0 {
		return Response{U: state.U}, nil
	}
	if p.Record.descent != nil {
		return Response{U: p.ascend(job, state, at)}, job.Err()
	}
	through := func(noise pullback) {
		if noise != nil {
			var variance float64
			state, variance = noise(job, state)
			r.Averaged += variance
		}
	}
	least := leastShare*p.norm(state.Q, p.Record.At(at).Weights) + math.SmallestNonzeroFloat32
	length := 0.0 // of the next step
	for i := p.Record.segmentAt(at); i >= 0; i-- {
		s := &p.Record.segments[i]
		through(s.after)
		to := min(s.to, at)
		driver := p.newDriver(job, s, to, least)
		driver.Steps = max(1, driver.Steps*driver.End/at)
		driver.Reset(0, slices.Concat(state.Q, state.U, []float64{0}))
		driver.H = cmp.Or(length, firstChange/driver.Size(driver.Y, driver.Velocity()))
		for driver.U < driver.End {
			step, err := driver.Advance()
			if err != nil {
				return r, err
			}
			r.B += p.addedNoise(driver, step, to)
			driver.Accept()
		}
		state, length = s.stateOf(driver.Y), driver.H
		through(s.before)
	}
	r.U = state.U
	return r, job.Err()
}

// stateOf reads the vector of the ODE, which is q, then u, and then the integral of the noise.
func (s *segment) stateOf(y []float64) State {
	last := len(y) - 1
	return State{Q: y[:last-len(s.weights)], U: y[last-len(s.weights) : last]}
}

// newDriver is for a segment, from a time backwards. Errors are relative to the norm of q, or to least if that is more.
func (p Pass) newDriver(job *work.Job, s *segment, from, least float64) *ode.Driver {
	slope := func(back float64, y, dy []float64) {
		dy[len(dy)-1] = p.Slope(job, p.Record.within(s, from-back), s.stateOf(y).Q, s.stateOf(dy))
	}
	size := func(y, change []float64) float64 {
		return p.norm(s.stateOf(change).Q, s.weights) / max(p.norm(s.stateOf(y).Q, s.weights), least)
	}
	return &ode.Driver{Stepper: ode.Stepper{Job: job, Slope: slope}, Control: p.Control, Size: size, End: from - s.from}
}

// addedNoise is what the step just tried adds to B. The driver's time runs backwards from the time to.
func (p Pass) addedNoise(driver *ode.Driver, step ode.Step, to float64) (added float64) {
	last := len(driver.Y) - 1
	if p.Schedule == nil {
		return driver.Next[last] - driver.Y[last]
	}
	before, length := driver.Y[last], (step.To-step.From)/scheduleParts
	for k := 1.0; k <= scheduleParts; k++ {
		back := step.From + k*length
		after := driver.At(back)[last]
		added += (after - before) * p.Schedule(to-back, to-back+length)
		before = after
	}
	return added
}

// norm is that in which the adjoint equation is symmetric: each column of q is divided by the root of its rate.
func (p Pass) norm(q, weights []float64) float64 {
	width, total := p.Space.Width(), 0.0
	shared := sharedWeight / float64(len(weights))
	for column := range width {
		if rate := p.Model.Rate(column); rate > 0 {
			var sum float64
			for i, weight := range weights {
				sum += (math.Abs(weight) + shared) * q[i*width+column] * q[i*width+column]
			}
			total += sum / rate
		}
	}
	return math.Sqrt(total)
}
