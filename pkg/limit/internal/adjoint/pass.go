package adjoint

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// Pass integrates the adjoint equation along a Record. It chooses steps of its own, since the state at the end excites
// fast modes that have long died out in the flow itself.
type Pass struct {
	Linearised
	Record  *Record
	Control ode.Control
	// Schedule, if set, gives the mean of ξ between two times u. The noise of a step grows with ξ², and its time with ξ.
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

// Back carries a state from a time back to 0. It returns u there, and B.
func (p Pass) Back(job *work.Job, end State, at float64) (u []float64, b float64, err error) {
	// The ODE's state is q, then u, and then the integral of the noise.
	y, last := slices.Concat(end.Q, end.U, []float64{0}), len(end.Q)+len(end.U)
	parts := func(y []float64) State { return State{y[:len(end.Q)], y[len(end.Q):last]} }
	least := leastShare * p.norm(end.Q)
	if at == 0 || least == 0 {
		return end.U, 0, nil
	}
	size := func(y, change []float64) float64 { return p.norm(parts(change).Q) / max(p.norm(parts(y).Q), least) }
	length := 0.0 // of the next step
	for i := p.Record.segmentAt(at); i >= 0; i-- {
		s := &p.Record.segments[i]
		to := min(s.to, at)
		if s.after != nil {
			floats.Mul(parts(y).Q, s.after)
		}
		driver := ode.Driver{Control: p.Control, Size: size, End: to - s.from, H: length}
		driver.Steps = max(1, driver.Steps*driver.End/at)
		driver.Stepper = ode.Stepper{Job: job, Slope: func(back float64, y, dy []float64) {
			dy[last] = p.Slope(job, p.Record.within(s, to-back), parts(y).Q, parts(dy))
		}}
		driver.Reset(0, y)
		if length == 0 {
			driver.H = firstChange / size(y, driver.Velocity())
		}
		for driver.U < driver.End {
			step, err := driver.Advance()
			if err != nil {
				return nil, 0, err
			}
			b += p.addedNoise(&driver, step, to)
			driver.Accept()
		}
		y, length = driver.Y, driver.H
		if s.before != nil {
			floats.Mul(parts(y).Q, s.before)
			p.Project(p.Record.At(s.from).Rows, parts(y).Q)
		}
	}
	return parts(y).U, b, job.Err()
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
func (p Pass) norm(q []float64) float64 {
	weights, width, total := p.Record.start.Weights, p.Space.Width(), 0.0
	shared := sharedWeight / float64(len(weights))
	for column := range width {
		if rate := p.Model.Rate(column); rate > 0 {
			var sum float64
			for i, weight := range weights {
				sum += (weight + shared) * q[i*width+column] * q[i*width+column]
			}
			total += sum / rate
		}
	}
	return math.Sqrt(total)
}
