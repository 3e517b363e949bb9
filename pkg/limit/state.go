package limit

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
)

// State is the limit's law ρ at one time. It is safe for concurrent use.
type State struct {
	T float64

	solution  *Solution
	law       field.Nodes
	predictor func() *field.Predictor

	lock sync.Mutex
	kept field.Residual // nil until it is wanted
}

// residual is found on first use, since over many rows or samples it costs far more than a few predictions do.
func (s *State) residual(job *work.Job) field.Residual {
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.kept != nil {
		return s.kept
	}
	r := s.solution.quick.general.Residual(job, s.law.Times(s.solution.model.Alpha()))
	if job.Err() == nil { // or it is incomplete
		s.kept = r
	}
	return r
}

// At returns the law at any time from 0 to the last of the Points. It solves nothing, but replays some steps.
func (s *Solution) At(ctx context.Context, t float64) (*State, error) {
	if err := s.checkTime(t); err != nil {
		return nil, err
	}
	job := work.NewJob(ctx, s.Threads)
	defer job.Close()
	state := s.stateAt(job, t)
	if err := job.Err(); err != nil {
		return nil, err
	}
	return state, nil
}

func (s *Solution) checkTime(t float64) error {
	if last := s.times[len(s.times)-1]; !(t >= 0 && t <= last) {
		return fmt.Errorf("the limit is solved from t = 0 to %g, and not at %g", last, t)
	}
	return nil
}

func (s *Solution) stateAt(job *work.Job, t float64) *State {
	state := &State{T: t, solution: s, law: s.quick.lawAt(job, s.clock.u.at(t))}
	state.predictor = sync.OnceValue(func() *field.Predictor {
		precise := s.needsFloat64() || len(state.law.Weights) <= policy.PlainParticles && s.space.Blocks == nil
		return field.NewPredictor(s.space, s.unit, precise, state.law, s.model.Alpha())
	})
	return state
}

// Fitted returns ŷ on each row of a file at the time of Points[i], as Predict would. It is nil for other data, and if
// the rows were sampled or are too many to keep. Do not change it.
func (s *Solution) Fitted(i int) []float64 {
	if s.fine.Fitted == nil {
		return nil
	}
	return s.fine.Fitted[i]
}

// ConstantStart returns the prediction at time 0, if symmetry makes it the same at every x and in every output.
// That is so if a has the mean 0, or if b has and the unit is odd about its value at 0, as tanh and the sigmoid are.
func (s *Solution) ConstantStart() (prediction float64, known bool) {
	init := s.model.Init
	if !s.symmetric() || init.Mirror || init.A.Mean == 0 {
		return 0, s.symmetric()
	}
	const least, most, step, rounding = 1e-3, 1e3, 1.1, 1e-14
	middle, _ := s.unit.At(0)
	for z := least; z < most; z *= step {
		right, _ := s.unit.At(z)
		left, _ := s.unit.At(-z)
		if !(math.Abs(left+right-2*middle) <= rounding*(math.Abs(left)+math.Abs(right))) {
			return 0, false
		}
	}
	return s.model.Alpha() * init.A.Mean * middle, init.B.Mean == 0
}

// Predict returns ŷ(x) = α∫σ*(x;θ) dρ(θ) for each x, which are rows of d numbers. Each ŷ has a number for each
// output.
func (s *State) Predict(ctx context.Context, x []float64) ([]float64, error) {
	dim := s.solution.model.Data.Dim
	if len(x)%dim != 0 || !isFinite(x) {
		return nil, fmt.Errorf("the points must be finite, with %d numbers each", dim)
	}
	job := work.NewJob(ctx, s.solution.Threads)
	defer job.Close()
	predictions := s.predictor().Predict(job, x)
	return predictions, job.Err()
}

// Drift overwrites out with G(θ;ρ) = E[r∇σ*(x;θ)]/α at each row, in a, b and w, trained or not. If the limit
// has closed kernels, every b is taken as 0, and gets no drift.
func (s *State) Drift(ctx context.Context, rows, out []float64) error {
	if len(out) != len(rows) {
		return fmt.Errorf("there is room for %d numbers of the drift, and not %d", len(out), len(rows))
	}
	return s.drifts(ctx, rows, func(from int, drift []float64) { copy(out[from:], drift) })
}

// Potential returns Ψ(θ;ρ) = −E[r·σ*(x;θ)]/α at each row.
func (s *State) Potential(ctx context.Context, rows []float64) ([]float64, error) {
	layout := s.solution.model.Layout()
	potentials := make([]float64, 0, len(rows)/layout.Width())
	err := s.drifts(ctx, rows, func(from int, drift []float64) {
		potentials = append(potentials, field.Potentials(layout, rows[from:][:len(drift)], drift)...)
	})
	return potentials, err
}

// drifts computes G at the rows a chunk at a time, and passes each chunk to show with its offset in the rows.
func (s *State) drifts(ctx context.Context, rows []float64, show func(from int, drift []float64)) error {
	m := s.solution.model
	if len(rows)%m.Width() != 0 {
		return checkRows(m, rows)
	}
	job := work.NewJob(ctx, s.solution.Threads)
	defer job.Close()
	s.solution.drifts(job, s.residual(job), rows, func(from int, drift []float64) {
		floats.Scale(1/m.Alpha(), drift)
		show(from, drift)
	})
	return job.Err()
}

// drifts is like State.drifts for any residual, and does not divide by α.
func (s *Solution) drifts(job *work.Job, r field.Residual, rows []float64, show func(from int, drift []float64)) {
	size := s.model.Width() * field.ChunkRows(s.model.Width())
	from, room := 0, make([]float64, min(len(rows), size))
	for chunk := range slices.Chunk(rows, size) {
		s.space.WholeDrift(job, chunk, room[:len(chunk)], func(rows, drift []float64) {
			s.quick.general.Drift(job, r, rows, drift)
		})
		show(from, room[:len(chunk)])
		from += len(chunk)
	}
}

// MeanPotential returns ∫Ψ(θ;ρ) dρ(θ).
func (s *State) MeanPotential(ctx context.Context) (float64, error) {
	job := work.NewJob(ctx, s.solution.Threads)
	defer job.Close()
	drift := make([]float64, len(s.law.Rows))
	s.solution.quick.general.Drift(job, s.residual(job), s.law.Rows, drift)
	mean := floats.Dot(s.law.Weights, field.Potentials(s.solution.space.Layout(), s.law.Rows, drift))
	return mean / s.solution.model.Alpha(), job.Err()
}

// Costs is the work of one row of State.Drift, one row of Solution.Trace, and one point of State.Predict.
type Costs struct{ Drift, Trace, Predict float64 }

// Costs estimates the work of using the solution, in seconds of one core.
func (s *Solution) Costs() Costs {
	slopes := 1
	for _, leg := range s.quick.Path.Legs {
		slopes += leg.Step.Evaluations()
	}
	copying, trace := policy.CopyCost*float64(s.model.Width()), s.fine.Path.RowCost
	return Costs{
		Drift:   s.quick.Path.RowCost/float64(slopes) + 2*copying,
		Trace:   trace + copying*float64(len(s.times)),
		Predict: field.PredictionCost(s.space, s.unit, s.quick.nodeCount()) + copying,
	}
}
