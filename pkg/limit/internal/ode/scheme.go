// Package ode integrates large systems dy/du = f(u, y) by explicit Runge–Kutta schemes.
//
// A [Stepper] takes the steps that it is given, and a [Driver] chooses them by their estimated error. So the steps that
// a Driver chose for one system can be taken again, stage for stage, by another.
package ode

import (
	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// Slope writes f(u, y) to dy.
type Slope func(u float64, y, dy []float64)

// Scheme is a way to take one step. Its last evaluation is at the step's end.
type Scheme struct {
	Order  int // of the error estimate, in the step
	Stages int // of a Chebyshev scheme, and 0 for one with a tableau
}

// The schemes with a tableau.
var (
	// FifthOrder is the embedded pair of Dormand and Prince.
	FifthOrder = Scheme{Order: 5}
	// ThirdOrder is the embedded pair of Bogacki and Shampine, for slopes that jump.
	ThirdOrder = Scheme{Order: 3}
)

// Euler marks a recorded step of gradient descent. No Stepper takes it.
var Euler = Scheme{Order: 1, Stages: 1}

func chebyshev(stages int) Scheme { return Scheme{Order: 3, Stages: stages} }

type tableau struct {
	a      [][]float64 // the last row gives the step's end
	errors []float64
	dense  []float64 // the quartic term that dense output adds to the cubic between the two ends
	stable float64   // the largest step times decay rate
}

var tableaus = map[Scheme]*tableau{
	FifthOrder: {
		a: [][]float64{
			{1. / 5},
			{3. / 40, 9. / 40},
			{44. / 45, -56. / 15, 32. / 9},
			{19372. / 6561, -25360. / 2187, 64448. / 6561, -212. / 729},
			{9017. / 3168, -355. / 33, 46732. / 5247, 49. / 176, -5103. / 18656},
			{35. / 384, 0, 500. / 1113, 125. / 192, -2187. / 6784, 11. / 84},
		},
		errors: []float64{71. / 57600, 0, -71. / 16695, 71. / 1920, -17253. / 339200, 22. / 525, -1. / 40},
		dense: []float64{
			-12715105075. / 11282082432, 0, 87487479700. / 32700410799, -10690763975. / 1880347072,
			701980252875. / 199316789632, -1453857185. / 822651844, 69997945. / 29380423,
		},
		stable: 3.3,
	},
	ThirdOrder: {
		a:      [][]float64{{1. / 2}, {0, 3. / 4}, {2. / 9, 1. / 3, 4. / 9}},
		errors: []float64{-5. / 72, 1. / 12, 1. / 9, -1. / 8},
		stable: 2.5,
	},
}

// Evaluations is the number of slopes that a step computes.
func (s Scheme) Evaluations() int {
	if s.Stages > 0 {
		return s.Stages
	}
	return len(tableaus[s].a)
}

// Step is a step that was taken.
type Step struct {
	Scheme
	From, To float64
}

// Stepper holds a state and the step last tried from it.
type Stepper struct {
	Job     *work.Job
	Slope   Slope
	Y, Next []float64

	step    Step
	k       [7][]float64 // slopes: k[0] at Y, and k[last] at Next
	last    int
	scratch []float64
}

// Reset starts from the given state at the time u. The stepper keeps y and overwrites it.
func (s *Stepper) Reset(u float64, y []float64) {
	if len(y) != len(s.Next) {
		s.Next, s.scratch, s.k = make([]float64, len(y)), make([]float64, len(y)), [7][]float64{}
	}
	s.Y = y
	s.Slope(u, y, s.stage(0))
}

// stage returns the room for the i-th slope of a step.
func (s *Stepper) stage(i int) []float64 {
	if s.k[i] == nil {
		s.k[i] = make([]float64, len(s.Y))
	}
	return s.k[i]
}

// Velocity is the slope at Y.
func (s *Stepper) Velocity() []float64 { return s.k[0] }

// combine sets out to a start, which may be nil, plus a multiple of a weighted sum of the slopes.
func (s *Stepper) combine(out, start []float64, scale float64, weights []float64) {
	s.Job.Stream(len(out), len(weights)+2, func(from, to int) {
		if start == nil {
			clear(out[from:to])
		} else {
			copy(out[from:to], start[from:to])
		}
		for i, weight := range weights {
			if weight != 0 {
				floats.AddScaled(out[from:to], scale*weight, s.k[i][from:to])
			}
		}
	})
}

// Try computes the state at the end of a step into Next. Y stays as it is until Accept.
func (s *Stepper) Try(step Step) {
	s.step = step
	if step.Stages > 0 {
		s.tryChebyshev()
		return
	}
	h := step.To - step.From
	for i, weights := range tableaus[step.Scheme].a {
		s.combine(s.Next, s.Y, h, weights)
		s.Slope(step.From+h*floats.Sum(weights), s.Next, s.stage(i+1))
	}
	s.last = step.Evaluations()
}

// tryChebyshev takes a step of the second-order Runge–Kutta–Chebyshev scheme of Sommeijer, Shampine
// and Verwer, whose stable step grows with the square of its stages.
func (s *Stepper) tryChebyshev() {
	n, h := s.step.Stages, s.step.To-s.step.From
	w0 := 1 + 2/(13*float64(n*n))
	// The Chebyshev polynomials at w0, and their derivatives.
	value, first, second := make([]float64, n+1), make([]float64, n+1), make([]float64, n+1)
	b := make([]float64, n+1)
	value[0], value[1], first[1] = 1, w0, 1
	for j := 2; j <= n; j++ {
		value[j] = 2*w0*value[j-1] - value[j-2]
		first[j] = 2*value[j-1] + 2*w0*first[j-1] - first[j-2]
		second[j] = 4*first[j-1] + 2*w0*second[j-1] - second[j-2]
		b[j] = second[j] / (first[j] * first[j])
	}
	b[0], b[1] = b[2], b[2]
	w1, slope := first[n]/second[n], s.stage(1)
	copy(s.scratch, s.Y)
	floats.AddScaledTo(s.Next, s.Y, b[1]*w1*h, s.k[0])
	// The times of the last two stages, since the step's start, obey the recurrence of a state whose slope is 1.
	earlier, elapsed := 0.0, b[1]*w1*h
	for j := 2; j <= n; j++ {
		s.Slope(s.step.From+elapsed, s.Next, slope)
		mu, nu, push, lag := 2*b[j]*w0/b[j-1], -b[j]/b[j-2], 2*b[j]*w1/b[j-1]*h, 1-b[j-1]*value[j-1]
		s.Job.Stream(len(s.Y), len(s.k), func(from, to int) {
			for i := from; i < to; i++ {
				y := s.Y[i]
				s.scratch[i] = y + mu*(s.Next[i]-y) + nu*(s.scratch[i]-y) + push*(slope[i]-lag*s.k[0][i])
			}
		})
		s.Next, s.scratch = s.scratch, s.Next
		earlier, elapsed = elapsed, mu*elapsed+nu*earlier+push*(1-lag)
	}
	s.Slope(s.step.To, s.Next, slope)
	s.last = 1
}

// errors estimates the error of Next.
func (s *Stepper) errors() []float64 {
	h := s.step.To - s.step.From
	if s.step.Stages == 0 {
		s.combine(s.scratch, nil, h, tableaus[s.step.Scheme].errors)
		return s.scratch
	}
	for i, y := range s.Y {
		s.scratch[i] = 0.8*(y-s.Next[i]) + 0.4*h*(s.k[0][i]+s.k[1][i])
	}
	return s.scratch
}

// At returns a new slice with the state at a time within the step.
func (s *Stepper) At(u float64) []float64 {
	h := s.step.To - s.step.From
	x, out := (u-s.step.From)/h, make([]float64, len(s.Y))
	s.Job.Stream(len(out), len(s.k), func(from, to int) {
		opening, closing := s.k[0], s.k[s.last]
		for i := from; i < to; i++ {
			out[i] = s.Y[i] + x*x*(3-2*x)*(s.Next[i]-s.Y[i]) + h*x*(1-x)*((1-x)*opening[i]-x*closing[i])
		}
	})
	if s.step.Stages == 0 {
		s.combine(out, out, h*x*x*(1-x)*(1-x), tableaus[s.step.Scheme].dense)
	}
	return out
}

// Accept moves to the end of the step.
func (s *Stepper) Accept() {
	s.Y, s.Next = s.Next, s.Y
	s.k[0], s.k[s.last] = s.k[s.last], s.k[0]
}
