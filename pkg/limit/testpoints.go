package limit

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/limit/internal/field"
	"github.com/meanfield/meanfield/pkg/limit/internal/flow"
	"github.com/meanfield/meanfield/pkg/limit/internal/policy"
	"github.com/meanfield/meanfield/pkg/limit/internal/refine"
	"github.com/meanfield/meanfield/pkg/limit/internal/work"
	"github.com/meanfield/meanfield/pkg/samples"
)

// testPoints are a few inputs x and a few starting particles, which are the same in every run of a solver. The
// prediction at each x and the position of each particle's tracer are observed like any other result. Their errors,
// averaged, estimate those of a typical prediction and a typical tracer.
//
// A nil *testPoints observes nothing.
type testPoints struct {
	*setting
	x      []float64
	starts []float64
	// A result is one number, so a tracer is observed through its product with a standard normal vector. Each has
	// its own. Likewise a prediction is observed through the sum of its outputs, with random signs.
	normals, signs []float64
}

// The names of those results.
var testPredictions, testTracers = numbered("test prediction"), numbered("test tracer")

func numbered(stem string) []string {
	names := make([]string, policy.TestPoints)
	for k := range names {
		names[k] = fmt.Sprint(stem, " ", k)
	}
	return names
}

func (s *setting) newTestPoints() (*testPoints, error) {
	law := s.model.Data
	law.Cyclic = false
	stream, err := samples.NewStream(law, 0, samples.Training)
	if err != nil {
		return nil, err
	}
	t := &testPoints{setting: s, starts: s.sampleStart(policy.TestPoints).Rows}
	t.x, _ = stream.Rows(0, policy.TestPoints)
	random := rand.New(rand.NewPCG(5, 6))
	for range t.starts {
		t.normals = append(t.normals, random.NormFloat64())
	}
	for range policy.TestPoints * s.model.Outputs() {
		t.signs = append(t.signs, float64(1-2*random.IntN(2)))
	}
	return t, nil
}

// predict returns the predictions of a law whose weights include α, by name.
func (t *testPoints) predict(job *work.Job, law field.Nodes) map[string]float64 {
	if t == nil {
		return nil
	}
	predictions, outputs := map[string]float64{}, t.model.Outputs()
	for at, value := range field.NewQuickPredictor(t.space, t.unit, t.needsFloat64(), law).Predict(job, t.x) {
		predictions[testPredictions[at/outputs]] += t.signs[at] * value
	}
	return predictions
}

// trace has a run move the tracers, and enter them in its table.
func (t *testPoints) trace(run *flow.Run, table refine.Table) {
	if t == nil {
		return
	}
	for _, name := range testTracers {
		table[name] = make([]float64, len(run.Clock))
	}
	run.Tracers, run.ShowTracers = t.starts, func(i int, rows []float64) {
		for k, product := range t.products(rows) {
			table[testTracers[k]][i] = product
		}
	}
}

// products returns the product of each tracer with its normal vector.
func (t *testPoints) products(rows []float64) []float64 {
	products, width := make([]float64, policy.TestPoints), t.space.Width()
	for k := range products {
		at := k * width % len(rows) // a start that is given as rows may have fewer particles
		products[k] = floats.Dot(rows[at:][:width], t.normals[at:][:width])
	}
	return products
}

// addTypicalErrors gives the point of the i-th time the errors of its predictions and its tracers.
func (p *problem) addTypicalErrors(point *Point, errs refine.Table, i int) {
	// After a single run nothing was compared, and no test point reaches the far tails. The doubt that this casts on
	// the means is then cast on these too.
	widened := func(withMargin float64) float64 {
		own := withMargin / policy.RandomMargin
		if p.lastResort || p.tailsMayDominate() && p.times[i] > 0 {
			return max(own, point.MeanError)
		}
		return own
	}
	ofTracers := entries(errs, testTracers, i)
	// Where the data have few directions, the changes of all test predictions can pass through 0 at the same time.
	typical := func(i int) float64 {
		i = min(max(i, 0), len(p.times)-1)
		return floats.Norm(entries(errs, testPredictions, i), 2) / math.Sqrt(policy.TestPoints)
	}
	point.PredictionError = widened(max(typical(i), policy.TimeShare*max(typical(i-1), typical(i+1))))
	point.PredictionError += field.PredictorError(p.space, p.unit, p.needsFloat64(), p.model.Alpha())
	if p.diffuses() {
		return
	}
	// A test tracer that ran away leaves only the size of the law to go by.
	if !isFinite(ofTracers) {
		point.TracerError, point.WorstTracerError = math.Sqrt(point.MeanNorm2), math.Sqrt(point.MeanNorm2)
		return
	}
	tracer := widened(meanLength(ofTracers))
	point.TracerError, point.WorstTracerError = tracer, max(slices.Max(ofTracers), policy.RandomMargin*tracer)
}

// addReplayErrors adds how far the solution's predictions lie from those of the last run, which are in the table.
// They differ if an earlier run serves for them, or fewer nodes.
func (s *Solution) addReplayErrors(job *work.Job, tests *testPoints, values refine.Table) {
	if s.quick == s.fine && (s.fine.Nodes.Kind != sampledNodes || s.fine.nodeCount() == s.fine.Nodes.Size) {
		return
	}
	for i, t := range s.times {
		replayed := tests.predict(job, s.quick.lawAt(job, s.clock.u.at(t)).Times(s.model.Alpha()))
		square := 0.0
		for _, name := range testPredictions {
			off := replayed[name] - values[name][i]
			square += off * off / policy.TestPoints
		}
		s.Points[i].PredictionError = math.Hypot(s.Points[i].PredictionError, math.Sqrt(square))
	}
}

// meanLength estimates the mean length of some vectors from their products with standard normal ones.
func meanLength(products []float64) float64 {
	return math.Sqrt(math.Pi/2) * floats.Norm(products, 1) / float64(len(products))
}
