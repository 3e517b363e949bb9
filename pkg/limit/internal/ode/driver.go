package ode

import (
	"cmp"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"
)

// ErrBlowUp says that no step, however short, keeps the state finite and accurate.
var ErrBlowUp = errors.New("the solution blows up")

// Control says how to choose steps.
type Control struct {
	Scheme    Scheme
	Tolerance float64 // for the Size of a step's error
	Steps     float64 // the least number of steps to the end
}

// Driver chooses steps by their error. Where stability and not accuracy limits them, it switches to a
// Chebyshev scheme.
type Driver struct {
	Stepper
	Control
	// Size measures a change of y, relative to the size of y itself.
	Size   func(y, change []float64) float64
	U, End float64 // the time reached, and the last one
	H      float64 // the next step to try; 0 means a guess

	rate      float64 // the fastest decay, while the Chebyshev scheme is in use
	excess    float64 // the last step's error over the tolerance
	count     int
	nextCheck int
	mode      []float64
}

// The controller's constants are the usual ones of Hairer and Wanner.
const (
	firstShare      = 0.3  // of the step that the first slope suggests
	safety          = 0.85 // times the step that would just meet the tolerance
	presentWeight   = 0.7  // the exponents of this step's error and the last one's, in the choice of the next
	pastWeight      = 0.4
	leastPastExcess = 1e-2
	mostGrowth      = 5.0
	mostShrinking   = 0.2
	stretch         = 1.01  // a step may be so much longer, to reach the end
	shortest        = 1e-14 // the step over the time, below which the time no longer moves
)

// The Chebyshev scheme.
const (
	checkEvery   = 16   // steps between estimates of the fastest decay
	maxStages    = 800  // more would gather too much rounding
	stagesSquare = 1.54 // stages² over the step times the fastest decay
	rateMargin   = 1.3  // on the estimate of that decay
	// Steps are held back by stability if they lie between these multiples of its limit.
	nearBelow, nearAbove = 0.6, 2
	// suspectJump is a rise in the estimate that shows a slope which jumps, rather than stiffness.
	suspectJump = 3
	// The power method takes more rounds the first time, and then goes on from its last mode.
	firstRounds, laterRounds = 8, 3
	// perturbation is the relative size of a finite difference that stands clear of float32's rounding.
	perturbation = 1e-4
)

// Advance tries steps from U until one is accurate, and leaves it for At and Accept. The last
// calls of Slope are the stages of that step.
func (d *Driver) Advance() (Step, error) {
	if d.H == 0 {
		d.H = firstShare * math.Pow(d.Tolerance, 1/float64(d.Scheme.Order)) / d.Size(d.Y, d.k[0])
	}
	d.count++
	if d.count >= max(d.nextCheck, checkEvery) {
		d.checkStiffness()
	}
	for growth := mostGrowth; ; growth = 1 {
		step := d.plan()
		if !(min(d.H, d.End) > shortest*d.U) || !(step.To > step.From) {
			return Step{}, cmp.Or(d.Job.Err(), ErrBlowUp)
		}
		d.Try(step)
		excess := d.Size(d.Next, d.errors()) / d.Tolerance
		if err := d.Job.Err(); err != nil {
			return Step{}, err
		}
		d.H = (step.To - step.From) * min(d.factor(excess, float64(step.Order)), growth)
		if excess <= 1 {
			d.U, d.excess = step.To, excess
			return step, nil
		}
	}
}

// factor is the next step over the one just tried.
func (d *Driver) factor(excess, order float64) float64 {
	factor := safety * math.Pow(excess, -1/order)
	// A PI controller: weighing in the last step's error keeps the size from swinging about the limit of stability.
	if excess <= 1 && d.count > checkEvery {
		past := math.Pow(max(d.excess, leastPastExcess), pastWeight/order)
		factor = safety * math.Pow(excess, -presentWeight/order) * past
	}
	if !(factor > mostShrinking) {
		return mostShrinking
	}
	return factor
}

func (d *Driver) plan() Step {
	h, scheme := min(d.H, d.End/d.Steps), d.Scheme
	if d.rate > 0 {
		h = min(h, maxStages*maxStages/(stagesSquare*d.rate)/d.Steps)
		scheme = chebyshev(2 + int(math.Sqrt(stagesSquare*h*d.rate)))
	}
	if d.U+stretch*h >= d.End {
		return Step{scheme, d.U, d.End}
	}
	return Step{scheme, d.U, d.U + h}
}

// checkStiffness picks the scheme that needs fewer evaluations for the same time.
func (d *Driver) checkStiffness() {
	d.nextCheck = d.count + checkEvery
	if d.rate == 0 && d.End-d.U < 4*checkEvery*d.H { // too few steps are left to repay the check
		return
	}
	rate := d.fastestDecay()
	limit := tableaus[d.Scheme].stable / rate
	// Where the slope jumps the estimate is far too high, and the steps that worked show it.
	switch {
	case d.rate == 0 && d.H > nearBelow*limit && d.H < nearAbove*limit,
		rate < suspectJump*d.rate && float64(d.plan().Stages)/d.H < float64(d.Scheme.Evaluations())/limit:
		d.rate = rateMargin * rate
	default:
		d.rate, d.nextCheck = 0, d.nextCheck+d.count/4
	}
}

// fastestDecay estimates the Jacobian's spectral radius by the power method, going on from its last estimate.
func (d *Driver) fastestDecay() (rate float64) {
	rounds := laterRounds
	if len(d.mode) != len(d.Y) {
		d.mode, rounds = append(d.mode[:0], d.k[0]...), firstRounds
	}
	distance := perturbation * cmp.Or(floats.Norm(d.Y, 2), perturbation)
	for range rounds {
		floats.AddScaledTo(d.scratch, d.Y, distance/floats.Norm(d.mode, 2), d.mode)
		d.Slope(d.U, d.scratch, d.mode)
		floats.Sub(d.mode, d.k[0])
		rate = floats.Norm(d.mode, 2) / distance
		if !(rate > 0 && rate < math.Inf(1)) {
			d.mode = nil
			return 0
		}
	}
	return rate
}
