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
	// its own.
	normals []float64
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
	stream, err := samples.NewStream(s.model.Data, 0, samples.Training)
	if err != nil {
		return nil, err
	}
	t := &testPoints{setting: s, starts: s.sampleStart(policy.TestPoints).Rows}
	t.x, _ = stream.Rows(0, policy.TestPoints)
	random := rand.New(rand.NewPCG(5, 6))
	for range t.starts {
		t.normals = append(t.normals, random.NormFloat64())
	}
	return t, nil
}

// predict returns the predictions of a law whose weights include α, by name.
func (t *testPoints) predict(job *work.Job, law field.Nodes) map[string]float64 {
	if t == nil {
		return nil
	}
	predictions := map[string]float64{}
	for k, value := range field.NewQuickPredictor(t.space, t.unit, t.needsFloat64(), law).Predict(job, t.x) {
		predictions[testPredictions[k]] = value
	}
	return predictions
}

// trace enters the tracers in a run's table. They are NaN if the path has dropped its residuals, since finding those
// again would cost as much as the run.
func (t *testPoints) trace(job *work.Job, path *flow.Path, stops []float64, table refine.Table) {
	if t == nil {
		return
	}
	for _, name := range testTracers {
		table[name] = slices.Repeat([]float64{math.NaN()}, len(stops))
	}
	if path.Forgetful {
		return
	}
	job.Unbilled(func() {
		path.Follow(job, slices.Clone(t.starts), stops, func(i int, rows []float64) {
			for k, product := range t.products(rows) {
				table[testTracers[k]][i] = product
			}
		})
	})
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

// typicalErrors returns the root mean square error of a prediction and the mean error of a tracer, at the i-th time.
// Where the test points cannot tell, the largest error of the standard means stands in for them.
func (p *problem) typicalErrors(values, errs refine.Table, i int, meanError float64) (prediction, tracer float64) {
	orMeans := func(withMargin float64) float64 {
		own := withMargin / policy.RandomMargin
		switch {
		// Below PredictionError, the changes of a test prediction are mostly those of its own rule for the directions.
		case !(own < math.Inf(1)) || meanError <= policy.PredictionError:
			return meanError
		// The test points then had no second run to compare with, or did not reach the tails.
		case p.lastResort || p.tailsMayDominate():
			return max(own, meanError)
		}
		return own
	}
	prediction = orMeans(floats.Norm(entries(errs, testPredictions, i), 2) / math.Sqrt(policy.TestPoints))
	tracer = orMeans(meanLength(entries(errs, testTracers, i)))
	// The corners of a cube rotate each particle a little, which a space with rotational symmetry cannot show.
	if p.space.Blocks != nil && p.model.Data.Symmetry().Approximate {
		moves := entries(values, testTracers, i)
		floats.Sub(moves, p.tests.products(p.tests.starts))
		if moved := meanLength(moves); !math.IsNaN(moved) {
			tracer += policy.CubeTracerError * moved / float64(p.space.BlockDim(0))
		}
	}
	return prediction, tracer
}

// meanLength estimates the mean length of some vectors from their products with standard normal ones.
func meanLength(products []float64) float64 {
	return math.Sqrt(math.Pi/2) * floats.Norm(products, 1) / float64(len(products))
}
