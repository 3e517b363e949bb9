package limit

import (
	"errors"
	"math"
	"reflect"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/meanfield/meanfield/pkg/model"
)

// solvers has a model for each way in which a solution holds its law.
var solvers = map[string]*model.Model{
	"mesh":      newModel(gaussian(6, "relu(x1)"), relu, "aw", 1),
	"frame":     newModel(gaussian(5, "erf(x1 - x3)"), erf, "w", 0.8),
	"blocks":    newModel(twoClasses(8, 3, 0.6), tanh, "abw", 0.8, withLoss(model.Logistic)),
	"table":     newModel(table(30, 5), tanh, "abw", 1, withA(model.Normal, 0, 1)),
	"cube":      newModel(cube(20, "x1 + x1*x2"), tanh, "aw", 1),
	"particles": newModel(gaussian(4, "relu(x1)"), relu, "aw", 0, fromRows(6, 0.5)),
	"grid":      newModel(twoClasses(10, 10, 0.5), erf, "w", 0.8, withNoise(0.1, 0.05)),
	"from 0":    newModel(gaussian(5, "x1"), erf, "aw", 0, withNoise(0.1, 0.05)),
	"langevin":  newModel(gaussian(5, "x1"), erf, "aw", 0.8, withNoise(0.1, 0.05)),
}

var quickly = Options{Tolerance: 2e-3, Effort: 0.01}

// The mean of σ* over draws is the prediction, and their means are the law's, within four standard errors.
func TestDrawsAgreeWithPredictionsAndMeans(t *testing.T) {
	const end, draws = 0.7, 4096
	for name, m := range solvers {
		s := solve(t, m, []float64{0, end}, quickly)
		rows, shape := must(s.Sample(t.Context(), end, 1, model.Span{To: draws})), must(m.Activation.Shape())
		agree := func(what string, want, doubt float64, of func(row []float64) float64) {
			var values []float64
			for row := range slices.Chunk(rows, m.Width()) {
				values = append(values, of(row))
			}
			mean, deviation := stat.MeanStdDev(values, nil)
			near(t, name+": "+what, mean, want, 4*deviation/math.Sqrt(draws)+doubt)
		}
		point, x := s.Points[1], normals(m.Data.Dim, 1, 3)
		agree("E w1", point.MeanW1, point.MeanError, func(row []float64) float64 {
			return m.Layout().W.Of(row)[0]
		})
		agree("E‖w‖", point.MeanNorm, point.MeanError, func(row []float64) float64 {
			return floats.Norm(m.Layout().W.Of(row), 2)
		})
		prediction := must(must(s.At(t.Context(), end)).Predict(t.Context(), x))[0]
		agree("ŷ", prediction, point.MeanError, func(row []float64) float64 {
			value, _ := shape.At(floats.Dot(m.Layout().W.Of(row), x) + row[m.Layout().B.From])
			return row[m.Layout().A.From] * value
		})
	}
}

// With square units, ŷ(x) = Σ E[wⱼ²]·xⱼ², and those variances close.
func TestPredictionsHaveTheirClosedForm(t *testing.T) {
	const between = 0.3 // no time that was solved for
	c := references[4]
	target, counts := []float64{1, 0.5, 0}, []float64{1, 1, 6}
	variances := rungeKutta(slices.Repeat([]float64{0.25 / 8}, 3), []float64{between}, func(y []float64) []float64 {
		gaps, dy := floats.SubTo(make([]float64, 3), target, y), make([]float64, 3)
		for i, gap := range gaps {
			dy[i] = 4 * (2*floats.Dot(gaps, counts) + 4*gap) * y[i]
		}
		return dy
	})[0]
	x := normals(5*8, 1.5, 3)
	state := must(solve(t, c.model, c.times, Options{}).At(t.Context(), between))
	for k, got := range must(state.Predict(t.Context(), x)) {
		var want float64
		for j, coordinate := range x[8*k:][:8] {
			want += variances[min(j, 2)] * coordinate * coordinate
		}
		near(t, "ŷ", got, want, 1e-4)
	}
}

