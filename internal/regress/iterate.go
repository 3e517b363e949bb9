package regress

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/meanfield/meanfield/pkg/sgd"
)

// The automatic choices.
const (
	usualBatch  = 32   // enough rows that the fixed cost of a step hardly counts
	checkGrowth = 32   // after k steps, the next check comes k/32 steps later
	explosion   = 1e12 // an excess error that only divergence explains, since the start's is at most 1

	// A schedule with no --steps gets some seconds of work, within these numbers of steps.
	scheduleWork, fewestSteps, mostSteps = 2e9, 100, 100_000
	stagedSteps                          = 1e9 // never reached, since the damping reaches its maximum first

	shortestStage, shortestWithMemory = 20, 40 // steps; momentum and Adam need some to fill their memory
	dampingGrowth                     = 1.5    // after a stage that fell short
	momentumGain                      = 10     // 1/(1 − β) of momentum, by which it lengthens a step
)

// Snapshot is the iterative fit after some steps.
type Snapshot struct {
	Line
	Step   int64
	Excess float64 // its MSE minus the least, free of cancellation
}

// descent is one iterative fit. The gradients come from the rows; the reduced problem only measures progress.
type descent struct {
	*sgd.Optimizer
	options   Options
	loss      *loss
	exact     *solution
	random    *rand.Rand
	batch     int
	excess    float64 // at the last check, in standard units
	nextCheck int64
	history   []Snapshot
}

func newDescent(ctx context.Context, d *design, exact *solution, o Options) (*descent, error) {
	basis := exact.whiten
	if o.NoPrecondition {
		basis = identity(d.width())
	}
	dim := basis.RawMatrix().Cols
	s := &descent{options: o, loss: newLoss(d, basis), exact: exact, random: rand.New(rand.NewPCG(o.Seed, 0))}
	switch {
	case o.Method == GD:
		s.batch = d.rows
	case o.Batch > 0:
		s.batch = min(o.Batch, d.rows)
	default: // at least dim rows, so that a step's two products with W are not its main cost
		s.batch = min(max(usualBatch, dim), (d.rows+3)/4)
	}
	if s.batch < d.rows {
		if err := s.loss.splitRows(ctx); err != nil {
			return nil, err
		}
	}
	oracle, err := sgd.NewBatch(s.loss, s.batch, sgd.Epochs, s.random)
	if err != nil {
		return nil, err
	}
	s.Optimizer = sgd.New(make([]float64, dim), oracle, nil)
	s.Method = o.Method.start(dim)
	return s, nil
}

// run fits, and reports whether the fit converged.
func (s *descent) run(ctx context.Context) (bool, error) {
	s.check()
	if s.excess <= s.exact.rounding {
		return true, nil
	}
	var status sgd.Status
	if s.options.Step > 0 || s.options.NoPrecondition {
		status = s.runOnSchedule(ctx)
	} else {
		status = s.runInStages(ctx)
	}
	converged := s.check()
	switch {
	case status == sgd.Cancelled:
		return false, ctx.Err()
	case status == sgd.Diverged || s.exploded() || !converged && s.unstable():
		return false, fmt.Errorf("%s diverged by step %d: lower --step, or leave it out", s.options.Method, s.Steps)
	}
	return converged, nil
}

// check measures the present iterate and reports whether it is within the tolerance.
func (s *descent) check() bool {
	beta := s.loss.coefficients(s.X)
	s.excess = s.exact.excess(beta)
	n := len(s.history)
	if n == 0 || s.history[n-1].Step < s.Steps {
		unit := 1 / s.loss.target.scale
		line := s.loss.line(beta, s.exact.mse+s.excess)
		s.history = append(s.history, Snapshot{line, s.Steps, s.excess * unit * unit})
	}
	s.nextCheck = s.Steps + 1 + s.Steps/checkGrowth
	return s.excess <= s.options.Tolerance*s.exact.mse+s.exact.rounding
}

func (s *descent) exploded() bool { return !sgd.IsFinite(s.excess) || s.excess > explosion }

// unstable reports a --step that makes the error grow, however few steps there were to show it. The adaptive methods
// bound their own moves, so they can only wander.
func (s *descent) unstable() bool {
	const (
		noiseAllowed    = 4    // times the start's error, which a stable step's noise stays below
		roundingAllowed = 1e-9 // a stable step of gd never adds more to the error
	)
	n := len(s.history)
	if s.options.Step == 0 || s.options.Method.adaptive() || n < 2 {
		return false
	}
	first, before, last := s.history[0], s.history[n-2], s.history[n-1]
	if s.options.Method == GD {
		return last.MSE > min(before.MSE, first.MSE)*(1+roundingAllowed)
	}
	return last.MSE > noiseAllowed*first.MSE
}

