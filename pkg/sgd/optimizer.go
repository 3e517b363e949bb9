package sgd

import (
	"context"
	"math"
	"math/rand/v2"
)

// Status says why a run stopped.
type Status int

// The reasons for stopping.
const (
	StepLimit       Status = iota // it took all the steps asked for
	Converged                     // the caller's test accepted X
	RandomlyStopped               // it reached the iterate that RunRandom drew
	Diverged                      // X is no longer finite
	Cancelled                     // the context ended
)

func (s Status) String() string {
	return [...]string{"step limit", "converged", "randomly stopped", "diverged", "cancelled"}[s]
}

// Optimizer holds one run. Its fields may be changed between steps.
type Optimizer struct {
	X        []float64 // the current iterate
	Steps    int64     // taken so far
	Oracle   Oracle
	Schedule Schedule
	Method   Method
	gradient []float64
}

// New starts a run of the plain method at a copy of start.
func New(start []float64, oracle Oracle, schedule Schedule) *Optimizer {
	return &Optimizer{
		X: append([]float64(nil), start...), Oracle: oracle, Schedule: schedule, Method: Plain{},
		gradient: make([]float64, len(start)),
	}
}

// Step moves X once.
func (o *Optimizer) Step() {
	o.Oracle.Gradient(o.gradient, o.X)
	o.Method.Move(o.X, o.gradient, o.Schedule.Size(o.Steps))
	o.Steps++
}

// Run takes up to steps more steps. If done is not nil, it sees X after each step and may end the run.
func (o *Optimizer) Run(ctx context.Context, steps int64, done func(x []float64) bool) Status {
	for range steps {
		if ctx.Err() != nil {
			return Cancelled
		}
		o.Step()
		for _, v := range o.X {
			if !IsFinite(v) {
				return Diverged
			}
		}
		if done != nil && done(o.X) {
			return Converged
		}
	}
	return StepLimit
}

// RunRandom is randomly stopped SGD: it ends at an iterate drawn uniformly from x₁ … x_T, where x₁ is the present X.
func (o *Optimizer) RunRandom(ctx context.Context, horizon int64, r *rand.Rand) Status {
	if status := o.Run(ctx, r.Int64N(max(1, horizon)), nil); status != StepLimit {
		return status
	}
	return RandomlyStopped
}

// IsFinite reports whether v is neither infinite nor NaN. A run has diverged once a coordinate fails this test.
func IsFinite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }
