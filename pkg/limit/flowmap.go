package limit

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/meanfield/meanfield/internal/sobol"
	"github.com/meanfield/meanfield/pkg/limit/internal/cubic"
	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/flow"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/model"
)

const (
	// maxMapAxes is the most dimensions in which a grid is of use.
	maxMapAxes = 5
	// mapAim is the error sought, in units of a coordinate's deviation over √N. A floor is one or two of them.
	mapAim = 0.08
	// A map whose error is more than this share of a deviation is worse than the solution's Clouds.
	worstMap = 0.01
	// Tracing may take mapSeconds of one core, and mapSecondsEach more for each particle. That is a small part of
	// training so many. It may always take usualMapNodes, which is about as many as a run has tracers.
	mapSeconds, mapSecondsEach, usualMapNodes = 0.5, 4e-6, 1024
	// maxMapNumbers bounds a map's memory.
	maxMapNumbers = 1 << 23
	// Each axis takes valuesPerRoot·√N values, within bounds. Their spacing costs a few hundredths of a floor.
	valuesPerRoot, leastValues, mostValues = 8, 1 << 12, 1 << 17
	// termsPerParticle bounds the work of drawing a law, to about that of a thousand steps of the network.
	termsPerParticle = 1024
)

// FlowMap interpolates the map from a particle's start to where the limit has carried it at the time of each Point.
// It is safe for concurrent use.
//
// N independent draws lie about 1/√N deviations from their law, and to resolve that distance takes about N points of
// the limit. That is too many to trace, so a grid of starts is traced and the points are interpolated between them.
// The solver's own nodes would not do: a Gauss rule that integrates to 10⁻⁶ interpolates only to about 10⁻³.
type FlowMap struct {
	// MaxPoints is the most points that are worth drawing for the number of particles that the map was made for.
	MaxPoints int

	solution  *Solution
	start     *flow.Start
	sampler   *cubic.Sampler
	projector *projector
}

// FlowMap returns a map that is fine enough for a comparison with n particles, as far as its budget allows. It returns
// nil if there is noise, if the start is given as rows or has too many dimensions, or if the map is too coarse to use.
func (s *Solution) FlowMap(ctx context.Context, n int) (*FlowMap, error) {
	space := s.space
	if space.Frame != nil { // its axes are rotated, but the projection needs w's own coordinates
		space = field.Around(space.Dim, space.Coordinates, nil)
	}
	if !s.symmetric() || s.diffuses() || space.Layout().W.Len() > maxMapAxes+1 {
		return nil, nil
	}
	m := &FlowMap{solution: s, start: flow.NewStart(space, s.model).ForInterpolation()}
	if len(m.start.Axes) > maxMapAxes {
		return nil, nil
	}
	f := cubic.Function{Times: len(s.times), Width: space.Width()}
	f.At = func(points [][]float64) ([][]float64, error) { return m.trace(ctx, points) }
	for _, axis := range m.start.Axes {
		f.Signs = append(f.Signs, axis.Atomic())
	}
	affordable := max((mapSeconds+mapSecondsEach*float64(n))/s.Costs().Trace, float64(s.Affordable(usualMapNodes)))
	root := math.Sqrt(float64(n))
	grid, err := cubic.Fit(f, mapAim/root, int(min(affordable, float64(maxMapNumbers/f.Times/f.Width))))
	if err != nil || !(grid.RelativeError < worstMap) {
		return nil, err
	}
	m.sampler = grid.NewSampler(min(max(valuesPerRoot*int(root), leastValues), mostValues))
	m.projector, m.MaxPoints = newProjector(space, s.Projection), min(termsPerParticle*n/m.sampler.Terms(), n)
	return m, nil
}

// trace returns reduced rows at each time. A point gives each axis of the start as a standard normal number.
func (m *FlowMap) trace(ctx context.Context, points [][]float64) ([][]float64, error) {
	space, whole := m.start.Space, m.start.Space.WholeLayout()
	// A particle keeps its direction within a block, so one whose norm lies on the block's first coordinate will do.
	columns := field.Others(whole.W.From, nil)
	for _, coordinate := range space.Columns() {
		columns = append(columns, whole.W.From+coordinate)
	}
	reduced := make([][]float64, len(m.solution.times))
	for chunk := range slices.Chunk(points, max(maxMapNumbers/len(reduced)/whole.Width(), 1)) {
		starts, onAxes := make([]float64, len(chunk)*whole.Width()), make([]float64, len(m.start.Axes))
		for i, point := range chunk {
			for k, axis := range m.start.Axes {
				onAxes[k] = axis.Quantile(distuv.UnitNormal.CDF(point[k]))
			}
			for j, value := range m.start.Append(nil, onAxes) {
				whole.Row(starts, i)[columns[j]] = value
			}
		}
		tracers, err := m.solution.Trace(ctx, starts)
		if err != nil {
			return nil, err
		}
		for i, rows := range tracers {
			for row := range slices.Chunk(rows, whole.Width()) {
				reduced[i] = append(reduced[i], gather(row, 1, columns)...)
			}
		}
	}
	return reduced, nil
}

// Error estimates the mean error of a coordinate at the time of Points[i].
func (m *FlowMap) Error(i int) float64 { return m.sampler.Errors[i] }

// Cloud returns points of the law at the time of Points[i]. They belong to an endless quasi-random sequence, and the
// span gives their indices in it. Its ends must be even. The weights have a mean of about 1.
func (m *FlowMap) Cloud(ctx context.Context, i int, span model.Span) (Cloud, error) {
	const grain = 1 << 10
	job := work.NewJob(ctx, m.solution.Threads)
	defer job.Close()
	layout, width, n := m.start.Space.Layout(), m.solution.Projection.Width(), span.Len()
	cloud, radius := Cloud{Rows: make([]float64, n*width), Weights: make([]float64, n)}, m.radius(i)
	job.Split(n, grain, work.Nanosecond*float64(n*m.sampler.Terms()), func(from, to int) {
		rows := make([]float64, (to-from)*layout.Width())
		m.sampler.Draw(rows, cloud.Weights[from:to], m.points(span.From+from, to-from), i)
		for k := 0; radius > 0 && k < to-from; k++ {
			w := layout.W.Of(layout.Row(rows, k))
			floats.Scale(radius/floats.Norm(w, 2), w)
		}
		copy(cloud.Rows[from*width:], m.projector.project(rows))
	})
	return cloud, job.Err()
}

// radius is the ‖w‖ that all particles have at the time of Points[i], or 0 if they differ.
func (m *FlowMap) radius(i int) float64 {
	own := m.solution.model
	unmoved := m.solution.times[i] == 0 || !own.Train.W
	if own.Sphere == 0 && own.Init.W.Kind == model.Sphere && unmoved {
		return math.Abs(own.Init.W.Scale)
	}
	return own.Sphere
}

// points returns Sobol points. A mirrored start has exactly as many particles with each sign of a, which makes the
// floor of a zero. So its points come in mirrored pairs too.
func (m *FlowMap) points(from, count int) []float64 {
	dim, mirror := len(m.start.Axes), m.start.MirrorAxis()
	if mirror < 0 {
		return sobol.Points(from, count, dim, 0)
	}
	points := make([]float64, 0, count*dim)
	for point := range slices.Chunk(sobol.Points(from/2, count/2, dim, 0), dim) {
		for _, side := range []float64{0.25, 0.75} {
			point[mirror] = side
			points = append(points, point...)
		}
	}
	return points
}
