package observe

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/compare"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

// blobs has a cloud of points in the plane for each class, on a circle.
func blobs(rows, classes int, seed uint64) *samples.Table {
	random, table := rand.New(rand.NewPCG(seed, 0)), &samples.Table{Y: make([]float64, rows*classes)}
	for i := range rows {
		class := random.IntN(classes)
		sin, cos := math.Sincos(2 * math.Pi * float64(class) / float64(classes))
		table.X = append(table.X, cos+0.6*random.NormFloat64(), sin+0.6*random.NormFloat64())
		table.Y[i*classes+class] = 1
	}
	return table
}

func classifier(rows, classes int, loss model.Loss) Setup {
	normal := model.Law{Kind: model.Normal, Scale: 1}
	return Setup{Test: blobs(100, classes, 2), Model: &model.Model{
		Seed: 1, N: 24, Epsilon: 0.01, Loss: loss,
		Data: samples.Law{
			Kind: samples.File, Dim: 2, Table: blobs(rows, classes, 1), Outputs: classes, Classes: true,
		},
		Activation: model.Activation{Kind: model.Tanh},
		Train:      model.Groups{A: true, B: true, W: true},
		Init:       model.Init{A: normal, W: normal},
		DataMeans:  []model.Mean{{Name: "mixed", Formula: "y2*prediction3 + x2*prediction1"}},
	}}
}

// plainPredictions and plainScores spell out the definitions, with none of the code that they check.
func plainPredictions(rows, xs []float64, k int) (all []float64) {
	for x := range slices.Chunk(xs, 2) {
		prediction := make([]float64, k)
		for row := range slices.Chunk(rows, k+3) {
			for c := range k {
				prediction[c] += row[c] * math.Tanh(row[k]+row[k+1]*x[0]+row[k+2]*x[1]) / float64(len(rows)/(k+3))
			}
		}
		all = append(all, prediction...)
	}
	return all
}

func plainScores(loss model.Loss, table *samples.Table, ofNetwork, ofLimit []float64) map[string]float64 {
	rows, scores := len(table.X)/2, map[string]float64{}
	k := len(table.Y) / rows
	lossAndSlopes := func(y, prediction []float64) (value float64, slopes []float64) {
		total := 0.0
		for _, output := range prediction {
			total += math.Exp(output)
		}
		for c, output := range prediction {
			if loss == model.Square {
				value, slopes = value+(y[c]-output)*(y[c]-output), append(slopes, 2*(output-y[c]))
			} else {
				value, slopes = value+y[c]*(math.Log(total)-output), append(slopes, math.Exp(output)/total-y[c])
			}
		}
		return value, slopes
	}
	for i := range rows {
		add := func(name string, value float64) { scores[name] += value / float64(rows) }
		y, network, limit := table.Y[i*k:][:k], ofNetwork[i*k:][:k], ofLimit[i*k:][:k]
		risk, _ := lossAndSlopes(y, network)
		limitRisk, slopes := lossAndSlopes(y, limit)
		add(Risk, risk)
		add(Accuracy, y[slices.Index(network, slices.Max(network))])
		add("mixed", y[1]*network[2]+table.X[2*i+1]*network[0])
		add(GapRemainder, risk-limitRisk)
		for c := range k {
			delta := network[c] - limit[c]
			add(FunctionDistance, delta*delta)
			add(GapLinear, slopes[c]*delta)
			add(GapRemainder, -slopes[c]*delta)
		}
	}
	scores[FunctionDistance] = math.Sqrt(scores[FunctionDistance])
	return scores
}

func solveAt(t *testing.T, s Setup, times ...float64) *compare.Limit {
	options := limit.Options{Tolerance: 1e-2, Effort: 0.02}
	solution := must(limit.Solve(t.Context(), s.Model, times, options, s.Observables()...))
	return compare.NewLimit(s.Model, solution, compare.Options{})
}

// recordsOfRows measures a network of the given particles against the limit's first time.
func recordsOfRows(t *testing.T, s Setup, solved *compare.Limit, rows []float64, samples int) Records {
	m, start := s.Model, particles.Start{State: bytes.NewReader(particles.EncodeRows(rows))}
	engine := must(particles.NewShard(m, model.Span{To: m.N}, start, particles.Options{}))
	defer engine.Close()
	ruler := must(compare.NewRuler(m, compare.Options{MostSamples: samples}))
	network := must(s.Measure(t.Context(), ruler, engine, 0, samples))
	must(network.Compare(t.Context(), solved, 0, Paths{}, 1))
	return must(network.Records(t.Context()))
}

