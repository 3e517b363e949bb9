package compare

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/dense"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

const (
	// A leg lasts shortestLeg, or legShare of the time so far if that is longer. Fresh samples for each average out.
	shortestLeg, legShare = 0.125, 0.125
	// stepAim is the error allowed in a step, in units of 1/√N, the size of what the flow is to show. With an exact
	// drift it is at most exactAim.
	stepAim, exactAim = 0.01, 1e-6
)

// Flow moves N particles by the gradient flow of their own population risk, which is SGD as ε → 0, in time linear in N.
//
// It takes the exact drift where that is the cheaper. Otherwise it samples only what the limit ρ leaves:
//
//	G(θ;ρ_N) = G(θ;ρ) + E[(r_N − r_∞) ∇σ*(x;θ)]/α,
//
// where r_N − r_∞ is −δ for the square loss. M samples leave an error of 1/√M of that small second term.
//
// On a hypercube the limit may average over rotations that the corners lack, and then G(θ;ρ) is not the mean that this
// takes it for. So there the whole drift is summed over corners, which must grow in number with N until they are all.
type Flow struct {
	Model *model.Model
	End   float64 // the last time that is wanted
	// Solution returns the limit, up to End. It is called only if it is needed.
	Solution func() (*limit.Solution, error)
	// Samples, if positive, makes each leg sample that many. With 0 the cheaper drift is taken, on samples enough.
	Samples int
	Threads int // 0 means all

	// Once the drift is chosen, one of these is set.
	exact   *limit.Population
	sampled int // samples in a leg

	noise float64 // as a share of the distance from a particle to its tracer
}

// LegEnd is where the first leg of the way between two times ends.
func LegEnd(from, to float64) float64 {
	length := max(shortestLeg, legShare*from)
	if to-from < 1.5*length { // no leg is left so short that starting it is most of its cost
		return to
	}
	return from + length
}

// Move returns where the rows at one time are at a later one.
func (f *Flow) Move(ctx context.Context, rows []float64, from, to float64) (moved []float64, err error) {
	for moved = rows; from < to && err == nil; from = LegEnd(from, to) {
		moved, err = f.Leg(ctx, moved, from, LegEnd(from, to))
	}
	return moved, err
}

// Leg is Move with one set of samples. Its result depends on its arguments alone, not on earlier legs.
func (f *Flow) Leg(ctx context.Context, rows []float64, from, to float64) (moved []float64, err error) {
	m := f.Model
	if m.Temperature > 0 {
		return nil, errors.New("particles follow a flow only at temperature 0")
	}
	motion := limit.Motion{Model: m, From: from, Tolerance: stepAim / math.Sqrt(float64(m.N)), Threads: f.Threads}
	if err := f.Choose(ctx); err != nil {
		return nil, err
	}
	shape, _ := m.Activation.Shape() // the model is valid
	summed := f.exact == nil || m.Data.IsFinite()
	motion.Rough = summed && len(shape.Kinks) > 0
	if f.exact != nil {
		motion.Tolerance = min(motion.Tolerance, exactAim)
		motion.Drift = func(_ float64, rows, out []float64) error { return f.exact.Drift(ctx, rows, out) }
	} else {
		workers := newCrew(f.Threads)
		defer workers.Close()
		motion.Drift, err = f.sampledDrift(ctx, workers, from)
		if err != nil {
			return nil, err
		}
	}
	err = motion.Flow(ctx, rows, []float64{to}, func(_ int, rows []float64) error {
		moved = slices.Clone(rows)
		return nil
	})
	return moved, err
}

// sampledDrift draws the samples of the leg that begins at a time.
func (f *Flow) sampledDrift(ctx context.Context, workers crew, from float64) (limit.DriftFunc, error) {
	m, ofLeg := f.Model, *f.Model
	ofLeg.SampleSeed = new(*cmp.Or(m.SampleSeed, &m.Seed) ^ math.Float64bits(from))
	layer, err := dense.New(m.Activation, workers.Team)
	if err != nil {
		return nil, err
	}
	if sumsWholeDrift(m) {
		law := m.Data.Distribution()
		points := law.Quadrature(samples.NoSymmetry(m.Data.Dim), law.QuadratureSize(f.sampled), *ofLeg.SampleSeed)
		sum, none := f.newSum(layer, points.X, points.Y), make([]float64, len(points.Y))
		return func(_ float64, rows, out []float64) error {
			sum(out, rows, none)
			return ctx.Err()
		}, nil
	}
	stream, streamErr := ofLeg.Samples(samples.Training)
	solution, err := f.Solution()
	if err := cmp.Or(err, streamErr); err != nil {
		return nil, err
	}
	x, labels := stream.Rows(0, f.sampled)
	sum, correction := f.newSum(layer, x, labels), make([]float64, m.N*m.Width())
	return func(t float64, rows, out []float64) error {
		state, err := solution.At(ctx, t)
		if err != nil {
			return err
		}
		ofLimit, err := state.Predict(ctx, x)
		if err != nil {
			return err
		}
		for k, y := range labels {
			ofLimit[k] = m.Loss.Residual(y, ofLimit[k])
		}
		sum(correction, rows, ofLimit)
		err = state.Drift(ctx, rows, out)
		floats.Add(out, correction)
		return err
	}, nil
}

// newSum returns a function that overwrites out with the mean over the samples of (r_N − known) ∇σ*(x;θ)/α.
func (f *Flow) newSum(layer *dense.Layer, x, labels []float64) func(out, rows, known []float64) {
	m := f.Model
	points, residuals := dense.NewPoints(x, m.Data.Dim), make([]float64, len(labels))
	return func(out, rows, known []float64) {
		layer.Predict(residuals, points, rows, nil)
		for k, y := range labels {
			residuals[k] = (m.Loss.Residual(y, m.Alpha()*residuals[k]) - known[k]) / m.Alpha() / float64(len(labels))
		}
		layer.Gradient(out, points, rows, residuals)
	}
}
