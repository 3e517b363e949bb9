package limit

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/quad"
	"github.com/meanfield/meanfield/pkg/limit/internal/transport"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/measure"
)

// Cloud is a law in the reduced space, as weighted points.
type Cloud struct {
	Rows    []float64 // Projection.Width() numbers a point
	Weights []float64 // positive, with sum 1
	// NormError estimates W2 between the cloud's law of ‖w‖ and the limit's.
	NormError float64
}

// Clouds returns the limit's law at each time. The first call computes it; do not change the result.
func (s *Solution) Clouds(ctx context.Context) ([]Cloud, error) {
	s.cloudLock.Lock()
	defer s.cloudLock.Unlock()
	if s.clouds != nil {
		return s.clouds, nil
	}
	p, job := s.problem, work.NewJob(ctx, s.problem.Threads)
	clouds, to := make([]Cloud, len(p.clock)), projector{space: p.space, onto: s.Projection}
	keep := func(i int, law field.Nodes, normError float64) {
		law = finite(p.space, law)
		clouds[i] = Cloud{to.project(law.Rows), law.Weights, normError}
	}
	if s.finest.path != nil {
		s.follow(job, s.finest, s.quick, p.clock, keep)
	} else {
		// A grid does not hold ρ₀, which may be all at one point.
		zeros, _ := slices.BinarySearch(p.clock, math.SmallestNonzeroFloat64)
		still := detail{path: &transport.Path{}}
		s.follow(job, still, still, p.clock[:zeros], keep)
		s.finest.laws(job, keep)
	}
	if err := job.Err(); err != nil {
		return nil, err
	}
	for i, nearest := range s.nearest {
		cloud, offset := clouds[nearest], -s.Points[i].MeanNorm
		for j, weight := range cloud.Weights {
			offset += weight * cloud.Rows[j*s.Projection.Width()+normColumn]
		}
		cloud.NormError += math.Abs(offset)
		if s.Horizon > 0 && s.Points[i].T > s.Horizon {
			cloud.NormError += s.Points[i].MeanError
		}
		s.clouds = append(s.clouds, cloud)
	}
	return s.clouds, nil
}

// keeper is shown the law at the i-th time, with an estimate of its W2 error in ‖w‖.
type keeper func(i int, law field.Nodes, normError float64)

const (
	maxCloud       = 1 << 15
	minCloud       = 1 << 8
	maxCloudPoints = 1 << 20 // at all times together
	cloudBudget    = 0.8e9
	replayed       = 384 // labels on a line
)

// cloudSize is the most points that a cloud may have.
func (p *problem) cloudSize() int {
	size := min(maxCloud, maxCloudPoints/len(p.clock), maxNodeNumbers/p.space.Width())
	if p.Resolution > 0 {
		size = min(size, p.draws(16))
	}
	return max(size, minCloud) &^ 3
}

// draws is the number of independent points whose scatter is so many times less, in square, than the Resolution.
func (p *problem) draws(factor float64) int {
	return int(min(factor*max(p.Effort, 1)/(p.Resolution*p.Resolution), maxCloud))
}

// follow replays points of ρ₀, as many as are affordable, and shows them at each time.
// Many points take the quick run, and a few the finest.
func (s *Solution) follow(job *work.Job, finest, run detail, clock []float64, keep keeper) {
	p := s.problem
	budget := max(cloudBudget*p.Effort, min(s.spent/4, 5*cloudBudget*p.Effort))
	if p.Resolution > 0 {
		budget = min(budget, max(p.brief(cloudBudget), float64(p.draws(4))*run.path.RowCost))
	}
	lines := !p.scattered && len(p.start.Continuous()) == 1
	if lines && 2*replayed*finest.path.RowCost < budget || p.start == nil && float64(p.model.N)*finest.path.RowCost < budget {
		run = finest
	}
	if lines {
		p.followLines(job, run, clock, keep)
		return
	}
	size := int(min(max(budget/run.path.RowCost, minCloud/4), float64(p.cloudSize()))) &^ 3
	law, exact := field.Nodes{}, true
	switch {
	case p.start == nil:
		law, exact = p.scatter(min(size, p.model.N)), size >= p.model.N
	case !p.scattered && p.start.Continuous() == nil:
		law = p.start.Tensor(make([]int, len(p.start.Axes)))
	default:
		law, exact = p.scatter(size), false
	}
	run.path.Replay(job, law.Rows, clock, func(i int, rows []float64) {
		now, normError := field.Nodes{Rows: rows, Weights: law.Weights}, 0.0
		if !exact {
			normError = halvesApart(p.space, now, p.start == nil)
		}
		keep(i, now, normError)
	})
}