func limitOnTable(t *testing.T, s Setup, solved *compare.Limit) []float64 {
	if fitted := solved.Fitted(0); fitted != nil {
		return fitted
	}
	return must(must(solved.At(t.Context(), solved.Points[0].T)).Predict(t.Context(), s.Model.Data.Table.X))
}

func TestSeveralOutputsAreScoredAsPlainLoopsScoreThem(t *testing.T) {
	for classes, loss := range map[int]model.Loss{3: model.CrossEntropy, 5: model.Square, 256: model.CrossEntropy} {
		t.Run(fmt.Sprint(classes), func(t *testing.T) {
			s := classifier(60, classes, loss)
			solved, table := solveAt(t, s, 0.5), s.Model.Data.Table
			rows := s.Model.StartRows(model.Span{To: s.Model.N})
			want := plainScores(loss, table, plainPredictions(rows, table.X, classes), limitOnTable(t, s, solved))
			onTest := plainPredictions(rows, s.Test.X, classes)
			ofTest := plainScores(loss, s.Test, onTest, onTest)
			want[TestRisk], want[TestAccuracy] = ofTest[Risk], ofTest[Accuracy]
			records := recordsOfRows(t, s, solved, rows, 1000)
			for name, value := range want {
				if got := records.Get(name); !(math.Abs(got.Value-value) < 1e-5) || got.Error != 0 {
					t.Errorf("%s is %+v, want %g", name, got, value)
				}
			}
		})
	}
}

func TestALimitThatKeptNoPredictionsIsComparedOnAllRows(t *testing.T) {
	const classes = 256
	s := classifier(400, classes, model.CrossEntropy)
	solved, table := solveAt(t, s, floats.Span(make([]float64, 42), 0.5, 0.6)...), s.Model.Data.Table
	if solved.Fitted(0) != nil {
		t.Fatal("the solver had room for its predictions")
	}
	rows := s.Model.StartRows(model.Span{To: s.Model.N})
	records := recordsOfRows(t, s, solved, rows, 1000)
	ofNetwork := plainPredictions(rows, table.X, classes)
	for name, value := range plainScores(s.Model.Loss, table, ofNetwork, limitOnTable(t, s, solved)) {
		if got := records.Value(name); !(math.Abs(got-value) < 1e-5) {
			t.Errorf("%s is %g, want %g", name, got, value)
		}
	}
}

func TestSampledScoresOfSeveralOutputsHaveTrueErrors(t *testing.T) {
	const seeds, classes = 40, 3
	s := classifier(3000, classes, model.CrossEntropy)
	solved, table := solveAt(t, s, 1), s.Model.Data.Table
	rows := must(solved.Trace(t.Context(), s.Model.StartRows(model.Span{To: s.Model.N})))[0]
	want := plainScores(s.Model.Loss, table, plainPredictions(rows, table.X, classes), limitOnTable(t, s, solved))
	squares := map[string]float64{}
	for seed := range uint64(seeds) {
		s.Model.SampleSeed = &seed
		records := recordsOfRows(t, s, solved, rows, 500)
		for name, value := range want {
			squares[name] += math.Pow((records.Value(name)-value)/records[name].Error, 2) / seeds
		}
	}
	for name, square := range squares {
		if z := math.Sqrt(square); !(0.5 < z && z < 1.4) {
			t.Errorf("%s is off by %.2f standard errors, in the root mean square", name, z)
		}
	}
}

func TestTheLimitsAccuracyAllowsForUndecidedClasses(t *testing.T) {
	s := classifier(60, 3, model.CrossEntropy)
	solved := solveAt(t, s, 0, 1)
	start := must(s.LimitRecords(t.Context(), solved, 0))
	for _, name := range []string{Accuracy, TestAccuracy} {
		if got := start.Get(name); math.Abs(got.Value-1.0/3) > 1e-12 || got.Error > 1e-6 {
			t.Errorf("at the start, where all classes tie, %s is %+v", name, got)
		}
	}
	solved.Points[1].PredictionError = 0.01
	labels := slices.Repeat([]float64{1, 0, 0}, 5)
	// They are right, barely right, barely wrong twice, and wrong whichever of the other two leads.
	predictions := []float64{1, 0, 0, 1, 0.99, 0, 1, 0, 1.01, 1, 1.01, 1.01, 0, 1, 1}
	if got := solved.AccuracyOn(1, labels, predictions); got != (limit.Estimate{Value: 0.4, Error: 0.4}) {
		t.Errorf("the accuracy is %+v, but may lie anywhere from 0.2 to 0.8", got)
	}
}
