package observe

import (
	"context"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/meanfield/meanfield/pkg/compare"
	"github.com/meanfield/meanfield/pkg/limit"
	"github.com/meanfield/meanfield/pkg/model"
	"github.com/meanfield/meanfield/pkg/particles"
	"github.com/meanfield/meanfield/pkg/samples"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// linear has σ(z) = z and y = x1. In its limit every w1 moves by μ = 1 − e⁻²ᵗ, and ŷ = μ·x1.
func linear() *model.Model {
	return &model.Model{
		Seed: 1, N: 64, Epsilon: 1e-4, Steps: 5000,
		Data:       samples.Law{Kind: samples.Gaussian, Dim: 2, Target: "x1"},
		Activation: model.Activation{Kind: model.Polynomial, Coefficients: []float64{0, 1}},
		Train:      model.Groups{W: true},
		Init:       model.Init{A: model.Law{Mean: 1}, W: model.Law{Kind: model.Normal, Scale: 0.5}},
	}
}

func solve(t *testing.T, s Setup, tolerance float64) *compare.Limit {
	solution := must(limit.Solve(t.Context(), s.Model, []float64{0.5}, limit.Options{Tolerance: tolerance},
		s.Observables()...))
	return compare.NewLimit(s.Model, solution, compare.Options{})
}

func train(t *testing.T, s Setup) *Network {
	m := s.Model
	engine := must(particles.NewShard(m, model.Span{To: m.N}, particles.Start{}, particles.Options{}))
	t.Cleanup(func() { engine.Close() })
	if err := particles.NewTrainer(m, engine, particles.Progress{}).Advance(t.Context(), m.Steps); err != nil {
		t.Fatal(err)
	}
	return must(s.Measure(t.Context(), must(compare.NewRuler(m, compare.Options{})), engine, m.Steps, 100))
}

// This follows the recipe in docs/architecture.md.
func TestADeclaredQuantityIsMeasuredOnBothSides(t *testing.T) {
	s := Setup{Model: linear()}
	earlier := solve(t, s, 0)

	const name = "test_moved"
	moved := func(particle, start []float64) float64 { return floats.Distance(particle, start, 2) }
	defer func(declared []Quantity) { quantities = declared }(quantities)
	quantities = append(slices.Clone(quantities), Quantity{
		Name: name, Kind: StandardMean,
		Network: func(ctx context.Context, n *Network) (Record, error) { return n.MeanWithStart(ctx, moved) },
		Solver: func(Setup) func(*limit.View) float64 {
			return func(v *limit.View) float64 { return v.MeanWithStart(moved) }
		},
	})

	solved := solve(t, s, 0)
	ofLimit, want := must(s.LimitRecords(t.Context(), solved, 0)).Get(name), 1-math.Exp(-1)
	if !(math.Abs(ofLimit.Value-want) <= ofLimit.Error && ofLimit.Error < 1e-5) {
		t.Errorf("the limit has moved by %+v, want %g", ofLimit, want)
	}
	// All particles of a linear network get the same increments, so each moves as far as the first.
	network := train(t, s)
	first := must(compare.FirstRows(t.Context(), s.Model, network.Particles, 1))
	want = moved(first, s.Model.StartRows(model.Span{To: 1}))
	if got := must(network.Records(t.Context())).Value(name); !(math.Abs(got-want) < 1e-6) {
		t.Errorf("the network has moved by %g, want %g", got, want)
	}
	if !IsReserved(name) || s.IsComplete(earlier.Points[0]) || !s.IsComplete(solved.Points[0]) {
		t.Error("the name must be reserved, and only a solution that has it is complete")
	}
}

// The test rows lie far outside the data, where they magnify the solver's error by much more than the risk does.
func TestTheTestRiskHasItsOwnError(t *testing.T) {
	for _, rows := range []int{3, 4 * solverTestRows} {
		s := Setup{Model: linear(), Test: &samples.Table{}}
		mu, want := 1-math.Exp(-1), 0.0
		for k := range rows {
			x := 1000 * (2 + math.Sin(float64(k)))
			s.Test.X, s.Test.Y = append(s.Test.X, x, 1), append(s.Test.Y, 0)
			want += mu * x * mu * x / float64(rows)
		}
		records := must(s.LimitRecords(t.Context(), solve(t, s, 1e-4), 0))
		got := records.Get(TestRisk)
		missed := math.Abs(got.Value - want)
		if !(records[Risk].Error < missed && missed <= got.Error && got.Error < 1e-3*want) {
			t.Errorf("on %d rows the test risk is %+v, want %g; the risk is %+v", rows, got, want, records[Risk])
		}
	}
}

func TestTestRowsAreScored(t *testing.T) {
	s := Setup{Model: linear(), Classes: []float64{0, 1}, Test: &samples.Table{Y: []float64{0, 1, 1, 0}}}
	predictions := []float64{0.25, 0.75, 0.5, 1} // right, right, a tie and wrong
	risk, accuracy := s.testRisk(predictions).Value, s.testAccuracy(predictions).Value
	if risk != 1.375/4 || accuracy != 2.5/4 {
		t.Errorf("the risk is %g and the accuracy %g", risk, accuracy)
	}
}

func TestEachDistanceCarriesTheLimitsErrorInIt(t *testing.T) {
	s := Setup{Model: linear()}
	solved, network := solve(t, s, 1e-4), train(t, s)
	if alone := must(network.Records(t.Context())); alone.Has(RiskGap) || !alone.Has(Risk) {
		t.Errorf("without a limit there are %v", alone)
	}
	tracers := must(solved.Trace(t.Context(), s.Model.StartRows(model.Span{To: 8})))
	must(network.Compare(t.Context(), solved, 0, Paths{Tracers: tracers[0]}, 1))
	records, point := must(network.Records(t.Context())), solved.Points[0]
	for name, want := range map[string]float64{
		RiskGap: point.RiskError, FunctionDistance: point.PredictionError, Coupling: point.TracerError,
	} {
		if got := records[name].LimitError; got != want || want == 0 {
			t.Errorf("%s has the limit's error %g, want %g", name, got, want)
		}
	}
	if records.Has(CouplingNoise) || records[NormW2].Floor == nil {
		t.Errorf("the terms were not asked for, and W2 has a floor: %v", records)
	}
}

func TestHeldNamesWhatRecordsHave(t *testing.T) {
	records := Records{"zeta": {}, "alpha": {}, Coupling: {}, Risk: {}, "wasserstein2_a": {}, "wasserstein2_b": {}}
	var got []string
	for _, q := range Held([]Coordinate{{Key: "a", Symbol: "a"}}, records) {
		got = append(got, q.Symbol)
	}
	if want := []string{"risk", "coupling", "W₂ of a", "alpha", "zeta"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// One row in thousands makes up the test risk, and all of its error.
func TestAnOutlierAmongTheTestRowsCounts(t *testing.T) {
	const rows, far = 8 * solverTestRows, 1e5
	s := Setup{Model: linear(), Test: &samples.Table{X: make([]float64, 2*rows), Y: make([]float64, rows)}}
	s.Test.X[2*3] = far
	got := must(s.LimitRecords(t.Context(), solve(t, s, 1e-4), 0)).Get(TestRisk)
	want := math.Pow((1-math.Exp(-1))*far, 2) / rows
	if !(math.Abs(got.Value-want) <= got.Error && got.Error < 1e-3*want) {
		t.Errorf("the test risk is %+v, want %g", got, want)
	}
}

// An odd unit starts at ŷ = 0, which the nodes miss by their noise. Soon after, ŷ is still no larger than that noise,
// and points along the mean of y·x, as w does for a nearly linear unit.
func TestAPredictionWithinItsErrorIsUndecided(t *testing.T) {
	const rows, dim = 40, 6
	table, m := &samples.Table{}, linear()
	for k := range rows * dim {
		table.X = append(table.X, math.Sin(float64(k*k)))
	}
	for row := range slices.Chunk(table.X, dim) {
		table.Y = append(table.Y, math.Copysign(1, row[0]))
	}
	m.Data, m.Activation = samples.Law{Kind: samples.File, Dim: dim, Table: table}, model.Activation{Kind: model.Tanh}
	s := Setup{Model: m, Test: table, Classes: []float64{-1, 1}}
	solution := must(limit.Solve(t.Context(), m, []float64{0, 1e-9, 1}, limit.Options{Tolerance: 1e-2},
		s.Observables()...))
	solved := compare.NewLimit(m, solution, compare.Options{Classes: s.Classes})
	for _, name := range []string{Accuracy, TestAccuracy} {
		at := func(i int) Record { return must(s.LimitRecords(t.Context(), solved, i)).Get(name) }
		start, soon, late := at(0), at(1), at(2)
		if start != (Record{Value: 0.5}) || soon.Value+soon.Error < 0.9 || late.Value-late.Error < 0.8 {
			t.Errorf("%s goes from %+v by %+v to %+v", name, start, soon, late)
		}
	}
}
