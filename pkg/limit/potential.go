package limit

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// RiskOffset is the risk of the state's law, less that of the finest solution at the same time. To save work, the state
// may come from a coarser solution. A risk gap that is measured against its predictions then needs this much added.
func (s *State) RiskOffset(ctx context.Context) (float64, error) {
	solution := s.solution
	if solution.quick == solution.fine {
		return 0, nil
	}
	job := work.NewJob(ctx, solution.Threads)
	defer job.Close()
	riskOf := func(law field.Nodes) float64 {
		return solution.fine.moves.Field.Risk(job, law.Times(solution.model.Alpha()))
	}
	offset := riskOf(s.law) - riskOf(solution.fine.lawAt(job, solution.clock.u.at(s.T)))
	return offset, job.Err()
}

// PotentialProjection keeps everything that Ψ depends on.
func (s *Solution) PotentialProjection() model.Projection {
	projection := model.Projection{Outputs: s.space.Outputs, Coordinates: s.space.Coordinates}
	if s.space.Frame == nil {
		projection.Blocks = s.space.Blocks
	}
	return projection
}

// unproject sets a row of the solver's space from a row of the PotentialProjection.
func (s *Solution) unproject(row, projected []float64) {
	layout := s.space.Layout()
	copy(row, projected[:layout.W.From])
	w, norm, kept := layout.W.Of(row), projected[layout.W.From], projected[layout.W.From+1:]
	if s.space.Frame == nil {
		copy(w, kept)
		return
	}
	rest := norm * norm
	for j, direction := range s.space.Frame {
		w[j] = floats.Dot(direction, kept)
		rest -= w[j] * w[j]
	}
	w[len(w)-1] = math.Sqrt(max(rest, 0))
}

// PotentialAdder returns a function that gives Σ Ψ(θᵢ;ρ) over rows of the PotentialProjection. It is quicker than
// Potential for many particles, since it reuses its memory from chunk to chunk. Call it from one goroutine only.
func (s *State) PotentialAdder() func(ctx context.Context, projected []float64) (float64, error) {
	solution := s.solution
	given, width := solution.PotentialProjection().Width(), solution.space.Width()
	var room []float64
	return func(ctx context.Context, projected []float64) (float64, error) {
		if len(projected)%given != 0 {
			return 0, fmt.Errorf("the projected particles must have %d numbers each", given)
		}
		n := len(projected) / given
		if len(room) < 2*n*width {
			room = make([]float64, 2*n*width)
		}
		rows, drift := room[:n*width], room[n*width:][:n*width]
		for i := range n {
			solution.unproject(rows[i*width:][:width], projected[i*given:][:given])
		}
		job := work.NewJob(ctx, solution.Threads)
		defer job.Close()
		solution.quick.general.Drift(job, s.residual(job), rows, drift)
		total := floats.Sum(field.Potentials(solution.space.Layout(), rows, drift))
		return total / solution.model.Alpha(), job.Err()
	}
}
