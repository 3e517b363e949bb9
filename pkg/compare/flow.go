package compare

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

const (
	// Time is cut into intervals, each with fresh samples, so that their errors average out. An interval lasts
	// shortestInterval, or intervalShare of the time so far if that is longer.
	shortestInterval, intervalShare = 0.125, 0.125
	// stepAim is the error allowed in a step, in units of 1/√N, which is the size of what the flow is to show. With an
	// exact drift the error is also at most exactAim.
	stepAim, exactAim = 0.01, 1e-6
)

// Flow moves N particles by the gradient flow of their own population risk, which is SGD as ε → 0, in time linear in N.
//
// It takes the exact drift of a [limit.Population] where that is the cheaper, and otherwise a [limit.SampledDrift].
type Flow struct {
	Model *model.Model
	End   float64 // the last time that is wanted
	// Solution returns the limit, up to End. It is called only if it is needed.
	Solution func() (*limit.Solution, error)
	// Samples, if positive, is the number of samples in each interval. With 0 the drift and that number are chosen.
	Samples int
	Threads int // 0 means all

	exact *limit.Population // if that was chosen
	noise float64           // see ExcessNoise
}

// IntervalEnd is where the first interval of the way between two times ends.
func IntervalEnd(from, to float64) float64 {
	length := max(shortestInterval, intervalShare*from)
	if to-from < 1.5*length { // what is left would be so short that starting it would be most of its cost
		return to
	}
	return from + length
}

// Move returns where the rows at one time are at a later one.
func (f *Flow) Move(ctx context.Context, rows []float64, from, to float64) (moved []float64, err error) {
	for moved = rows; from < to && err == nil; from = IntervalEnd(from, to) {
		moved, err = f.Interval(ctx, moved, from, IntervalEnd(from, to))
	}
	return moved, err
}

// Interval is Move with one set of samples. Its result depends on its arguments alone, so a run can resume from the
// particles at the end of any interval.
func (f *Flow) Interval(ctx context.Context, rows []float64, from, to float64) ([]float64, error) {
	if f.Model.Temperature > 0 {
		return nil, errors.New("particles follow a flow only at temperature 0")
	}
	if err := f.Choose(ctx); err != nil {
		return nil, err
	}
	tolerance := stepAim / math.Sqrt(float64(f.Model.N))
	if f.exact != nil {
		return f.exact.Move(ctx, rows, from, to, min(tolerance, exactAim))
	}
	drift, err := f.sampledDrift(from)
	if err != nil {
		return nil, err
	}
	return drift.Move(ctx, rows, from, to, tolerance)
}

// sampledDrift draws the samples of the interval that begins at a time.
func (f *Flow) sampledDrift(from float64) (limit.SampledDrift, error) {
	m := f.Model
	drift := limit.SampledDrift{Model: m, Threads: f.Threads}
	seed := *cmp.Or(m.SampleSeed, &m.Seed) ^ math.Float64bits(from)
	if sumsWholeDrift(m) {
		count := roundSamples(m, f.Samples)
		drift.Samples = m.Data.Distribution().Quadrature(samples.NoSymmetry(m.Data.Dim), count, seed)
		return drift, nil
	}
	stream, err := samples.NewStream(m.Data, seed, samples.Training)
	if err != nil {
		return drift, err
	}
	x, y := stream.Rows(0, f.Samples)
	drift.Samples = &samples.Table{X: x, Y: y}
	drift.Limit, err = f.Solution()
	return drift, err
}

// sumsWholeDrift reports whether the limit cannot be a control variate. The limit of a hypercube may average over
// rotations that the corners lack, and then its drift is not the mean of what the samples subtract.
func sumsWholeDrift(m *model.Model) bool { return m.Data.Symmetry().Approximate }
