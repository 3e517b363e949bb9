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
)

// Medium is a way to represent a law under noise.
type Medium interface {
	// Diffuse returns the law after normal noise of the given variance is added to each trained
	// coordinate. It may overwrite its argument.
	Diffuse(job *work.Job, law field.Nodes, variance float64) field.Nodes
}

// Run is one integration of the limit.
type Run struct {
	*transport.Dynamics
	Medium      Medium
	Temperature float64
	Control     ode.Control // of the flow within a step
	Clock       []float64
	Fineness    float64 // divides the steps that Plan takes
}

// step advances the law by h. It also returns how fast the velocity changed along the way, for its size.
func (r Run) step(job *work.Job, law field.Nodes, h float64) (next field.Nodes, rate float64, err error) {
	law = r.Medium.Diffuse(job, law, 2*r.Temperature*h)
	system := transport.NewSystem(job, r.Dynamics, law)
	driver := &ode.Driver{Control: r.Control, System: system, End: h, H: h}
	driver.Reset(system.Slope, law.Rows)
	opening := slices.Clone(driver.Velocity())
	for driver.U < h {
		if _, err := driver.Advance(); err != nil {
			return law, 0, err
		}
		driver.Accept()
		law.Rows, system.Residuals = r.Clamp(driver.Y), nil
	}
	speed := system.Size(law.Rows, opening) + system.Size(law.Rows, driver.Velocity())
	floats.Sub(opening, driver.Velocity())
	if speed > 0 {
		rate = 2 * system.Size(law.Rows, opening) / speed / h
	}
	return r.Medium.Diffuse(job, law, 2*r.Temperature*h), rate, job.Err()
}

// firstStep is a few times that in which the flow would move the law by its own size.
func (r Run) firstStep(job *work.Job, law field.Nodes) float64 {
	system, velocity := transport.NewSystem(job, r.Dynamics, law), make([]float64, len(law.Rows))
	system.Slope(law.Rows, velocity)
	if step := 10 / system.Size(law.Rows, velocity); step > 0 {
		return step
	}
	return math.Inf(1)
}

// Plan takes steps that follow the law's own pace, and returns their ends.
// It stops at each time of the clock, and shows the law there.
func (r Run) Plan(job *work.Job, law field.Nodes, observe transport.Observer) (ends []float64, err error) {
	pace := 0.4 / r.Fineness // a step times the rate at which the velocity changes
	longest := r.Clock[len(r.Clock)-1] / 8 / r.Fineness
	u, h := 0.0, min(longest/64, r.firstStep(job, law))
	first := h
	for i, stop := range r.Clock {
		for u < stop {
			end := stop
			if parts := math.Ceil((stop - u) / h); parts > 1 {
				end = u + (stop-u)/parts
			}
			if !(end > u) {
				return nil, ode.ErrBlowUp
			}
			next, rate, err := r.step(job, law.Clone(), end-u)
			if err != nil {
				return nil, err
			}
			// A drift that jumps changes within any step, so there is a shortest.
			h = min(2*h, longest, max(pace/rate, (u+first)/1000))
			if end-u > 2*h {
				h = min(h, (end-u)/4)
				continue
			}
			law, u, ends = next, end, append(ends, end)
			job.Pass(u)
		}
		observe(i, law.Clone())
	}
	return ends, job.Err()
}

// Do takes each planned step in so many equal parts, and shows the law at each time of the clock.
func (r Run) Do(job *work.Job, law field.Nodes, ends []float64, parts int, observe transport.Observer) (err error) {
	u := 0.0
	for i, stop := range r.Clock {
		for ; u < stop; u, ends = ends[0], ends[1:] {
			for range parts {
				if law, _, err = r.step(job, law, (ends[0]-u)/float64(parts)); err != nil {
					return err
				}
			}
		}
		observe(i, law.Clone())
	}
	return job.Err()
}
