package limit

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/diffuse"
	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

// ErrNoTracers says that the limit has no tracers, as when the temperature is positive.
var ErrNoTracers = errors.New("there are no tracers")

var errNoisy = fmt.Errorf("%w above temperature 0", ErrNoTracers)

// Affordable returns how many of n tracers Trace can move within half of the solver's budget. That is all of them
// unless the flow is stiff or the table large. Above 2048 tracers, the budget grows with n.
func (s *Solution) Affordable(n int) int {
	budget := s.budget() / 2 * max(1, float64(n)/policy.UsualTracers)
	return int(min(max(budget/s.Costs().Trace, policy.LeastTracers), float64(n)))
}

// Trace moves the given rows along the limit, dθ/dt = 2ξη(G(θ;ρₜ) − λθ), and returns them at the time of each Point.
// They should come from ρ₀, since they take the steps that the solver chose for its own nodes. A row that runs off to
// infinity becomes NaN.
func (s *Solution) Trace(ctx context.Context, rows []float64) ([][]float64, error) {
	return s.TraceAt(ctx, rows, s.times)
}

// TraceAt is Trace for only some of the solution's times, in increasing order.
func (s *Solution) TraceAt(ctx context.Context, rows, times []float64) ([][]float64, error) {
	for _, t := range times {
		if err := s.checkTime(t); err != nil {
			return nil, err
		}
	}
	if s.diffuses() {
		return nil, errNoisy
	}
	if err := checkRows(s.model, rows); err != nil {
		return nil, err
	}
	job := work.NewJob(ctx, s.Threads)
	defer job.Close()
	tracers := s.fine.trace(job, nil, rows, times)
	if err := job.Err(); err != nil {
		return nil, err
	}
	return tracers, nil
}

// drawsKey keeps the draws of a seed apart from the particles that a run with that seed starts from.
const drawsKey = 0x9e3779b97f4a7c15

// Sample returns the draws of a span, out of an endless sequence of independent draws from the law at the time t.
// They do not depend on how the sequence is cut up, so long as spans begin at multiples of 1024.
func (s *Solution) Sample(ctx context.Context, t float64, seed uint64, span model.Span) ([]float64, error) {
	if err := s.checkTime(t); err != nil {
		return nil, err
	}
	if span.From < 0 || span.Len() < 0 {
		return nil, fmt.Errorf("there are no draws %d to %d", span.From, span.To)
	}
	job := work.NewJob(ctx, s.Threads)
	defer job.Close()
	m, width := s.model, s.model.Width()
	if !s.symmetric() && !s.diffuses() && m.N <= span.Len() {
		moved := s.quick.trace(job, nil, m.Init.Rows, []float64{t})[0]
		if err := job.Err(); err != nil {
			return nil, err
		}
		return gather(moved, width, choices(m.N, seed, span)), nil
	}
	draws := make([]float64, 0, span.Len()*width)
	size := max(field.ChunkRows(width)/diffuse.Group, 1) * diffuse.Group
	for from := span.From; from < span.To && job.Err() == nil; from += size {
		noise := diffuse.Langevin{Dynamics: s.quick.moves, Seed: seed ^ drawsKey, First: from}
		starts := s.drawStarts(seed, model.Span{From: from, To: min(from+size, span.To)})
		draws = append(draws, s.quick.trace(job, noise, starts, []float64{t})[0]...)
	}
	if err := job.Err(); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(draws, math.IsNaN) {
		return nil, errors.New("a draw from the far tail of the start runs off to infinity before this time")
	}
	return draws, nil
}

// drawStarts returns independent draws from ρ₀.
func (s *Solution) drawStarts(seed uint64, span model.Span) []float64 {
	m := *s.model
	if !s.symmetric() {
		return gather(m.Init.Rows, m.Width(), choices(m.N, seed, span))
	}
	// Mirrored pairs would not be independent, so each draw gets a random sign below instead.
	m.Seed, m.Init.Mirror = seed^drawsKey, false
	if s.diffuses() && m.Train.W && m.Init.W.Scale == 0 {
		m.Init.W.Scale = policy.NextToZero
	}
	rows, layout := m.StartRows(span), m.Layout()
	if s.model.Init.Mirror {
		for i, side := range choices(2, seed, span) {
			floats.Scale(float64(1-2*side), layout.A.Of(layout.Row(rows, i)))
		}
	}
	return rows
}

// choices returns, for each draw of a span, a uniform random index below the number of things.
func choices(things int, seed uint64, span model.Span) []int {
	chosen := make([]int, span.Len())
	source := new(rand.PCG)
	random := rand.New(source)
	for i := range chosen {
		source.Seed(seed, uint64(span.From+i)*drawsKey)
		chosen[i] = random.IntN(things)
	}
	return chosen
}
