// Package diffuse solves the limit at a positive temperature, by Strang splitting. A step adds part of its noise, moves
// the law by the flow without noise, and adds the rest. The error is of second order in the step.
//
// The noise is added by a [Diffuser]: a [Grid] spreads mass between its nodes, and [Langevin] moves each particle at
// random.
package diffuse

import (
	"math"
	"sort"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/flow"
	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// Diffuser adds noise to a law.
type Diffuser interface {
	// Diffuse returns the law after each column gets normal noise of its own deviation, and w is put back on any
	// sphere. It may overwrite its argument. The key seeds any random numbers, and differs between the calls of a run.
	Diffuse(job *work.Job, law field.Nodes, deviations []float64, key uint64) field.Nodes
}

// Run is one integration of the limit.
type Run struct {
	*flow.Dynamics
	Diffuser Diffuser
	// Heat divides ∫τ du over a step into the parts that are added before and after its flow.
	Heat    func(from, to float64) (early, late float64)
	Breaks  []float64   // further times u, in order, at which Plan ends a step
	Control ode.Control // of the flow within a step
	Clock   []float64   // the times u to observe
	// Tolerance, if set, is the error of splitting that Plan aims for, as a share of the law's variance.
	Tolerance float64
	// Descent, if set, takes the place of the flow. With all the heat added late, the steps are then those of SGD.
	Descent *flow.Descent
}

// Descend is Do for the steps of the Descent.
func (r Run) Descend(job *work.Job, law field.Nodes, observe flow.Observer) (*flow.Path, error) {
	path, scratch := flow.NewPath(r.Dynamics, law), make([]float64, len(law.Rows))
	r.Descent.Attach(path)
	move := func(law field.Nodes, from, _ float64) ([]float64, error) {
		return law.Rows, r.Descent.Take(job, law, from, scratch, path)
	}
	ends := make([]float64, int(math.Round(r.Clock[len(r.Clock)-1]/r.Descent.Epsilon)))
	for k := range ends {
		ends[k] = float64(k+1) * r.Descent.Epsilon
	}
	rule := &splitting{run: r, job: job, move: move, ends: ends, law: law.Clone()}
	return path, flow.Integrate(job, rule, r.Clock, observe)
}

// Do takes the steps with the given ends, among which must be the times of the Clock. It returns their record.
func (r Run) Do(job *work.Job, law field.Nodes, ends []float64, observe flow.Observer) (*flow.Path, error) {
	path := flow.NewPath(r.Dynamics, law)
	move := func(law field.Nodes, from, to float64) ([]float64, error) {
		return r.flow(job, path, law, from, to).Finish()
	}
	rule := &splitting{run: r, job: job, move: move, ends: ends, law: law.Clone()}
	return path, flow.Integrate(job, rule, r.Clock, observe)
}

// Replay is Do under recorded residuals, for a law that stands at the start of a step. It may overwrite that law. Here
// the times of the Clock may lie within steps. Check the job's Err afterwards.
func (r Run) Replay(
	job *work.Job, path *flow.Path, ends []float64, law field.Nodes, from float64, observe flow.Observer,
) {
	move := func(law field.Nodes, from, to float64) ([]float64, error) {
		return path.Replay(job, law.Rows, from, to), nil
	}
	passed := sort.Search(len(ends), func(i int) bool { return ends[i] > from })
	rule := &splitting{run: r, job: job, move: move, ends: ends[passed:], law: law, start: from, time: from}
	_ = flow.Integrate(job, rule, r.Clock, observe) // a replay fails only if its job does
}

// flow returns the rule for the part of a step that has no noise. It first tries to cover that in one step of its own.
func (r Run) flow(job *work.Job, path *flow.Path, law field.Nodes, from, to float64) *flow.Adaptive {
	rule := flow.NewAdaptive(job, r.Dynamics, r.Control, law, from, to)
	rule.Record, rule.H = path, to-from
	return rule
}

// Mover returns the rows of a law after the flow between two times. It may overwrite them.
type Mover func(law field.Nodes, from, to float64) ([]float64, error)

// Step is one step of the splitting. It may overwrite the law.
func (r Run) Step(job *work.Job, move Mover, law field.Nodes, from, to float64) (field.Nodes, error) {
	early, late := r.Heat(from, to)
	if r.Descent == nil {
		law = r.diffuse(job, law, early, from)
	}
	rows, err := move(law, from, to)
	if err != nil {
		return law, err
	}
	return r.diffuse(job, field.Nodes{Rows: rows, Weights: law.Weights}, late, (from+to)/2), job.Err()
}

// splitting is the Rule for steps whose ends are known.
type splitting struct {
	run  Run
	job  *work.Job
	move Mover
	ends []float64 // of the steps that are left

	law   field.Nodes // at the start of the next step
	start float64
	// A time within that step is reached by a shorter one on a copy, so that observing does not change the steps.
	partial field.Nodes
	time    float64
}

// Time implements Rule.
func (s *splitting) Time() float64 { return s.time }

// Step implements Rule.
func (s *splitting) Step(wanted float64) (err error) {
	switch {
	case len(s.ends) == 0: // the time lies past the last step by rounding
		s.partial, s.time = s.law, wanted
	case wanted < s.ends[0]:
		s.partial, err = s.run.Step(s.job, s.move, s.law.Clone(), s.start, wanted)
		s.time = wanted
	default:
		s.law, err = s.run.Step(s.job, s.move, s.law, s.start, s.ends[0])
		s.start, s.time, s.ends = s.ends[0], s.ends[0], s.ends[1:]
	}
	return err
}

// At implements Rule.
func (s *splitting) At(float64) field.Nodes {
	if s.time > s.start {
		return s.partial.Clone()
	}
	return s.law.Clone()
}

// diffuse adds the noise of so much heat. The time is the key of its random numbers.
func (r Run) diffuse(job *work.Job, law field.Nodes, heat, time float64) field.Nodes {
	return r.Diffuser.Diffuse(job, law, r.deviations(heat), math.Float64bits(time))
}

// deviations are those of the noise of so much heat, for each column.
func (r Run) deviations(heat float64) []float64 {
	variance, deviations := 4*heat, make([]float64, r.Space.Width())
	for column := range deviations {
		own := r.Model.Rate(column) * variance
		if r.Space.Layout().W.Contains(column) && r.Model.Sphere > 0 && r.Descent == nil {
			own = beforeScaling(own, r.Model.Sphere, r.Space.Dim)
		}
		deviations[column] = math.Sqrt(own)
	}
	return deviations
}

// beforeScaling is the variance of normal noise that, once w is scaled back, equals Brownian motion on the sphere to
// second order. It makes the mean cosine of the angle exp(−(dim−1)v/2), where v is the variance over radius².
func beforeScaling(variance, radius float64, dim int) float64 {
	const maxExponent = 40 // by then the new direction is independent of the old one
	rate := float64(dim-4) / (radius * radius)
	if rate == 0 {
		return variance
	}
	return math.Expm1(min(rate*variance, maxExponent)) / rate
}
