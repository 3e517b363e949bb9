package ode

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"
)

// ErrBlowUp says that no step, however short, keeps the state finite and accurate.
var ErrBlowUp = errors.New("the solution blows up")

// System is what a Driver integrates.
type System interface {
	Slope(y, dy []float64)
	// Size measures a change of y, relative to y's own size.
	Size(y, change []float64) float64
	// Err reports why the integration must stop.
	Err() error
}

// Control says how to choose steps.
type Control struct {
	Scheme    Scheme
	Tolerance float64 // for the Size of a step's error
	Steps     float64 // the least number of steps to the end
}

// Driver chooses steps by their error. Where stability and not accuracy limits them, it turns to a
// Chebyshev scheme.
type Driver struct {
	Stepper
	Control
	System System
	U, End float64
	H      float64 // the next step to try; 0 means a guess

	rate      float64 // the fastest decay, while the Chebyshev scheme is in use
	excess    float64 // the last step's error over the tolerance
	count     int
	nextCheck int
	mode      []float64
}

const (
	checkEvery = 16 // steps between estimates of the fastest decay
	maxStages  = 800
)

// Advance tries steps from U until one is accurate, and leaves it for At and Accept. The last
// evaluations of the System's slope are that step's.
func (d *Driver) Advance() (Step, error) {
	if d.H == 0 {
		d.H = 0.3 * math.Pow(d.Tolerance, 1/d.Scheme.order()) / d.System.Size(d.Y, d.k[0])
	}
	if d.count++; d.count >= max(d.nextCheck, checkEvery) {
		d.checkStiffness()
	}
	for growth := 5.0; ; growth = 1 {
		step := d.plan()
		if !(min(d.H, d.End) > 1e-14*d.U) || !(step.To > step.From) {
			return Step{}, errors.Join(d.System.Err(), ErrBlowUp)
		}
		d.Try(d.System.Slope, step)
		if err := d.System.Err(); err != nil {
			return Step{}, err
		}
		excess := d.System.Size(d.Next, d.errors()) / d.Tolerance
		// Weighing in the last step's error keeps the size from swinging about the limit of stability.
		factor := 0.85 * math.Pow(excess, -1/step.order())
		if excess <= 1 && d.count > checkEvery {
			factor = 0.9 * math.Pow(excess, -0.7/step.order()) * math.Pow(max(d.excess, 1e-2), 0.4/step.order())
		}
		if !(factor > 0.2) {
			factor = 0.2
		}
		d.H = (step.To - step.From) * min(factor, growth)
		if excess <= 1 {
			d.U, d.excess = step.To, excess
			return step, nil
		}
	}
}

func (d *Driver) plan() Step {
	h, scheme := min(d.H, d.End/d.Steps), d.Scheme
	if d.rate > 0 {
		h = min(h, maxStages*maxStages/(1.54*d.rate)/d.Steps)
		scheme = Scheme{stages: 2 + int(math.Sqrt(1.54*h*d.rate))}
	}
	if d.U+1.01*h >= d.End {
		return Step{scheme, d.U, d.End}
	}
	return Step{scheme, d.U, d.U + h}
}

// checkStiffness picks the scheme that needs fewer evaluations for the same time.
func (d *Driver) checkStiffness() {
	d.nextCheck = d.count + checkEvery
	if d.rate == 0 && d.End-d.U < 4*checkEvery*d.H {
		return
	}
	rate := d.fastestDecay()
	limit := d.Scheme.tableau.stable / rate
	// Where the slope jumps the estimate is far too high, and the steps that worked show it.
	switch {
	case d.rate == 0 && d.H > 0.6*limit && d.H < 2*limit,
		rate < 3*d.rate && float64(d.plan().stages)/d.H < float64(d.Scheme.Evaluations())/limit:
		d.rate = 1.3 * rate
	default:
		d.rate, d.nextCheck = 0, d.nextCheck+d.count/4
	}
}

// fastestDecay estimates the Jacobian's spectral radius by the power method, going on from its last estimate.
func (d *Driver) fastestDecay() (rate float64) {
	rounds := 3
	if len(d.mode) != len(d.Y) {
		d.mode, rounds = append(d.mode[:0], d.k[0]...), 8
	}
	nudge := 1e-8 * (floats.Norm(d.Y, 2) + 1e-8)
	for range rounds {
		floats.AddScaledTo(d.scratch, d.Y, nudge/floats.Norm(d.mode, 2), d.mode)
		d.System.Slope(d.scratch, d.mode)
		floats.Sub(d.mode, d.k[0])
		if rate = floats.Norm(d.mode, 2) / nudge; !(rate > 0 && rate < math.Inf(1)) {
			d.mode = nil
			return 0
		}
	}
	return rate
}
