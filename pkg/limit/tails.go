package limit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// superquadratic reports whether the unit grows at least as the cube of the parameters that are free to grow.
//
// A particle far from 0 then heads for infinity in a finite time, and stops only when it is so large that it changes
// the residual alone. So a far node cannot be added during a run, as a mesh would add it. And each quadrature rule that
// reaches further into the tails may find another such node, so the rules converge erratically.
func (s *setting) superquadratic() bool {
	m, growth := s.model, s.unit.Growth
	return (m.Train.W && m.Sphere == 0 || m.Train.B) && (growth > 2 || growth == 2 && m.Train.A)
}

// tailsMayDominate reports whether particles that start beyond all nodes may come to decide the results.
func (s *setting) tailsMayDominate() bool {
	return s.superquadratic() && s.symmetric() && s.start.Unbounded()
}

// addTailErrors widens the errors from the time at which a particle from the far tail of ρ₀ runs away. However little
// it weighs, it may then fit the data alone. The risk would go to 0, and all other particles would stay where they
// began. So the distance to that outcome is added to the errors.
func (p *problem) addTailErrors(job *work.Job, result refine.Result[run]) {
	onset := p.runawayTime(job, result)
	extremes := p.newMeans(0).of(job, p.sampleStart(policy.TailParticles))
	extremes[riskName] = 0
	for name, extreme := range extremes {
		for i := onset; i < len(p.stops); i++ {
			if p.stops[i] > 0 {
				result.Errors[name][i] += math.Abs(result.Values[name][i] - extreme)
			}
		}
	}
}

// runawayTime returns the index of the first time at which a tracer from the far tail of ρ₀ has run away, or the number
// of times if none does. With noise there are no tracers, and it returns 0.
func (p *problem) runawayTime(job *work.Job, result refine.Result[run]) int {
	if p.diffuses() {
		return 0
	}
	onset, width, starts := len(p.stops), p.space.Width(), p.start.Edge(policy.TailParticles)
	result.Detail.Passes[0].Path.Follow(job, slices.Clone(starts), p.stops, func(i int, rows []float64) {
		a, b := result.Values["mean_a"][i], result.Values["mean_b"][i]
		typical := math.Sqrt(result.Values["mean_norm2"][i] + a*a + b*b)
		for from := 0; from < len(rows) && i < onset; from += width {
			usual := max(floats.Norm(starts[from:][:width], 2), typical)
			if !(floats.Norm(rows[from:][:width], 2) < policy.RunAway*usual) {
				onset = i
			}
		}
	})
	return onset
}