// Likewise on a grid, where the variances gain 4τ a unit of time.
func TestPredictionsWithTemperature(t *testing.T) {
	const end, temperature = 0.4, 0.3
	variances := rungeKutta([]float64{0.25, 0.25}, []float64{end}, func(y []float64) []float64 {
		trace := 1 - y[0] - 3*y[1]
		return []float64{4*(2*trace+4*(1-y[0]))*y[0] + 4*temperature, 4*(2*trace-4*y[1])*y[1] + 4*temperature}
	})[0]
	m := newModel(gaussian(4, "x1^2"), square, "w", 1, withNoise(0, temperature))
	s := solve(t, m, []float64{end}, Options{Tolerance: 1e-4})
	got := must(must(s.At(t.Context(), end)).Predict(t.Context(), []float64{1, 0, 0, 0, 0, 1, 0, 0}))
	near(t, s.Solver+": ŷ", floats.Distance(got, variances, math.Inf(1)), 0, 2e-5)
}

func TestASavedSolutionGivesTheSameBits(t *testing.T) {
	const between = 0.4
	for name, m := range solvers {
		uses := func(s *Solution) []any {
			predictions := must(must(s.At(t.Context(), between)).Predict(t.Context(), normals(3*m.Data.Dim, 1, 3)))
			return []any{s.Points, predictions, must(s.Sample(t.Context(), between, 1, model.Span{To: 5}))}
		}
		s := solve(t, m, []float64{0, 0.7}, quickly)
		data := must(s.MarshalBinary())
		if got, want := uses(must(Load(data, Options{}))), uses(s); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: loaded %v, want %v", name, got, want)
		}
		data[len(data)/2]++
		for _, damaged := range [][]byte{data, data[:len(data)/2], nil} {
			if _, err := Load(damaged, Options{}); !errors.Is(err, ErrFormat) {
				t.Errorf("%s: damaged bytes gave %v", name, err)
			}
		}
	}
}

func TestOnlySolvedTimesAreServed(t *testing.T) {
	s := solve(t, solvers["mesh"], []float64{0, 1}, quickly)
	for _, time := range []float64{-1, 1.5, math.NaN()} {
		_, atErr := s.At(t.Context(), time)
		_, sampleErr := s.Sample(t.Context(), time, 0, model.Span{To: 1})
		if atErr == nil || sampleErr == nil {
			t.Errorf("t = %g gave %v and %v", time, atErr, sampleErr)
		}
	}
}

// With σ(z) = z and y = x1, ŷ = μ·x1 where μ = 1 − e⁻²ᵗ, and w2 stays as it began.
func TestTheUsersMeans(t *testing.T) {
	m := newModel(gaussian(4, "x1"), linear, "w", 1, withMeans("w1^2", "w2^4"))
	m.DataMeans = []model.Mean{{Name: "first", Formula: "prediction*x1"}, {Name: "other", Formula: "y*prediction*x3^2"}}
	point := solve(t, m, []float64{0.5}, Options{}).Points[0]
	mean, square, fourth := 1-math.Exp(-1), point.Values[m.ParticleMeans[0].Name], point.Values[m.ParticleMeans[1].Name]
	near(t, "E w1²", square.Value, mean*mean+0.25, min(square.Error, 1e-6))
	near(t, "E w2⁴", fourth.Value, 3.0/16, min(fourth.Error, 1e-3))
	for _, own := range m.DataMeans {
		got := point.Values[own.Name]
		near(t, own.Formula, got.Value, mean, min(got.Error, 5e-3))
	}
}

func TestProgressEndsAtTheEstimate(t *testing.T) {
	var reports []Progress
	o := Options{Effort: 0.01, Progress: func(p Progress) { reports = append(reports, p) }}
	point := solve(t, solvers["table"], []float64{1}, o).Points[0]
	first, last := reports[0], reports[len(reports)-1]
	if !math.IsInf(first.RiskError, 1) || !(first.Share < last.Share && last.Share <= 1) {
		t.Errorf("progress went from %+v to %+v", first, last)
	}
	near(t, "the last error shown", last.RiskError, point.RiskError, 1e-6)
}
