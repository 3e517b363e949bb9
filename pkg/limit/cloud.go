package limit

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/diffuse"
	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/measure"
)

// Cloud is a law as weighted points, whose rows are those of Solution.Projection.
type Cloud struct {
	Rows    []float64 // Projection.Width() numbers a point
	Weights []float64 // positive; those of Solution.Clouds sum to 1
	// NormError estimates W2 between the cloud's law of ‖w‖ and the limit's.
	NormError float64

	half func(point int) int // splits a sample into two halves, 0 and 1; nil if the points are no sample
}

// Error estimates W2 between the cloud's law of one column and the limit's. It is at least the NormError.
func (c Cloud) Error(column int) float64 {
	if c.half == nil {
		return c.NormError
	}
	width := len(c.Rows) / len(c.Weights)
	return max(c.NormError, c.halvesApart(func(point int) float64 { return c.Rows[point*width+column] }))
}

// Clouds returns the limit's law at the time of each Point. The first call computes it. Do not change it.
func (s *Solution) Clouds(ctx context.Context) (clouds []Cloud, err error) {
	s.cloudLock.Lock()
	defer s.cloudLock.Unlock()
	if s.clouds == nil {
		s.clouds, err = s.newClouds(ctx)
	}
	return s.clouds, err
}

func (s *Solution) newClouds(ctx context.Context) ([]Cloud, error) {
	job := work.NewJob(ctx, s.Threads)
	defer job.Close()
	clouds, stops := make([]Cloud, len(s.times)), s.clock.at(s.times)
	size := s.cloudSize(policy.MostCloud, s.quick.Path.RowCost)
	to := newProjector(s.space, s.Projection)
	// A law may come from a grid and from stochastic particles. offer keeps the one with the smaller error.
	offer := func(i int, cloud Cloud) {
		if clouds[i].Rows == nil || cloud.NormError < clouds[i].NormError {
			cloud.Rows = to.project(cloud.Rows)
			clouds[i] = cloud
		}
	}
	if s.fine.Nodes.Kind == gridNodes {
		stops = stops[:s.offerGrids(job, stops, size, offer)]
	}
	exact := !s.symmetric() && size >= s.model.N
	if exact && !s.diffuses() {
		size = s.model.N
	}
	if len(stops) > 0 {
		noise := diffuse.Langevin{Dynamics: s.quick.moves, Matched: true}
		s.quick.follow(job, noise, s.sampleStart(s.copies(size)), s.times[:len(stops)], func(i int, law field.Nodes) {
			law = finite(s.space, law)
			cloud, width := Cloud{Rows: law.Rows, Weights: law.Weights}, s.space.Width()
			if !exact || s.diffuses() && stops[i] > 0 {
				cloud.half = halves(len(law.Weights), !s.symmetric())
				cloud.NormError = cloud.halvesApart(func(k int) float64 { return s.space.Norm(law.Rows[k*width:]) })
			}
			offer(i, cloud)
		})
	}
	if err := job.Err(); err != nil {
		return nil, err
	}
	// The distance between two laws is at least that between their means, and the solver knows the true mean.
	for i := range clouds {
		offset := -s.Points[i].MeanNorm
		for j, weight := range clouds[i].Weights {
			offset += weight * clouds[i].Rows[j*s.Projection.Width()+s.Projection.Layout().W.From]
		}
		clouds[i].NormError += math.Abs(offset)
	}
	return clouds, nil
}

// cloudSize is the number of points that the tolerance calls for and that memory and work allow, as a power of two.
func (s *Solution) cloudSize(most int, pointCost float64) int {
	wanted := policy.CloudScatter / (s.Tolerance * s.Tolerance)
	affordable := max(s.sideBudget(), policy.CloudShare*s.fine.Spent) / pointCost
	room := min(policy.CloudPoints/len(s.times)/s.model.Outputs(), policy.NodeNumbers/s.space.Width())
	size := most
	for size > policy.LeastCloud && float64(size) > min(wanted, affordable, float64(room)) {
		size /= 2
	}
	return size
}

// offerGrids makes a cloud from the grid at each stop, and passes it to offer. A grid does not hold the start, and
// blurs a law that is narrower than a cell, so there the given number of stochastic particles may be more accurate.
// It returns the number of stops up to and including the last such one.
func (s *Solution) offerGrids(job *work.Job, stops []float64, particles int, offer func(int, Cloud)) int {
	grid := s.newGrid(s.fine.moves, s.fine.Nodes.Size)
	doubtful, size := 0, s.cloudSize(policy.MostGridCloud, 0)
	s.fine.follow(job, grid, s.fine.firstLaw().Clone(), s.times, func(i int, _ field.Nodes) {
		if stops[i] == 0 {
			doubtful = i + 1
			return
		}
		cloud, distance := grid.Cloud(job, size)
		offer(i, Cloud{Rows: cloud.Rows, Weights: cloud.Weights, NormError: distance})
		point := s.Points[i]
		variance := point.MeanNorm2 - point.MeanNorm*point.MeanNorm
		if distance*distance > max(variance/float64(particles), s.Tolerance*s.Tolerance) && s.model.Sphere == 0 {
			doubtful = i + 1
		}
	})
	return doubtful
}

// halves splits n points into the odd and the even ones if interleaved, and else into the first and the last.
func halves(n int, interleaved bool) func(point int) int {
	if interleaved {
		return func(point int) int { return point % 2 }
	}
	return func(point int) int { return 2 * point / n }
}

// halvesApart estimates a cloud's error in some value of its points, from the W2 distance between its halves. If they
// were independent, the error would be half of that on average. But a few far points decide it, and it varies widely,
// so 1/√2 of it is taken.
func (c Cloud) halvesApart(value func(point int) float64) float64 {
	var values [2][]float64
	for point := range c.Weights {
		values[c.half(point)] = append(values[c.half(point)], value(point))
	}
	first, err := measure.NewLaw(values[0], nil)
	second, other := measure.NewLaw(values[1], nil)
	if err != nil || other != nil {
		return 0
	}
	return measure.W2(first, second) / math.Sqrt2
}

// finite drops the points that ran off to infinity, from a law with equal weights. That can happen to a far point under
// a unit that grows faster than a square, because the point has no effect on the residual that would hold it back.
func finite(space field.Space, law field.Nodes) field.Nodes {
	if isFinite(law.Rows) {
		return law
	}
	const mostSquare = 1e300 // leaves room for sums
	var kept []float64
	for row := range slices.Chunk(law.Rows, space.Width()) {
		if floats.Dot(row, row) < mostSquare {
			kept = append(kept, row...)
		}
	}
	return field.Equal(kept, space.Width())
}
