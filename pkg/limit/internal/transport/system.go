package transport

import (
	"cmp"
	"math"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// System is the ode.System of nodes that move in their own residual.
type System struct {
	*Dynamics
	*work.Job
	Weights []float64

	residuals []field.Residual // of the slopes computed since it was last emptied
	least     float64          // the scale of w at the start, below which errors count as absolute
	blur      float64          // likewise, as a share of the scale of a and b, which sets the drift's rounding
}

const (
	// emptyScale stands in for that of a w that starts at 0.
	emptyScale = 1e-3
	// lightSay is the weight that all nodes share in a step's error, lest the light ones turn unstable.
	lightSay = 1e-3
	// farOut is the multiple of the typical size beyond which a node is held only to its own.
	farOut = 10
)

// NewSystem returns the system for a law at the start of an integration.
func NewSystem(job *work.Job, d *Dynamics, law field.Nodes) *System {
	s := &System{Dynamics: d, Job: job, Weights: law.Weights}
	_, inner := s.scales(law.Rows)
	s.least = cmp.Or(inner, emptyScale)
	return s
}

// Slope implements ode.System.
func (s *System) Slope(rows, out []float64) {
	r := s.Residual(s.Job, field.Nodes{Rows: rows, Weights: s.Weights})
	s.residuals = append(s.residuals, r)
	s.Velocity(s.Job, r, rows, out)
}

// scales returns the typical size of a and b, and that of w.
func (s *System) scales(rows []float64) (outer, inner float64) {
	width := s.Space.Width()
	squares := s.Sum(2, len(s.Weights), rowGrain, numberCost*float64(len(rows)), func(sums []float64, from, to int) {
		for i := from; i < to; i++ {
			row := rows[i*width:][:width]
			a, b, weight := row[model.ColumnA], row[model.ColumnB], math.Abs(s.Weights[i])
			var square float64
			for _, w := range row[model.ColumnW:] {
				square += w * w
			}
			sums[0] += weight * (a*a + b*b)
			sums[1] += weight * square
		}
	})
	outer = math.Sqrt(squares[0])
	inner = max(math.Sqrt(squares[1]), s.least, s.blur*outer)
	return max(outer, inner), inner
}

// Variance is that of a noise with a deviation for each coordinate of a column, relative to the rows' own size.
func (s *System) Variance(rows, deviations []float64) (total float64) {
	outer, inner := s.scales(rows)
	for column, deviation := range deviations {
		scale, dim := inner, 1
		if column < model.ColumnW {
			scale = outer
		} else if block := column - s.Space.FirstBlock(); block >= 0 {
			dim = s.Space.BlockDim(block)
		}
		total += float64(dim) * deviation * deviation / (scale * scale)
	}
	return total
}

// Size implements ode.System as a root mean square.
func (s *System) Size(rows, change []float64) float64 {
	width, firstBlock, floor := s.Space.Width(), s.Space.FirstBlock(), lightSay/float64(len(s.Weights))
	outer, inner := s.scales(rows)
	if math.IsInf(outer, 0) {
		return outer
	}
	total := s.Sum(1, len(s.Weights), rowGrain, numberCost*float64(len(rows)), func(total []float64, from, to int) {
		for i := from; i < to; i++ {
			var sum, own float64
			for column, x := range change[i*width:][:width] {
				at := rows[i*width+column]
				if column < model.ColumnW {
					x *= inner / outer
				} else if column >= firstBlock && at < 0 { // it will be cut to 0
					x = max(0, at+math.Abs(x))
				}
				sum += x * x
				own += at * at
			}
			total[0] += (math.Abs(s.Weights[i]) + floor/(1+own/(farOut*farOut*outer*outer))) * sum
		}
	})
	return math.Sqrt(total[0]) / inner
}