// advance takes so many steps, or for RandomStop a random share of them, checking ever more rarely.
func (s *descent) advance(ctx context.Context, steps int64) sgd.Status {
	if s.options.Method == RandomStop {
		return s.RunRandom(ctx, steps+1, s.random)
	}
	return s.Run(ctx, steps, func([]float64) bool { return s.Steps >= s.nextCheck && (s.check() || s.exploded()) })
}

// runOnSchedule follows one named schedule from start to end.
func (s *descent) runOnSchedule(ctx context.Context) sgd.Status {
	step := s.options.Step
	if step == 0 {
		step = s.safeStep()
	}
	s.Schedule = s.options.Schedule.sizes(step)
	steps := s.options.Steps
	if steps == 0 {
		work := s.loss.width() * (s.batch + len(s.X))
		steps = min(mostSteps, max(fewestSteps, scheduleWork/int64(work)))
	}
	return s.advance(ctx, steps)
}

// safeStep is a stable step without preconditioning: 1/L for the whole gradient, less for a batch.
func (s *descent) safeStep() float64 {
	var svd mat.SVD
	smoothness := float64(len(s.X)) // the trace, which bounds L
	if svd.Factorize(s.exact.r, mat.SVDNone) {
		smoothness = math.Pow(svd.Values(nil)[0], 2)
	}
	step := 1 / (smoothness + s.noise())
	if s.options.Method.adaptive() || s.options.Method == Momentum {
		step /= momentumGain
	}
	return step
}

// noise bounds the variance of a batch's gradient, relative to the mean squared error.
func (s *descent) noise() float64 {
	return 2 * float64(len(s.X)) * sgd.BatchVariance(s.loss.Terms(), s.batch)
}

// runInStages holds the step size for a stage that should cut the excess error severalfold, then chooses again.
// If a stage does not halve that error, the estimates were too hopeful, and the next stage's step is damped.
func (s *descent) runInStages(ctx context.Context) sgd.Status {
	const maxDamping = 1 << 12
	limit := s.options.Steps
	if limit == 0 {
		limit = stagedSteps
	}
	for damping := 1.0; s.Steps < limit && damping < maxDamping; {
		before := s.excess
		status := s.advance(ctx, min(s.planStage(damping), limit-s.Steps))
		if status != sgd.StepLimit && status != sgd.RandomlyStopped || s.check() {
			return status
		}
		if s.excess > before/2 {
			damping *= dampingGrowth
		} else {
			damping = max(1, damping/dampingGrowth)
		}
	}
	return sgd.StepLimit
}

// planStage sets the step size and returns the length of the stage.
//
// After whitening the Hessian is I, so the excess error δ is ‖∇f‖², and with gradient variance V the best
// plain step is δ/(δ+V). It is constant while δ ≫ V and falls like 1/t after. Once a stage outlasts an
// epoch the noise cancels, and the step may fall like its square root.
func (s *descent) planStage(damping float64) int64 {
	if s.options.Method == GD {
		s.Schedule = sgd.Constant(1)
		return 1
	}
	power := s.excess + s.noise()*(s.exact.mse+s.excess) // E‖g‖²
	signal, epoch := s.excess/power, float64(s.loss.Terms())/float64(s.batch)
	rate := max(signal, math.Sqrt(signal/epoch)/(1+s.noise())) / (2 * damping)
	steps := max(shortestStage, 1.5/rate)
	// The adaptive methods divide by the size of a gradient's coordinate, so their step carries it.
	// Under noise they must remember it for much of a stage, or they clip rare large residuals and miss
	// the least squares. Without noise a long memory only holds the gradients of long ago.
	length, memory := rate*math.Sqrt(power/float64(len(s.X))), 0.9
	if s.noise() > 0 {
		memory = 1 - 2/steps
	}
	size := rate
	switch m := s.Method.(type) {
	case *sgd.Momentum:
		size, steps = rate*(1-m.Beta), max(steps, shortestWithMemory)
	case *sgd.Adagrad: // it never forgets, so each stage starts it afresh
		s.Method, size = s.options.Method.start(len(s.X)), length*math.Sqrt(steps)/2
	case *sgd.RMSProp:
		m.Beta, size = memory, length
	case *sgd.Adam:
		m.Beta2, size, steps = memory, length*min(1, 0.1/rate), max(steps, shortestWithMemory)
	}
	if s.options.Method == RandomStop {
		steps *= 2
	}
	s.Schedule = sgd.Constant(size)
	return int64(min(steps, maxSteps))
}
