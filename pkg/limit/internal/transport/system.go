package transport

import (
	"math"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/particles"
)

// System is the ode.System of nodes that move in their own residual.
type System struct {
	*Dynamics
	*work.Job
	Weights []float64
	// Residuals has those of the slopes computed since it was last emptied.
	Residuals []field.Residual

	least float64 // the scale of w at the start, below which errors count as absolute
}

// NewSystem returns the system for a law at time 0.
func NewSystem(job *work.Job, d *Dynamics, law field.Nodes) *System {
	s := &System{Dynamics: d, Job: job, Weights: law.Weights}
	if _, s.least = s.scales(law.Rows); s.least == 0 {
		s.least = 1e-3
	}
	return s
}

// Slope implements ode.System.
func (s *System) Slope(rows, out []float64) {
	r := s.Field.Residual(s.Job, field.Nodes{Rows: rows, Weights: s.Weights})
	s.Residuals = append(s.Residuals, r)
	s.Velocity(s.Job, r, rows, out)
}

// scales returns the typical size of a and b, and that of w.
func (s *System) scales(rows []float64) (outer, inner float64) {
	width := s.Space.Width()
	for i, weight := range s.Weights {
		for column, x := range rows[i*width:][:width] {
			if column < particles.ColumnW {
				outer += math.Abs(weight) * x * x
			} else {
				inner += math.Abs(weight) * x * x
			}
		}
	}
	inner = max(math.Sqrt(inner), s.least)
	return max(math.Sqrt(outer), inner), inner
}

// Size implements ode.System as a root mean square. Every node has some say, lest the light
// ones turn unstable, but one that is far out is held only to its own size.
func (s *System) Size(rows, change []float64) float64 {
	width, firstBlock, floor := s.Space.Width(), s.Space.FirstBlock(), 1e-3/float64(len(s.Weights))
	outer, inner := s.scales(rows)
	var total float64
	for i, weight := range s.Weights {
		var sum, own float64
		for column, x := range change[i*width:][:width] {
			if column < particles.ColumnW {
				x *= inner / outer
			} else if at := rows[i*width+column]; column >= firstBlock && at < 0 {
				x = max(0, at+math.Abs(x))
			}
			sum, own = sum+x*x, own+rows[i*width+column]*rows[i*width+column]
		}
		total += (math.Abs(weight) + floor/(1+own/(100*outer*outer))) * sum
	}
	if math.IsInf(outer, 0) {
		return outer
	}
	return math.Sqrt(total) / inner
}
