package study

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/internal/store"
	"github.com/meanfield/meanfield/pkg/compare"
	"github.com/meanfield/meanfield/pkg/formula"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/samples"
)

// What a single run keeps for the report's paths and predictions: about as much as a figure can show.
const (
	pathParticles, pathTimes = 64, 128
	predictionTimes          = 8
	gridPoints               = 64 * 64 // on a plane
	linePoints               = 256
	fewestPoints             = 16 * 16
	shownRows                = 500
	// picturedOutputs is the most outputs of a prediction that is drawn, since each takes a colour or a figure.
	picturedOutputs = 6
)

const (
	// The network may predict for pictures at predictionShare times as many points as training takes samples. Any run
	// may spend freeEvaluations evaluations of a unit, which take a fraction of a second.
	predictionShare, freeEvaluations = 0.05, 1 << 28
	// gaussianReach is how many deviations of Gaussian data the grid covers, to either side.
	gaussianReach = 3
	// gridMargin is the share of a table's range that the grid adds to either side, in the plane.
	gridMargin = 0.15
)

// among reports whether observation i is one of a number of evenly spread ones that keep a picture. The last
// always is, and the first is if most > 1.
func (r *runner) among(i, most int) bool {
	last := len(r.run.Observe.Steps) - 1
	if r.kind == store.KindSweep {
		return false
	}
	return i == last || most > 1 && (i == 0 || i*(most-1)/last > (i-1)*(most-1)/last)
}

// affordablePoints is the number of points at which the network may predict for pictures, over the whole run.
func (r *runner) affordablePoints() int {
	points := freeEvaluations / r.run.Model.N
	if !r.run.Model.Flows() {
		points = max(points, int(predictionShare*float64(r.run.Model.Steps)*float64(r.run.Model.BatchSize())))
	}
	return max(points, fewestPoints)
}

// picture keeps the first particles, and the prediction where the data lie on a line or in a plane.
func (r *runner) picture(ctx context.Context, i int, network compare.Network, o *store.Observation) error {
	m := &r.run.Model
	if r.among(i, pathTimes) {
		rows, err := compare.FirstRows(ctx, m, network, min(m.N, pathParticles))
		if err != nil {
			return err
		}
		o.Particles = r.forPaths(rows)
	}
	if m.Data.Dim > 2 || m.Outputs() > picturedOutputs || !r.among(i, predictionTimes) {
		return nil
	}
	if r.record.Domain == nil {
		domain, err := r.newDomain()
		if err != nil {
			return err
		}
		r.record.Domain = domain
	}
	x := r.gridOf(r.record.Domain)
	if !r.among(i, min(r.affordablePoints()*m.Data.Dim/len(x), predictionTimes)) {
		return nil
	}
	prediction, err := r.observer.ruler.Predict(ctx, network, x)
	o.Prediction = forDrawing(prediction)
	return err
}

// pictureLimit adds the tracers and the limit's prediction, where the observation has particles and a prediction.
func (r *runner) pictureLimit(ctx context.Context, i int, solved *compare.Limit, o *store.Observation) error {
	if o.Particles != nil && r.observer.paths.tracers != nil {
		o.Tracers = r.forPaths(r.observer.paths.tracers[i])
	}
	if o.Prediction == nil {
		return nil
	}
	law, err := solved.At(ctx, o.T)
	if err != nil {
		return err
	}
	prediction, err := law.Predict(ctx, r.gridOf(r.record.Domain))
	o.LimitPrediction = forDrawing(prediction)
	return err
}

// forPaths reduces the first of some particles to a, b, ‖w‖, w1 and w2. With several outputs, ‖a‖ stands for a.
func (r *runner) forPaths(rows []float64) (reduced [][]float64) {
	m := &r.run.Model
	onto := model.Projection{Outputs: m.Data.Outputs, Coordinates: []int{0, 1}[:min(m.Data.Dim, 2)]}
	for row := range slices.Chunk(rows[:min(len(rows), pathParticles*m.Width())], m.Width()) {
		projected := make([]float64, onto.Width())
		onto.Apply(projected, row)
		if a := onto.Layout().A; a.Len() > 1 {
			projected = append([]float64{floats.Norm(a.Of(projected), 2)}, projected[a.To:]...)
		}
		if slices.ContainsFunc(projected, notFinite) {
			return nil
		}
		reduced = append(reduced, projected)
	}
	return reduced
}

