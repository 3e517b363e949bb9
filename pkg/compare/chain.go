package compare

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
)

// MaxChained is the most particles that a Chain follows. What the time step does to a particle is found in a network
// of at most so many, since N changes that by only a few percent of itself.
const MaxChained = 2048

// Chain holds, for each of the limit's times, the first particles under the dynamics that lie between SGD and the
// tracers: gradient descent on the population risk, and its flow.
type Chain struct {
	Descent, Flow [][]float64
	ExcessNoise   float64 // as in Flow.ExcessNoise
}

// Chain follows the first count particles of a model's network, at most MaxChained, to the steps that end at the
// limit's times.
func (l *Limit) Chain(ctx context.Context, m *model.Model, steps []int64, count, threads int) (Chain, error) {
	times := make([]float64, len(l.Points))
	for i, point := range l.Points {
		times[i] = point.T
	}
	pilot, options := *m, limit.Options{Threads: threads}
	pilot.N = min(m.N, MaxChained)
	rows, kept := m.StartRows(model.Span{To: m.N}), min(count, pilot.N)*m.Width()
	flow, err := limit.Flow(ctx, &pilot, rows[:pilot.N*m.Width()], times, options)
	if err != nil {
		return Chain{}, err
	}
	descent, err := limit.Descend(ctx, &pilot, rows[:pilot.N*m.Width()], steps, options)
	if err != nil {
		return Chain{}, err
	}

	solution := func() (*limit.Solution, error) { return l.Solution, nil }
	whole, now := &Flow{Model: m, End: times[len(times)-1], Solution: solution, Threads: threads}, 0.0
	if err := whole.Choose(ctx); err != nil {
		return Chain{}, err
	}
	for i, t := range times {
		flow[i], descent[i] = slices.Clone(flow[i][:kept]), slices.Clone(descent[i][:kept])
		if pilot.N == m.N && whole.exact != nil {
			continue
		}
		rows, err = whole.Move(ctx, rows, now, t)
		if err != nil {
			return Chain{}, err
		}
		floats.Sub(descent[i], flow[i])
		floats.Add(descent[i], rows[:kept])
		copy(flow[i], rows)
		now = t
	}
	return Chain{descent, flow, whole.ExcessNoise()}, nil
}

// ChainSeconds roughly estimates the time of one core that a Chain through the given times takes.
func ChainSeconds(m *model.Model, times []float64) float64 {
	const pilotFlows = 4 // the pilot's flow and descent are far more exact, but do not stop at each time
	pilot := *m
	pilot.N = min(m.N, MaxChained)
	seconds := pilotFlows * FlowSeconds(&pilot, times[len(times)-1:])
	if pilot.N < m.N {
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
