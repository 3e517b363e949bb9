package limit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// explosive reports whether the unit is cubic or more in what is free to grow. A far node then runs off in a finite
// time, until its own weight makes the residual answer it: it cannot be added later, and each rule that reaches
// further into the tails may find a new one.
func (s *setting) explosive() bool {
	m, growth := s.model, s.unit.Growth
	return (m.Train.W && m.Sphere == 0 || m.Train.B) && (growth > 2 || growth == 2 && m.Train.A)
}

// hasWildTails reports whether particles that no rule holds may come to matter.
func (s *setting) hasWildTails() bool { return s.explosive() && s.symmetric() && s.start.Unbounded() }

// doubtTails widens the errors from the time at which a particle on the edge of ρ₀ runs off. However light, it may then
// do the work of all the others: take the whole risk away, and leave them where they began. With noise, that time is
// taken to be 0.
func (p *problem) doubtTails(job *work.Job, result refine.Result[run]) {
	onset, width, start := 0, p.space.Width(), p.scatter(policy.EdgeProbes)
	if !p.diffuses() {
		edge := p.start.Edge(policy.EdgeProbes)
		onset = len(p.stops)
		result.Detail.Path.Follow(job, slices.Clone(edge), p.stops, func(i int, rows []float64) {
			point := p.newPoint(0, result.Values[i], result.Errors[i])
			typical := math.Sqrt(point.MeanNorm2 + point.MeanA*point.MeanA + point.MeanB*point.MeanB)
			for from := 0; from < len(rows) && i < onset; from += width {
				usual := max(floats.Norm(edge[from:][:width], 2), typical)
				if !(floats.Norm(rows[from:][:width], 2) < policy.RunAway*usual) {
					onset = i
				}
			}
		})
	}
	extremes := append([]float64{0}, p.newMeans(0).of(job, start)...)
	for i := onset; i < len(p.stops); i++ {
		for q, extreme := range extremes {
			if p.stops[i] > 0 {
				result.Errors[i][q] += math.Abs(result.Values[i][q] - extreme)
			}
		}
	}
}