// forDrawing drops values that a record cannot hold, as where a target is not defined.
func forDrawing(values []float64) []float64 {
	if slices.ContainsFunc(values, notFinite) {
		return nil
	}
	return values
}

// newDomain lays a grid over the data, and adds the target there or else some samples.
func (r *runner) newDomain() (*store.Domain, error) {
	data, domain := r.run.Model.Data, &store.Domain{Names: slices.Clone(r.run.Columns.Features)}
	side := linePoints
	if data.Dim == 2 {
		side = int(math.Sqrt(float64(min(r.affordablePoints(), gridPoints))))
	}
	for j := range data.Dim {
		lo, hi := rangeOf(data, j)
		domain.Axes = append(domain.Axes, floats.Span(make([]float64, side), r.asTyped(j, lo), r.asTyped(j, hi)))
		if len(domain.Names) == j {
			domain.Names = append(domain.Names, fmt.Sprint("x", j+1))
		}
	}
	if data.Target != "" {
		target, err := formula.ParseTarget(data.Target, data.Dim)
		if err != nil {
			return nil, err
		}
		for x := range slices.Chunk(r.gridOf(domain), data.Dim) {
			domain.Target = append(domain.Target, target.At(x))
		}
		domain.Target = forDrawing(domain.Target)
		return domain, nil
	}
	table := data.Table
	if table == nil {
		stream, err := r.run.Model.Samples(samples.Training)
		if err != nil {
			return nil, err
		}
		table = &samples.Table{}
		table.X, table.Y = stream.Rows(0, shownRows)
	}
	rows, outputs := table.Rows(data.Dim), data.OutputCount()
	if outputs > 1 {
		domain.Outputs = r.run.Columns.Outputs()
	}
	for k := range min(rows, shownRows) {
		i := k * rows / min(rows, shownRows)
		var row []float64
		for j := range data.Dim {
			row = append(row, r.asTyped(j, table.X[i*data.Dim+j]))
		}
		domain.Rows = append(domain.Rows, append(row, table.Y[i*outputs:][:outputs]...))
	}
	return domain, nil
}

// rangeOf is where the grid begins and ends in feature j, as the network sees that.
func rangeOf(data samples.Law, j int) (lo, hi float64) {
	if data.IsGaussian() {
		reach := gaussianReach * (1 + math.Abs(data.Delta))
		return -reach, reach
	}
	const sampleSize = 1024
	law, rows := data.Distribution(), data.Table
	if !data.IsTable() {
		rows = law.Quadrature(samples.NoSymmetry(data.Dim), law.QuadratureSize(sampleSize), 0)
	}
	lo, hi = math.Inf(1), math.Inf(-1)
	for x := range slices.Chunk(rows.X, data.Dim) {
		lo, hi = min(lo, x[j]), max(hi, x[j])
	}
	switch {
	case lo == hi:
		return lo - 1, hi + 1
	case data.Dim == 1:
		return lo, hi
	}
	return lo - gridMargin*(hi-lo), hi + gridMargin*(hi-lo)
}

// asTyped undoes the standardising of feature j.
func (r *runner) asTyped(j int, x float64) float64 {
	if r.run.Columns.Mean == nil {
		return x
	}
	return r.run.Columns.Mean[j] + r.run.Columns.Deviation[j]*x
}

// gridOf lists the points of a domain, one after another, as the network takes them.
func (r *runner) gridOf(domain *store.Domain) (x []float64) {
	standard := func(j int, typed float64) float64 {
		if r.run.Columns.Mean == nil {
			return typed
		}
		return (typed - r.run.Columns.Mean[j]) / r.run.Columns.Deviation[j]
	}
	side, dim := len(domain.Axes[0]), len(domain.Axes)
	for at := range int(math.Pow(float64(side), float64(dim))) {
		for j, index := range []int{at % side, at / side}[:dim] {
			x = append(x, standard(j, domain.Axes[j][index]))
		}
	}
	return x
}
