// Package flow moves weighted particles by the drift of a field:
//
//	dθ/du = 2η(G(θ;ρ) − λθ),    u = ∫ξ dt.
//
// There is one integrator, [Integrate]. It is given a [Rule] for a step, and the rule is given particles and an
// [Equation]. Every motion that is not SGD itself is one choice of the three:
//
//	motion                   particles                  field                   rule
//	the limit                a quadrature of ρ₀         any                     Adaptive, recorded in a Path
//	the population flow      N, of equal weight         exact or sampled        Adaptive
//	population descent       N, of equal weight         exact                   Descent
//	the discrete limit       a quadrature of ρ₀         each step's samples     Descent, recorded in a Path
//	tracers                  any, of no weight          the limit's residuals   the steps of a Path
//	the limit with noise     a grid or a sample         any                     the splitting of package diffuse
//
// [Start] and [Mesh] make the quadratures of ρ₀.
package flow

import (
	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// Rule holds weighted particles, and moves them one step at a time.
type Rule interface {
	// Time is where the last step ended.
	Time() float64
	// Step takes the next step. The particles are next wanted at the given time, so a rule that cannot interpolate
	// must not step past it.
	Step(wanted float64) error
	// At returns the particles at a time within the last step. The caller may keep their rows.
	At(time float64) field.Nodes
}

// Observer is shown the particles at the i-th of some times, and may keep their rows.
type Observer func(i int, law field.Nodes)

// Integrate steps a rule through the times, which must not decrease, and shows the particles at each of them.
func Integrate(job *work.Job, rule Rule, times []float64, observe Observer) error {
	for i, time := range times {
		if err := advance(job, rule, time); err != nil {
			return err
		}
		observe(i, rule.At(time))
	}
	return job.Err()
}

// advance steps a rule until it has reached or passed a time.
func advance(job *work.Job, rule Rule, time float64) error {
	for rule.Time() < time && job.Err() == nil {
		if err := rule.Step(time); err != nil {
			return err
		}
	}
	return job.Err()
}
