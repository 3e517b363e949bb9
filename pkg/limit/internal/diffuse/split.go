// Package diffuse solves the limit at a positive temperature. Each step is Strang's: half the
// diffusion, the flow without noise, and the other half. A Medium holds the law and diffuses it.
package diffuse

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/ode"
	"github.com/meanfield/meanfield/pkg/limit/internal/transport"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// Medium is a way to represent a law under noise.
type Medium interface {
	// Diffuse returns the law after each column gets normal noise of its own deviation, and w is put back on any
	// sphere. It may overwrite its argument. The key tells apart the calls of one run.
	Diffuse(job *work.Job, law field.Nodes, deviations []float64, key uint64) field.Nodes
}

// Run is one integration of the limit.
type Run struct {
	*transport.Dynamics
	Medium  Medium
	Heat    func(u float64) float64 // ∫τ du
	Control ode.Control             // of the flow within a step
	Clock   []float64
	// Tolerance, if set, is the error of splitting that Plan aims for, as a share of the law's variance.
	Tolerance float64
}

// diffuse adds the noise between two times.
func (r Run) diffuse(job *work.Job, law field.Nodes, from, to float64) field.Nodes {
	return r.Medium.Diffuse(job, law, r.deviations(from, to), math.Float64bits(from))
}

// deviations are those of the noise between two times, for each column.
func (r Run) deviations(from, to float64) []float64 {
	variance, deviations := 4*max(r.Heat(to)-r.Heat(from), 0), make([]float64, r.Space.Width())
	for column := range deviations {
		own := r.Model.Rate(column) * variance
		if column >= model.ColumnW && r.Model.Sphere > 0 {
			own = beforeScaling(own, r.Model.Sphere, r.Space.Dim)
		}
		deviations[column] = math.Sqrt(own)
	}
	return deviations
}

// beforeScaling is the variance of a kick that, once w is scaled back, equals Brownian motion on the sphere to second
// order. It makes the mean cosine of the turn exp(−(dim−1)v/2), where v is the variance over the radius squared.
func beforeScaling(variance, radius float64, dim int) float64 {
	const forgotten = 40 // an exponent at which the direction before the kick no longer shows
	rate := float64(dim-4) / (radius * radius)
	if rate == 0 {
		return variance
	}
	return math.Expm1(min(rate*variance, forgotten)) / rate
}

// step advances the law and records that. It also returns how fast the velocity changed on the way, for its size.
func (r Run) step(
	job *work.Job, path *transport.Path, law field.Nodes, from, to float64,
) (field.Nodes, float64, error) {
	law = r.diffuse(job, law, from, (from+to)/2)
	mover := transport.NewMover(job, path, r.Control, law, from, to)
	mover.H = to - from
	opening := slices.Clone(mover.Velocity())
	for mover.U < to {
		if err := mover.Step(func() {}); err != nil {
			return law, 0, err
		}
	}
	law.Rows = mover.Y
	size := func(change []float64) float64 { return mover.System.Size(law.Rows, change) }
	speed, rate := (size(opening)+size(mover.Velocity()))/2, 0.0
	floats.Sub(opening, mover.Velocity())
	if speed > 0 {
		rate = size(opening) / speed / (to - from)
	}
	return r.diffuse(job, law, (from+to)/2, to), rate, job.Err()
}

// How Plan chooses steps. Finer runs halve them, so these need only be of the right size.
const (
	pace       = 0.4 // a step times the rate at which the velocity changes
	leastSteps = 16
	growth     = 0.5     // of a step over the last; like every bound on them, it must tighten with the fineness
	firstShare = 1. / 64 // of the longest step, since a narrow start spreads fast
	firstMoves = 10      // times the time in which the flow would move the law by its own size
	// shortest is a share of the time so far. A drift that jumps changes within any step.
	shortest = 1e-3
)

func (r Run) firstStep(job *work.Job, law field.Nodes) float64 {
	system, velocity := transport.NewSystem(job, r.Dynamics, law), make([]float64, len(law.Rows))
	system.Slope(law.Rows, velocity)
	if step := firstMoves / system.Size(law.Rows, velocity); step > 0 {
		return step
	}
	return math.Inf(1)
}

// tolerated is the step that meets the Tolerance. Where the velocity changes at a rate k and the noise adds the
// variance q in unit time, a step h leaves the variance wrong by about q·k·h²/6. So weak noise allows long steps.
func (r Run) tolerated(job *work.Job, law field.Nodes, from, to, rate float64) float64 {
	heating := transport.NewSystem(job, r.Dynamics, law).Variance(law.Rows, r.deviations(from, to)) / (to - from)
	return math.Sqrt(6 * r.Tolerance / (heating * rate))
}

// Plan is Do with steps that meet the Tolerance, or else follow the law's own pace divided by the fineness. It also
// returns their ends.
func (r Run) Plan(
	job *work.Job, law field.Nodes, fineness float64, observe transport.Observer,
) (path *transport.Path, ends []float64, err error) {
	path = transport.NewPath(r.Dynamics, law, false)
	longest := r.Clock[len(r.Clock)-1] / leastSteps / fineness
	first := min(firstShare*longest, r.firstStep(job, law))
	u, h := 0.0, first
	for i, stop := range r.Clock {
		for u < stop {
			end := stop
			if parts := math.Ceil((stop - u) / h); parts > 1 {
				end = u + (stop-u)/parts
			}
			if !(end > u) {
				return nil, nil, ode.ErrBlowUp
			}
			before := *path
			next, rate, err := r.step(job, path, law.Clone(), u, end)
			if err != nil {
				return nil, nil, err
			}
			wanted := pace / fineness / rate
			if r.Tolerance > 0 {
				wanted = r.tolerated(job, next, u, end, rate)
			}
			h = min((1+growth/fineness)*h, longest, max(wanted, shortest*(u+first)))
			if end-u > 2*h {
				h, *path = min(h, (end-u)/4), before
				continue
			}
			law, u, ends = next, end, append(ends, end)
		}
		observe(i, law)
	}
	return path, ends, job.Err()
}

// Halve returns the ends of steps that are halved so many times.
func Halve(ends []float64, times int) []float64 {
	for range times {
		u, halves := 0.0, make([]float64, 0, 2*len(ends))
		for _, end := range ends {
			halves, u = append(halves, (u+end)/2, end), end
		}
		ends = halves
	}
	return ends
}

// Do takes the steps with the given ends, and shows the law at each time of the clock.
func (r Run) Do(job *work.Job, law field.Nodes, ends []float64, observe transport.Observer) (*transport.Path, error) {
	path, u := transport.NewPath(r.Dynamics, law, false), 0.0
	law = law.Clone()
	for i, stop := range r.Clock {
		for ; u < stop; u, ends = ends[0], ends[1:] {
			next, _, err := r.step(job, path, law, u, ends[0])
			if err != nil {
				return nil, err
			}
			law = next
		}
		observe(i, law)
	}
	return path, job.Err()
}

// Replay carries a law, which it may overwrite, through the residuals that Do recorded: from the start of a step to
// any later time.
func (r Run) Replay(
	job *work.Job, path *transport.Path, ends []float64, law field.Nodes, from, to float64,
) field.Nodes {
	for _, end := range ends {
		end = min(end, to)
		if end <= from || job.Err() != nil {
			continue
		}
		law = r.diffuse(job, law, from, (from+end)/2)
		law.Rows = path.Replay(job, law.Rows, from, []float64{end}, nil)
		law, from = r.diffuse(job, law, (from+end)/2, end), end
	}
	return law
}
