package limit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/transport"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/particles"
)

// explosive reports whether the unit is cubic or more in θ. A far node then runs off in a finite
// time, until its own weight makes the residual answer it: it cannot be added later, and each
// rule that reaches further into the tails may find a new one.
func (p *problem) explosive() bool {
	m := p.model
	degree := len(m.Activation.Coefficients) - 1
	return m.Activation.Kind == particles.Polynomial && (m.Train.W || m.Train.B) && (degree > 2 || degree == 2 && m.Train.A)
}

// hasWildTails reports whether particles that no rule holds may come to matter.
func (p *problem) hasWildTails() bool { return p.explosive() && p.start != nil && p.start.Unbounded() }

// doubtTails widens the errors from the time at which a particle on the edge of ρ₀ runs off. However
// light, it may then do the work of all the others: take the whole risk away, and leave them where they began.
// Without a path, that time is taken to be 0.
func (p *problem) doubtTails(job *work.Job, path *transport.Path, values, errors refine.Table) {
	const probes, farther = 256, 4
	onset, width := 0, p.space.Width()
	if path != nil {
		edge := p.start.Edge(probes)
		onset = len(p.clock)
		path.Replay(job, slices.Clone(edge), p.clock, func(i int, rows []float64) {
			for from := 0; from < len(rows) && i < onset; from += width {
				usual := max(floats.Norm(edge[from:][:width], 2), math.Sqrt(meanSquare(values[i])))
				if !(floats.Norm(rows[from:][:width], 2) < farther*usual) {
					onset = i
				}
			}
		})
	}
	start := means(p.space, p.scatter(probes))
	for i := onset; i < len(values); i++ {
		for q, from := range append([]float64{0}, start...) {
			if p.clock[i] > 0 {
				errors[i][q] += math.Abs(values[i][q] - from)
			}
		}
	}
}
