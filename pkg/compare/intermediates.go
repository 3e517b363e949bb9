package compare

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
)

// maxIntermediate is the most particles that Intermediates holds. The effect of the time step is found in a network of
// at most so many, since N changes it by only a few percent.
const maxIntermediate = 2048

// Intermediates holds the first particles, at each of the limit's times, under the two motions that lie between SGD and
// the tracers. They split the coupling into three terms:
//
//	SGD — sample noise — Descent — time step — Flow — finite N — tracers
type Intermediates struct {
	Descent, Flow [][]float64
	ExcessNoise   float64 // as in Flow.ExcessNoise
}

// Intermediates follows the first count particles of a model's network, but at most 2048, to steps that end at some
// of the limit's times.
func (l *Limit) Intermediates(
	ctx context.Context, m *model.Model, steps []int64, count, threads int,
) (Intermediates, error) {
	times := make([]float64, len(steps))
	for i, step := range steps {
		times[i] = l.Points[l.IndexOf(float64(step)*m.StepTime())].T
	}
	small, options := *m, limit.Options{Threads: threads}
	small.N = min(m.N, maxIntermediate)
	rows, kept := m.StartRows(model.Span{To: m.N}), min(count, small.N)*m.Width()
	flow, err := limit.Flow(ctx, &small, rows[:small.N*m.Width()], times, options)
	if err != nil {
		return Intermediates{}, err
	}
	descent, err := limit.Descend(ctx, &small, rows[:small.N*m.Width()], steps, options)
	if err != nil {
		return Intermediates{}, err
	}

	solution := func() (*limit.Solution, error) { return l.Solution, nil }
	whole, now := &Flow{Model: m, End: times[len(times)-1], Solution: solution, Threads: threads}, 0.0
	if err := whole.Choose(ctx); err != nil {
		return Intermediates{}, err
	}
	for i, t := range times {
		flow[i], descent[i] = slices.Clone(flow[i][:kept]), slices.Clone(descent[i][:kept])
		if small.N == m.N && whole.exact != nil {
			continue
		}
		rows, err = whole.Move(ctx, rows, now, t)
		if err != nil {
			return Intermediates{}, err
		}
		// Descent is the whole network's flow, plus the small network's difference between descent and flow.
		floats.Sub(descent[i], flow[i])
		floats.Add(descent[i], rows[:kept])
		copy(flow[i], rows)
		now = t
	}
	return Intermediates{descent, flow, whole.ExcessNoise()}, nil
}

// IntermediatesSeconds roughly estimates the time of one core that Intermediates takes for the given times.
func IntermediatesSeconds(m *model.Model, times []float64) float64 {
	const smallFlows = 4 // the small network's flow and descent are far more exact, but do not stop at each time
	small := *m
	small.N = min(m.N, maxIntermediate)
	seconds := smallFlows * FlowSeconds(&small, times[len(times)-1:])
	if small.N < m.N {
		seconds += FlowSeconds(m, times)
	}
	return seconds
}

// Coupling returns the mean and the greatest of ‖θᵢ − θ̄ᵢ‖, over as many particles as both lists have.
func Coupling(m *model.Model, rows, others []float64) (mean, greatest float64) {
	width := m.Width()
	count := min(len(rows), len(others)) / width
	for i := range count {
		distance := floats.Distance(rows[i*width:][:width], others[i*width:][:width], 2)
		mean, greatest = mean+distance, max(greatest, distance)
	}
	return mean / float64(count), greatest
}