// followLines serves a start with one continuous label. It replays a few hundred labels, with the
// mesh's own among them since those gather where the law tears, and interpolates between them.
func (p *problem) followLines(job *work.Job, run detail, clock []float64, keep keeper) {
	const tail = 1e-8
	along := p.start.Continuous()[0]
	axis, lines, width := p.start.Axes[along], 1<<(len(p.start.Axes)-1), p.space.Width()
	lo, hi := axis.Quantile(tail), axis.Quantile(1-tail)
	knots := floats.Span(make([]float64, replayed), lo, hi)
	if run.mesh != nil {
		knots = slices.Compact(slices.Sorted(slices.Values(append(knots, run.mesh.Labels(along)...))))
	}
	size := min(p.cloudSize()/lines, maxCloud/4)
	labels, weights := make([]float64, size), make([]float64, size)
	for i := range labels {
		labels[i] = lo + (hi-lo)*(float64(i)+0.5)/float64(size)
		weights[i] = axis.Density(labels[i])
	}
	weights = slices.Repeat(weights, lines)
	floats.Scale(1/floats.Sum(weights), weights)
	run.path.Replay(job, p.start.Lines(knots), clock, func(i int, rows []float64) {
		law := field.Nodes{Rows: make([]float64, 0, len(weights)*width), Weights: weights}
		for line := range slices.Chunk(rows, len(knots)*width) {
			right := 1
			for _, label := range labels {
				for knots[right] < label {
					right++
				}
				share := (label - knots[right-1]) / (knots[right] - knots[right-1])
				for column, left := range line[(right-1)*width:][:width] {
					law.Rows = append(law.Rows, left+share*(line[right*width+column]-left))
				}
			}
		}
		keep(i, law, halvesApart(p.space, law, true))
	})
}

// halvesApart estimates a cloud's own error as half the W2 distance in ‖w‖ between two halves of
// it: its odd and even points if interleaved, and else its first and second half.
func halvesApart(space field.Space, law field.Nodes, interleaved bool) float64 {
	law = finite(space, law)
	var norms, weights [2][]float64
	for i, weight := range law.Weights {
		half := 2 * i / len(law.Weights)
		if interleaved {
			half = i % 2
		}
		norms[half], weights[half] = append(norms[half], space.Norm(law.Rows[i*space.Width():])), append(weights[half], weight)
	}
	first, err := measure.NewLaw(norms[0], weights[0])
	second, other := measure.NewLaw(norms[1], weights[1])
	if err != nil || other != nil {
		return 0
	}
	return measure.W2(first, second) / 2
}

// finite drops the points that ran off to infinity. A far point of no weight can, under a unit that
// grows faster than a square, since the residual does not answer it.
func finite(space field.Space, law field.Nodes) field.Nodes {
	if sum := floats.Dot(law.Rows, law.Rows); sum < math.Inf(1) {
		return law
	}
	var kept field.Nodes
	for i, weight := range law.Weights {
		if row := law.Rows[i*space.Width():][:space.Width()]; floats.Dot(row, row) < 1e300 {
			kept.Rows, kept.Weights = append(kept.Rows, row...), append(kept.Weights, weight)
		}
	}
	floats.Scale(1/floats.Sum(kept.Weights), kept.Weights)
	return kept
}

// pickRows returns a copy of at most n rows, evenly spread among them.
func pickRows(rows []float64, width, n int) []float64 {
	return gather(rows, width, quad.Pick(min(n, len(rows)/width), len(rows)/width, 0))
}

func gather(rows []float64, width int, indices []int) []float64 {
	picked := make([]float64, 0, len(indices)*width)
	for _, i := range indices {
		picked = append(picked, rows[i*width:][:width]...)
	}
	return picked
}
